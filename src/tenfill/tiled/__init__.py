"""Data larger than memory, on Dask: learn once from a sample, then solve and blend overlapping tiles."""
