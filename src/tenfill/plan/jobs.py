"""From the user's data and options to the problems that the core solves.

Some facts need the whole of a variable: its limits, its sentinels, its series that were never observed.
`Reading` gathers them in a few methods, and reads no cell elsewhere, so its arrays may be lazy.
"""

import math
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from typing import Any

import numpy as np

from tenfill.arrays import Array, is_complex, namespace
from tenfill.containers.axes import declare
from tenfill.containers.cube import Change, Container, Cube, Variable
from tenfill.containers.hints import Spared, unwrap
from tenfill.containers.lazy import is_lazy
from tenfill.errors import InputError
from tenfill.plan.gaps import as_floats, count, find_gaps, in_long_outages, too_far, with_gaps, with_markers
from tenfill.plan.limits import Limits, find_limits, write
from tenfill.plan.opening import open_container
from tenfill.plan.options import (
    Options,
    Range,
    check_missing,
    read_bounds,
    read_kinds,
    read_max_gap,
    read_missing,
)
from tenfill.plan.sentinels import Tally, refuse_infinities, refuse_sentinels
from tenfill.plan.stacking import Stacking, stacking_for
from tenfill.problem import Problem


@dataclass(frozen=True)
class Cells:
    """What is to become of each cell of a variable."""

    observed: Array  # learned from
    wanted: Array  # gaps to fill
    left: Array  # gaps that stay
    reasons: Mapping[str, Array | None]  # for leaving a gap, each of which broadcasts
    skipped: Array | None  # observed cells that are not learned from

    def left_because(self) -> dict[str, Array | None]:
        """Each gap that stays goes under the first reason that holds for it."""
        rest, because = self.left, dict.fromkeys(self.reasons)
        for reason, flags in self.reasons.items():
            if flags is not None:
                because[reason], rest = rest & flags, rest & ~flags
        return because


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
    context: tuple[Entry, ...]  # variables that are only learned from
    stacking: Stacking

    @property
    def name(self) -> str:
        """That of its grid, whatever covariates it is given."""
        cube = self.entries[0].cube
        own = {variable.name for variable in cube.context}
        context = [entry for entry in self.context if entry.variable.name in own]
        return ", ".join(stacking_for(cube, len(self.entries) + len(context) > 1).names)

    @property
    def size(self) -> int:
        return math.prod(self.entries[0].cube.shape) * (len(self.entries) + len(self.context))

    @property
    def has_gaps(self) -> bool:
        return any(count(entry.cells.wanted) for entry in self.entries)

    def problem(self) -> Problem:
        values = self.stacking.join([entry.floats for entry in (*self.entries, *self.context)], math.nan)
        if isinstance(values, np.ndarray):
            values = values.view()
            values.flags.writeable = False  # it may be the user's own array
        wanted = [entry.cells.wanted for entry in self.entries]
        wanted += [np.zeros(entry.floats.shape, bool) for entry in self.context]
        kinds = tuple(entry.variable.kind for entry in (*self.entries, *self.context))
        return Problem(values, self.stacking.join(wanted, False), self.stacking.axes, kinds)

    def posing(self, problem: Problem) -> "Job":
        """The job whose problem this is, as when some cells of its own were hidden."""
        arrays = self.stacking.split(problem.values), self.stacking.split(problem.wanted)
        entries = tuple(
            replace(entry, floats=floats, cells=replace(entry.cells, wanted=wanted))
            for entry, floats, wanted in zip((*self.entries, *self.context), *arrays, strict=True)
        )
        return replace(self, entries=entries[: len(self.entries)], context=entries[len(self.entries) :])

    def split(self, array: Array) -> dict[Hashable, Array]:
        """An array that is laid out like the problem, by variable."""
        names = (entry.variable.name for entry in self.entries)
        return dict(zip(names, self.stacking.split(array), strict=False))


@dataclass(frozen=True)
class Plan:
    container: Container
    entries: Mapping[Hashable, Entry]
    jobs: tuple[Job, ...]
    spared: Sequence[Spared]  # each with its gaps as booleans
    covariates: Callable[[Cube], Iterable[Entry]] = lambda _: ()  # read only if a method asks


