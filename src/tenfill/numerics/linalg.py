"""Functions of singular values, on batches of matrices."""

from collections.abc import Callable

from tenfill.arrays import Array, adjoint, at_least, cells, namespace, on_host
from tenfill.threads import each

CHUNK = 1 << 17  # cells that stay in a core's cache through a whole shrinkage


def in_chunks(function: Callable[[slice], Array], batch: Array) -> Array:
    """Join function(part) over parts of the batch's first axis. A device takes the batch whole."""
    count = batch.shape[0]
    step = max(1, CHUNK * count // cells(batch)) if on_host(batch) else count
    parts = each(function, [slice(start, min(start + step, count)) for start in range(0, count, step)])
    return parts[0] if len(parts) == 1 else namespace(batch).concat(parts)


def spectrum(gram: Array) -> tuple[Array, Array]:
    """The singular values, ascending, and left singular vectors of the matrices with this Gram matrix."""
    xp = namespace(gram)
    squares, vectors = xp.linalg.eigh(gram)
    return xp.sqrt(at_least(squares, 1e-30)), vectors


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
