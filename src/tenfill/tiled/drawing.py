"""Draws and intervals of a lazy fill. Each tile's come from its fill and its error, and solve nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np

from tenfill.core.apply import Recovery
from tenfill.core.sampler import Sampler
from tenfill.models.model import Model
from tenfill.numerics.tiles import Index, Tile
from tenfill.plan.jobs import Job
from tenfill.plan.stacking import Stacking
from tenfill.problem import Problem
from tenfill.results.result import limits_of
from tenfill.tiled.graph import added_up, grid_of, over_tiles
from tenfill.tiled.tiling import stacking_of_tiles
from tenfill.tiled.worker import Share, rounded

Ask = Callable[[Sampler], np.ndarray]


class LazySampler:
    def __init__(self, job: Job, answer: Recovery) -> None:
        self._job, self._model, self._grid = job, answer.model, grid_of(job.entries[0].cube)
        given = [e.floats for e in job.entries], [e.cells.wanted for e in job.entries]
        fields: Any = *given, answer.values, answer.tame, answer.outliers, *answer.expected
        self._arrays = [array for field in fields for array in field]
        self._limits = dask.delayed(limits_of(job))  # which may be known only once all the data is read
        self._dtype = answer.values[0].dtype

    def draw(self, seed: Sequence[int]) -> list[da.Array]:
        return self._by_tile(lambda index: partial(Sampler.draw, seed=seed, tile=index))

    def quantile(self, score: float) -> list[da.Array]:
        return self._by_tile(lambda _: partial(Sampler.quantile, score=score))

    def _by_tile(self, ask: Callable[[Index], Ask]) -> list[da.Array]:
        job, grid, stacking = self._job, self._grid, stacking_of_tiles(self._job)
        workers = {
            index: Drawing(self._model, stacking[grid[index].block], grid[index], ask(index))
            for index in np.ndindex(grid.shape)
        }
        tiles = over_tiles(grid, workers, self._arrays, self._limits)
        return [
            added_up(grid, tiles, ("values", at), entry.variable.values, self._dtype)
            for at, entry in enumerate(job.entries)
        ]


@dataclass(frozen=True)
class Drawing:
    model: Model
    stacking: Stacking
    tile: Tile
    ask: Ask

    def __call__(self, limits: Sequence[tuple[float, float]], *arrays: np.ndarray) -> Share:
        """Takes each field of every variable, and then the next field."""
        count, stacking = len(limits), self.stacking
        fields = [arrays[first : first + count] for first in range(0, len(arrays), count)]
        problem = Problem(stacking.join(fields[0], np.nan), stacking.join(fields[1], False), stacking.axes)
        values, tame, wild, *expected = (stacking.join(field, False) for field in fields[2:])
        if problem.wanted.any():
            model = replace(self.model, coding=self.model.coding and self.model.coding.suited(problem))
            recovery = Recovery(values, tame, None, wild, (), False, model, tame, tuple(expected))
            values = self.ask(Sampler(problem, recovery, limits))
        # A mean of two tiles' draws would be calmer than either, so each cell takes its nearest tile's.
        nearest = rounded(self.tile, 1).weights > 0
        return Share(np.where(nearest, stacking.split(values), 0).view([("values", values.dtype)]))
