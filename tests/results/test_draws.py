from itertools import islice

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tenfill
from tenfill import InputError

COUNT = 2400


def rms(x):
    return np.sqrt(np.mean(np.abs(x) ** 2))


@pytest.fixture(scope="module")
def station(made_once):
    """A column of each kind, with outages of 12 steps and scattered gaps; the truth; and the fill."""
    made = made_once

    def wander(width):
        return made.smooth((COUNT,), width)

    level = wander(4) + 0.05 * made.noise((COUNT,))
    truth = pd.DataFrame(
        {
            "level": level,
            "twin": level + 0.2 * wander(2),
            "noise": made.noise((COUNT,)),
            "dust": np.exp(1.2 * wander(5) + 0.3 * made.noise((COUNT,))),
            "rain": np.maximum(wander(3) + 0.3 * made.noise((COUNT,)) - 0.8, 0),
            "wind": (100 * wander(8) + 10 * made.noise((COUNT,))) % 360,
            "meter": np.exp(wander(3)).cumsum(),
            "humid": np.minimum(90 + 10 * wander(4) + made.noise((COUNT,)), 100),
            "sky": np.array(["clear", "cloudy", "dull"])[np.digitize(wander(6), [-0.3, 0.8])],
        },
        np.arange(COUNT),
    )
    outages = (made.rng.random(COUNT // 12) < 0.15).repeat(12)
    given = truth.mask(outages[:, None] | (made.rng.random(truth.shape) < 0.05))
    kinds = {"dust": "positive", "wind": "angle", "meter": "cumulative", "noise": "number"}
    options = {"variables": list(truth), "kinds": kinds, "bounds": {"twin": (-1.5, None)}}
    return given, truth, tenfill.fill(given, effort="quick", **options)


@pytest.fixture(scope="module")
def drawn(station):
    return list(station[2].draws(60))


def in_gaps(station, tables, name):
    return np.array([table[name][station[0][name].isna()] for table in tables])


def test_a_draw_is_like_the_fill_with_observed_cells_bit_for_bit(station, drawn):
    given, _, result = station
    pd.testing.assert_frame_equal(drawn[0].mask(given.isna()), given, check_exact=True)
    assert drawn[0].dtypes.equals(result.filled.dtypes)
    assert drawn[0].notna().all(axis=None)
    assert (in_gaps(station, drawn[:1], "level") != in_gaps(station, drawn[1:2], "level")).all()


def test_a_seed_gives_its_draws_one_at_a_time_however_many_are_asked_for(station, drawn):
    result = station[2]
    assert next(islice(result.draws(10**12), 1, None)).equals(drawn[1])
    assert not next(result.draws(1, seed=1)).equals(drawn[0])


@pytest.mark.parametrize("name", ["level", "noise", "dust", "humid"])
def test_draws_average_to_the_fill_and_spread_by_its_error(station, drawn, name):
    result = station[2]
    (fill, std), draws = in_gaps(station, [result.filled, result.std], name), in_gaps(station, drawn, name)
    assert abs(np.mean(draws - fill)) < 0.06 * rms(std)
    assert rms((draws - fill) / std) == pytest.approx(1, abs=0.13)


@pytest.mark.parametrize("name", ["level", "noise", "dust", "rain"])
def test_the_error_of_a_sum_is_true(station, drawn, name):
    _, truth, result = station
    cells = in_gaps(station, [result.filled, truth, *drawn], name)
    cells = np.log(cells) if name == "dust" else cells  # or its one highest peak would decide
    sums = np.add.reduceat(cells[1:] - cells[0], np.arange(0, cells.shape[1], 16), axis=1)
    assert 0.65 < rms(sums[0]) / rms(sums[1:]) < 1.4


def test_each_variable_has_its_own_texture_and_they_err_together(station, drawn):
    given, _, result = station
    level, twin, noise = (
        np.array([draw[name] - result.filled[name] for draw in drawn]) for name in ("level", "twin", "noise")
    )
    out = given.isna().all(axis=1).to_numpy()
    pairs = np.flatnonzero(out[1:] & out[:-1])

    def alike(x, y):
        return np.mean(x * y) / (rms(x) * rms(y))

    assert alike(level[:, pairs], level[:, pairs + 1]) > 0.8
    assert abs(alike(noise[:, pairs], noise[:, pairs + 1])) < 0.3
    assert alike(level[:, out], twin[:, out]) > 0.5
    assert abs(alike(level[:, out], noise[:, out])) < 0.2


def test_draws_keep_to_their_kinds_and_bounds(station, drawn):
    _, truth, result = station
    twin, dust, rain, wind, humid, sky = (
        in_gaps(station, drawn, name) for name in ("twin", "dust", "rain", "wind", "humid", "sky")
    )
    assert twin.min() == -1.5
    assert dust.min() > 0
    assert np.mean(rain == 0) == pytest.approx(np.mean(truth.rain == 0), abs=0.08)
    assert 0 <= wind.min() < 1 < 359 < wind.max() <= 360
    assert humid.max() == 100
    assert all(draw.meter.is_monotonic_increasing for draw in drawn)
    assert set(sky.ravel()) == set(truth.sky)
    (fill,), (wrong,) = in_gaps(station, [result.filled], "sky"), in_gaps(station, [result.std], "sky")
    assert np.mean(sky != fill) == pytest.approx(wrong.mean(), abs=0.03)


def test_intervals_hold_their_share_and_are_skewed_where_the_data_is(station):
    given, truth, result = station
    ends = result.interval(0.9)
    for name in ("level", "noise", "dust", "rain", "humid"):
        low, high, true = in_gaps(station, [*ends, truth], name)
        assert np.mean((low <= true) & (true <= high)) > 0.82, name
        assert np.mean((low < true) & (true < high)) < 0.96, name
    assert all(end.meter.is_monotonic_increasing for end in ends)
    assert (truth.meter.between(ends[0].meter, ends[1].meter))[given.meter.isna()].mean() > 0.82
    low, high, true = in_gaps(station, [*ends, truth], "wind")
    assert 0.82 < np.mean((true - low) % 360 <= (high - low) % 360) < 0.98
    low, high, fill = in_gaps(station, [*ends, result.filled], "dust")
    assert np.sum(high - fill) > 1.3 * np.sum(fill - low)
    assert all(end.sky.equals(result.filled.sky) and end.mask(given.isna()).equals(given) for end in ends)
    assert (result.interval(0.5)[1].level < ends[1].level)[given.level.isna()].all()


def test_an_estimate_is_of_the_draws_and_has_the_labels_of_its_function(station, drawn):
    result = station[2]

    def figures(table):
        means = table[["level", "dust"]].mean()
        return {"total": table.rain.sum(), "more": (means, table.sky.value_counts(), means.to_xarray())}

    found = result.estimate(figures, 19, level=0.9)
    totals = [draw.rain.sum() for draw in drawn[:19]]
    told = [figure["total"] for figure in (found.value, found.std, found.low, found.high)]
    assert told == pytest.approx([np.mean(totals), np.std(totals, ddof=1), min(totals), max(totals)])
    means, counts, labelled = found.value["more"]
    assert means.dust == pytest.approx(np.mean([draw.dust.mean() for draw in drawn[:19]]))
    assert counts["dull"] == pytest.approx(np.mean([(draw.sky == "dull").sum() for draw in drawn[:19]]))
    assert labelled.sel(index="dust") == means.dust
    assert str(tenfill.Estimate(-612.345, 31.7, -664.1, -560.9, 0.9)) == (
        "-612.3 +- 32 (90% between -664.1 and -560.9)"
    )


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda result: result.draws(-1), "number of draws"),
        (lambda result: result.draws(2.5), "whole number"),
        (lambda result: result.draws(2, seed=None), "seed"),
        (lambda result: result.interval(90), "between 0 and 1"),
        (lambda result: result.estimate("sum"), "takes a function"),
        (lambda result: result.estimate(len, 1), "from 2 up"),
        (lambda result: result.estimate(lambda table: table.sky, 2), "not all numbers"),
        (lambda result: result.estimate(lambda table: None, 2), "not all numbers"),
        (lambda result: result.estimate(lambda t: t.level.to_numpy()[t.level > 0], 5), "differ in shape"),
    ],
)
def test_what_cannot_be_asked_is_refused(station, ask, cause):
    with pytest.raises(InputError, match=cause):
        ask(station[2])


