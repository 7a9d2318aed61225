"""The t-SVD algebra of Zheng and Cao (2024), appendix A.3, for real and complex arrays.

An array is seen as matrices over a pair of `axes`, after an orthogonal `transform` of every other axis:
"dct", "dft" (unitary), "identity", a matrix, or a mapping from axes to those. `norm`, `prox` and
`subgradient` also take a mapping from pairs to weights, and one from pairs to their transforms.
"""

import math
import warnings
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
from array_api_compat import is_array_api_obj

from tenfill.arrays import Array, adjoint, beside, inverse_order, is_complex, namespace, permute
from tenfill.errors import ConvergenceWarning, InputError
from tenfill.numerics.device import on_device_of
from tenfill.numerics.transforms import Basis, checked

Pair = tuple[int, int]
Weights = Pair | Mapping[Pair, float]
Function = TypeVar("Function", bound=Callable[..., Any])

MOST_SWEEPS = 2000

__all__ = [
    "norm",
    "product",
    "prox",
    "spectral_norm",
    "subgradient",
    "svd",
    "transpose",
    "truncate",
    "tubal_rank",
]


def _in_full(function: Function) -> Function:
    """Run it in the full precision of its first array, whatever that array's library has been told."""

    @wraps(function)
    def wrapped(a: Array, *more: Any, **named: Any) -> Any:
        with on_device_of(a):
            return function(a, *more, **named)

    return cast(Function, wrapped)


@_in_full
def product(a: Array, b: Array, axes: Pair = (0, 1), transform: Any = "dct") -> Array:
    """Definition 1: the matrix product of each pair of transformed slices."""
    a, b = _promoted(a, b)
    view = _View(a, axes, transform)
    rows, columns = view.order[-2:]
    fitting = tuple(a.shape[columns] if axis == rows else length for axis, length in enumerate(a.shape))
    if b.ndim != a.ndim or any(b.shape[axis] != fitting[axis] for axis in view.order[:-1]):
        shape = ", ".join("any" if axis == columns else str(length) for axis, length in enumerate(fitting))
        raise InputError(f"Shapes {a.shape} and {b.shape} do not multiply. Give the second as ({shape}).")
    return view.join(view.split(a) @ view.split(b))


@_in_full
def transpose(a: Array, axes: Pair = (0, 1), transform: Any = "dct") -> Array:
    """The conjugate transpose of each transformed slice."""
    view = _View(a := _floats(a), axes, transform)
    return view.join(adjoint(view.split(a)))


@_in_full
def svd(
    a: Array, axes: Pair = (0, 1), transform: Any = "dct", *, rank: int | None = None
) -> tuple[Array, Array, Array]:
    """U, S and V with a = U * S * transpose(V), or only their `rank` leading tubes. Real if `a` is."""
    view = _View(a := _floats(a), axes, transform)
    left, values, right = view.factor(a, rank)
    diagonal = values * beside(np.eye(values.shape[-1]), left, left.dtype)
    return view.join(left), view.join(diagonal), view.join(adjoint(right))


@_in_full
def truncate(a: Array, rank: int, axes: Pair = (0, 1), transform: Any = "dct") -> Array:
    """The nearest array, in the Frobenius norm, whose tubal rank is at most `rank`."""
    view = _View(a := _floats(a), axes, transform)
    left, values, right = view.factor(a, rank)
    return view.join((left * values) @ right)


@_in_full
def tubal_rank(a: Array, axes: Pair = (0, 1), transform: Any = "dct", *, rtol: float | None = None) -> int:
    """The greatest rank of a transformed slice. Singular values under `rtol` of the largest count as 0."""
    values, xp = _View(a := _floats(a), axes, transform).singular_values(a), namespace(a)
    return int(xp.max(xp.count_nonzero(_significant(values, a, rtol), axis=-1)))


@_in_full
def spectral_norm(a: Array, axes: Pair = (0, 1), transform: Any = "dct") -> float:
    """The largest singular value of any transformed slice: the dual of one pair's `norm`."""
    values = _View(a := _floats(a), axes, transform).singular_values(a)
    return float(namespace(a).max(values))


@_in_full
def norm(a: Array, axes: Weights = (0, 1), transform: Any = "dct") -> float:
    """Equation 1: the weighted sum, over pairs of axes, of the transformed slices' nuclear norms."""
    terms, xp = _terms(a := _floats(a), axes, transform), namespace(a)
    return math.fsum(weight * float(xp.sum(view.singular_values(a))) for weight, view in terms)


