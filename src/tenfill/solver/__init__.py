"""Solve: the ADMM loop, and the blocks of standardised data that it works on."""
