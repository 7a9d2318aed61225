import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tenfill
from tenfill.containers.cube import Roles
from tenfill.containers.hints import Hints
from tenfill.containers.table.frame import Table
from tenfill.errors import InputError


def fill(data, **options):
    return tenfill.fill(data, method="smooth", **options)


def cube_of(data, keys=None):
    return Table(data, None, keys, False, None, Hints(), Roles()).cubes[0]


def wide(times=None):
    times = pd.date_range("2024-03-11", periods=120, freq="h") if times is None else times
    wave = np.sin(np.arange(len(times)) / 20)
    return pd.DataFrame({"time": times, "pressure": 1e5 + 900 * wave, "ozone": 2e-3 + 1e-3 * wave})


def long(days=20):
    rows = pd.MultiIndex.from_product([["Oslo", "Bern", "Graz"], pd.date_range("2024-03-01", periods=days)])
    frame = rows.to_frame(index=False, name=["place", "date"])
    wave = np.tile(np.sin(np.arange(days) / 6), 3)
    return frame.assign(
        pm=30 + 5 * wave, no2=3 - wave, note=np.resize(["a", "b", "b", "c", "a", "d", "e"], 3 * days)
    )


def punched(frame, **rows):
    return frame.assign(**{name: frame[name].mask(frame.index.isin(at)) for name, at in rows.items()})


def test_each_column_is_filled_on_its_own_scale():
    truth = wide()
    filled = fill(punched(truth, pressure=[40, 77], ozone=[30, 60])).filled
    assert np.abs(filled.pressure - truth.pressure).max() < 100
    assert np.abs(filled.ozone - truth.ozone).max() < 1e-4


def test_each_column_has_its_own_error_in_its_own_units():
    frame = punched(wide(), pressure=range(5, 115, 9), ozone=range(3, 115, 9))
    errors = {
        each["name"]: each["rmse"] for each in tenfill.fill(frame, effort="quick").summary()["variables"]
    }
    assert errors["pressure"] > 1e4 * errors["ozone"] > 0


def test_shuffled_rows_keep_their_order_and_get_the_same_fills():
    frame = punched(long(), pm=[4, 30], no2=[50])
    shuffled = frame.sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(fill(shuffled).filled, fill(frame).filled.loc[shuffled.index])


def test_keys_in_a_multiindex_give_the_same_fills_as_keys_in_columns():
    frame = punched(long(), pm=[4, 30])
    indexed = fill(frame.set_index(["place", "date"])).filled
    pd.testing.assert_frame_equal(indexed.reset_index(), fill(frame).filled)


def test_a_series_comes_back_as_a_series():
    series = pd.Series([2.0, 3, np.nan, 5, 6], pd.period_range("2020-01", periods=5, freq="M"))
    result = fill(series)
    pd.testing.assert_series_equal(result.filled, series.fillna(4), atol=0.2)
    assert result.gaps.tolist() == [False, False, True, False, False]


@pytest.mark.parametrize(
    "dtype", ["Int64", "UInt8", "Float32", "float32", "int64[pyarrow]", "object", "Sparse[float]"]
)
def test_column_types_are_kept(dtype):
    frame = pd.DataFrame(
        {"year": range(2000, 2007), "n": pd.Series([10, 20, 30, None, 50, 60, 70], dtype=dtype)}
    )
    filled = fill(frame).filled
    assert filled.dtypes.equals(frame.dtypes)
    assert filled.n[3] == pytest.approx(40, abs=3)


def test_large_integers_come_back_exactly():
    counts = pd.Series([2**60 + 1, None, 2**60 + 3], dtype="Int64")
    assert fill(counts).filled[[0, 2]].tolist() == [2**60 + 1, 2**60 + 3]


def test_flags_codes_and_text_are_not_filled_unasked():
    frame = long().assign(qc=np.resize([1, 2, 4.0], 60), raining=np.resize([0, 1, 1.0], 60), lat=47.5)
    frame = punched(frame, pm=[3], qc=[3], raining=[3], note=[3], lat=[3])
    result = fill(frame)
    assert result.filled.isna().sum().to_dict() == frame.isna().sum().to_dict() | {"pm": 0}
    assert result.summary()["not_filled"] == ["note", "qc", "raining", "lat"]
    assert result.summary()["left"] == 4
    assert "1 in categories (note); 2 in flags or codes (qc, raining); 1 in coordinates (lat)" in str(result)
    assert fill(frame, variables=["lat", "qc"]).summary()["left_in"]["not_named"] == ["pm"]


def test_a_series_that_was_never_observed_stays_empty():
    result = fill(punched(long(), pm=[*range(20), 30]))
    assert result.filled.pm.isna().tolist() == [True] * 20 + [False] * 40
    assert result.summary()["left_because"]["never_observed"] == 20


