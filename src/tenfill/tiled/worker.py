"""The work on one tile, which runs on any worker."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.recfunctions import repack_fields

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
    """What a tile adds to the answer: fields, each by variable and cell."""

    records: np.ndarray

    def __getitem__(self, key: Selection) -> np.ndarray:
        (field, variable), part = key
        return (self.records[field] if field in self.names else self.usual(field))[variable][part]

    @property
    def names(self) -> tuple[str, ...]:
        return self.records.dtype.names or ()

    def usual(self, field: str) -> np.ndarray:
        """What it is in a tile that has no wild cell and no cell far from its data."""
        if field == "tame" and "std" in self.names:
            return self.records["std"]
        return np.broadcast_to(False, self.records["values"].shape)

    def trimmed(self) -> "Share":
        """Without the fields that are as usual, which would be half of its size."""
        values, *others = self.names
        own = [x for x in others if not np.array_equal(self.records[x], self.usual(x), equal_nan=True)]
        return Share(repack_fields(self.records[[values, *own]]))

    def __sizeof__(self) -> int:  # for Dask's account of memory
        return self.records.nbytes


def fields(dtype: np.dtype, learned: Learned, backed: bool) -> np.dtype:
    real = np.finfo(dtype).dtype
    names = ["std", "tame", *channels(learned)] * learned.measured + ["lost"] * backed
    more = [(name, real) for name in names]
    return np.dtype([("values", dtype), *more, ("uninformed", bool), ("outliers", bool)])


def channels(learned: Learned) -> list[str]:
    """The fields that hold `Recovery.expected`."""
    return [f"expected {at}" for at in range(learned.model.coding.rounded if learned.model.coding else 0)]


def fading(learned: Learned, count: int) -> list[bool]:
    """For each variable, whether the fills of two tiles may be mixed. Angles and levels may not."""
    kinds = learned.model.coding.kinds if learned.model.coding else ()
    return [all(kind.fades for kind in kinds[at::count]) for at in range(count)]


@dataclass(frozen=True)
class Worker:
    learned: Learned
    stacking: Stacking
    tile: Tile
    device: Any
    threads: int | None
    lost: Callable[[Sequence[np.ndarray]], list[np.ndarray]] | None  # the shares that a backdrop gives

    def __call__(self, *arrays: np.ndarray) -> Share:
        """Takes the floats of each variable, and then the wanted cells of each."""
        count, stacking = len(arrays) // 2, self.stacking
        problem = Problem(
            stacking.join(arrays[:count], np.nan), stacking.join(arrays[count:], False), stacking.axes
        )
        with threads.workers(self.threads):
            recovery = solve_on(self.device, partial(refill, learned=self.learned), problem)
        record, shape = fields(problem.values.dtype, self.learned, bool(self.lost)), (count, *arrays[0].shape)
        # Each field lies in one piece, so that it can be read from a file without the others.
        records = np.zeros((), [(name, record[name], shape) for name in record.names or ()])
        found = vars(recovery) | dict(zip(channels(self.learned), recovery.expected, strict=False))
        answers = {
            field: stacking.split(found[field]) for field in records.dtype.names or () if field in found
        }
        shares: Sequence[Any] = (
            self.lost([~np.isnan(floats) for floats in arrays[:count]]) if self.lost else [0.0] * count
        )
        # What cannot be blended is taken from the tile that weighs most in each cell.
        nearest, faded = rounded(self.tile, 1).weights > 0, rounded(self.tile, 1024).weights
        for at, (fades, share) in enumerate(zip(fading(self.learned, count), shares, strict=True)):
            share = (share if fades else np.rint(share)) * arrays[count + at] if np.any(share) else 0.0
            weights = faded if fades else nearest
            for field, own in answers.items():
                records[field][at] = own[at] * (nearest if own[at].dtype == bool else weights * (1 - share))
            if self.lost:
                records["lost"][at] = weights * share
        return Share(records).trimmed()


def rounded(tile: Tile, steps: int) -> Tile:
    """With ramps that sum to exactly one, or data far from zero would show the seams."""
    return Tile(tile.block, tuple(np.floor(ramp.astype(float) * steps + 0.5) / steps for ramp in tile.ramps))
