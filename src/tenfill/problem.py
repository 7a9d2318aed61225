"""What the numerical core is asked: a bare array with gaps, and what is known of its axes."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from tenfill.arrays import Array, to_host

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

    def __getitem__(self, part: slice) -> "Axis":
        return self if self.positions is None else replace(self, positions=self.positions[part])


@dataclass(frozen=True)
class Problem:
    values: Array  # floating or complex, single or double; NaN wherever nothing may be learned
    wanted: Array  # True at the gaps that are to be filled
    axes: tuple[Axis, ...]

    @property
    def variables(self) -> tuple[int, ...]:
        return tuple(a for a, axis in enumerate(self.axes) if axis.kind == "variables")

    def on_the_host(self) -> "Problem":
        return replace(self, values=to_host(self.values), wanted=to_host(self.wanted))

    def __getitem__(self, block: tuple[slice, ...]) -> "Problem":
        axes = tuple(axis[part] for axis, part in zip(self.axes, block, strict=True))
        return Problem(self.values[block], self.wanted[block], axes)
