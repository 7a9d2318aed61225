from dataclasses import dataclass
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.dates import date2num
from matplotlib.text import Text

import tenfill
from tenfill.containers.hints import Hinted
from tenfill.io import ReadOptions, read
from tenfill.results.plotting.makeup import in_plain_words
from tenfill.solver.block import Stage
from tenfill.terms import Term, Unfolding


def gappy(*shape):
    rng = np.random.default_rng(0)
    return np.where(rng.random(shape) < 0.2, np.nan, rng.random(shape).cumsum(axis=-1))


def smooth(data, **options):
    return tenfill.fill(data, method="smooth", **options)


def panel(figure, words):
    return next(each for each in figure.axes if words in each.get_title("left"))


def lines(axes):
    return {line.get_label(): line for line in axes.lines}


def texts(artist):
    return {text.get_text() for text in artist.findobj(Text)}


def test_a_cube_is_drawn_given_and_filled_under_its_record_and_names_stay_text():
    days, odd = pd.date_range("2020-02-01", periods=4), r"$\nonsense$"
    data = xr.DataArray(gappy(4, 9, 10), {"time": days}, ("time", odd, "x"), odd, {"units": "$_$"})
    result = tenfill.fill(data, effort="quick", only=np.array(True))
    figure = result.plot(at={"time": 1})
    for title, cube in {"Given": data, "Filled": result.filled, "Expected error": result.std}.items():
        np.testing.assert_array_equal(panel(figure, title).images[0].get_array().filled(np.nan), cube[1])
    means = lines(panel(figure, "The whole record"))
    for label, cube in {"mean as given": data, "mean as filled": result.filled}.items():
        np.testing.assert_allclose(means[label].get_data(), [date2num(days), cube.mean([odd, "x"])])
    shares = panel(figure, "Gaps").patches[0].get_data().values
    np.testing.assert_allclose(shares, result.gaps.mean([odd, "x"]))
    assert "One slice, at time 2020-02-02" in texts(figure)
    assert [x.get_text() for x in panel(figure, "Error on").get_yticklabels()] == [
        "this fill",
        "straight line",
        "mean",
    ]
    figure.savefig(BytesIO())  # would fail on the name, if it were read as mathematics


@pytest.mark.parametrize(("growth", "direction", "turned"), [(1, 1, False), (1.3, -1, False), (1, -1, True)])
def test_each_cell_of_a_map_is_drawn_at_its_coordinates_with_north_up(growth, direction, turned):
    lat, lon = (40 + np.cumsum(growth ** np.arange(9)))[::direction], np.arange(-30.0, -10, 2)
    data = xr.DataArray(np.zeros((9, 10)), {"lat": lat, "lon": lon})
    data[1, 2], data[6, 7] = 1, np.nan
    figure = smooth(data.T if turned else data).plot()
    canvas, given = FigureCanvasAgg(figure), panel(figure, "Given")
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1]

    def colour(row, column):
        x, y = given.transData.transform((lon[column], lat[row])).astype(int)
        return to_hex(pixels[y, x] / 255)

    yellow, grey, purple = "#fde724", "#d8d8d8", "#440154"
    assert [colour(1, 2), colour(6, 7), colour(2, 2)] == [yellow, grey, purple]
    assert given.get_ylim()[0] < lat.min() < lat.max() < given.get_ylim()[1]
    assert "20°W" in texts(given)


def test_a_geotiff_is_drawn_where_it_lies(tmp_path):
    rasterio = pytest.importorskip("rasterio")
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 400_000, 0, -30, 5_000_000)}
    with rasterio.open(tmp_path / "a.tif", "w", "GTiff", 10, 9, 2, dtype="float64", **place) as file:
        file.write(gappy(2, 9, 10))
    source = read(tmp_path / "a.tif", ReadOptions())
    given = panel(smooth(Hinted(source.parts[""], source.hints[""])).plot(), "Given")
    assert (given.get_xlim(), given.get_ylim()) == ((400_000, 400_300), (4_999_730, 5_000_000))
    assert given.get_xlabel() == "easting (metre)"


def test_a_colour_image_is_drawn_in_colour_and_a_named_method_claims_no_error():
    figure = smooth(gappy(9, 10, 3) / 3).plot()
    assert panel(figure, "Filled").images[0].get_array().shape == (9, 10, 3)
    assert "Expected error" not in texts(figure)
    assert any(text.startswith("Nothing was held out") for text in texts(figure))


def test_a_long_series_is_drawn_whole_and_close_up_where_its_gaps_are():
    times = pd.date_range("2021-01-01", periods=9000, freq="h", tz="Asia/Tokyo")
    series = pd.Series(np.sin(np.arange(9000) / 9), times)
    series.iloc[2000:2005], series.iloc[8000] = np.nan, 7
    result = smooth(series, missing="none")
    figure = result.plot()
    whole = panel(figure, "The whole record")
    assert np.nanmax(lines(whole)["given"].get_ydata()) == 7
    assert "time, 2021-01-01 to 2022-01-10 (Asia/Tokyo)" in texts(figure)
    steps, fills = lines(panel(figure, "Close-up"))["filled"].get_data()
    assert len(steps) < 500
    np.testing.assert_array_equal(steps[~np.isnan(fills)], date2num(times[1999:2006]))
    np.testing.assert_array_equal(fills[~np.isnan(fills)], result.filled.iloc[1999:2006])


