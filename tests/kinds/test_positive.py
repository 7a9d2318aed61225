import numpy as np
import pytest
from scipy.optimize import isotonic_regression

from tenfill.kinds.positive import rising


@pytest.mark.parametrize("count", [1, 2, 7, 24])
def test_rising_values_are_those_of_scipy(made, count):
    values, weights = made.rng.random((2, count))
    np.testing.assert_allclose(rising(values, weights), isotonic_regression(values, weights=weights).x)
