"""Views of an array as a batch of matrices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod, sqrt
from typing import Any

from tenfill.arrays import Array, inverse_order, namespace, permute
from tenfill.numerics.linalg import scale_singular_values
from tenfill.numerics.transforms import Basis, Transform, checked
from tenfill.terms.term import Gain, Shrinker, View, check_axes


@dataclass(frozen=True, init=False)
class Slices(View):
    """The slices over a pair of axes, after a transform along each other axis.

    `transform` is one name for all of those axes, or a mapping from axis to name or matrix, in which
    an absent axis is left as it is. With `merged`, they are first joined into one axis.
    """

    pair: tuple[int, int]
    transform: str | tuple[tuple[int, Transform], ...]
    merged: bool

    def __init__(self, pair: Sequence[int], transform: Any = "learned", merged: bool = False) -> None:
        if isinstance(transform, str):
            transform = checked(transform)
        else:
            transform = tuple((axis, checked(one)) for axis, one in dict(transform).items())
        vars(self).update(pair=tuple(pair), transform=transform, merged=merged)

    @property
    def label(self) -> str:
        return f"pair {self.pair}"

    def shrinker(self, like: Array) -> Shrinker:
        named = {} if isinstance(self.transform, str) else dict(self.transform)
        check_axes((*self.pair, *named), like)
        rest = checked(self.transform) if isinstance(self.transform, str) else "identity"
        others = {axis: named.get(axis, rest) for axis in range(like.ndim) if axis not in self.pair}
        return Matrices(like, self.pair[:1], self.pair[1:], others, self.merged)


@dataclass(frozen=True)
class Unfolding(View):
    """One matrix, whose rows run along one axis and whose columns run along all the others."""

    axis: int

    @property
    def label(self) -> str:
        return f"unfolding {self.axis}"

    def shrinker(self, like: Array) -> Shrinker:
        check_axes((self.axis,), like)
        return Matrices(like, (self.axis,), [axis for axis in range(like.ndim) if axis != self.axis], {})


class Matrices(Shrinker):
    basis: Basis

    def __init__(
        self,
        like: Array,
        rows: Sequence[int],
        columns: Sequence[int],
        others: Mapping[int, Transform],
        merged: bool = False,
    ) -> None:
        height, width = (prod(like.shape[axis] for axis in side) for side in (rows, columns))
        batch = [like.shape[axis] for axis in others]
        if merged and batch:
            batch = [prod(batch)]
        self.size = sqrt(height) + sqrt(width)
        self.order = (*others, *rows, *columns)
        self.shape = (*batch, height, width)
        self.basis = Basis(dict(zip(range(len(batch)), others.values(), strict=False)), like, self.shape)
        self.basis.names = tuple(others)

    def shrink(self, x: Array, gain: Gain, inertia: float) -> Array:
        xp, moved = namespace(x), tuple(x.shape[axis] for axis in self.order)
        coefficients = self.basis.forward(xp.reshape(permute(x, self.order), self.shape))
        shrunk = scale_singular_values(xp.reshape(coefficients, (-1, *self.shape[-2:])), gain)
        shrunk = xp.reshape(shrunk, coefficients.shape)
        back = self.basis.backward(shrunk)
        self.turn = self.basis.learn(coefficients, shrunk, inertia)
        return permute(xp.reshape(back, moved), inverse_order(self.order))
