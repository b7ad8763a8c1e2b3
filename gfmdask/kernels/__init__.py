"""The arithmetic, on plain arrays. Knows NumPy, SciPy and numba only."""
