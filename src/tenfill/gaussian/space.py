"""A block as a Gaussian field sees it: a stack of series, each over the same one to three ordered axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from tenfill.arrays import Array, Shape, inverse_order, namespace, permute
from tenfill.errors import InputError
from tenfill.problem import Axis

FINEST = 1 << 18  # places on the grid that uneven coordinates are snapped to, where there are few cells


@dataclass(frozen=True)
class Space:
    """`axes` are the block's ordered ones. The pair that is `joined`, cycle and phase, makes one more."""

    axes: tuple[int, ...]
    joined: tuple[int, int] | None = None

    @property
    def dimensions(self) -> int:
        return len(self.axes) + bool(self.joined)

    def order(self, count: int) -> list[int]:
        own = [*self.axes, *(self.joined or ())]
        if not own or len(set(own)) < len(own) or not set(own) <= set(range(count)):
            raise InputError(f"The model names axes {own} of data with {count}. Learn one on data like this.")
        return [axis for axis in range(count) if axis not in own] + own

    def lengths(self, shape: Shape) -> Shape:
        self.order(len(shape))
        return (
            *(shape[a] for a in self.axes),
            *([prod(shape[a] for a in self.joined)] if self.joined else []),
        )

    def period(self, shape: Shape) -> int:
        return shape[self.joined[1]] if self.joined else 0

    def stacked(self, x: Array) -> Array:
        return namespace(x).reshape(permute(x, self.order(x.ndim)), (-1, *self.lengths(x.shape)))

    def unstacked(self, x: Array, shape: Shape) -> Array:
        order = self.order(len(shape))
        return permute(namespace(x).reshape(x, tuple(shape[axis] for axis in order)), inverse_order(order))

    def by_series(self, labels: np.ndarray, shape: Shape) -> np.ndarray:
        """The label of each series, from labels that broadcast to the block."""
        own = {*self.axes, *(self.joined or ())}
        return np.broadcast_to(labels, [1 if a in own else length for a, length in enumerate(shape)]).ravel()

    def cells(self, flat: np.ndarray, shape: Shape) -> np.ndarray:
        """Flat indices into the block, as those into the stack."""
        index, order = np.unravel_index(flat, shape), self.order(len(shape))
        return np.ravel_multi_index([index[axis] for axis in order], [shape[axis] for axis in order])

    def places(self, axes: Sequence[Axis], shape: Shape) -> tuple[list[np.ndarray], list[float]]:
        """For each axis, whole coordinates that rise, and their unit as a share of the usual step."""
        lengths = self.lengths(shape)
        places, units = [np.arange(length, dtype=np.int32) for length in lengths], [1.0] * len(lengths)
        uneven = {at: axes[a].positions for at, a in enumerate(self.axes) if axes[a].positions is not None}
        for at, positions in uneven.items():
            if lengths[at] > 1:
                steps = np.abs(np.diff(np.asarray(positions, float)))
                finer = max(FINEST / prod(lengths), 3) ** (1 / len(uneven))
                unit = max(steps.min() / 8, steps.mean() / finer)
                places[at][1:] = np.cumsum(np.maximum(np.rint(steps / unit), 1))
                units[at] = unit / np.median(steps)
        return places, units
