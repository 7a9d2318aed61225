import numpy as np
import pytest

from tenfill.numerics.cholesky import factored, substituted


@pytest.mark.parametrize("size", [0, 1, 7])
def test_batches_are_solved_as_lapack_solves_them(made, size):
    roots, rights = made.noise((5, 3, size, 12)), made.noise((5, 3, size, 2))
    matrices = roots @ roots.mT
    last = matrices.transpose(2, 3, 0, 1)
    answers = substituted(*factored(lambda j: last[j:, j], rights.transpose(3, 2, 0, 1)))
    np.testing.assert_allclose(answers.transpose(2, 3, 1, 0), np.linalg.solve(matrices, rights), atol=1e-9)