def test_a_method_that_held_nothing_out_has_no_draws(made):
    with pytest.raises(InputError, match="held no cells out"):
        tenfill.fill(made.gaps(made.smooth((20, 20))), method="smooth").draws(1)


def test_data_with_no_doubt_is_its_own_draw():
    for given in (np.arange(9.0), np.where(np.eye(6), np.nan, 3.0)):
        result = tenfill.fill(given)
        np.testing.assert_array_equal([*result.draws(2), *result.interval()], [result.filled] * 4)


def test_a_dataset_is_drawn_on_each_grid_and_what_was_left_stays_empty(made):
    cube = made.gaps(made.smooth((12, 14, 10)) + 0.05 * made.noise((12, 14, 10)), 0.2).astype(np.float32)
    cube[:, 0, 0] = np.nan
    given = xr.Dataset(
        {"sea": (("time", "y", "x"), cube), "tide": ("time", made.gaps(200 + np.arange(12.0) ** 2, 0.3))},
        {"time": pd.date_range("2024-01-01", periods=12)},
    )
    before, result = given.copy(deep=True), tenfill.fill(given, effort="quick")
    draw = next(result.draws(1))
    xr.testing.assert_identical(draw.where(given.notnull()), before)
    xr.testing.assert_equal((draw != result.filled) & draw.notnull(), result.gaps)
    error = result.estimate(lambda data: data.mean("time"), 5).std
    xr.testing.assert_equal(error.sea > 0, result.gaps.sea.any("time"))
    xr.testing.assert_identical(given, before)