@_in_full
def prox(
    a: Array, threshold: float, axes: Weights = (0, 1), transform: Any = "dct", *, rtol: float = 1e-6
) -> Array:
    """The x that minimises threshold * norm(x) + |x - a|^2 / 2.

    One pair has a closed form. Several take turns (Dykstra's algorithm) until none moves a cell by more
    than `rtol` of the largest.
    """
    if not 0 <= threshold < math.inf:
        raise InputError(f"The threshold cannot be {threshold}. Give a finite number from 0 up.")
    terms, xp = _terms(x := _floats(a), axes, transform), namespace(x)
    enough = max(rtol, 16 * xp.finfo(x.dtype).eps) * float(xp.max(xp.abs(x)))
    removed = [xp.zeros_like(x) for _ in terms]
    for _ in range(MOST_SWEEPS):
        change = 0.0
        for index, (weight, view) in enumerate(terms):
            restored = x + removed[index]
            left, values, right = view.factor(restored)
            shrunk = view.join((left * xp.clip(values - float(threshold) * weight, min=0)) @ right)
            change = max(change, float(xp.max(xp.abs(shrunk - x))))
            x, removed[index] = shrunk, restored - shrunk
        if len(terms) == 1 or change <= enough:
            return x
    warnings.warn(f"prox stopped after {MOST_SWEEPS} sweeps, short of rtol.", ConvergenceWarning, 3)
    return x


@_in_full
def subgradient(a: Array, axes: Weights = (0, 1), transform: Any = "dct", *, free: Array = None) -> Array:
    """Lemma 1: a subgradient of `norm` at `a`, the weighted sum of U * transpose(V) + W.

    Each W is 0, or else the nearest array to `free` that is orthogonal to U and V and has a spectral
    norm of at most 1.
    """
    if free is None:
        a = _floats(a)
    else:
        a, free = _promoted(a, free)
        if free.shape != a.shape:
            raise InputError(f"free has shape {free.shape}. Give it the array's shape, {a.shape}.")
    xp = namespace(a)
    total = xp.zeros_like(a)
    for weight, view in _terms(a, axes, transform):
        left, values, right = view.factor(a)
        left = left * xp.astype(_significant(values, a), left.dtype)
        slices = left @ right
        if free is not None:
            rest = view.split(free)
            rest = rest - left @ (adjoint(left) @ rest)
            rest = rest - (rest @ adjoint(slices)) @ slices
            left, values, right = xp.linalg.svd(rest, full_matrices=False)
            slices = slices + (left * xp.clip(values, max=1)[:, None, :]) @ right
        total = total + weight * view.join(slices)
    return total


