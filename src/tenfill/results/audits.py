"""What each variable's fill rests on: its model, and its share of the held-out cells."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from tenfill.core.apply import Recovery
from tenfill.core.held_out import HeldOut, Marked
from tenfill.kinds.number import Number
from tenfill.models.model import Model
from tenfill.plan.jobs import Job


@dataclass(frozen=True)
class Audit:
    """A variable is one quantity, unless its slices on some axes are unlike, as an array's columns may be."""

    model: Model
    held_out: HeldOut | None
    unlike: Mapping[int, int]  # those axes of its cube, with their lengths
    numbers: range  # of its quantities, among all those of its job

    def places(self) -> Iterator[dict[int, int]]:
        """Where each of its quantities lies."""
        return (dict(zip(self.unlike, at, strict=True)) for at in np.ndindex(*self.unlike.values()))

    def kind(self, place: Mapping[int, int]) -> Number:
        kinds = self.model.coding.kinds if self.model.coding else ()
        return kinds[self._number(place)] if len(kinds) == self.numbers.stop else Number()

    def marks(self, place: Mapping[int, int]) -> Marked | None:
        return self.held_out.marks(self._number(place)) if self.held_out else None

    def _number(self, place: Mapping[int, int]) -> int:
        index = 0
        for axis, length in self.unlike.items():
            index = index * length + place.get(axis, 0)
        return self.numbers[index]


def audits(solved: Sequence[tuple[Job, Recovery]]) -> dict[Hashable, Audit]:
    found = {}
    for job, answer in solved:
        stacking, shape, coding = job.stacking, job.entries[0].cube.shape, answer.model.coding
        named = (a for a, axis in enumerate(stacking.axes) if axis.kind == "variables")
        added = len(stacking.folding.shape) - 1 if stacking.folding else 0
        axes = (axis - added * (axis > stacking.time) for axis in (coding.axes if coding else named))
        unlike = {axis: shape[axis] for axis in axes if 0 <= axis < len(shape)}
        count = len(job.entries) + len(job.context)
        for at, entry in enumerate(job.entries):
            numbers = range(at, count * prod(unlike.values()), count)
            found[entry.variable.name] = Audit(answer.model, answer.held_out, unlike, numbers)
    return found
