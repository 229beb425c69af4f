"""Python functions as kernels, up to the point where Numba is needed. Nothing here imports it."""
