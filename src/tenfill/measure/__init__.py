"""Measure: what an array's axes are like, and how models do on cells that they cannot see."""
