"""Choose: from what was measured to a model."""
