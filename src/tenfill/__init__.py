"""Fill the gaps in multi-dimensional data in one call, and say how wrong the fill is."""
