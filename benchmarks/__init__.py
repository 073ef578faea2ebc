"""Benchmarks, run by hand from the top of the checkout as `python -m benchmarks.NAME`."""
