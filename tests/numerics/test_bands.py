import numpy as np
import pytest

from tenfill.numerics import bands
from tenfill.numerics.bands import Bands


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("length", [1, 2, 7, 300])
def test_a_flat_spectrum_stays_flat_and_pieces_change_nothing(made, monkeypatch, length, signed):
    x = made.noise((2, length, 3))
    whole = Bands(length, 0.2, 1, x, signed)
    monkeypatch.setattr(bands, "PIECE", 16)
    cut = Bands(length, 0.2, 1, x, signed)
    np.testing.assert_allclose(cut.interpolated(cut.means(np.ones_like(x))), 1)
    np.testing.assert_allclose(cut.interpolated(cut.means(x)), whole.interpolated(whole.means(x)), atol=1e-12)
