"""The array as a model sees it: folded by its periods, its axes in order, at unit scale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import prod

import numpy as np

from tenfill.arrays import Array, Shape, along, beside, energy, inverse_order, namespace, permute
from tenfill.errors import InputError, check_range
from tenfill.numerics.tiles import TILE, shrunk_to
from tenfill.numerics.transforms import LONGEST_MATRIX
from tenfill.problem import Axis, Problem

LONGEST_SERIES = 1 << 16  # cells along one axis of a tile


def fold(x: Array, axis: int, period: int, padding: object) -> Array:
    xp, before, after = namespace(x), x.shape[:axis], x.shape[axis + 1 :]
    rest = xp.broadcast_to(beside(padding, x, x.dtype), (*before, -x.shape[axis] % period, *after))
    return xp.reshape(xp.concat([x, rest], axis=axis), (*before, -1, period, *after))


@dataclass(frozen=True)
class Layout:
    """How an array is arranged before it is solved.

    Attributes:
        periods: Axis to period. Each such axis is first folded into two: cycle, and place in the cycle.
        order: The order in which the axes are then put. Stages, `scaled` and `tile` count axes after both.
        scaled: Axes whose slices each get their own origin and scale.
        centred: Whether the mean is taken off. That changes a norm's optimum, so published methods do not.
        tile: The longest block that is solved as one, for each axis. Along an axis with 0, it is as long as
            keeps a tile cheap. Empty means the whole array.
        robust: Whether wild observed cells are left out.
    """

    periods: Mapping[int, int] = field(default_factory=dict, hash=False)
    order: tuple[int, ...] = ()
    scaled: tuple[int, ...] = ()
    centred: bool = False
    tile: tuple[int, ...] = ()
    robust: bool = False

    def __post_init__(self) -> None:
        if min(self.periods.values(), default=1) < 1 or min(self.tile, default=0) < 0:
            raise InputError(
                "Periods and tile lengths count cells. Give the model whole numbers of 1 or more."
            )

    def arrange(self, problem: Problem) -> Problem:
        values, wanted, axes = problem.values, problem.wanted, list(problem.axes)
        count = values.ndim + len(self.periods)
        if (
            not set(self.periods) <= set(range(values.ndim))
            or not set(self.scaled) <= set(range(count))
            or sorted(self.order) not in ([], list(range(count)))
            or len(self.tile) not in (0, count)
        ):
            raise InputError(
                f"The model was not made for data with {values.ndim} axes. Learn one on data like this."
            )
        for axis, period in sorted(self.periods.items(), reverse=True):
            check_range("period", period, low=1, high=max(values.shape[axis], 10_000))
            values, wanted = fold(values, axis, period, np.nan), fold(wanted, axis, period, False)
            axes[axis : axis + 1] = Axis(fold="cycle"), Axis("ordered", fold="phase")
        # A view, so that each block is copied by the thread that solves it.
        order, xp = self.order or tuple(range(count)), namespace(values)
        return Problem(
            xp.permute_dims(values, order), xp.permute_dims(wanted, order), tuple(axes[a] for a in order)
        )

    def restore(self, x: Array, shape: Shape) -> Array:
        """Undo `arrange`."""
        if self.order:
            x = permute(x, inverse_order(self.order))
        for axis in sorted(self.periods):
            x = namespace(x).reshape(x, (*x.shape[:axis], -1, *x.shape[axis + 2 :]))
            x = x[along(axis, slice(0, shape[axis]))]
        return x

    def sides(self, shape: Shape) -> Shape:
        """Those of the longest tile of an arranged array."""
        limits = self.tile or shape
        sides = tuple(min(length, limit or length) for length, limit in zip(shape, limits, strict=True))
        whole = tuple(axis for axis, limit in enumerate(limits) if limit or axis in self.scaled)
        cheap = list(shrunk_to(sides, TILE, whole))
        for axis in sorted(set(range(len(shape))) - set(whole)):
            # An unfolding may not be long on both sides, as its cost is cubic in the shorter.
            if prod(cheap) > LONGEST_MATRIX * cheap[axis]:
                cheap[axis] = min(cheap[axis], LONGEST_MATRIX)
            cheap[axis] = min(cheap[axis], LONGEST_SERIES)
        return tuple(cheap)


def moments(values: np.ndarray, keep: Sequence[int] = ()) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation of the observed cells of each slice; NaN for a slice with none."""
    over = tuple(axis for axis in range(values.ndim) if axis not in keep)
    seen = values == values
    counts = seen.sum(axis=over, keepdims=True)
    # Dividing by the largest magnitude keeps squares from overflowing.
    small = np.where(seen, values, 0)
    peak = np.abs(small).max(axis=over, keepdims=True)
    peak[peak == 0] = 1
    small /= peak
    with np.errstate(invalid="ignore"):
        mean = small.sum(over, np.result_type(small, float), keepdims=True) / counts
        small -= np.nan_to_num(mean).astype(small.dtype)
        small *= seen
        return mean * peak, np.sqrt(energy(small).sum(over, float, keepdims=True) / counts) * peak


@dataclass(frozen=True)
class Units:
    """data = origin + scale * standard, where the standard values have this mean and a spread of 1."""

    origin: np.ndarray
    scale: np.ndarray
    mean: complex
    constant: bool

    @staticmethod
    def of(values: np.ndarray, scaled: Sequence[int], centred: bool) -> "Units":
        found = moments(values, scaled)  # a slice with no observed cell takes the mean of the others
        mean, deviation = (
            np.where(np.isnan(m), np.nansum(m) / max(np.isfinite(m).sum(), 1), m) for m in found
        )
        constant = not deviation.any()
        # A constant slice takes a scale so small that it stays constant.
        scale = np.where(deviation > 0, deviation, np.maximum(np.abs(mean) * 1e-18, 1e-30))
        if centred or scaled or constant:
            return Units(mean, scale, 0.0, constant)
        return Units(0 * mean, scale, (mean / scale).item(), constant)

    def standard(self, values: Array) -> Array:
        return (values - beside(self.origin, values, values.dtype)) / beside(self.scale, values, values.dtype)

    def natural(self, standard: Array) -> Array:
        values = standard * beside(self.scale, standard, standard.dtype)
        values += beside(self.origin, standard, standard.dtype)
        return values
