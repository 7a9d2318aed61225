"""Solve: the stages that turn a block into a fill, and the model that names them."""
