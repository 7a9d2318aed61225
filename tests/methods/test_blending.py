import numpy as np
import pytest
from scipy.optimize import nnls

from tenfill.methods.blending import simplex_minimum


@pytest.mark.parametrize("count", [1, 2, 5, 9])
def test_the_blend_is_the_least_squares_point_of_the_simplex(made, count):
    residuals = made.noise((40, 1)) * made.rng.uniform(0.5, 2, count) + made.noise((40, count))
    # A heavy last row holds the sum of the weights at 1.
    expected, _ = nnls(np.vstack([residuals, np.full(count, 1e5)]), np.append(np.zeros(40), 1e5))
    np.testing.assert_allclose(simplex_minimum(residuals.T @ residuals), expected, atol=5e-3)