def test_a_column_or_an_array_marks_what_to_skip():
    frame = punched(wide(), ozone=[10, 50]).assign(off=lambda frame: frame.index == 10)
    for skip in ("off", frame.off[::-1], frame.off.to_numpy(), frame[["off"]].set_axis(["ozone"], axis=1)):
        assert np.flatnonzero(fill(frame, skip=skip).filled.ozone.isna()).tolist() == [10]


def test_uneven_steps_weigh_the_nearer_neighbour():
    seconds = np.array([0, 7, 100, 101, 190, 333, 340, 512])
    frame = pd.DataFrame({"time": pd.Timestamp("2024") + pd.to_timedelta(seconds, "s"), "v": seconds + 0.5})
    assert fill(punched(frame, v=[3])).filled.v[3] == pytest.approx(101.5, abs=5)


def test_the_keys_of_a_long_table_are_found_among_other_labels():
    frame = long().assign(country=lambda frame: frame.place.map({"Oslo": "N", "Bern": "A", "Graz": "A"}))
    cube = cube_of(frame[["note", "country", "pm", "place", "date"]].assign(tags=[["a"]] * 60))
    assert (cube.names, cube.shape) == (("date", "place"), (20, 3))


def test_sensors_with_timestamps_of_their_own_are_not_taken_for_one_series():
    frame = wide().assign(sensor=np.resize(["a", "b"], 120))
    assert cube_of(frame).names == ("time", "sensor")


def test_a_key_that_names_quantities_gives_each_its_own_scale():
    melted = wide().melt("time")
    assert cube_of(melted).axes[1].kind == "variables"
    assert fill(punched(melted, value=[170])).filled.value[170] == pytest.approx(melted.value[170], rel=0.1)


def test_samples_with_labels_are_taken_row_by_row():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"kind": rng.choice(list("abc"), 90), "year": rng.integers(1990, 1999, 90)})
    assert cube_of(frame.assign(a=rng.random(90), b=rng.random(90))).shape == (90,)


def test_duplicate_keys_are_named():
    frame = long()
    frame.loc[60] = ["Bern", pd.Timestamp("2024-03-03"), 1.0, 2.0, "z"]
    with pytest.raises(InputError, match=r"Rows 22 and 60 .*date=2024-03-03.*place=Bern"):
        fill(frame)
    assert cube_of(frame, ["none"]).shape == (61,)


def test_a_row_without_its_key_is_named_and_a_blank_row_is_left_blank():
    with pytest.raises(InputError, match="Row 7 has no valid time"):
        fill(punched(wide(), time=[7]))
    result = fill(punched(wide(), time=[7], pressure=[7], ozone=[7, 9]))
    assert np.flatnonzero(result.filled.ozone.isna()).tolist() == [7]
    assert result.summary()["left_because"]["keyless_row"] == 3


def test_keys_that_span_a_huge_grid_are_refused():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 10**6, (5000, 6)), columns=list("abcdef")).assign(value=1.5)
    with pytest.raises(InputError, match="5,000 rows span"):
        fill(frame, keys=list("abcdef"))


def test_absent_rows_are_counted_within_each_series_and_not_written():
    frame = long().drop([0, 1, 25, 26, 45])
    result = fill(frame)
    assert result.summary()["absent_rows"] == 3
    pd.testing.assert_frame_equal(result.filled, frame)


@pytest.mark.parametrize(
    ("order", "ascending"), [([], True), (["date", "place"], True), (["place", "date"], [True, False])]
)
def test_added_rows_take_their_place_among_sorted_rows(order, ascending):
    truth = (
        long().assign(lat=np.repeat([59.9, 46.9, 47.1], 20), note="x").sort_values(order, ascending=ascending)
    )
    result = fill(truth.drop([5, 25, 26, 45]), add_rows=True)
    pd.testing.assert_frame_equal(
        result.filled.reset_index(drop=True), truth.reset_index(drop=True), rtol=0.05
    )
    assert result.filled.index[result.gaps.pm].tolist() == [60, 61, 62, 63]


def test_added_rows_extend_an_index_and_keep_column_types():
    truth = long().astype({"place": "category"}).assign(n=np.arange(60) + 100).set_index(["place", "date"])
    filled = fill(truth.drop(truth.index[[5, 30]]), add_rows=True).filled
    pd.testing.assert_index_equal(filled.index, truth.index)
    assert filled.n.dtype.kind == "i"
    assert filled.note.isna().sum() == 2


@pytest.mark.parametrize("start", ["2023-03-24", "2023-10-27"])
def test_a_clock_change_is_neither_a_gap_nor_a_duplicate(start):
    cube = cube_of(wide(pd.date_range(start, periods=120, freq="h", tz="Europe/Rome")))
    assert (cube.shape, cube.absent, cube.folding.shape[1]) == ((120,), None, 24)


