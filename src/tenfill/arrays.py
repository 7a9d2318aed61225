"""Tensor operations on any array that follows the array API standard."""

from collections.abc import Sequence
from math import prod
from typing import Any, TypeAlias

import array_api_compat as compat
import numpy as np
import scipy

from tenfill.threads import each

Array: TypeAlias = Any
Shape: TypeAlias = tuple[int, ...]


CHUNK = 1 << 17  # cells that stay in a core's cache
_NUMPY = (np.ndarray, np.generic)

# Once glibc has freed so large a block, it reuses smaller ones and does not map each anew: half the faults.
np.empty(32_000_000, np.uint8)


def on_host(x: Array) -> bool:
    return isinstance(x, _NUMPY)


def namespace(x: Array) -> Any:
    # NumPy follows the standard by itself, and the wrapper's cost shows on small arrays.
    return np if isinstance(x, _NUMPY) else compat.array_namespace(x)


def fourier(x: Array) -> Any:
    """SciPy's transforms are about twice as fast as NumPy's over several axes."""
    return scipy.fft if on_host(x) else namespace(x).fft


def to_host(x: Array) -> np.ndarray:
    if compat.is_cupy_array(x):
        return x.get()
    if compat.is_torch_array(x):
        return x.detach().resolve_conj().cpu().numpy()
    if on_host(x) or not hasattr(x, "__dlpack__"):
        return np.asarray(x)
    return np.from_dlpack(x, device="cpu")


def beside(values: Any, x: Array, dtype: Any = None) -> Array:
    """Host values as an array on x's device."""
    return namespace(x).asarray(values, dtype=dtype, device=compat.device(x))


def moved_to(array: Array, other: Array) -> Array:
    """`array` in the library and on the device of `other`."""
    xp, device = namespace(other), compat.device(other)
    if namespace(array) is xp:
        return array if xp is np else compat.to_device(array, device)
    return to_host(array) if xp is np else beside(np.array(to_host(array)), other)


def zeros(shape: Shape, like: Array) -> Array:
    return namespace(like).zeros(shape, dtype=like.dtype, device=compat.device(like))


def is_complex(x: Array) -> bool:
    xp = namespace(x)
    return x.dtype in (xp.complex64, xp.complex128)


def is_double(x: Array) -> bool:
    xp = namespace(x)
    return x.dtype in (xp.float64, xp.complex128)


def real_dtype(x: Array) -> Any:
    return namespace(x).float64 if is_double(x) else namespace(x).float32


def with_precision(x: Array, double: bool) -> Array:
    xp = namespace(x)
    single_or_double = (xp.complex64, xp.complex128) if is_complex(x) else (xp.float32, xp.float64)
    return xp.astype(x, single_or_double[double], copy=False)


def cells(x: Array) -> int:
    return prod(x.shape)


def at_least(x: Array, floor: float) -> Array:
    xp = namespace(x)
    # A device writes a full array for itself, where one that is sent to it would make the host wait.
    return xp.maximum(x, floor if xp is np else xp.full((), floor, dtype=x.dtype, device=compat.device(x)))


def transposed(matrices: Array) -> Array:
    """In place of `.mT`, which CuPy 13 lacks."""
    return matrices.mT if on_host(matrices) else namespace(matrices).matrix_transpose(matrices)


def adjoint(matrices: Array) -> Array:
    return namespace(matrices).conj(transposed(matrices)) if is_complex(matrices) else transposed(matrices)


def energy(x: Array) -> Array:
    """The squared magnitude of each element."""
    xp = namespace(x)
    return xp.real(x) ** 2 + xp.imag(x) ** 2 if is_complex(x) else x * x


def inner(x: Array, y: Array) -> Array:
    """The real inner product, left on the device."""
    xp = namespace(x)
    product = xp.vecdot(xp.reshape(x, (-1,)), xp.reshape(y, (-1,)))
    return xp.real(product) if is_complex(x) else product


def along(axis: int, part: slice | np.ndarray) -> tuple[Any, ...]:
    return (*[slice(None)] * axis, part, ...)


def permute(x: Array, order: Sequence[int]) -> Array:
    """Reorder the axes in memory too, since the BLAS is only fast on contiguous rows."""
    if on_host(x):
        return np.ascontiguousarray(x.transpose(order))
    return namespace(x).permute_dims(x, tuple(order))


def inverse_order(order: Sequence[int]) -> Shape:
    return tuple(sorted(range(len(order)), key=order.__getitem__))


def around(x: Array, axis: int) -> Array:
    """x seen as (everything before the axis, the axis, everything after it)."""
    return namespace(x).reshape(x, (prod(x.shape[:axis]), x.shape[axis], prod(x.shape[axis + 1 :])))


def mode_product(x: Array, matrix: Array, axis: int) -> Array:
    """Multiply every fibre along the axis by the matrix."""
    xp, fibres = namespace(x), around(x, axis)
    before, length, after = fibres.shape
    # Many thin products are slower than one turned.
    if after == 1 or (before > 1 and after < min(length, 48)):
        rows = xp.reshape(permute(fibres, (0, 2, 1)), (-1, length))
        product = _product(rows, transposed(matrix), rows, 0)
        product = permute(xp.reshape(product, (before, after, -1)), (0, 2, 1))
    else:
        product = _product(matrix, fibres, fibres, 0 if before > 3 else 2)
    return xp.reshape(product, (*x.shape[:axis], matrix.shape[0], *x.shape[axis + 1 :]))


def _product(left: Array, right: Array, large: Array, axis: int) -> Array:
    """On the host, in pieces along that axis of the one that is `large`, for threads and for the cache."""
    if not on_host(large) or large.size < 2 * CHUNK:
        return left @ right
    product = np.empty((*right.shape[:-2], len(left), right.shape[-1]), np.result_type(left, right))

    def multiply(part: slice) -> None:
        own = along(axis, part)
        np.matmul(*((left[own], right) if large is left else (left, right[own])), out=product[own])

    each(multiply, pieces(large.shape[axis], large.size))
    return product


def pieces(length: int, size: int) -> list[slice]:
    """Of an axis of an array with so many cells. They do not depend on the number of threads."""
    step = max(1, CHUNK * length // size)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def unfold(x: Array, axis: int) -> Array:
    xp = namespace(x)
    return xp.reshape(xp.moveaxis(x, axis, 0), (x.shape[axis], -1))


def mode_gram(x: Array, y: Array, axis: int) -> Array:
    """The unfolding of x along the axis, times the adjoint of y's."""
    left, right = around(x, axis), around(y, axis)
    if left.shape[2] >= left.shape[1]:  # then the partial products take less room than a copy
        return namespace(x).sum(left @ adjoint(right), axis=0)
    return unfold(x, axis) @ adjoint(unfold(y, axis))
