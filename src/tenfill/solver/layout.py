"""The array as a model sees it: folded by its periods, its axes in order, at unit scale."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tenfill.arrays import Array, Shape, along, beside, energy, inverse_order, namespace, permute
from tenfill.errors import InputError
from tenfill.problem import Axis, Problem
from tenfill.solver.model import Model


def fold(x: Array, axis: int, period: int, padding: object) -> Array:
    xp, before, after = namespace(x), x.shape[:axis], x.shape[axis + 1 :]
    rest = xp.broadcast_to(beside(padding, x, x.dtype), (*before, -x.shape[axis] % period, *after))
    return xp.reshape(xp.concat([x, rest], axis=axis), (*before, -1, period, *after))


def arrange(problem: Problem, model: Model) -> Problem:
    values, wanted, axes = problem.values, problem.wanted, list(problem.axes)
    count = values.ndim + len(model.periods)
    if (
        not set(model.periods) <= set(range(values.ndim))
        or not set(model.scaled) <= set(range(count))
        or sorted(model.order) not in ([], list(range(count)))
        or len(model.tile) not in (0, count)
    ):
        raise InputError(
            f"The model was not made for data with {values.ndim} axes. Learn one on data like this."
        )
    for axis, period in sorted(model.periods.items(), reverse=True):
        values, wanted = fold(values, axis, period, np.nan), fold(wanted, axis, period, False)
        axes[axis : axis + 1] = Axis(), Axis("ordered")
    # A view, so that each block is copied by the thread that solves it.
    order, xp = model.order or tuple(range(count)), namespace(values)
    return Problem(
        xp.permute_dims(values, order), xp.permute_dims(wanted, order), tuple(axes[a] for a in order)
    )


def restore(x: Array, model: Model, shape: Shape) -> Array:
    """Undo `arrange`."""
    if model.order:
        x = permute(x, inverse_order(model.order))
    for axis in sorted(model.periods):
        x = namespace(x).reshape(x, (*x.shape[:axis], -1, *x.shape[axis + 2 :]))
        x = x[along(axis, slice(0, shape[axis]))]
    return x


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
        mean, deviation = (np.where(np.isnan(m), np.nanmean(m), m) for m in moments(values, scaled))
        constant = not deviation.any()
        # A constant slice takes a scale so small that it stays constant.
        scale = np.where(deviation > 0, deviation, np.maximum(np.abs(mean) * 1e-18, 1e-30))
        if centred or scaled or constant:
            return Units(mean, scale, 0.0, constant)
        return Units(0 * mean, scale, (mean / scale).item(), constant)

    def standard(self, values: Array) -> Array:
        return (values - beside(self.origin, values, values.dtype)) / beside(self.scale, values, values.dtype)

    def natural(self, standard: Array) -> Array:
        return standard * beside(self.scale, standard, standard.dtype) + beside(
            self.origin, standard, standard.dtype
        )
