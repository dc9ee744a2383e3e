"""The engine for a table that one machine holds: pyarrow and NumPy, on threads of the caller's process."""
