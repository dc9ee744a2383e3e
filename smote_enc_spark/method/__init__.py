"""Every decision of the method, on plain values and arrays. An engine only moves data for it."""
