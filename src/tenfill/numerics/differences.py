"""Differences between neighbouring cells."""

import numpy as np

from tenfill.arrays import Array, along, beside, namespace, real_dtype


def difference(x: Array, axis: int) -> Array:
    """The next cell less this one, wrapping round."""
    return namespace(x).roll(x, -1, axis=axis) - x


def difference_adjoint(x: Array, axis: int) -> Array:
    return namespace(x).roll(x, 1, axis=axis) - x


def conductance(positions: np.ndarray | None, like: Array, axis: int) -> Array:
    """How tightly each pair of neighbours is tied: 1 at the usual step, less across a longer one."""
    if positions is None or len(positions) < 2:
        return 1.0
    steps = np.abs(np.diff(np.asarray(positions, dtype=float)))
    ties = (np.median(steps) / steps).reshape(-1, *[1] * (like.ndim - axis - 1))
    return beside(ties, like, real_dtype(like))


def add_laplacian(total: Array, x: Array, axis: int, ties: Array) -> None:
    """Add the gradient of half the sum of ties times squared differences. The ends do not wrap."""
    first, second = along(axis, slice(0, x.shape[axis] - 1)), along(axis, slice(1, None))
    flow = x[second] - x[first]
    flow *= ties
    total[first] -= flow
    total[second] += flow


def blur(x: Array, axis: int) -> Array:
    """Weights of 1/4, 1/2, 1/4 along the axis."""
    blurred = namespace(x).asarray(x, copy=True)
    if x.shape[axis] > 1:
        add_laplacian(blurred, x, axis, -0.25)
    return blurred
