"""The report on a fill: the whole record, a close-up, the held-out cells, and what the fill was made of."""
