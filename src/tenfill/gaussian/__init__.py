"""Gaussian fields: their covariance, fitted to data with gaps, and what it says of the gaps."""
