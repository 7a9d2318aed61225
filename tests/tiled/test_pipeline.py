import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr
from scipy.ndimage import gaussian_filter

import tenfill
from tenfill.containers.bare import Bare
from tenfill.plan.sentinels import Tally
from tenfill.tiled import graph


def fill(data, **options):
    return tenfill.fill(data, method="smooth", **options)


def counts(result):
    return {key: value for key, value in result.summary().items() if key != "seconds"}


def test_only_the_sample_is_computed_up_front(made):
    given, read = made.gaps(made.smooth((80, 80, 80))), set()

    def chunk(values, block_id):
        read.add(block_id)
        return values

    result = fill(da.from_array(given, 8).map_blocks(chunk, meta=given[:0, :0, :0]))
    assert "lazy" in str(result)
    assert isinstance(result.filled, da.Array)
    assert result.filled.chunksize == (8, 8, 8)
    assert 0 < len(read) < 1000 / 4


def test_tiles_are_as_accurate_as_one_solve_even_at_their_seams(made, monkeypatch):
    monkeypatch.setattr(graph, "TILE", 12_000)
    truth = made.smooth((200, 200)) + 0.05 * made.noise((200, 200))
    given = made.gaps(truth)
    tiled, whole = fill(da.from_array(given, 70)).filled.compute(), fill(given).filled
    assert made.error(tiled, truth, given) < 1.03 * made.error(whole, truth, given)
    seam = np.s_[90:110]
    assert made.error(tiled[seam], truth[seam], given[seam]) < 1.03 * made.error(
        whole[seam], truth[seam], given[seam]
    )
    np.testing.assert_array_equal(tiled[~np.isnan(given)], given[~np.isnan(given)])


def test_the_answer_does_not_depend_on_the_chunks(sea):
    first, second = (fill(sea[0].chunk(chunks)).filled.values for chunks in ({"time": 7}, {"y": 16, "x": 11}))
    np.testing.assert_array_equal(first, second)


def test_data_that_is_one_tile_fills_as_it_does_in_memory(sea):
    given = sea[0][:12, :12, :12]
    lazy, eager = (tenfill.fill(data, effort="quick") for data in (given.chunk(6), given))
    xr.testing.assert_allclose(lazy.filled.compute(), eager.filled, rtol=1e-6)
    assert lazy.rmse == pytest.approx(eager.rmse)


@pytest.mark.parametrize("options", [{}, {"max_gap": 8}, {"max_gap": "2d"}, {"skip": np.arange(30) > 25}])
def test_the_same_gaps_are_left_as_in_memory(sea, options):
    lazy, eager = (fill(data, **options) for data in (sea[0].chunk({"time": 4}), sea[0]))
    assert counts(lazy) == counts(eager)
    filled, left = dask.compute(lazy.filled, lazy.left)
    xr.testing.assert_identical(left, eager.left)
    np.testing.assert_array_equal(filled.isnull(), eager.left)


def test_fills_respect_facts_that_no_sample_shows(made):
    given = made.gaps(np.maximum(made.smooth((300, 300)), 0))
    fills = fill(da.from_array(given, 100), bounds=(None, 2)).filled.compute()[np.isnan(given)]
    assert (fills.min(), fills.max()) == (0, 2)
    given[150, 290] = -0.01  # one negative cell lifts the floor from every tile
    assert fill(da.from_array(given, 100)).filled[:50, :50].min().compute() < 0
    given[150, 290] = np.inf
    with pytest.raises(tenfill.InputError, match="infinite in 1 of"):
        fill(da.from_array(given, 100)).filled.compute()


def test_an_undeclared_marker_is_refused_at_once(sea):
    with pytest.raises(tenfill.InputError, match=f"exactly -9999 in {int(sea[0].isnull().sum()):,} "):
        fill(sea[0].fillna(-9999).chunk(15))


def test_a_masked_array_of_integers_comes_back_as_one(made):
    truth = np.rint(100 + 20 * made.smooth((120, 100), 5)).astype("u1")
    gaps = made.rng.random(truth.shape) < 0.2
    filled = fill(da.ma.masked_array(da.from_array(truth * ~gaps, 50), gaps)).filled.compute()
    assert (filled.dtype, filled.mask.any()) == (truth.dtype, False)
    assert np.abs(filled.astype(int) - truth).mean() < 0.2


