"""Plan: which cells are filled, and what values they may take."""
