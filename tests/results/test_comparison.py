import json

import numpy as np
import pytest
import xarray as xr

import tenfill
from tenfill.numerics.baselines import linear_fill, mean_fill


def waves(gaps=0.0):
    y, x = np.ogrid[:30, :24]
    values = 5 + np.sin(y / 5) + np.cos(x / 4)
    return np.where(np.random.default_rng(1).random(values.shape) < gaps, np.nan, values)


def test_linear_interpolation_agrees_with_numpy():
    values, positions = waves(0.5), np.arange(30.0) ** 2
    values[:, 3] = np.nan
    filled = linear_fill(values, 0, positions)
    assert np.isnan(filled[:, 3]).all()
    for given, line in zip(np.delete(values, 3, 1).T, np.delete(filled, 3, 1).T, strict=True):
        known = ~np.isnan(given)
        np.testing.assert_allclose(line, np.interp(positions, positions[known], given[known]))


def test_unlike_variables_each_get_their_own_mean():
    assert mean_fill(np.array([[1, 100], [3, np.nan], [np.nan, 300]]), (1,)).tolist() == [
        [1, 100],
        [3, 200],
        [2, 300],
    ]


def test_methods_are_set_beside_the_mean_and_linear_interpolation():
    comparison = tenfill.compare(waves(0.3), methods=["smooth"])
    assert [score.method for score in comparison.scores] == ["mean", "linear", "thin-plate", "smooth"]
    assert comparison["mean"].rmse == pytest.approx(waves().std(), rel=0.25)
    assert comparison["smooth"].relative == pytest.approx(comparison["smooth"].rmse / comparison["mean"].rmse)
    assert 0 < comparison["smooth"].relative < 0.3
    assert "shaped like the real gaps" in str(comparison)
    assert json.loads(json.dumps(comparison.summary(), allow_nan=False))["hidden"] == comparison.hidden


def test_psnr_is_that_of_a_fill_of_the_same_cells():
    truth = waves()
    comparison = tenfill.compare(truth, "smooth", keep=0.3, seed=4)
    hidden = np.random.default_rng(4).random(truth.shape) >= 0.3
    filled = tenfill.fill(truth, missing=hidden, method="smooth", seed=4).filled
    psnr = 10 * np.log10(truth.max() ** 2 / np.mean((filled - truth) ** 2))
    assert comparison["smooth"].psnr == pytest.approx(psnr)
    assert f"{psnr:.2f}" in str(comparison)


def test_a_variable_in_large_units_does_not_decide_the_comparison():
    def compare(scale):
        data = xr.Dataset({"a": (("y", "x"), waves(0.2)), "b": (("y", "x"), scale * waves(0.4)[::-1] ** 2)})
        return tenfill.compare(data, "smooth")["smooth"]

    small, large = compare(1), compare(1e6)
    assert large.relative == pytest.approx(small.relative, rel=0.01)
    assert large.variables["b"] == pytest.approx(1e6 * small.variables["b"], rel=0.01)


@pytest.mark.parametrize(("keep", "cause"), [(None, "--keep 0.3"), (30, "between 0 and 1"), (1e-9, "larger")])
def test_complete_data_needs_a_share_to_keep(keep, cause):
    with pytest.raises(tenfill.InputError, match=cause):
        tenfill.compare(waves(), "smooth", keep=keep)


def test_a_method_that_does_not_suit_the_data_is_named_and_the_others_are_run():
    comparison = tenfill.compare(waves(0.2).ravel(), ["snn", "smooth"])
    assert [score.method for score in comparison.scores] == ["mean", "linear", "thin-plate", "smooth"]
    assert "Not run: snn" in str(comparison)


def test_cells_are_hidden_only_in_variables_that_have_gaps():
    data = xr.Dataset({"whole": (("y", "x"), waves()), "holed": (("y", "x"), waves(0.2) ** 2)})
    assert list(tenfill.compare(data, "smooth")["smooth"].variables) == ["holed"]


def test_an_angle_is_scored_the_short_way_round():
    rng = np.random.default_rng(0)
    northerly = rng.normal(0, 3, 300) % 360
    given = np.where(rng.random(300) < 0.2, np.nan, northerly)
    comparison = tenfill.compare(given, "smooth", kinds="angle")
    assert comparison["smooth"].rmse < 6
    assert 150 < comparison["mean"].rmse <= 180
