"""Learn a model from a bare array, and apply it."""
