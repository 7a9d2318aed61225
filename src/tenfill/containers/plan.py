"""From the user's data and options to the problems that the core solves.

Some facts need the whole of a variable: its limits, its sentinels, its series that were never observed.
They are gathered here. What applies them (`find_gaps`, `as_floats`, `Stacking`, `write`) works on any block.
"""

import math
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any

import numpy as np

from tenfill.arrays import Array, is_complex, namespace
from tenfill.containers.axes import declare
from tenfill.containers.base import Change, Container, Cube, Variable
from tenfill.containers.gaps import as_floats, count, find_gaps, in_long_outages, with_markers
from tenfill.containers.limits import Limits, find_limits, write
from tenfill.containers.opening import open_container
from tenfill.containers.options import Missing, Options, Range, read_bounds, read_max_gap, read_missing
from tenfill.containers.sentinels import extremes, refuse_infinities, refuse_sentinels
from tenfill.containers.stacking import Stacking, stacking_for
from tenfill.errors import InputError
from tenfill.problem import Problem


@dataclass(frozen=True)
class Cells:
    """What is to become of each cell of a variable."""

    observed: Array  # learned from
    wanted: Array  # gaps to fill
    left: Array  # gaps that stay
    left_because: Mapping[str, int]
    skipped: int  # observed cells that are not learned from


@dataclass(frozen=True)
class Entry:
    variable: Variable
    cube: Cube
    cells: Cells
    floats: Array
    limits: Limits

    def change(self, estimate: Array | None, everywhere: bool = False) -> Change:
        """The variable with the estimate in its gaps, and perhaps in its observed cells too."""
        where = self.cells.wanted | self.cells.observed if everywhere else self.cells.wanted
        values = self.variable.values
        if estimate is None:
            return Change(namespace(values).asarray(values, copy=True), self.cells.wanted)
        return Change(write(self.variable, self.limits, estimate, where), where)


@dataclass(frozen=True)
class Job:
    """The variables of one cube that have anything to learn from."""

    entries: tuple[Entry, ...]
    context: tuple[Array, ...]  # the floats of variables that are only learned from
    stacking: Stacking

    @property
    def name(self) -> str:
        return ", ".join(self.stacking.names)

    @property
    def size(self) -> int:
        return math.prod(self.entries[0].cube.shape) * (len(self.entries) + len(self.context))

    @property
    def has_gaps(self) -> bool:
        return any(count(entry.cells.wanted) for entry in self.entries)

    def problem(self) -> Problem:
        values = self.stacking.join([*(entry.floats for entry in self.entries), *self.context], math.nan)
        if isinstance(values, np.ndarray):
            values = values.view()
            values.flags.writeable = False  # it may be the user's own array
        wanted = [entry.cells.wanted for entry in self.entries]
        wanted += [np.zeros(floats.shape, bool) for floats in self.context]
        return Problem(values, self.stacking.join(wanted, False), self.stacking.axes)

    def split(self, array: Array) -> dict[Hashable, Array]:
        """An array that is laid out like the problem, by variable."""
        names = (entry.variable.name for entry in self.entries)
        return dict(zip(names, self.stacking.split(array), strict=False))


@dataclass(frozen=True)
class Plan:
    container: Container
    entries: Mapping[Hashable, Entry]
    jobs: tuple[Job, ...]


