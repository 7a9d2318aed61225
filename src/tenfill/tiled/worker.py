"""The work on one tile, which runs on any worker."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tenfill import threads
from tenfill.core.devices import solve_on
from tenfill.core.learn import Learned
from tenfill.core.recovery import refill
from tenfill.numerics.tiles import Tile
from tenfill.plan.stacking import Stacking
from tenfill.problem import Problem

Selection = tuple[tuple[str, int], tuple[slice, ...]]  # a field, a variable's number, and some cells


@dataclass(frozen=True)
class Share:
    """What a tile adds to the answer: records by variable and cell."""

    records: np.ndarray

    def __getitem__(self, key: Selection) -> np.ndarray:
        (field, variable), part = key
        return self.records[field][variable][part]

    def __sizeof__(self) -> int:  # for Dask's account of memory
        return self.records.nbytes


def fields(dtype: np.dtype, learned: Learned) -> np.dtype:
    std = [("std", np.finfo(dtype).dtype)] if learned.measured else []
    return np.dtype([("values", dtype), *std, ("uninformed", bool), ("outliers", bool)])


@dataclass(frozen=True)
class Worker:
    learned: Learned
    stacking: Stacking
    tile: Tile
    device: Any
    threads: int | None

    def __call__(self, *arrays: np.ndarray) -> Share:
        """Takes the floats of each variable, and then the wanted cells of each."""
        count, stacking = len(arrays) // 2, self.stacking
        problem = Problem(
            stacking.join(arrays[:count], np.nan), stacking.join(arrays[count:], False), stacking.axes
        )
        with threads.workers(self.threads):
            recovery = solve_on(self.device, partial(refill, learned=self.learned), problem)
        records = np.empty((count, *arrays[0].shape), fields(problem.values.dtype, self.learned))
        # A flag cannot be blended, so each cell takes that of the tile that weighs most in it.
        nearest, fading = _rounded(self.tile, 1).weights > 0, _rounded(self.tile, 1024).weights
        for field in records.dtype.names or ():
            weights = nearest if records[field].dtype == bool else fading
            for variable, array in enumerate(stacking.split(getattr(recovery, field))):
                records[field][variable] = array * weights
        return Share(records)


def _rounded(tile: Tile, steps: int) -> Tile:
    """With ramps that sum to exactly one, or data far from zero would show the seams."""
    return Tile(tile.block, tuple(np.floor(ramp.astype(float) * steps + 0.5) / steps for ramp in tile.ramps))
