import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr

import tenfill
from tenfill.tiled import worker
from tenfill.tiled.running import Run


def test_lazy_draws_are_true_across_tiles_and_keep_their_kinds(sea, made, tmp_path):
    given, truth = sea[0][:, :, :15], sea[1][:, :, :15]
    rain = given.copy(data=made.gaps(np.maximum(made.smooth(given.shape) - 0.5, 0), 0.2))
    data = xr.Dataset({"sst": given, "rain": rain})
    result = tenfill.fill(data.chunk(time=7), effort="quick", run=Run(tmp_path))
    lazy = [*result.draws(4), *result.interval(0.9)]
    assert all(each.chunks == result.filled.chunks for each in lazy)
    filled, std, gaps, *draws, low, high = dask.compute(result.filled, result.std, result.gaps, *lazy)
    xr.testing.assert_identical(draws[0].where(~gaps), data)
    errors = np.array([((draw - filled) / std).sst.values[gaps.sst] for draw in draws])
    assert errors.std() == pytest.approx(1, abs=0.15)
    assert np.mean(draws[0].rain.values[gaps.rain] == 0) == pytest.approx(0.69, abs=0.1)
    assert 0.8 < np.mean(((low.sst <= truth) & (truth <= high.sst)).values[gaps.sst]) < 0.97
    total = result.estimate(lambda each: each.sst.sum(), 4)
    assert total.value.item() == pytest.approx(np.mean([draw.sst.sum() for draw in draws]))


def test_nothing_is_solved_until_a_draw_is_computed_and_it_keeps_to_its_bounds(made, monkeypatch):
    given = made.gaps(made.smooth((30, 30)) + made.noise((30, 30)))
    result = tenfill.fill(da.from_array(given, 11), effort="quick", bounds=(-0.5, 0.5))
    with monkeypatch.context() as patched:
        patched.setattr(worker, "refill", None)
        (draw,) = result.draws(1)
    gaps = draw.compute()[np.isnan(given)]
    assert (gaps.min(), gaps.max()) == (-0.5, 0.5)
    assert len(np.unique(gaps)) > 10
