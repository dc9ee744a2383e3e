"""The exact and the approximate search for nearest neighbours, on NumPy arrays."""
