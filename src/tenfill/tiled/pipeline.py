"""From lazy data to a lazy answer: sample, learn, and lay out the work on the tiles."""

import math
from collections.abc import Callable, Hashable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode

from tenfill.containers.cube import Cube
from tenfill.core.apply import Recovery
from tenfill.core.learn import Learned, Settings
from tenfill.core.recovery import learn
from tenfill.errors import InputError
from tenfill.measure.survey import survey
from tenfill.methods.method import Method
from tenfill.methods.resolving import for_grid
from tenfill.numerics.tiles import TILE
from tenfill.plan.covariates import unaided
from tenfill.plan.jobs import Job, Plan
from tenfill.plan.options import Options
from tenfill.plan.stacking import stacking_for
from tenfill.problem import Progress, portions
from tenfill.tiled.facts import LazyReading
from tenfill.tiled.graph import grid_of, over_tiles
from tenfill.tiled.journal import Journal
from tenfill.tiled.running import QUEUED, Run, scheduling
from tenfill.tiled.sampling import joined, sample
from tenfill.tiled.tiling import Tiling


@dataclass(frozen=True)
class LazyJob(Job):
    def split(self, array: Sequence[da.Array]) -> dict[Hashable, da.Array]:
        """Its answers are by variable already."""
        return {entry.variable.name: own for entry, own in zip(self.entries, array, strict=True)}


def fill_lazily(
    data: Any,
    options: Options,
    method: Method,
    settings: Settings,
    device: Any,
    run: Run | None,
    workers: int | None,
    progress: Progress,
) -> tuple[Plan, list[tuple[Job, Recovery]]]:
    with scheduling(run, workers, TILE) if run else nullcontext((None, 0)) as (get, threads):
        reading = LazyReading(data, options, get and partial(dask.compute, scheduler=get))
        wholes = [_job(LazyJob, [reading.entries[v.name] for v in cube.variables]) for cube in reading.cubes]
        solved: list[tuple[Job, Recovery]] = []
        for whole, step in zip(wholes, portions(progress, [job.size for job in wholes]), strict=True):
            own = for_grid(method, whole.name, [job.name for job in wholes])
            if not (
                learning := own.attempt(partial(_learn, reading, whole.entries[0].cube, settings=settings))
            ):
                continue
            tiling = Tiling(*learning, settings, device, workers)
            if run and get:
                names = repr([entry.variable.name for entry in tiling.job.entries])
                journal = Journal.open(Path(run.folder), names, tiling.learned)
                tiles = _solve_now(tiling, journal, get, QUEUED * threads, step)
                tiling.gather_backdrop(get)
            else:
                each = {index: tiling.worker(index) for index in np.ndindex(tiling.grid.shape)}
                tiles = over_tiles(tiling.grid, each, tiling.arrays)
            solved.append((tiling.job, tiling.blended(tiles)))
    return Plan(reading.container, reading.entries, tuple(wholes), reading.spared), solved


def _job(kind: type[Job], entries: Sequence[Any]) -> Job:
    return kind(tuple(entries), (), stacking_for(entries[0].cube, len(entries) > 1))


def _learn(
    reading: LazyReading, cube: Cube, method: Method, settings: Settings
) -> tuple[Job, Learned, tuple[int, ...]] | None:
    """The variables that have anything to learn from, what was learned, and the cube's ordered axes.

    None if there is no work.
    """
    grid = grid_of(cube)
    windows = sample(reading, cube, grid)
    reading.vet(windows)
    known = [at for at in range(len(cube.variables)) if any(w[at].cells.observed.any() for w in windows)]
    options = reading.options
    # Only then does a sample without gaps show that there are none to fill.
    all_seen = math.prod(grid.shape) == 1 or (cube.static and options.skip is None and options.only is None)
    if not known or (all_seen and not settings.denoise and not _job(Job, windows[0]).has_gaps):
        return None
    job = unaided(_job(LazyJob, [reading.entries[cube.variables[at].name] for at in known]), method)
    added = len(job.stacking.folding.shape) - 1 if job.stacking.folding else 0
    cut = [axis + added * (axis > job.stacking.time) for axis, count in enumerate(grid.shape) if count > 1]
    if clash := set(method.coding.axes if method.coding else ()) & set(cut):
        raise InputError(
            f"The model scales each slice of {job.stacking.names[min(clash)]}, which tiles would cut. "
            'Give that axis the kind "variables" with axes= (--axes).'
        )
    parts = (unaided(_job(Job, [window[at] for at in known]), method) for window in windows)
    problem = joined([part.problem() for part in parts], cut)
    richest = max(
        (entry.floats for window in windows for entry in window), key=lambda x: np.isfinite(x).sum()
    )
    found = survey(richest, cube[tuple(map(slice, richest.shape))].axes)
    del windows, richest
    return (
        job,
        learn(problem, method, settings),
        tuple(a for a, ordered in enumerate(found.ordered) if ordered),
    )


def _solve_now(
    tiling: Tiling,
    journal: Journal,
    get: Callable[..., Any],
    batch_size: int,
    progress: Progress,
) -> tuple[str, HighLevelGraph]:
    """In batches, because Dask would hold a whole slab of the input for the tiles that are still to come."""
    grid, arrays = tiling.grid, tiling.arrays
    kept, tiles = f"kept-{uuid4().hex}", dict[Any, DataNode]()
    for batch in grid.batches(batch_size):
        name, graph = over_tiles(
            grid, {index: partial(journal.keep, tiling.worker(index)) for index in batch}, arrays
        )
        keys: list[Any] = [(name, *index) for index in batch]
        for index, share in zip(batch, get(graph.cull(set(keys)), keys), strict=True):
            tiles[(kept, *index)] = DataNode((kept, *index), share)
        progress(len(tiles) / math.prod(grid.shape))
    return kept, HighLevelGraph.from_collections(kept, tiles)
