import copy
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import tenfill

DAYS = pd.date_range("2020-01-01", periods=12)
CONTAINERS = {
    "array": lambda x: x,
    "masked": np.ma.masked_invalid,
    "DataArray": lambda x: xr.DataArray(x, {"time": DAYS[: len(x)]}, ("time", "site")),
    "Dataset": lambda x: xr.Dataset(
        {f"v{i}": ("time", v) for i, v in enumerate(x.T)}, {"time": DAYS[: len(x)]}
    ),
    "wide": lambda x: pd.DataFrame(x, DAYS[: len(x)]).add_prefix("v"),
    "MultiIndex": lambda x: pd.DataFrame(
        {"v": x.ravel()}, pd.MultiIndex.from_product([DAYS[: len(x)], list("abcd"[: x.shape[1]])])
    ),
}


def cells(container, shape):
    if isinstance(container, xr.Dataset):
        container = container.to_dataarray().T
    if isinstance(container, np.ma.MaskedArray):
        container = container.filled(np.nan)
    return np.asarray(container).reshape(shape)


def low_rank(shape=(14, 12, 6), noise=0.01):
    rng = np.random.default_rng(0)
    truth = np.einsum("ir,jr,kr->ijk", *(rng.normal(size=(length, 2)) for length in shape))
    return truth, truth + noise * rng.normal(size=shape), rng.random(shape) < 0.2


@pytest.mark.parametrize("kind", CONTAINERS)
@settings(max_examples=12, deadline=None, derandomize=True, database=None)
@given(
    shape=st.tuples(st.integers(1, 12), st.integers(1, 4)),
    share=st.floats(0, 0.9),
    dtype=st.sampled_from(["f4", "f8"]),
    max_gap=st.sampled_from([None, 2]),
    seed=st.integers(0, 99),
)
def test_every_container_keeps_the_contract(kind, shape, share, dtype, max_gap, seed):
    rng = np.random.default_rng(seed)
    values, gaps = rng.normal(size=shape).astype(dtype), rng.random(shape) < share
    gaps[0, 0] = False
    values[gaps] = np.nan
    data = CONTAINERS[kind](values.copy())
    options = {"method": "smooth", "max_gap": max_gap, "seed": seed}
    result, again = tenfill.fill(data, **options), tenfill.fill(copy.deepcopy(data), **options)

    filled, left = cells(result.filled, shape), cells(result.left, shape)
    assert type(result.filled) is type(data)
    assert cells(data, shape).tobytes() == values.tobytes()
    assert filled[~gaps].tobytes() == values[~gaps].tobytes()
    assert np.array_equal(~np.isfinite(filled), left)
    assert np.array_equal(cells(result.gaps, shape), gaps & ~left)
    assert result.summary()["left"] == left.sum()
    assert cells(again.filled, shape).tobytes() == filled.tobytes()


def test_the_error_is_told_for_each_gap_and_in_all():
    _, noisy, gaps = low_rank()
    shares = []
    result = tenfill.fill(noisy, missing=gaps, effort="quick", progress=shares.append)
    assert (result.std[~gaps] == 0).all()
    assert result.rmse == pytest.approx(np.sqrt(np.mean(result.std[gaps] ** 2)))
    assert shares == sorted(shares)
    assert shares[-1] == 1
    summary = json.loads(json.dumps(result.summary(), allow_nan=False))
    assert (summary["filled"], summary["observed"], summary["rmse"]) == (
        gaps.sum(),
        (~gaps).sum(),
        result.rmse,
    )
    assert f"Filled {gaps.sum()} of 1,008 cells" in str(result)


def test_one_seed_gives_one_answer_after_a_search():
    _, noisy, gaps = low_rank()
    first, second = (tenfill.fill(noisy, missing=gaps, effort="quick", seed=3).filled for _ in range(2))
    assert np.array_equal(first, second)


def test_a_named_method_tells_no_error():
    _, noisy, gaps = low_rank()
    result = tenfill.fill(noisy, missing=gaps, method="smooth")
    assert (result.rmse, result.std) == (None, None)
    assert "error is not known" in str(result)


def test_denoising_cleans_a_copy_and_keeps_the_observed_cells_in_the_fill():
    truth, noisy, gaps = low_rank(noise=0.3)
    result = tenfill.fill(noisy, missing=gaps, effort="quick", denoise=True)
    assert np.array_equal(result.filled[~gaps], noisy[~gaps])
    assert np.std((result.denoised - truth)[~gaps]) < 0.9 * 0.3


def test_outliers_are_counted_and_come_back_unchanged():
    _, noisy, gaps = low_rank()
    spikes = ~gaps & (np.random.default_rng(1).random(gaps.shape) < 0.005)
    noisy[spikes] += 30 * noisy.std()
    result = tenfill.fill(noisy, missing=gaps, effort="quick")
    assert result.outliers[spikes].all()
    assert np.array_equal(result.filled[spikes], noisy[spikes])
    assert f"Did not trust {result.outliers.sum()} outliers" in str(result)


@pytest.mark.parametrize("kind", ["array", "masked", "DataArray", "Dataset", "wide"])
def test_separate_finds_a_spike_in_every_container(kind):
    truth = np.outer(2 + np.sin(np.arange(12) / 4), np.linspace(1, 2, 10))
    values = truth.copy()
    values[5, 3] += 40
    values[8, 6] = np.nan
    data = CONTAINERS[kind](values)
    parts = tenfill.separate(data, effort="quick")
    assert type(parts.low_rank) is type(data)
    np.testing.assert_allclose(cells(parts.low_rank, truth.shape), truth, atol=1)
    assert cells(parts.sparse, truth.shape)[5, 3] == pytest.approx(40, abs=1)
    assert cells(parts.flagged, truth.shape)[5, 3]
    assert f"Flagged {parts.summary()['flagged']} of 119" in str(parts)


def test_nothing_heavy_is_imported_before_it_is_needed():
    script = (
        "import sys, tenfill; assert 'numpy' not in sys.modules;"
        "tenfill.fill([1, None, 3], method='smooth');"
        "assert not {'matplotlib', 'pandas', 'xarray'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_a_quick_fill_of_many_scattered_gaps_waits_for_no_part_of_scipy():
    script = (
        "import sys, numpy as np, tenfill; rng = np.random.default_rng(0);"
        "x = rng.normal(size=(300, 300)).cumsum(0).cumsum(1); x[rng.random(x.shape) < 0.3] = np.nan;"
        "tenfill.fill(x, effort='quick');"
        "assert not {'scipy.special', 'scipy.spatial', 'scipy.linalg', 'scipy.ndimage'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_every_public_name_can_be_reached():
    assert all(getattr(tenfill, name) for name in tenfill.__all__)


def test_the_parts_of_whole_numbers_add_up_to_the_data():
    data = np.random.default_rng(0).poisson(np.outer(np.arange(1, 21), np.arange(1, 16))).astype(np.uint16)
    gaps = np.eye(20, 15, dtype=bool)
    parts = tenfill.separate(data, missing=gaps, effort="quick")
    np.testing.assert_array_equal((parts.low_rank + parts.sparse)[~gaps], data[~gaps])
    assert not parts.sparse[gaps].any()