class Reading:
    """The user's data, opened, with the options that say what its cells are."""

    def __init__(self, data: Any, options: Options) -> None:
        self.options, self.longest = options, read_max_gap(options.max_gap)
        self.container = open_container(data, options)
        self.cubes = declare(self.container.cubes, options.axes)
        for cube in self.cubes:
            _check(cube, self.longest)
        names = [variable.name for cube in self.cubes for variable in cube.variables]
        self.bounds = read_bounds(options.bounds, names)
        used = [variable.name for cube in self.cubes for variable in (*cube.variables, *cube.context)]
        self.spared = [
            with_gaps(each, read_missing(options.missing, each.name).values)
            for each in self.container.spared()
        ]
        check_missing(options.missing, [*names, *(each.name for each in self.spared)])
        others = [each.name for each in self.spared if each.reason != "ignored"]
        self.kinds = read_kinds(options.kinds, used, others)
        self.spared += unwrap(data)[1].spared

    def marks(self, given: Variable, cube: Cube) -> tuple[Variable, Array | None]:
        """The variable with all its gaps and markers, and the cells that are to be left out."""
        missing = read_missing(self.options.missing, given.name)
        variable, markers = with_markers(given, () if given.holds == "codes" else missing.values)
        marked = [self.container.align(cells, cube, variable) for cells in missing.cells]
        excluded = _excluded(self.container, cube, variable, self.options)
        kind = self.kinds.get(variable.name, variable.kind)
        if variable.holds != "numbers" and kind != variable.kind:
            raise InputError(
                f"{variable.title} holds labels, so it can only be filled as a category. Leave it out."
            )
        if kind == "category" and isinstance(bounds := self.options.bounds, Mapping) and given.name in bounds:
            raise InputError(f"{variable.title} is a category, which has no order. Leave out its bounds.")
        return replace(variable, gaps=find_gaps(variable, markers, marked), kind=kind), excluded

    def entry(self, cube: Cube, variable: Variable, excluded: Array | None) -> Entry:
        """What is to become of a marked variable. It has no limits yet."""
        gaps = variable.gaps
        known = ~gaps
        if cube.absent is not None:
            known, gaps = known & ~cube.absent, gaps & ~cube.absent
        if variable.unasked is not None:
            gaps = gaps & ~variable.unasked
        observed = known if excluded is None else known & ~excluded
        reasons: dict[str, Array] = {"skipped": excluded, "unplaced": cube.unplaced}
        reasons |= {"never_observed": gaps, "too_long": None}
        if excluded is not None or not cube.static:
            in_series = self.container.labelled and excluded is None and not cube.is_snapshot
            reasons["never_observed"] = ~self.ever(observed, cube.time if in_series else None)
        if self.longest is not None and not cube.static:
            axis = cube.time or 0
            reasons["too_long"] = self.outages(
                known, axis, too_far(cube.shape[axis], self.longest, cube.times)
            )
        left = gaps & reduce(or_, (flags for flags in reasons.values() if flags is not None))
        cells = Cells(observed, gaps & ~left, left, reasons, None if excluded is None else known & excluded)
        return Entry(replace(variable, gaps=None), cube, cells, as_floats(variable, observed), Limits())

    def ever(self, observed: Array, axis: int | None) -> Array:
        return namespace(observed).any(observed, axis=axis, keepdims=True)

    def outages(self, known: Array, axis: int, far: np.ndarray) -> Array:
        return in_long_outages(known, axis, far)

    def rules(self, variables: Sequence[Variable]) -> "Rules":
        """What judges the tallies of these variables."""
        flag = "only" if self.options.skip is None else "skip"
        name = f" {given}" if isinstance(given := getattr(self.options, flag), str) else ""
        # Among labels, an odd one can do no harm unless it is filled in.
        filled = {each.name for cube in self.cubes for each in cube.variables if each.holds != "codes"}
        trusted = {
            each.name
            for each in variables
            if read_missing(self.options.missing, each.name).trusted
            or (each.is_category and each.name not in filled)
        }
        return Rules(tuple(variables), self.bounds, trusted, flag, name)


@dataclass(frozen=True)
class Rules:
    """Refuses what cannot be filled, and sets the limits of the rest. It reads no cell."""

    variables: tuple[Variable, ...]
    bounds: Mapping[Hashable, Range]
    trusted: Collection[Hashable]  # the variables in which what looks like a marker is data
    flag: str  # "skip" or "only", whichever leaves cells out
    marks: str  # what followed that flag

    def judge(self, tallies: Sequence[Tally]) -> list[Limits]:
        kept, skipped = sum(tally.observed for tally in tallies), sum(tally.skipped for tally in tallies)
        if skipped > kept:
            flag, other = self.flag, "skip" if self.flag == "only" else "only"
            raise InputError(
                f"{flag}= (--{flag}{self.marks}) would leave out {skipped / (kept + skipped):.0%} of the "
                f"observed cells. If its marks mean the reverse, use {other}= (--{other}{self.marks})."
            )
        if not kept:
            raise InputError(
                "No cell is observed, so there is nothing to learn from. Check what marks the gaps."
            )
        return [self._limits(*pair) for pair in zip(self.variables, tallies, strict=True)]

    def _limits(self, variable: Variable, tally: Tally) -> Limits:
        if not tally.observed:
            return Limits()
        refuse_infinities(variable, tally)
        if variable.name not in self.trusted:
            refuse_sentinels(variable, tally)
        bounds = None if variable.is_category else self.bounds.get(variable.name)
        return find_limits(variable, tally.extremes, bounds or (None, None))


def make_plan(data: Any, options: Options) -> Plan:
    reading = Reading(data.compute() if is_lazy(data) else data, options)

    def settled(given: Sequence[tuple[Variable, Cube]]) -> list[Entry]:
        entries = [reading.entry(cube, *reading.marks(variable, cube)) for variable, cube in given]
        tallies = [Tally.of(entry.floats, entry.cells.skipped) for entry in entries]
        limits = reading.rules([entry.variable for entry in entries]).judge(tallies)
        return [replace(entry, limits=own) for entry, own in zip(entries, limits, strict=True)]

    def usable(variables: Iterable[Variable], cube: Cube) -> Iterator[Entry]:
        for variable in variables:
            # A fault in a variable that was not asked for only keeps it from being learned from.
            with suppress(InputError):
                if not is_complex((entry := settled([(variable, cube)])[0]).floats):
                    yield entry

    entries = {e.variable.name: e for e in settled([(v, c) for c in reading.cubes for v in c.variables])}
    jobs = []
    for cube in reading.cubes:
        if known := tuple(entries[v.name] for v in cube.variables if count(entries[v.name].cells.observed)):
            others = tuple(usable(cube.context, cube))
            jobs.append(Job(known, others, stacking_for(cube, len(known) + len(others) > 1)))
    container = reading.container
    return Plan(container, entries, tuple(jobs), reading.spared, lambda c: usable(container.covariates(c), c))


def _check(cube: Cube, longest: int | np.timedelta64 | None) -> None:
    if not cube.shape or 0 in cube.shape:
        raise InputError(
            f"Data of shape {cube.shape} has nothing to fill. Pass an array with cells and axes."
        )
    stacking_for(cube, len(cube.variables) > 1)  # refuses too many axes before any cell is read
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
