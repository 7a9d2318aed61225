"""Answer: what a call returns."""
