import numpy as np
import pytest

import tenfill


@pytest.mark.parametrize(
    ("kind", "noise", "gaps"), [("low_rank", 0.5, 0.2), ("smooth", 0.3, 0.0), ("smooth", 0.03, 0.2)]
)
def test_denoising_finds_the_noise_level_by_itself(made, kind, noise, gaps):
    truth = getattr(made, kind)((18, 16, 12))
    given = made.gaps(truth + noise * made.noise(truth.shape), gaps)
    result, seen = tenfill.fill(given, effort="quick", denoise=True), ~np.isnan(given)
    assert np.std((result.denoised - truth)[seen]) < 0.6 * noise
    np.testing.assert_array_equal(result.filled[seen], given[seen])
