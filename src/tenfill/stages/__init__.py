"""The stages that a model is made of. Each turns a block, and earlier fills of it, into a fill."""
