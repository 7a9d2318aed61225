"""The kind of each variable of an array, and so the array that the models see in its place."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from math import prod

import numpy as np

from tenfill.arrays import Array, Shape, beside, inverse_order, real_dtype, to_host
from tenfill.errors import InputError
from tenfill.kinds.number import Guess, Number
from tenfill.problem import Axis, Problem


@dataclass(frozen=True)
class Coding:
    """Unless it is plain, the variables' axes become one last axis of their channels."""

    axes: tuple[int, ...]  # whose slices are the variables
    kinds: tuple[Number, ...]
    plain: bool = True  # whether the values are left as they are

    @property
    def bare(self) -> bool:
        """One variable in one channel needs no axis."""
        return not self.axes and self.kinds[0].channels == 1

    @property
    def channels(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(accumulate((k.channels for k in self.kinds), initial=0))]

    @property
    def rounded(self) -> int:
        """The most channels that a variable has whose fill is rounded."""
        return max((kind.channels for kind in self.kinds if kind.rounds), default=0)

    def split(self, x: np.ndarray) -> np.ndarray:
        """With the variables along one first axis."""
        if not set(self.axes) <= set(range(x.ndim)):
            raise InputError(
                f"The model was not made for data with {x.ndim} axes. Learn one on data like this."
            )
        x = np.moveaxis(x, self.axes, range(len(self.axes)))
        return x.reshape(-1, *x.shape[len(self.axes) :])

    def whole(self, parts: np.ndarray, shape: Shape) -> np.ndarray:
        """Undo `split`."""
        order = [*self.axes, *(axis for axis in range(len(shape)) if axis not in self.axes)]
        return parts.reshape([shape[axis] for axis in order]).transpose(inverse_order(order))

    def kinds_for(self, shape: Shape) -> tuple[Number, ...]:
        """Other variables than it was made for are plain numbers."""
        count = prod(shape[axis] for axis in self.axes if axis < len(shape))
        return self.kinds if count == len(self.kinds) else (Number(),) * count

    def suited(self, problem: Problem) -> "Coding":
        """For other data than it was found on: a variable that is not of its kind there is a plain number."""
        if self.plain:
            return replace(self, kinds=self.kinds_for(problem.values.shape))
        kinds = (
            kind if kind.suits(own[~np.isnan(own)]) else Number() for kind, own in self.variables(problem)
        )
        return replace(self, kinds=tuple(kinds))

    def variables(self, problem: Problem) -> Iterator[tuple[Number, np.ndarray]]:
        return zip(self.kinds_for(problem.values.shape), self.split(to_host(problem.values)), strict=True)

    def encode(self, problem: Problem) -> Problem:
        if self.plain:
            axes = (Axis("variables") if a in self.axes else axis for a, axis in enumerate(problem.axes))
            return replace(problem, axes=tuple(axes))
        parts = [kind.encode(own) for kind, own in self.variables(problem)]
        if self.bare:
            return replace(problem, values=beside(parts[0][..., 0], problem.values))
        wanted = np.moveaxis(self.split(to_host(problem.wanted)), 0, -1)
        arrays = np.concatenate(parts, axis=-1), wanted.repeat([part.shape[-1] for part in parts], axis=-1)
        axes = (axis for a, axis in enumerate(problem.axes) if a not in self.axes)
        return Problem(*(beside(x, problem.values) for x in arrays), (*axes, Axis("variables")))  # type: ignore[call-arg]

    def decode(self, mean: Array, std: Array | None, problem: Problem) -> tuple[Array, Array | None]:
        if self.plain:
            return mean, std
        means = to_host(mean)[..., None] if self.bare else to_host(mean)
        stds = np.zeros_like(means) if std is None else to_host(std).reshape(means.shape)
        wanted = self.split(to_host(problem.wanted))
        fills, errors = (np.empty(wanted.shape, means.dtype) for _ in range(2))
        for at, ((kind, given), channels) in enumerate(
            zip(self.variables(problem), self.channels, strict=True)
        ):
            unknown = np.isnan(own := stds[..., channels])
            guess = Guess(means[..., channels], np.nan_to_num(own) if unknown.any() else own)
            fills[at], errors[at] = kind.decode(guess, given, wanted[at])
            errors[at] *= wanted[at]
            np.copyto(errors[at, ...], np.nan, where=unknown[..., 0])
        mean, told = (
            beside(self.whole(x, problem.values.shape), mean, real_dtype(mean)) for x in (fills, errors)
        )
        return mean, None if std is None else told

    def expected(self, mean: Array, shape: Shape) -> tuple[np.ndarray, ...]:
        """On the host, the first channel of each variable whose fill is rounded, the second, and so on."""
        if not (depth := self.rounded):
            return ()
        means = to_host(mean)[..., None] if self.bare else to_host(mean)
        kept = np.zeros((depth, len(self.kinds), *means.shape[:-1]), means.dtype)
        for at, (kind, channels) in enumerate(zip(self.kinds, self.channels, strict=True)):
            if kind.rounds:
                kept[: kind.channels, at] = np.moveaxis(means[..., channels], -1, 0)
        return tuple(self.whole(channel, shape) for channel in kept)

    def flags(self, encoded: Array, problem: Problem) -> Array:
        """Those of each variable's first channel."""
        if self.plain or self.bare:
            return encoded
        firsts = [part.start for part in self.channels]
        return beside(
            self.whole(np.moveaxis(to_host(encoded)[..., firsts], -1, 0), problem.values.shape), encoded
        )
