"""Kinds of value: how each is turned into plain numbers for the models, and back."""