class _View:
    """Arrays like `a`, whatever their lengths on the pair of axes, as one batch of transformed matrices."""

    def __init__(self, a: Array, axes: Pair, transform: Any) -> None:
        pair = [_axis(axis, a) for axis in axes]
        if len(pair) != 2 or pair[0] == pair[1]:
            raise InputError(f"The axes {axes} are not a pair. Give two different axes.")
        others = [axis for axis in range(a.ndim) if axis not in pair]
        if isinstance(transform, Mapping):
            given = {_axis(axis, a): each for axis, each in transform.items()}
        else:
            given = dict.fromkeys(others, transform)
        transforms = {axis: checked(given.get(axis, "identity")) for axis in others}
        if "learned" in transforms.values():
            raise InputError("Only a fill can learn a transform. Pass a matrix from its result.transforms.")

        xp = self.xp = namespace(a)
        self.order, self.batch = (*others, *pair), tuple(a.shape[axis] for axis in others)
        fourier = tuple(index for index, axis in enumerate(others) if transforms[axis] == "dft")
        self.dtype = xp.result_type(a.dtype, xp.complex64) if fourier else a.dtype
        self.basis = Basis(transforms, xp.astype(a, self.dtype, copy=False))
        # The Fourier slices of a real array come in conjugate pairs. This numbers each slice's partner.
        self.mirror: np.ndarray | None = None
        if fourier and not is_complex(a):
            numbers = np.arange(math.prod(self.batch)).reshape(self.batch)
            self.mirror = np.roll(np.flip(numbers, fourier), 1, fourier).ravel()

    def split(self, a: Array) -> Array:
        slices = permute(self.basis.forward(self.xp.astype(a, self.dtype, copy=False)), self.order)
        return self.xp.reshape(slices, (math.prod(self.batch), *slices.shape[-2:]))

    def join(self, slices: Array) -> Array:
        slices = self.xp.reshape(slices, (*self.batch, *slices.shape[-2:]))
        a = self.basis.backward(permute(slices, inverse_order(self.order)))
        return a if self.mirror is None else self.xp.real(a)

    def singular_values(self, a: Array) -> Array:
        return self.xp.linalg.svdvals(self.split(a))

    def factor(self, a: Array, rank: int | None = None) -> tuple[Array, Array, Array]:
        """Each slice as (left * values) @ right."""
        if rank is not None and not (isinstance(rank, int | np.integer) and rank >= 1):
            raise InputError(f"The rank cannot be {rank!r}. Give a whole number from 1 up.")
        slices = self.split(a)
        left, values, right = (
            self._svd(slices) if self.mirror is None else self._paired_svd(slices, self.mirror)
        )
        kept = min(rank or math.inf, values.shape[-1])
        return left[..., :kept], values[:, None, :kept], right[:, :kept, :]

    def _svd(self, slices: Array) -> tuple[Array, ...]:
        return self.xp.linalg.svd(slices, full_matrices=False)

    def _paired_svd(self, slices: Array, mirror: np.ndarray) -> tuple[Array, ...]:
        """Singular vectors have any phase. Partners must share theirs, or the factors would not be real."""
        xp, numbers = self.xp, np.arange(len(mirror))
        single, paired = numbers[numbers == mirror], numbers[numbers < mirror]
        reals = self._svd(xp.real(xp.take(slices, beside(single, slices), axis=0)))
        halves = self._svd(xp.take(slices, beside(paired, slices), axis=0))
        order = beside(np.argsort(np.concatenate([single, paired, mirror[paired]])), slices)
        return tuple(
            xp.take(xp.concat([xp.astype(real, half.dtype), half, xp.conj(half)]), order, axis=0)
            for real, half in zip(reals, halves, strict=True)
        )


def _terms(a: Array, axes: Weights, transform: Any) -> list[tuple[float, _View]]:
    weights: Mapping[Any, float] = axes if isinstance(axes, Mapping) else {tuple(axes): 1}
    if not all(0 <= weight < math.inf for weight in weights.values()) or not any(weights.values()):
        raise InputError("These weights do not make a norm. Give finite weights from 0 up, not all 0.")
    by_pair = isinstance(transform, Mapping) and any(isinstance(key, tuple) for key in transform)
    if by_pair and (absent := [pair for pair in weights if weights[pair] and pair not in transform]):
        raise InputError(f"The pair {absent[0]} has no transform. Give one for each pair, or one for all.")
    return [
        (float(weight), _View(a, pair, transform[pair] if by_pair else transform))
        for pair, weight in weights.items()
        if weight
    ]


def _significant(values: Array, a: Array, rtol: float | None = None) -> Array:
    xp = namespace(a)
    return values > xp.max(values) * (max(a.shape) * xp.finfo(a.dtype).eps if rtol is None else rtol)


def _axis(axis: int, a: Array) -> int:
    if not (isinstance(axis, int | np.integer) and -a.ndim <= axis < a.ndim):
        raise InputError(f"The array has no axis {axis!r}. Give a number from 0 to {a.ndim - 1}.")
    return axis % a.ndim


def _floats(a: Array) -> Array:
    masked = np.ma.is_masked(a)
    a = a if is_array_api_obj(a) and not isinstance(a, np.ndarray) else np.asarray(a)
    xp = namespace(a)
    if a.ndim < 2 or 0 in a.shape or not xp.isdtype(a.dtype, ("bool", "numeric")):
        raise InputError(
            "This is not a matrix or tensor of numbers. Give one with cells and two axes or more."
        )
    if masked or not xp.all(xp.isfinite(a)):
        raise InputError("The array has gaps or infinities. Fill it first, with tenfill.fill.")
    floating = xp.isdtype(a.dtype, ("real floating", "complex floating"))
    return xp.astype(a, xp.result_type(a.dtype, xp.float32) if floating else xp.float64, copy=False)


def _promoted(a: Array, b: Array) -> tuple[Array, Array]:
    a, b = _floats(a), _floats(b)
    xp = namespace(a)
    dtype = xp.result_type(a.dtype, b.dtype)
    return xp.astype(a, dtype, copy=False), xp.astype(b, dtype, copy=False)
