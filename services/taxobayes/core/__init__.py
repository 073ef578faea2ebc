"""Errors, batch types, files, threads and Numba support, used by every other layer."""
