from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

import tenfill
from tenfill import InputError, Model
from tenfill.methods.catalogue import PRESETS
from tenfill.terms import Slices, Term


def waves(shape):
    """Both smooth and of low rank, so that every method applies."""
    grid = np.meshgrid(*(np.linspace(0, 1, n) for n in shape), indexing="ij")
    x = np.sin(3 * sum(grid)) + np.prod([np.cos(2 * g + 1) for g in grid], axis=0)
    return x / x.std()


@pytest.mark.parametrize(
    "shape", [(24, 20), (16, 14, 9), (12, 1, 14), (10, 9, 3, 4), (6, 5, 4, 3, 4)], ids=str
)
@pytest.mark.parametrize("method", PRESETS)
def test_every_method_fills_an_array_of_any_order(made, method, shape):
    truth = waves(shape)
    given = made.gaps(truth, 0.3)
    result = tenfill.fill(given, method=method)
    assert made.error(result.filled, truth, given) < 0.45
    assert result.std is None


@pytest.mark.parametrize("method", PRESETS)
def test_every_method_fills_complex_data(made, method):
    truth = waves((16, 14, 9)) * np.exp(0.3j * np.arange(9))
    given = made.gaps(truth, 0.3)
    assert made.error(tenfill.fill(given, method=method).filled, truth, given) < 0.25


@pytest.mark.parametrize("method", PRESETS)
def test_every_method_gives_the_same_answer_in_any_units(made, method):
    given = made.gaps(waves((10, 9, 8)).astype(np.float32))
    expected = tenfill.fill(given, method=method).filled
    for factor in (1e-9, 1e9):
        np.testing.assert_allclose(
            tenfill.fill(given * factor, method=method).filled / factor, expected, atol=2e-3
        )


@pytest.mark.parametrize(
    ("method", "dtype"), [("snn", float), ("trbo-equal", float), ("trbo-equal", complex)]
)
def test_an_exactly_low_rank_tensor_is_recovered_to_a_millionth(made, method, dtype):
    truth = made.low_rank((14, 13, 12), dtype=dtype)
    given = made.gaps(truth, 0.25)
    model = tenfill.fill(given, method=method).model
    model = replace(model, tolerance=1e-7, schedule=replace(model.schedule, cap=450))
    result = tenfill.fill(given, method=model)
    assert made.error(result.filled, truth, given) < 1e-6
    assert result.reports[-1].reason == "converged"


def test_learned_transforms_beat_the_dct_on_shuffled_slices(made):
    profiles = gaussian_filter1d(made.noise((4, 24)), 3)[:, made.rng.permutation(24)]
    truth = np.stack([made.low_rank((20, 20), 1) for _ in profiles], axis=-1) @ profiles
    given = made.gaps(truth, 0.6)
    learned, dct = (
        made.error(tenfill.fill(given, method=Model([Term(Slices((0, 1), transform))])).filled, truth, given)
        for transform in ("learned", "dct")
    )
    assert learned < 0.7 * dct


def test_smooth_interpolates_a_vector_linearly(made):
    given = made.gaps(made.smooth((80,)))
    seen = np.flatnonzero(~np.isnan(given))
    expected = np.interp(np.arange(80), seen, given[seen])
    np.testing.assert_allclose(tenfill.fill(given, method="smooth").filled, expected, atol=1e-3)


def test_a_low_rank_method_refuses_a_vector(made):
    with pytest.raises(InputError, match="vector"):
        tenfill.fill(made.gaps(made.noise((30,))), method="snn")
