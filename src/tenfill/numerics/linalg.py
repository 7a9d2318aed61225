"""Functions of singular values, on batches of matrices."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from tenfill.arrays import (
    Array,
    adjoint,
    at_least,
    beside,
    cells,
    is_complex,
    is_double,
    namespace,
    on_host,
    pieces,
    real_dtype,
    to_host,
    with_precision,
)
from tenfill.threads import each

MOST_MATRICES = 1 << 14  # in one batch on a device: cuSOLVER refuses about twice as many
FEWEST_TINY = 400  # matrices, from which rotating them all at once is sooner


def in_chunks(function: Callable[[slice], Array], batch: Array, depth: int = 1) -> Array:
    """Join function(part) over parts of the batch's first axis. A device takes the batch whole.

    Each entry of the batch stands for `depth` cells.
    """
    parts = each(function, pieces(batch.shape[0], depth * cells(batch) if on_host(batch) else 1))
    return parts[0] if len(parts) == 1 else namespace(batch).concat(parts)


def eigh(matrices: Array) -> tuple[Array, Array]:
    """The eigenvalues, ascending, and the eigenvectors of Hermitian matrices."""
    if on_host(matrices):
        tiny = matrices.ndim == 3 and matrices.shape[-1] <= 3 and len(matrices) >= FEWEST_TINY
        return jacobi(matrices) if tiny and not is_complex(matrices) else np.linalg.eigh(matrices)
    xp, side = namespace(matrices), matrices.shape[-1]
    batch = xp.reshape(matrices, (-1, side, side))
    starts = range(0, count := batch.shape[0], MOST_MATRICES)
    parts = [_eigh_on_device(batch[start : min(start + MOST_MATRICES, count), ...]) for start in starts]
    values, vectors = parts[0] if len(parts) == 1 else map(xp.concat, zip(*parts, strict=True))
    return xp.reshape(values, matrices.shape[:-1]), xp.reshape(vectors, matrices.shape)


def jacobi(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`eigh` of real matrices, all rotated at once. On those of three colours, LAPACK is mostly overhead."""
    count, side, _ = matrices.shape
    both = np.empty((2 * side, side, count), matrices.dtype)
    rotated, vectors = both[:side], both[side:]
    rotated[:], vectors[:] = matrices.T, np.eye(side)[..., None]
    for _ in range(side + 1 + 2 * is_double(matrices)):
        for p, q in combinations(range(side), 2):
            # Of the angles that clear this entry, the one that puts the lesser value first.
            angle = np.arctan2(2 * rotated[p, q], rotated[q, q] - rotated[p, p]) / 2
            cos, sin = np.cos(angle), np.sin(angle)
            for x in (both.swapaxes(0, 1), rotated):
                x[p], x[q] = cos * x[p] - sin * x[q], sin * x[p] + cos * x[q]
    return rotated.diagonal().copy(), np.ascontiguousarray(vectors.transpose(2, 0, 1))


def _eigh_on_device(batch: Array) -> tuple[Array, Array]:
    """In double precision, as NumPy's is: in single, cuSOLVER may fail on low rank and spoil the device."""
    xp = namespace(batch)
    try:
        values, vectors = xp.linalg.eigh(with_precision(batch, True))
    except (RuntimeError, TypeError, np.linalg.LinAlgError):  # it did not converge, or has no doubles
        values, vectors = (beside(x, batch) for x in np.linalg.eigh(to_host(batch)))
    return xp.astype(values, real_dtype(batch), copy=False), xp.astype(vectors, batch.dtype, copy=False)


def spectrum(gram: Array) -> tuple[Array, Array]:
    """The singular values, ascending, and left singular vectors of the matrices with this Gram matrix."""
    squares, vectors = eigh(gram)
    return namespace(gram).sqrt(at_least(squares, 1e-30)), vectors


def scale_singular_values(matrices: Array, gain: Callable[[Array], Array]) -> Array:
    """Multiply each matrix's singular values, given to `gain` in ascending order, by what it returns."""
    wide = matrices.shape[-2] <= matrices.shape[-1]

    def scale(part: slice) -> Array:
        some = matrices[part, ...]
        # Squaring loses singular values under 3e-4 of the largest in float32; it is far faster than an SVD.
        values, vectors = spectrum(some @ adjoint(some) if wide else adjoint(some) @ some)
        scaling = (vectors * gain(values)[..., None, :]) @ adjoint(vectors)
        return scaling @ some if wide else some @ scaling

    return in_chunks(scale, matrices)


def nearest_orthogonal(matrix: Array) -> Array:
    """The orthogonal Q that maximises <Q, matrix>: the Procrustes solution."""
    left, _, right = namespace(matrix).linalg.svd(matrix)
    return left @ right
