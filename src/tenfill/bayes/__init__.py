"""A Bayesian optimiser that knows no tensors."""
