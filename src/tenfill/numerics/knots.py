"""Functions of the depth inside a gap, which are straight between a few knots and level beyond them."""

from itertools import pairwise

import numpy as np

from tenfill.arrays import Array, beside, namespace, on_host

DEPTHS = (1.0, 2.5, 4.0)  # in doublings of distance from the data


def clamp(x: Array, low: float, high: float) -> Array:
    return x.clip(low, high) if on_host(x) else namespace(x).clip(x, low, high)


def hats(depths: np.ndarray) -> np.ndarray:
    """Each knot's share of each cell: knots x cells."""
    return np.array([np.interp(depths, DEPTHS, peak) for peak in np.eye(len(DEPTHS))])


def deepness(depth: Array) -> Array:
    """The last knot's share."""
    return clamp((depth - DEPTHS[-2]) / (DEPTHS[-1] - DEPTHS[-2]), 0.0, 1.0)


def by_depth(table: np.ndarray, variables: np.ndarray, depth: Array) -> Array:
    """From a table of variables x knots. It broadcasts like `variables` if the depth does not matter."""

    def column(values: np.ndarray) -> Array:
        return beside(values[variables], depth, depth.dtype)

    total = column(table[:, 0])
    for (low, high), rise in zip(pairwise(DEPTHS), np.diff(table).T, strict=True):
        if rise.any():
            total = total + column(rise / (high - low)) * (clamp(depth, low, high) - low)
    return total


def for_variables(table: np.ndarray, variables: np.ndarray) -> np.ndarray:
    """A table with a row for each of these variables. Other variables than it was made for get its mean."""
    return (
        table if len(table) == variables.size else np.repeat(table.mean(0, keepdims=True), variables.size, 0)
    )
