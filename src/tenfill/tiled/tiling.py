"""The work on each tile of a job, and the answer that their shares add up to."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph

from tenfill.core.apply import Recovery
from tenfill.core.learn import Learned, Settings
from tenfill.numerics.tiles import MARGIN, Index, with_margins
from tenfill.plan.jobs import Job
from tenfill.plan.stacking import Stacking, stacking_for
from tenfill.tiled.backdrop import backdrop_of, backed, lost
from tenfill.tiled.graph import added_up, grid_of
from tenfill.tiled.worker import Worker, channels, fading, fields


def stacking_of_tiles(job: Job) -> Stacking:
    cube = job.entries[0].cube
    axes = tuple(
        replace(axis, cut=True, wraps=False) if count > 1 else axis
        for axis, count in zip(cube.axes, grid_of(cube).shape, strict=True)
    )
    return stacking_for(replace(cube, axes=axes), job.stacking.stacked)


class Tiling:
    def __init__(
        self,
        job: Job,
        learned: Learned,
        ordered: tuple[int, ...],
        settings: Settings,
        device: Any,
        workers: int | None,
    ) -> None:
        cube, floats = job.entries[0].cube, [entry.floats for entry in job.entries]
        cut = [count > 1 for count in grid_of(cube).shape]
        self.job, self.device, self.held_out = job, device, learned.held_out
        self.learned = replace(learned, held_out=None)  # which goes to every tile
        # Dask runs a tile on each of its threads, so each of several tiles takes no more than that one.
        self.threads = 1 if any(cut) else workers
        # Tiles that cut an axis which goes round reach past its ends.
        self.margins = [
            min(n // 2, MARGIN) * (axis.wraps and c)
            for axis, n, c in zip(cube.axes, cube.shape, cut, strict=True)
        ]
        self.grid, self.arrays = grid_of(cube, self.margins), floats + [e.cells.wanted for e in job.entries]
        for axis, margin in enumerate(self.margins):
            self.arrays = [with_margins(x, axis, margin) if margin else x for x in self.arrays]
        self.stacking = stacking_of_tiles(job)

        sides = [self.grid.sides[axis] for axis in ordered if cut[axis]]
        kinds = tuple(entry.variable.kind for entry in job.entries)
        self.backdrop = backdrop_of(floats, cube.axes, ordered, kinds, settings) if sides else None
        self.lost = None if self.backdrop is None else partial(lost, ordered=ordered, side=min(sides))

    def worker(self, index: Index) -> Worker:
        tile = self.grid[index]
        return Worker(self.learned, self.stacking[tile.block], tile, self.device, self.threads, self.lost)

    def gather_backdrop(self, get: Callable[..., Any]) -> None:
        """Read its cells now, so that the answer need not read the input again."""
        if self.backdrop is not None:
            self.backdrop = dask.delayed(self.backdrop.compute(scheduler=get), traverse=False)

    def blended(self, tiles: tuple[str, HighLevelGraph]) -> Recovery:
        entries, learned = self.job.entries, self.learned
        record = fields(np.result_type(*(entry.floats.dtype for entry in entries)), learned, bool(self.lost))
        answers: dict[str, Any] = {field: [] for field in record.names or () if field != "lost"}

        def whole(field: str, at: int) -> da.Array:
            like = entries[at].variable.values
            if not any(self.margins):
                return added_up(self.grid, tiles, (field, at), like, record[field])
            inside = tuple(slice(m, m + n) for m, n in zip(self.margins, like.shape, strict=True))
            return added_up(self.grid, tiles, (field, at), self.arrays[at], record[field])[inside].rechunk(
                like.chunks
            )

        for at, fades in enumerate(fading(learned, len(entries))):
            share = whole("lost", at) if self.lost else None
            for field, arrays in answers.items():
                own = whole(field, at)
                if self.lost and field != "outliers":
                    own = da.map_blocks(
                        partial(backed, field, at, fades), own, share, self.backdrop, meta=own._meta
                    )
                arrays.append(own)
        expected = tuple(answers.pop(field) for field in channels(learned) if field in answers)
        return Recovery(
            **{"std": None} | answers,
            expected=expected,
            reports=(),
            nothing_to_learn=learned.nothing_to_learn,
            model=learned.model,
            held_out=self.held_out,
        )
