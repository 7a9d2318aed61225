"""Differences between neighbouring cells."""

import numpy as np

from tenfill.arrays import Array, along, beside, namespace, real_dtype


def difference(x: Array, axis: int) -> Array:
    """The next cell less this one, wrapping round."""
    return namespace(x).roll(x, -1, axis=axis) - x


def difference_adjoint(x: Array, axis: int) -> Array:
    return namespace(x).roll(x, 1, axis=axis) - x


def spacing(positions: np.ndarray | None, like: Array, axis: int) -> tuple[Array, Array]:
    """The steps between neighbours and the width of each cell, in units of the usual step."""
    if positions is None or len(positions) < 2:
        return 1.0, 1.0
    steps = np.abs(np.diff(np.asarray(positions, dtype=float)))
    steps /= np.median(steps)
    widths = np.convolve(np.pad(steps, 1, "edge"), [0.5, 0.5], "valid")
    shape = (-1, *[1] * (like.ndim - axis - 1))
    return tuple(beside(x.reshape(shape), like, real_dtype(like)) for x in (steps, widths))


def add_laplacian(total: Array, x: Array, axis: int, ties: Array) -> None:
    """Add the gradient of half the sum of ties times squared differences. The ends do not wrap."""
    first, second = along(axis, slice(0, x.shape[axis] - 1)), along(axis, slice(1, None))
    flow = x[second] - x[first]
    flow *= ties
    total[first] -= flow
    total[second] += flow


def free_ends(total: Array, x: Array, axis: int, ties: Array, widths: Array) -> None:
    """Take out of a squared Laplacian what it charges for the slope at each end of the axis."""
    length = x.shape[axis]

    def at(array: Array, place: int) -> Array:
        return array if isinstance(array, int | float) else array[place : place + 1, ...]

    for end, inner, edge in ((0, 1, 0), (length - 1, length - 2, length - 2)):
        outside, inside = along(axis, slice(end, end + 1)), along(axis, slice(inner, inner + 1))
        flow = (x[outside] - x[inside]) * (at(ties, edge) ** 2 / at(widths, end))
        total[outside] -= flow / at(widths, end)
        total[inside] += flow / at(widths, inner)


def blur(x: Array, axis: int) -> Array:
    """Weights of 1/4, 1/2, 1/4 along the axis."""
    blurred = namespace(x).asarray(x, copy=True)
    if x.shape[axis] > 1:
        add_laplacian(blurred, x, axis, -0.25)
    return blurred
