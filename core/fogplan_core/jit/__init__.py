"""What `kernel` adds to Numba."""
