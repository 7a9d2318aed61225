"""Choosing a model by its error on held-out cells."""
