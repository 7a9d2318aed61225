"""Tensor robust PCA: data = low rank + sparse."""
