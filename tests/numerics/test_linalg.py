import numpy as np
import pytest

from tenfill.numerics.linalg import FEWEST_TINY, eigh


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("side", [1, 2, 3])
def test_many_tiny_matrices_get_the_values_that_lapack_gives_them(made, side, dtype):
    """With values that are far apart, nearly equal, repeated or zero, and with some diagonal already."""
    shape = (FEWEST_TINY, side)
    sizes = [
        10 ** made.rng.uniform(-9, 0, shape),
        1 + 1e-6 * made.noise(shape),
        made.rng.integers(2, size=shape),
    ]
    sizes = np.concatenate(sizes)
    turns = np.linalg.qr(made.noise((len(sizes), side, side)))[0]
    turns[::7] = np.eye(side)
    matrices = ((turns * sizes[:, None]) @ turns.mT).astype(dtype)
    (values, vectors), rounding = eigh(matrices), 20 * np.finfo(dtype).eps
    np.testing.assert_allclose(values, np.linalg.eigvalsh(matrices), atol=rounding)
    np.testing.assert_allclose((vectors * values[:, None]) @ vectors.mT, matrices, atol=rounding)
    np.testing.assert_allclose(vectors @ vectors.mT - np.eye(side), 0, atol=rounding)
