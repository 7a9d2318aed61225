"""One block of standardised data, and the fills that models give it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from tenfill.arrays import (
    Array,
    Shape,
    beside,
    energy,
    inverse_order,
    namespace,
    permute,
    real_dtype,
    to_host,
)
from tenfill.errors import InputError
from tenfill.numerics.pyramid import spread
from tenfill.problem import Axis
from tenfill.solver.engine import Observations, Report, solve
from tenfill.solver.model import Model
from tenfill.terms import Roughness


class Block:
    """Models that share a stage share its solve."""

    def __init__(
        self,
        values: Array,
        axes: tuple[Axis, ...],
        mean: complex,
        tick: Callable[[], None] = lambda: None,
    ) -> None:
        xp, values = namespace(values), permute(values, range(values.ndim))
        missing = xp.isnan(values)
        known = xp.where(missing, xp.zeros_like(values), values)
        self.data = Observations(known, xp.astype(missing, real_dtype(values)), axes)
        self.mean, self.tick = mean, tick
        self.reports: list[Report] = []
        self.estimates: dict[Model, Array] = {}
        self.interpolated: tuple[object, Array] = None, None

    def estimate(self, model: Model) -> Array:
        """The model's value for every cell, observed ones included."""
        if not model.terms:
            return self.start(model)
        if model not in self.estimates:
            data, start = self.data, self.start(model)
            sizes = envelope(start, model.temper) if model.temper else None
            if sizes is not None:
                data, start = replace(data, values=data.values / sizes), start / sizes
            if pair := model.joined:
                axes = (*(axis for a, axis in enumerate(data.axes) if a not in pair), Axis("ordered"))
                data, start = (
                    Observations(join(data.values, pair), join(data.gaps, pair), axes),
                    join(start, pair),
                )
            solution = solve(model.terms, data, start, model.schedule, model.tolerance, model.fit, self.tick)
            x = part(solution.values, pair, self.data.values.shape) if pair else solution.values
            x = x if sizes is None else x * sizes
            for axis, seen in self.incomplete.items():
                if axis not in (pair or ()) and not any(term.bridges(axis) for term in model.terms):
                    x = mend(x, axis, seen, self.data.axes[axis])
            self.estimates[model] = x
            self.reports.append(solution.report)
        return self.estimates[model]

    @cached_property
    def incomplete(self) -> dict[int, np.ndarray]:
        """For each axis that has a slice with no observed cell, which of its slices have one."""
        gaps, axes = self.data.gaps, range(self.data.gaps.ndim)
        seen = (to_host(namespace(gaps).min(gaps, axis=tuple(b for b in axes if b != a))) == 0 for a in axes)
        return {
            axis: some for axis, some in enumerate(seen) if some.any() and not some.all() and gaps.ndim > 1
        }

    def start(self, model: Model) -> Array:
        if model.start:
            return sum(share * self.estimate(earlier) for share, earlier in model.start)
        roughness = next((term for term in model.terms if isinstance(term, Roughness)), None)
        if roughness and not model.joined:
            return self.interpolation(roughness)[0]
        return namespace(self.data.values).full_like(self.data.values, self.mean)

    def fill(self, model: Model) -> Array:
        return self.data.values + self.data.gaps * self.estimate(model)

    def interpolation(self, roughness: Roughness) -> tuple[Array, Array]:
        """A quick smooth fill, and how many doublings of distance each cell lies from the data."""
        roughness.check(self.data.values)
        key = roughness.couplings, roughness.unordered
        if key != self.interpolated[0]:
            self.interpolated = key, spread(self.data.values, 1 - self.data.gaps, *key)
        return self.interpolated[1]


def mend(x: Array, axis: int, seen: np.ndarray, known: Axis) -> Array:
    """Replace the unseen slices: by interpolation along an ordered axis, else by the mean of the rest."""
    xp, have = namespace(x), np.flatnonzero(seen)

    def by_slice(values: np.ndarray) -> Array:
        return beside(values.reshape(-1, *[1] * (x.ndim - axis - 1)).astype(float), x, real_dtype(x))

    if known.kind != "ordered":
        return x * by_slice(seen) + xp.sum(
            x * by_slice(seen / len(have)), axis=axis, keepdims=True
        ) * by_slice(~seen)
    places = np.arange(len(seen)) if known.positions is None else np.abs(known.positions - known.positions[0])
    between = np.interp(places, places[have], np.arange(len(have)))
    below, above = (
        xp.take(x, beside(have[side(between).astype(int)], x), axis=axis) for side in (np.floor, np.ceil)
    )
    return below + by_slice(between % 1) * (above - below)


def envelope(x: Array, power: float) -> Array:
    """For each cell, that power of the product of its slices' sizes, each relative to the whole."""
    xp, squares = namespace(x), energy(x)
    whole, sizes = xp.mean(squares) + 1e-30, 1.0
    for axis in range(x.ndim):
        size = xp.mean(squares, axis=tuple(a for a in range(x.ndim) if a != axis), keepdims=True)
        sizes = sizes * (0.97 * size / whole + 0.03) ** (power / 2)
    return sizes


def last(pair: tuple[int, int], count: int) -> list[int]:
    if not set(pair) <= set(range(count)) or pair[0] == pair[1]:
        raise InputError(f"The model joins axes {pair} of data with {count}. Use a model made for such data.")
    return [axis for axis in range(count) if axis not in pair] + list(pair)


def join(x: Array, pair: tuple[int, int]) -> Array:
    x = permute(x, last(pair, x.ndim))
    return namespace(x).reshape(x, (*x.shape[:-2], -1))


def part(x: Array, pair: tuple[int, int], shape: Shape) -> Array:
    """Undo `join`."""
    order = last(pair, len(shape))
    return permute(namespace(x).reshape(x, tuple(shape[axis] for axis in order)), inverse_order(order))