def test_dates_are_those_of_the_datas_own_calendar():
    pytest.importorskip("cftime")
    days = xr.date_range("2001-02-28", periods=4, calendar="360_day", use_cftime=True)
    assert "2001-02-30" in texts(smooth(xr.DataArray([1, np.nan, 2, 3], {"time": days})).plot())
    days = np.arange("0001-01-01", "0001-01-05", dtype="M8[D]").astype("M8[s]")  # a model's first days
    figure = smooth(xr.DataArray([1, np.nan, 2, 3], {"time": days})).plot()
    figure.savefig(BytesIO())
    assert "0001-01-02" in texts(figure)


@pytest.mark.parametrize(
    ("data", "joined"),
    [
        (np.arange(60.0), True),
        (np.random.default_rng(0).random(60), False),
        (pd.DataFrame({"a": np.arange(60.0) ** 0.5, "b": np.arange(60.0) % 7 / 3}), False),
    ],
)
def test_only_cells_in_order_are_joined_by_lines(data, joined):
    figure = smooth(data * np.where(np.arange(60) % 9, 1, np.nan).reshape(-1, *[1] * (data.ndim - 1))).plot()
    drawn = lines(panel(figure, "The whole record"))
    assert {drawn[label].get_linestyle() for label in ("given", "filled")} == {"-" if joined else "None"}


@pytest.mark.parametrize(
    ("warp", "scale"),
    [
        (np.exp, "log"),
        (lambda x: x + 20, "linear"),
        (lambda x: np.exp(x) - 1, "linear"),
        (lambda x: np.maximum(np.exp(x) - 0.1, 0), "symlog"),
    ],
)
def test_values_that_span_orders_of_magnitude_get_a_log_scale(made, warp, scale):
    figure = smooth(made.gaps(warp(2 * made.smooth((300,), 1.0))), missing="none").plot()
    assert panel(figure, "The whole record").get_yscale() == scale
    assert not any("mathdefault" in text for text in texts(figure))


def test_each_column_of_a_table_has_its_error_and_a_category_has_its_labels(made):
    size = made.noise((300,))
    table = pd.DataFrame({"mass": 1000 * size, "length": size + 0.1 * made.noise((300,))})
    table = table.assign(sort=np.where(size > 0, "$large", "small$")).mask(made.rng.random((300, 3)) < 0.15)
    result = tenfill.fill(table, variables=list(table), effort="quick")
    figure = result.plot("sort")
    counts = panel(figure, "held-out values").images[0].get_array()
    assert np.trace(counts) > 0.8 * counts.sum()
    assert {"$large", "small$"} <= texts(panel(figure, "held-out values"))
    errors = panel(figure, "Error of 3 variables")
    assert [label.get_text() for label in errors.get_yticklabels()] == list(table)
    assert all(0 < bar.get_width() < 0.6 for bar in errors.patches)
    assert set(lines(errors)) == {"mean"}  # a line between rows would mean nothing


def test_a_saved_model_that_is_kept_shows_the_cells_that_it_checked_itself_on(made):
    given = made.gaps(made.smooth((40, 40)) + 0.1 * made.noise((40, 40)), 0.2)
    model = tenfill.fill(given, effort="quick").model
    result = tenfill.fill(given, method=model, seed=1)
    assert (result.summary()["saved_model"]["verdict"], result.model.calibration) == (
        "kept",
        model.calibration,
    )
    assert panel(result.plot(), "Error on").patches[0].get_width() == pytest.approx(result.rmse, rel=0.25)


def test_a_lazy_series_shows_all_its_gaps_and_solves_few_tiles(made, monkeypatch):
    da = pytest.importorskip("dask.array")
    from tenfill.tiled.worker import Worker

    solved, solve = [], Worker.__call__
    monkeypatch.setattr(Worker, "__call__", lambda *given: solved.append(1) or solve(*given))
    monkeypatch.setattr("tenfill.tiled.graph.TILE", 500)
    given = made.gaps(made.smooth((4000,)), 0.1)
    result = smooth(da.from_array(given, 500))
    figure = result.plot()
    few = len(solved)
    assert f"{np.isnan(given).sum():,} cells filled" in texts(figure)
    steps, fills = lines(panel(figure, "Close-up"))["filled"].get_data()
    drawn = ~np.isnan(fills)
    np.testing.assert_array_equal(fills[drawn], result.filled.compute()[steps[drawn].astype(int)])
    assert few < (len(solved) - few) / 2


def test_models_are_named_in_plain_words_and_strangers_by_their_own():
    @dataclass(frozen=True)
    class RunningMedian(Stage):
        def estimate(self, block):
            return block.data.values

    low_rank = tenfill.Model([Term(Unfolding(0)), Term(Unfolding(1))])
    model = tenfill.Model(start=[(0.75, low_rank), (0.25, RunningMedian())])
    assert in_plain_words(model) == {"a few shared patterns": 0.75, "running median": 0.25}


@pytest.mark.parametrize(
    "options", [{"variable": "sst"}, {"at": {0: 9}}, {"at": {0: 0.5}}, {"at": {"time": 0}}]
)
def test_a_slice_that_does_not_exist_is_refused(options):
    with pytest.raises(tenfill.InputError, match=r"No variable|no slice"):
        tenfill.fill(np.ones((9, 9))).plot(**options)
