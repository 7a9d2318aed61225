"""A few tiles' worth of a cube, joined into one problem to learn from."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tenfill.arrays import along
from tenfill.containers.cube import Cube
from tenfill.measure.survey import survey
from tenfill.numerics.tiles import Box, Grid
from tenfill.plan.jobs import Entry
from tenfill.plan.sentinels import Tally
from tenfill.problem import Problem
from tenfill.tiled.facts import LazyReading

WINDOWS = 4
PATIENCE = 12  # windows that are read in search of gaps, before those without any will do


def sample(reading: LazyReading, cube: Cube, grid: Grid) -> list[list[Entry]]:
    """Windows with data, and if possible with gaps. Between them, each variable varies if it ever does."""
    windows, spare = list[list[Entry]](), list[list[Entry]]()
    tallies = [Tally()] * len(cube.variables)
    for read, block in enumerate(_blocks(cube, grid), 1):
        window = reading.window(cube, block)
        own = [Tally.of(entry.floats) for entry in window]
        more = [old + new for old, new in zip(tallies, own, strict=True)]
        telling = any(tally.observed for tally in own)
        gappy = telling and any(entry.cells.wanted.any() for entry in window)
        if (gappy and len(windows) < WINDOWS) or _known(more) > _known(tallies):
            windows.append(window)
            tallies = more
        elif (telling and len(spare) < WINDOWS) or read == math.prod(grid.shape):
            spare.append(window)
        if _known(tallies) == 2 * len(tallies) and (len(windows) >= WINDOWS or read >= PATIENCE):
            break
    return windows + spare[: max(0, WINDOWS - len(windows))]


def _known(tallies: Sequence[Tally]) -> int:
    """An origin and a scale are to be learned for each variable. How many of those are."""
    return sum(bool(tally.observed) + (tally.extremes[0] < tally.extremes[1]) for tally in tallies)


def _blocks(cube: Cube, grid: Grid) -> Iterator[Box]:
    """A block of one size at each tile. The first few are spread evenly along every axis."""
    rng, count = np.random.default_rng(0), math.prod(grid.shape)
    spread = [((rng.permutation(WINDOWS) + 0.5) / WINDOWS * length).astype(int) for length in grid.shape]
    for number in dict.fromkeys([*np.ravel_multi_index(spread, grid.shape), *rng.permutation(count)]):
        spans = grid[tuple(map(int, np.unravel_index(number, grid.shape)))].block
        starts = (min(s.start, n - side) for s, n, side in zip(spans, cube.shape, grid.sides, strict=True))
        yield tuple(slice(start, start + side) for start, side in zip(starts, grid.sides, strict=True))


def joined(problems: Sequence[Problem], cut: Sequence[int]) -> Problem:
    """The problems in a row along the longest of the axes that tiles cut."""
    if not cut:
        return problems[0]
    shape = np.min([problem.values.shape for problem in problems], axis=0)  # folds may differ by a cycle
    problems = [problem[tuple(map(slice, shape))] for problem in problems]
    axis = max(cut, key=shape.__getitem__)
    # Room that is neither observed nor wanted keeps the jump from one to the next from being learned.
    room = problems[0].values[along(axis, slice(shape[axis] // 2))].shape

    def row(arrays: Sequence[np.ndarray], blank: float) -> np.ndarray:
        between = np.broadcast_to(np.array(blank, arrays[0].dtype), room)
        return np.concatenate([part for array in arrays for part in (between, array)][1:], axis)

    values, axes = row([p.values for p in problems], np.nan), list(problems[0].axes)
    if (positions := axes[axis].positions) is not None:
        steps = (
            np.resize(np.diff(positions), values.shape[axis])
            if len(positions) > 1
            else np.ones(values.shape[axis])
        )
        axes[axis] = replace(axes[axis], positions=np.cumsum(steps))
    ordered = survey(values, axes, problems[0].variables).ordered
    for a in cut:
        axes[a] = replace(axes[a], kind="ordered" if ordered[a] else "unordered", cut=True, wraps=False)
    return Problem(values, row([p.wanted for p in problems], False), tuple(axes), problems[0].kinds)