def make_plan(data: Any, options: Options) -> Plan:
    missing, longest = read_missing(options.missing), read_max_gap(options.max_gap)
    container = open_container(data, options)
    cubes = declare(container.cubes, options.axes)
    for cube in cubes:
        _check(cube, longest)
    bounds = read_bounds(options.bounds, {v.name for cube in cubes for v in cube.variables})

    def sort_out(given: Variable, cube: Cube) -> tuple[Variable, Cube, Cells]:
        variable, markers = with_markers(given, missing.values)
        marked = [container.align(cells, cube, variable) for cells in missing.cells]
        gaps = find_gaps(variable, markers, marked)
        excluded = _excluded(container, cube, variable, options)
        return variable, cube, _sort_cells(cube, gaps, excluded, container.labelled, longest)

    def context(cube: Cube) -> Iterator[Array]:
        for variable in cube.context:
            # A fault in a variable that was not asked for only keeps it from being learned from.
            with suppress(InputError):
                entry = _survey(*sort_out(variable, cube), missing, (None, None))
                if count(entry.cells.observed) and not is_complex(entry.floats):
                    yield entry.floats

    sorted_out = [sort_out(variable, cube) for cube in cubes for variable in cube.variables]
    _check_choice([cells for _, _, cells in sorted_out], options)
    entries = {v.name: _survey(v, cube, cells, missing, bounds[v.name]) for v, cube, cells in sorted_out}
    jobs = []
    for cube in cubes:
        if known := tuple(entries[v.name] for v in cube.variables if count(entries[v.name].cells.observed)):
            others = tuple(context(cube))
            jobs.append(Job(known, others, stacking_for(cube, len(known) + len(others))))
    return Plan(container, entries, tuple(jobs))


def _check(cube: Cube, longest: int | np.timedelta64 | None) -> None:
    if not cube.shape or 0 in cube.shape:
        raise InputError(
            f"Data of shape {cube.shape} has nothing to fill. Pass an array with cells and axes."
        )
    stacking_for(cube, len(cube.variables))  # refuses too many axes before any cell is read
    undated = cube.times is None or len(cube.times) < 2
    if isinstance(longest, np.timedelta64) and undated and not cube.static:
        raise InputError("The data has no timestamps to measure a gap by. Give max_gap (--max-gap) in steps.")


def _excluded(container: Container, cube: Cube, variable: Variable, options: Options) -> Array | None:
    skip, only = (
        None if cells is None else container.align(cells, cube, variable)
        for cells in (options.skip, options.only)
    )
    parts = [flags for flags in (skip, None if only is None else ~only) if flags is not None]
    return reduce(or_, parts) if parts else None


def _sort_cells(
    cube: Cube, gaps: Array, excluded: Array | None, labelled: bool, longest: int | np.timedelta64 | None
) -> Cells:
    xp = namespace(gaps)
    known = ~gaps
    if cube.absent is not None:
        known, gaps = known & ~cube.absent, gaps & ~cube.absent
    observed = known if excluded is None else known & ~excluded
    reasons = {"skipped": excluded, "never_observed": None, "too_long": None}
    if not xp.any(observed) or (cube.static and excluded is None):
        reasons["never_observed"] = gaps
    elif labelled and cube.time is not None and excluded is None:
        reasons["never_observed"] = ~xp.any(observed, axis=cube.time, keepdims=True)
    if longest is not None and not cube.static:
        reasons["too_long"] = in_long_outages(known, cube.time or 0, longest, cube.times)
    wanted, because = gaps, dict.fromkeys(reasons, 0)
    for reason, flags in reasons.items():
        if flags is not None:
            because[reason], wanted = count(wanted & flags), wanted & ~flags
    return Cells(observed, wanted, gaps & ~wanted, because, count(known) - count(observed))


def _check_choice(cells: list[Cells], options: Options) -> None:
    kept, skipped = sum(count(each.observed) for each in cells), sum(each.skipped for each in cells)
    if skipped > kept:
        flag, other = ("only", "skip") if options.skip is None else ("skip", "only")
        name = f" {given}" if isinstance(given := getattr(options, flag), str) else ""
        raise InputError(
            f"{flag}= (--{flag}{name}) would leave out {skipped / (kept + skipped):.0%} of the observed "
            f"cells. If its marks mean the reverse, use {other}= (--{other}{name})."
        )
    if not kept:
        raise InputError("No cell is observed, so there is nothing to learn from. Check what marks the gaps.")


def _survey(variable: Variable, cube: Cube, cells: Cells, missing: Missing, bounds: Range) -> Entry:
    floats = as_floats(variable, cells.observed)
    if not count(cells.observed):
        return Entry(variable, cube, cells, floats, Limits())
    refuse_infinities(variable, floats)
    low, high = extremes(floats)
    if not missing.trusted:
        refuse_sentinels(variable, floats, low, high)
    return Entry(variable, cube, cells, floats, find_limits(variable, (low, high), bounds))