@pytest.mark.parametrize("step", [1, -1])
def test_an_hour_that_local_clocks_repeat_is_two_hours(step):
    aware = pd.date_range("2023-11-03", periods=120, freq="h", tz="America/New_York")
    frame = wide(aware.tz_localize(None))
    assert frame.time.duplicated().sum() == 1
    assert np.array_equal(cube_of(frame[::step]).variables[0].values, frame.pressure)


def test_days_stay_even_across_a_clock_change():
    truth = wide(pd.date_range("2023-03-10", periods=40, tz="Europe/London"))
    assert fill(truth.drop([3, 30]), add_rows=True).filled.time.tolist() == truth.time.tolist()


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 2**16), st.floats(0, 0.7), st.booleans())
def test_only_gaps_change_and_each_is_filled_or_reported(seed, share, indexed):
    rng = np.random.default_rng(seed)
    frame = long(8).sample(frac=0.9, random_state=seed)
    frame = frame.assign(pm=frame.pm.mask(rng.random(len(frame)) < share))
    frame = frame.set_index(["place", "date"]) if indexed else frame
    before = frame.copy()
    result = fill(frame)
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(result.filled.mask(frame.isna()), frame, check_exact=True)
    assert result.filled.pm.isna().equals(result.left.pm)
    assert fill(frame).filled.equals(result.filled)


def test_columns_that_are_not_filled_are_still_learned_from():
    rng = np.random.default_rng(0)
    signal = rng.standard_normal(400)
    truth = pd.DataFrame(
        {name: size * signal + size for name, size in zip("abcd", (1, 20, 3, 400), strict=True)}
    )
    given = truth.mask(rng.random(truth.shape) < 0.1)
    filled = tenfill.fill(given, variables="a", effort="quick").filled
    # The column is white noise, so alone it could be filled no better than its spread of 1.
    assert (filled.a - truth.a)[given.a.isna()].std() < 0.3
    pd.testing.assert_frame_equal(filled.drop(columns="a"), given.drop(columns="a"))


@pytest.mark.parametrize("start", ["2023-03-20", "2023-10-23"])
@pytest.mark.parametrize("clock", ["Europe/Rome", "UTC"])
@pytest.mark.parametrize("as_text", [False, True])
def test_a_daily_rhythm_is_folded_on_the_clock_that_it_keeps_to(start, clock, as_text):
    times = pd.date_range(start, periods=24 * 14, freq="h", tz="Europe/Rome")
    hours = times.tz_convert(clock).hour
    frame = pd.DataFrame(
        {"time": times.astype(str) if as_text else times, "load": 5.5 + ((hours > 7) & (hours < 18))}
    )
    assert np.array_equal(cube_of(frame).folding.slots % 24, hours)


@pytest.mark.parametrize("typed", ["Oslo\u00a0Nord", " Oslo  Nord", "Oslo Nord\u200b"])
def test_labels_that_look_the_same_are_one_series(typed):
    frame = long().replace("Oslo", "Oslo Nord")
    frame.loc[5, "place"] = typed
    assert cube_of(frame).shape == (20, 3)


def test_an_index_without_a_name_is_called_the_index():
    assert fill(wide().set_index("time").rename_axis(None)).summary()["keys"] == ["the index"]


def test_a_temperature_named_t_does_not_order_the_rows():
    frame = pd.DataFrame({"T": np.random.default_rng(0).normal(15, 3, 50), "v": np.arange(50.0)})
    assert cube_of(frame).names == ("row",)
    assert cube_of(frame.sort_values("T")).names == ("T",)


def test_python_can_say_that_the_day_comes_first():
    frame = pd.DataFrame({"date": ["01/01/2020", "02/01/2020", "04/01/2020"], "v": [2.0, 3, 5]})
    added = [fill(frame, day_first=first, add_rows=True, max_gap="2d").filled.v for first in (True, False)]
    assert [column.count() for column in added] == [4, 3]


def test_each_column_may_have_its_own_marker():
    wave = np.sin(np.arange(40) / 5)
    frame = pd.DataFrame({"wind": 5 + wave, "air pressure": np.round(1000 + 3 * wave)})
    frame.loc[[7, 8], "wind"] = 999
    with pytest.raises(InputError, match=r"missing=\{'wind': 999\} \(--missing wind=999\)"):
        fill(frame)
    for missing in ({"wind": 999}, [-1, {"wind": np.array([999])}]):
        assert fill(frame, missing=missing).gaps.sum().tolist() == [2, 0]
    assert fill(frame, missing={"wind": "none"}).filled.equals(frame)
    with pytest.raises(InputError, match="names 'Wind'"):
        fill(frame, missing={"Wind": 999})
