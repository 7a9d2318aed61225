"""What the numerical core is asked: a bare array with gaps, and what is known of its axes."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import Literal

import numpy as np

from tenfill.arrays import Array, Shape, to_host

MAX_AXES = 8

Effort = Literal["quick", "normal", "best"]
Progress = Callable[[float], None]  # called with the share of the work that is done


def quiet(_: float) -> None:
    """The progress of work that nobody watches."""


def portions(progress: Progress, sizes: Sequence[float]) -> Iterator[Progress]:
    """For each piece of the work, a callback that reports its progress as a share of the whole."""

    def portion(before: float, size: float) -> Progress:
        return lambda share: progress(min((before + share * size) / sum(sizes), 1.0))

    return (portion(sum(sizes[:index]), size) for index, size in enumerate(sizes))


def ticker(total: int, progress: Progress) -> Callable[[], None]:
    """To be called, from any thread, after each of `total` steps."""
    lock, done = threading.Lock(), 0

    def tick() -> None:
        nonlocal done
        with lock:
            done += 1
            progress(min(done / max(total, 1), 1.0))

    return tick


@dataclass(frozen=True)
class Axis:
    """What labels say of an axis. Whatever they leave unknown is measured."""

    # Slices along a "variables" axis have their own units, so each gets its own scale.
    kind: Literal["unknown", "ordered", "unordered", "variables"] = "unknown"
    positions: np.ndarray | None = None  # strictly monotonic coordinates, where steps are uneven
    fold: Literal["", "cycle", "phase"] = ""  # its part in a time axis that was folded in two
    wraps: bool = False  # its last slice neighbours its first, as longitudes round the world do
    cut: bool = False  # these are only some of its slices, and other blocks have others
    timed: bool = field(default=False, compare=False)  # it is time, or the cycles of a time that is folded
    start: int = field(default=0, compare=False)  # where its first slice lies on the whole axis

    def __getitem__(self, part: slice) -> "Axis":
        positions = None if self.positions is None else self.positions[part]
        return replace(self, positions=positions, start=self.start + (part.start or 0))


def fold_of(axes: Sequence[Axis]) -> tuple[int, int] | None:
    """The cycle and the phase that a time axis was folded into."""
    parts = [axis.fold for axis in axes]
    return (parts.index("cycle"), parts.index("phase")) if parts.count("phase") == 1 else None


def variable_of(axes: Sequence[Axis], shape: Shape) -> np.ndarray:
    """The number of each cell's variable. It broadcasts to the shape."""
    sides = [length if axis.kind == "variables" else 1 for axis, length in zip(axes, shape, strict=True)]
    return np.arange(prod(sides)).reshape(sides)


@dataclass(frozen=True)
class Problem:
    values: Array  # floating or complex, single or double; NaN wherever nothing may be learned
    wanted: Array  # True at the gaps that are to be filled
    axes: tuple[Axis, ...]
    kinds: tuple[str, ...] = ()  # named for all values, or for each slice of the last axis; "" if not

    @property
    def variables(self) -> tuple[int, ...]:
        return tuple(a for a, axis in enumerate(self.axes) if axis.kind == "variables")

    @property
    def fold(self) -> tuple[int, int] | None:
        return fold_of(self.axes)

    def on_the_host(self) -> "Problem":
        return replace(self, values=to_host(self.values), wanted=to_host(self.wanted))

    def shifted(self, axis: int, by: int, values: Array, wanted: Array) -> "Problem":
        """With arrays that start so much further along an axis that goes round."""
        axes = (replace(own, start=own.start + by * (a == axis)) for a, own in enumerate(self.axes))
        return replace(self, values=values, wanted=wanted, axes=tuple(axes))

    def __getitem__(self, block: tuple[slice, ...]) -> "Problem":
        axes = tuple(axis[part] for axis, part in zip(self.axes, block, strict=True))
        return replace(self, values=self.values[block], wanted=self.wanted[block], axes=axes)
