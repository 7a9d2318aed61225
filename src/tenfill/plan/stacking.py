"""Lay the variables of a cube out as one array, with time folded and variables last, and back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tenfill.arrays import Array, namespace
from tenfill.containers.cube import Cube, Folding
from tenfill.errors import InputError
from tenfill.problem import MAX_AXES, Axis


@dataclass(frozen=True)
class Stacking:
    axes: tuple[Axis, ...]
    names: tuple[str, ...]
    stacked: bool
    time: int
    folding: Folding | None

    def __getitem__(self, block: tuple[slice, ...]) -> "Stacking":
        """That of a block of the cube."""
        folding, parts = (
            self.folding and self.folding[block[self.time]],
            [*block, *[slice(None)] * self.stacked],
        )
        if folding is None:
            return replace(self, axes=tuple(axis[part] for axis, part in zip(self.axes, parts, strict=True)))
        span = slice(self.time, self.time + len(folding.shape))
        parts[self.time : self.time + 1] = [slice(None)] * len(folding.shape)
        axes = [axis[part] for axis, part in zip(self.axes, parts, strict=True)]
        axes[span] = folding.axes
        return replace(self, axes=tuple(axes), folding=folding)

    def join(self, arrays: Sequence[Array], empty: float | bool) -> Array:
        """One array from those of the variables. Slots of the folding that have no time hold `empty`."""
        array = namespace(arrays[0]).stack(arrays, axis=-1) if self.stacked else arrays[0]
        if self.folding is None:
            return array
        before, after = array.shape[: self.time], array.shape[self.time + 1 :]
        slots = np.full((*before, math.prod(self.folding.shape), *after), empty, array.dtype)
        slots[(slice(None),) * self.time + (self.folding.slots,)] = array
        return slots.reshape(*before, *self.folding.shape, *after)

    def split(self, array: Array) -> list[Array]:
        if self.folding is not None:
            before, after = array.shape[: self.time], array.shape[self.time + len(self.folding.shape) :]
            array = array.reshape(*before, -1, *after).take(self.folding.slots, axis=self.time)
        return list(namespace(array).unstack(array, axis=-1)) if self.stacked else [array]


def stacking_for(cube: Cube, stacked: bool) -> Stacking:
    axes, names, folding, time = list(cube.axes), list(cube.names), cube.folding, cube.time or 0
    if stacked:
        axes.append(Axis("variables"))
        names.append("variables")
    if len(axes) > MAX_AXES:
        raise InputError(
            f"The data has {len(axes)} axes{', one of them its variables' * stacked}, "
            f"and the limit is {MAX_AXES}. Merge some axes, or fill it part by part."
        )
    if folding is not None and len(axes) + len(folding.shape) - 1 <= MAX_AXES:
        axes[time : time + 1], names[time : time + 1] = folding.axes, folding.names
    else:
        folding = None
    if cube.time is not None:
        axes[time] = replace(axes[time], timed=True)
    return Stacking(tuple(axes), tuple(names), stacked, time, folding)