def test_complex_data_is_drawn_in_both_parts_and_has_no_interval(made):
    given = made.gaps(made.low_rank((20, 20), dtype=complex) + 0.1 * made.noise((20, 20), complex))
    result = tenfill.fill(given, effort="quick")
    errors = np.array(list(result.draws(20))) - result.filled
    assert [rms(errors.real), rms(errors.imag)] == pytest.approx([rms(result.std) / 2**0.5] * 2, rel=0.15)
    with pytest.raises(InputError, match="no order"):
        result.interval()


def test_a_tensor_is_drawn_as_a_tensor(made):
    torch = pytest.importorskip("torch")
    given = torch.asarray(made.gaps(made.smooth((20, 20))), dtype=torch.float32)
    result = tenfill.fill(given, effort="quick")
    draw = next(result.draws(1))
    assert draw.dtype == torch.float32
    assert torch.equal(draw != result.filled, given.isnan())
    assert result.estimate(torch.mean, 5).std > 0


def test_a_gap_is_as_likely_to_hide_a_wild_value_as_an_observed_cell(made):
    truth = made.smooth((3000,), 10) + 0.02 * made.noise((3000,))
    truth[made.rng.choice(3000, 30)] += 50
    result = tenfill.fill(made.gaps(truth, 0.3), effort="quick")
    errors = (np.array(list(result.draws(40))) - result.filled)[:, result.gaps]
    assert np.mean(errors > 25) == pytest.approx(0.01, rel=0.4)
    low, high = result.interval()
    assert (high - low).max() < 1


def test_draws_keep_a_slope_between_two_columns_that_are_missing_together(made):
    z, x, noise = made.noise((3, 1200))
    truth = pd.DataFrame({"z": z, "x": x, "y": x + z + 0.5 * noise})
    given = truth.assign(
        **{name: truth[name].mask(made.rng.random(1200) < 0.2 + 0.4 * (z > 0)) for name in "xy"}
    )
    result, both = tenfill.fill(given, effort="quick"), given.x.isna() & given.y.isna()
    slopes = result.estimate(lambda rows: np.polyfit(rows.x[both], (rows.y - rows.z)[both], 1)[0], 10)
    assert slopes.value == pytest.approx(1, abs=0.15)


def test_the_columns_of_a_bare_table_have_errors_of_their_own(made):
    z, own = made.noise((2, 600))
    given = made.gaps(np.column_stack([z, z + 0.1 * made.noise((600,)), own]), 0.1)
    low, high = tenfill.fill(given, effort="quick").interval()
    near, _, apart = (np.median((high - low)[np.isnan(given[:, at]), at]) for at in range(3))
    assert apart > 4 * near


def test_a_mean_is_in_doubt_by_how_few_cells_it_was_learned_from(made):
    given = made.gaps(made.noise((2000,)), 0.9)
    gaps, seen = np.isnan(given).sum(), np.isfinite(given).sum()
    total = tenfill.fill(given, effort="quick", axes=["unordered"]).estimate(np.sum, 60)
    assert 0.7 < total.std / np.sqrt(gaps + gaps**2 / seen) < 2.5


def test_an_error_that_is_not_known_is_not_drawn_in_silence(made):
    table = pd.DataFrame({"a": made.gaps(made.smooth((60,))), "b": np.where(np.arange(60) == 3, 5.0, np.nan)})
    with pytest.warns(UserWarning, match="error of 'b' is not known"):
        tenfill.fill(table, effort="quick").draws(1)
