"""Plausible values for the gaps of an array that was filled. It solves nothing, and works on the host."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from itertools import accumulate, pairwise

import numpy as np

from tenfill.arrays import Array, is_complex, moved_to, to_host
from tenfill.core.apply import Recovery
from tenfill.core.leverage import Leverage
from tenfill.core.within_rows import MOST_COLUMNS, Sample, WithinRows, columns_of
from tenfill.errors import InputError
from tenfill.kinds.coding import Coding
from tenfill.kinds.number import Number
from tenfill.kinds.scatter import SCORES, Drawer, Scatter
from tenfill.models.noise import Noise
from tenfill.numerics.knots import for_variables
from tenfill.numerics.pyramid import spread
from tenfill.problem import Problem, variable_of


def check_measured(recovery: Recovery) -> None:
    if recovery.std is None:
        raise InputError(
            "This fill held no cells out, so its error is not known and nothing can be drawn. "
            "That takes the method 'auto' or a model that it learned, and several observed cells."
        )


class Sampler:
    def __init__(self, problem: Problem, recovery: Recovery, limits: Sequence[tuple[float, float]]) -> None:
        """`limits` are the least and greatest value of each slice of the last axis, or of all."""
        check_measured(recovery)
        self._like, model, shape = problem.values, recovery.model, problem.values.shape
        problem, self._filled = problem.on_the_host(), to_host(recovery.values)
        coding = model.coding or Coding(problem.variables, ()).suited(problem)
        self._texture = model.calibration and model.calibration.texture
        wild = to_host(recovery.outliers)
        gaps = problem.wanted | wild | np.isnan(problem.values)

        # The array as the model saw it, and where in that each channel of each wanted cell lies.
        encoded = coding.encode(replace(problem, values=self._filled, wanted=gaps))
        self._seen = seen = model.layout.arrange(encoded)
        places = np.arange(seen.values.size).reshape(seen.values.shape)
        places = model.layout.restore(places, encoded.values.shape)
        channels = coding.split(places) if coding.plain or coding.bare else np.moveaxis(places, -1, 0)
        numbers = variable_of(seen.axes, seen.values.shape)
        quantiles = for_variables(self._texture.quantiles.array if self._texture else SCORES[None], numbers)
        numbers = np.broadcast_to(numbers, seen.values.shape)

        index = coding.split(np.arange(problem.values.size).reshape(shape))
        wanted, wild, gaps, given = map(coding.split, (problem.wanted, wild, gaps, problem.values))
        std, expected = np.nan_to_num(to_host(recovery.tame)), list(map(to_host, recovery.expected))
        self._variables: list[Wanted] = []
        for at, (kind, own) in enumerate(zip(coding.kinds_for(shape), coding.channels, strict=True)):
            if not len(cells := index[at][wanted[at]]):
                continue
            (low, high), where = limits[at % len(limits)], np.unravel_index(cells, shape)
            fill = self._filled[where]
            scatter = Scatter(
                np.where(gaps[at], np.nan, given[at]),
                wanted[at],
                fill.astype(complex) if is_complex(fill) else fill.astype(float).clip(low, high),
                std[where].astype(float),
                np.array([x[where] for x in expected[: kind.channels * kind.rounds]], float).T,
                quantiles[numbers.flat[channels[own.start].flat[0]]],
                low,
                high,
            )
            misses = given[at][wild[at]] - self._filled.flat[index[at][wild[at]]]
            chance = len(misses) / max(len(misses) + int(np.count_nonzero(~gaps[at])), 1)
            self._variables.append(
                Wanted(kind, scatter, cells, channels[own][:, wanted[at]].T, misses, chance)
            )

    def draw(self, seed: Sequence[int], tile: Sequence[int] = ()) -> Array:
        """The tiles of one array have the same seed."""
        if not (self._texture and self._variables):
            return self._with(each.scatter.fill for each in self._variables)
        common = np.random.default_rng([0, *seed])
        rng = np.random.default_rng([1, *seed, *tile])
        parts = [self._scores(rng, common) for _ in range(1 + is_complex(self._filled))]
        ends = pairwise(accumulate((each.places.size for each in self._variables), initial=0))
        return self._with(
            each.draw([part[start:stop].reshape(each.places.shape) for part in parts], rng)
            for each, (start, stop) in zip(self._variables, ends, strict=True)
        )

    def quantile(self, score: float) -> Array:
        if is_complex(self._filled):
            raise InputError("Complex values have no order, and so no interval. Use draws or std.")
        return self._with(each.kind.quantile(each.scatter, score) for each in self._variables)

    def _scores(self, rng: np.random.Generator, common: np.random.Generator) -> np.ndarray:
        """Standard normal, for each channel of each wanted cell."""
        noise, steps = self._noise
        return reduce(lambda scores, step: step(scores, rng), steps, noise.draw(rng, common))

    @cached_property
    def _noise(self) -> tuple[Noise, list[Leverage | WithinRows]]:
        """And what is then done to it."""
        assert self._texture
        seen, texture, roughness = self._seen, self._texture, self._texture.roughness
        cells = np.concatenate([each.places.ravel() for each in self._variables])
        known = ~(seen.wanted | np.isnan(seen.values))
        counts = np.ascontiguousarray(known, np.float32)
        depths = spread(counts, counts, roughness.couplings, roughness.unordered)[1].take(cells)
        if (axis := columns_of(seen, roughness)) is None:
            noise = Noise(texture, seen.axes, known.shape, cells, depths)
            observed = known.sum(tuple(set(range(known.ndim)) - set(seen.variables))).ravel()
            return noise, [Leverage.of_means(noise.variables, observed)]
        table, steps = Sample.of(seen, known, axis, cells), list[Leverage | WithinRows]()
        if known.shape[axis] <= MOST_COLUMNS:
            texture, steps = texture.apart(seen.axes, axis), [WithinRows(table)]
        return Noise(texture, seen.axes, known.shape, cells, depths), [*steps, Leverage.of_regressions(table)]

    def _with(self, parts: Iterable[np.ndarray]) -> Array:
        values = np.array(self._filled, order="C")
        for each, part in zip(self._variables, parts, strict=True):
            values.ravel()[each.cells] = part
        return moved_to(values, self._like)


class Wanted:
    """The wanted cells of one variable: their flat indices, and their channels' as the model saw them."""

    def __init__(
        self,
        kind: Number,
        scatter: Scatter,
        cells: np.ndarray,
        places: np.ndarray,
        misses: np.ndarray,
        chance: float,
    ) -> None:
        """A gap hides a wild value with that chance, and is then off by one of the wild cells' `misses`."""
        self.kind, self.scatter, self.cells, self.places = kind, scatter, cells, places
        self._misses, self._chance = misses, chance

    @cached_property
    def _drawer(self) -> Drawer:
        scatter = self.scatter
        if is_complex(scatter.fill):  # either part of the error has half of its variance
            scatter = replace(scatter, fill=np.zeros_like(scatter.std), std=scatter.std / 2**0.5)
        return self.kind.drawer(scatter)

    def draw(self, scores: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
        values, *imaginary = map(self._drawer, scores)
        if imaginary:
            values = self.scatter.fill + values + 1j * imaginary[0]
        if self._chance:
            wild = rng.integers(len(values), size=rng.binomial(len(values), self._chance))
            spikes = self.scatter.fill[wild] + rng.choice(self._misses, len(wild))
            values[wild] = spikes if imaginary else self.kind.allowed(spikes)
        return values