def test_variables_keep_their_scales_with_folded_time_and_one_seen_only_late(made):
    hours = np.datetime64("2024-01-01T05", "ns") + np.arange(24 * 40) * np.timedelta64(1, "h")
    wave = made.smooth((len(hours), 14), 6)
    truth = {"pressure": 1e5 + 900 * wave, "ozone": 5e-3 + 1e-3 * wave}
    given = {name: made.gaps(values, 0.2) for name, values in truth.items()} | {"dead": wave * np.nan}
    given["ozone"][:-30] = np.nan
    data = xr.Dataset({name: (("time", "x"), values) for name, values in given.items()}, {"time": hours})
    filled = fill(data.chunk(time=300)).filled.compute()
    assert made.error(filled.pressure, truth["pressure"], given["pressure"]) < 90
    assert made.error(filled.ozone[-30:], truth["ozone"][-30:], given["ozone"][-30:]) < 5e-4
    assert filled.dead.isnull().all()


def test_counts_past_two_to_the_31_do_not_overflow(monkeypatch):
    tally = Tally.of(np.array([1.0, 2.0]))
    for _ in range(32):
        tally += tally
    assert (tally.observed, tally.bottom.repeats) == (2**33, 2**32)

    monkeypatch.setattr(graph, "TILE", 2_000_000)
    tiles = graph.grid_of(Bare(da.zeros((2**14,) * 3, chunks=2**12)).cubes[0])
    assert 1e6 < np.prod(tiles.sides) <= 2e6
    assert [spans[-1].stop for spans in tiles.spans] == [2**14] * 3


def test_data_that_was_rechunked_and_is_out_of_order_fills_the_same(sea, made):
    shuffled = sea[0].chunk(7)[made.rng.permutation(30)].chunk(12)
    xr.testing.assert_identical(fill(shuffled).filled.sortby("time"), fill(sea[0].chunk(12)).filled)


def test_a_gap_that_covers_whole_tiles_is_filled_from_the_rest(made):
    row, column = np.ogrid[:280, :280]
    truth = row / 20 + np.sin(column / 60) + 0.02 * made.noise((280, 280))
    given = made.gaps(truth, 0.1)
    given[45:235, 45:235] = np.nan
    result = tenfill.fill(da.from_array(given, 100), effort="quick")
    filled, std, uninformed = dask.compute(result.filled, result.std, result.uninformed)
    inside = np.s_[70:210, 70:210]
    error = np.sqrt(np.mean((filled - truth)[inside] ** 2))
    assert error < 0.15 * truth[inside].std()
    assert error < 3 * np.sqrt(np.mean(std[inside] ** 2))
    assert not uninformed.any()


def test_the_error_follows_a_rough_region_that_the_sample_missed(made):
    noise = np.where(np.arange(100_000) < 4_000, 0.5, 0.01)
    truth = made.smooth((100_000,), 30) + noise * made.noise((100_000,))
    result = tenfill.fill(da.from_array(made.gaps(truth, 0.2), 20_000), effort="quick")
    std = result.std[:3_000].compute()
    assert std[std > 0].mean() == pytest.approx(0.5, rel=0.6)


def test_tiles_do_not_mix_angles_and_reach_round_the_world(made):
    truth = (25 * gaussian_filter(made.noise((60, 180)), 5, mode="wrap") / 0.056) % 360
    gaps = made.rng.random(truth.shape) < 0.2
    gaps[:, :3] = gaps[:, -1] = True
    given = xr.DataArray(np.where(gaps, np.nan, truth), {"lon": 2.0 * np.arange(180)}, ("lat", "lon"))
    filled = tenfill.fill(given.chunk(50), effort="quick").filled.values
    assert np.abs((filled - truth + 180) % 360 - 180).max() < 2


def test_flags_are_filled_with_their_own_labels_across_tiles(sea):
    given, truth = sea
    flags = given.copy(data=np.where(truth > np.median(truth), 8.0, 2.0)).where(given.notnull())
    flags.attrs["flag_values"] = [2, 8]
    result = tenfill.fill(flags.chunk(15), method="smooth", workers=1)
    assert np.unique(result.filled.values[result.gaps.values]).tolist() == [2, 8]
