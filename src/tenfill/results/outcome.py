"""What the results of `fill` and `separate` share: arrays in the user's own type, and counts."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from tenfill.arrays import Array, namespace
from tenfill.containers.hints import Spared
from tenfill.models.model import Model
from tenfill.plan.gaps import count
from tenfill.plan.jobs import Entry, Job, Plan


class Outcome:
    def __init__(self, plan: Plan, solved: Sequence[tuple[Job, Any]], settings: Mapping[str, Any]) -> None:
        self._container, self._entries, self._settings = plan.container, plan.entries, dict(settings)
        self._spared = plan.spared
        self.model: Model | None = None
        if solved:
            self.model = max(solved, key=lambda pair: pair[0].size)[1].model
        if self.model and len(plan.jobs) > 1:
            self.model = replace(self.model, parts={job.name: answer.model for job, answer in solved})

    @cached_property
    def gaps(self) -> Any:
        """True where a value was filled in."""
        return self._container.label({name: entry.cells.wanted for name, entry in self._entries.items()})

    @cached_property
    def left(self) -> Any:
        """True at the gaps that were left empty. The summary says why."""
        return self._container.label({name: entry.cells.left for name, entry in self._entries.items()})

    def _label(self, arrays: Mapping[Hashable, Array], blank: Callable[[Entry], Array]) -> Any:
        entries = self._entries.items()
        return self._container.label(
            {name: arrays[name] if name in arrays else blank(e) for name, e in entries}
        )

    def _masks(self, flags: Mapping[str, Mapping[Hashable, Array]]) -> Iterator[dict[str, Array | None]]:
        """For each variable, the cells that the summary counts."""
        for name, entry in self._entries.items():
            cells, own = entry.cells, {key: arrays.get(name) for key, arrays in flags.items()}
            observed = cells.observed if cells.skipped is None else cells.observed | cells.skipped
            if entry.variable.unasked is not None:
                observed = observed & ~entry.variable.unasked
            yield {
                "observed": observed,
                "filled": cells.wanted,
                "left": cells.left,
                **cells.left_because(),
                **own,
            }

    @cached_property
    def _spared_gaps(self) -> list[tuple[Spared, int]]:
        return [(spared, cells) for spared in self._spared if (cells := count(spared.cells))]

    def _summary(self, counts: Sequence[Mapping[str, int]]) -> dict[str, Any]:
        variables: list[dict[str, Any]] = [
            {
                "name": None if name is None else str(name),
                "units": entry.variable.units,
                **{key: cells for key, cells in own.items() if key not in entry.cells.reasons},
                "left_because": {reason: own[reason] for reason in entry.cells.reasons},
            }
            for (name, entry), own in zip(self._entries.items(), counts, strict=True)
        ]
        reasons = variables[0]["left_because"]
        totals = {key: sum(each[key] for each in variables) for key in counts[0] if key not in reasons}
        because = Counter({key: sum(each["left_because"][key] for each in variables) for key in reasons})
        left, left_in = totals["left"], dict[str, list[str]]()
        for spared, cells in self._spared_gaps:
            left += cells
            because[spared.reason] += cells
            if spared.name is not None:
                left_in.setdefault(spared.reason, []).append(str(spared.name))
        return {
            **self._settings,
            "cells": totals["observed"] + totals["filled"] + totals["left"],
            **totals,
            "left": left,
            "left_because": dict(because),
            "left_in": left_in,
            "single_time": any(entry.cube.is_snapshot for entry in self._entries.values()),
            **self._container.facts,
            "variables": variables,
        }

    def __repr__(self) -> str:
        return str(self)


def by_variable(solved: Sequence[tuple[Job, Any]], field: str) -> dict[Hashable, Array]:
    arrays = ((job, getattr(answer, field)) for job, answer in solved)
    return {
        name: part for job, array in arrays if array is not None for name, part in job.split(array).items()
    }


def counts_of(masks: Iterator[Mapping[str, Array]]) -> list[dict[str, int]]:
    return [{key: count(cells) for key, cells in own.items()} for own in masks]


def nowhere(entry: Entry) -> Array:
    return namespace(entry.floats).zeros_like(entry.cells.wanted)
