import numpy as np
import pytest
from scipy import fft

from tenfill.penalties import Garrote, Nuclear
from tenfill.terms import Spectrum


def test_coefficients_are_thresholded_one_by_one(made):
    x = made.noise((6, 7))
    coefficients = fft.dctn(x, norm="ortho")
    expected = fft.idctn(np.sign(coefficients) * np.maximum(np.abs(coefficients) - 0.5, 0), norm="ortho")
    shrunk = Spectrum(("dct", "dct")).shrinker(x).shrink(x, lambda v: Nuclear().gain(v, 0.5), 0.0)
    np.testing.assert_allclose(shrunk, expected, atol=1e-10)


def test_the_core_of_a_matrix_is_its_singular_values(made):
    x = made.noise((5, 8))
    left, values, right = np.linalg.svd(x, full_matrices=False)
    shrunk = Spectrum(("principal",) * 2).shrinker(x).shrink(x, lambda v: Nuclear().gain(v, 2.0), 0.0)
    np.testing.assert_allclose(shrunk, left * np.maximum(values - 2, 0) @ right, atol=1e-8)


@pytest.mark.parametrize("shape", [(1, 2), (3, 40), (700, 2)])
def test_pooling_passes_an_even_gain_through(made, shape):
    x = made.noise(shape, complex)
    shrinker = Spectrum(("dct", "principal"), pooled=(0, 1)).shrinker(x)
    np.testing.assert_allclose(shrinker.shrink(x, lambda v: np.full_like(v, 0.5), 0.0), x / 2, atol=1e-9)


def test_a_pooled_spectrum_filters_noise_better_than_single_coefficients(made):
    truth = made.smooth((60, 60))
    x = truth + made.noise(truth.shape)

    def error(pooled):
        shrinker = Spectrum(("dct", "dct"), pooled).shrinker(x)
        return np.std(shrinker.shrink(x, lambda v: Garrote().gain(v, 1.0), 0.0) - truth)

    assert error((0, 1)) < 0.7 * error(())
