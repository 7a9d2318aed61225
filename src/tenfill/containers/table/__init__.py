"""A DataFrame to a cube, and back."""
