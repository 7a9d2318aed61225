from io import BytesIO

import numpy as np
import pytest
import xarray as xr
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex

import tenfill


def gappy(*shape):
    rng = np.random.default_rng(0)
    return np.where(rng.random(shape) < 0.2, np.nan, rng.random(shape).cumsum(axis=-1))


def panels(figure):
    return {panel.get_title(): panel for panel in figure.axes}


def test_the_picture_shows_a_slice_given_and_filled_its_error_and_the_weights():
    data = xr.DataArray(gappy(3, 9, 10), dims=("time", "y", "x"), name=r"$\nonsense$", attrs={"units": "$_$"})
    result = tenfill.fill(data, effort="quick", only=np.array(True))
    figure = result.plot(at={"time": 1})
    drawn = panels(figure)
    for title, cube in {"Given": data, "Filled": result.filled, "Expected error": result.std}.items():
        np.testing.assert_array_equal(drawn[title].images[0].get_array().filled(np.nan), cube[1])
    assert drawn["Learned weights"].patches[-1].get_width() == max(result.model.weights.values())
    figure.savefig(BytesIO())  # would fail on the name, if it were read as mathematics


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("growth", [1, 1.3], ids=["even", "uneven"])
def test_each_cell_of_a_map_is_drawn_at_its_coordinates_with_north_up(growth, direction):
    lat, lon = (40 + np.cumsum(growth ** np.arange(9)))[::direction], np.arange(10.0, 30, 2)
    data = xr.DataArray(np.zeros((9, 10)), {"lat": lat, "lon": lon})
    data[1, 2], data[6, 7] = 1, np.nan
    figure = tenfill.fill(data, method="smooth").plot()
    canvas, panel = FigureCanvasAgg(figure), panels(figure)["Given"]
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1]

    def colour(row, column):
        x, y = panel.transData.transform((lon[column], lat[row])).astype(int)
        return to_hex(pixels[y, x] / 255)

    yellow, grey, purple = "#fde724", "#d8d8d8", "#440154"
    assert [colour(1, 2), colour(6, 7), colour(2, 2)] == [yellow, grey, purple]
    assert panel.get_ylim()[0] < lat.min() < lat.max() < panel.get_ylim()[1]


def test_a_colour_image_is_drawn_in_colour():
    figure = tenfill.fill(gappy(9, 10, 3) / 3, method="smooth").plot()
    assert panels(figure)["Filled"].images[0].get_array().shape == (9, 10, 3)
    assert "Expected error" not in panels(figure)


def test_a_long_series_is_drawn_where_its_gaps_are():
    series = np.sin(np.arange(3000) / 9)
    series[2000:2005] = np.nan
    result = tenfill.fill(series, method="smooth")
    steps, filled = result.plot().axes[0].lines[0].get_data()
    assert steps[0] < 2000 < 2005 < steps[-1] < steps[0] + 1000
    assert np.array_equal(filled, result.filled[steps])


@pytest.mark.parametrize("options", [{"variable": "sst"}, {"at": {0: 9}}, {"at": {"time": 0}}])
def test_a_slice_that_does_not_exist_is_refused(options):
    with pytest.raises(tenfill.InputError, match=r"No variable|no slice"):
        tenfill.fill(np.ones((9, 9))).plot(**options)
