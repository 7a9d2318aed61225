"""Each kind of value, found from the data alone, over several seeds."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.ndimage import gaussian_filter
from scipy.signal import lfilter

import tenfill
from tenfill import InputError, Model
from tenfill.measure.detection import kind_of
from tenfill.problem import Axis


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def weather(rng, count, memory):
    return lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.normal(size=count + 200))[200:]


def blurred(rng, shape, width):
    x = gaussian_filter(rng.normal(size=shape), width)
    return x / x.std()


def hourly(values):
    return pd.Series(values, pd.date_range("2024-03-01", periods=len(values), freq="h"), name="v")


def outages(rng, count, longest=8, share=0.2):
    return np.repeat(rng.random(count) < share, rng.integers(1, longest, count))[:count]


def filled(truth, gaps, **options):
    result = tenfill.fill(hourly(truth).mask(gaps), effort="quick", **options)
    return result.filled.to_numpy(), result.std.to_numpy(), result.summary()["variables"][0]["kind"]


def rms(x):
    return np.sqrt(np.mean(np.square(x)))


def test_lognormal_values_are_right_in_proportion_and_in_sum(rng):
    truth = np.exp(1.2 * blurred(rng, (90, 90), 2) + 0.5 * rng.normal(size=(90, 90)))
    gaps = rng.random(truth.shape) < 0.4
    result = tenfill.fill(np.where(gaps, np.nan, truth), effort="quick")
    assert "positive" in str(result)
    assert result.filled.min() > 0
    assert np.log(result.filled / truth)[gaps].std() < 0.62
    assert result.filled[gaps].sum() == pytest.approx(truth[gaps].sum(), rel=0.1)


def test_a_northerly_wind_stays_northerly(rng):
    truth, gaps = (355 + 30 * weather(rng, 900, 0.95)) % 360, outages(rng, 900)
    fills, std, kind = filled(truth, gaps)
    misses = ((fills - truth + 180) % 360 - 180)[gaps]
    assert kind == "angle"
    assert 0 <= fills.min() <= fills.max() <= 360
    assert rms(misses) < 22
    assert rms(std[gaps]) == pytest.approx(rms(misses), rel=0.4)


def test_rain_is_mostly_exactly_dry_and_keeps_its_total(rng):
    truth = np.round(4 * np.maximum(weather(rng, 12000, 0.9) - 1, 0), 1)
    gaps = outages(rng, 12000, 5)
    fills, _, kind = filled(truth, gaps)
    assert kind == "intermittent"
    assert (fills > 0)[gaps].mean() == pytest.approx((truth > 0)[gaps].mean(), abs=0.035)
    assert fills[gaps].sum() == pytest.approx(truth[gaps].sum(), rel=0.2)


def test_the_sun_does_not_shine_at_night(rng):
    height = np.sin((np.arange(960) % 24 - 5.5) * np.pi / 12)
    truth = np.maximum(height, 0) * 600 * np.clip(0.7 + 0.2 * weather(rng, 960, 0.8), 0.2, 1)
    gaps = outages(rng, 960)
    assert (filled(truth, gaps)[0][gaps & (height < 0)] == 0).mean() > 0.9


def test_a_limit_that_values_pile_up_at_is_not_passed(rng):
    truth, gaps = np.minimum(85 + 20 * blurred(rng, 900, 6), 100), outages(rng, 900, 14)
    fills, _, kind = filled(truth, gaps)
    assert "at most 100" in kind
    assert fills.max() == 100


def test_a_meter_never_runs_backwards_unless_it_was_reset(rng):
    use = rng.gamma(0.5, 1, 900) * (np.arange(900) % 24 > 6)
    truth = np.concatenate([5000 + use[:600].cumsum(), use[600:].cumsum()])
    gaps = outages(rng, 900, 20)
    gaps[598:602] = False
    fills, _, kind = filled(truth, gaps)
    assert kind == "cumulative"
    assert np.flatnonzero(np.diff(fills) < 0).tolist() == [599]


def test_a_few_whole_values_get_only_those(rng):
    truth = np.array([1.0, 2, 5, 9])[np.digitize(weather(rng, 600, 0.9), [-1, 0, 1])]
    assert set(filled(truth, outages(rng, 600))[0]) == {1, 2, 5, 9}


def test_a_category_gets_a_value_that_occurs_and_the_chance_of_being_wrong(rng):
    truth = np.array([30.0, 10, 20])[np.digitize(blurred(rng, 3000, 5), [-0.5, 0.5])]
    gaps = outages(rng, 3000)
    fills, std, _ = filled(truth, gaps, kinds="category")
    assert set(fills) == {10, 20, 30}
    assert std[gaps].mean() == pytest.approx((fills != truth)[gaps].mean(), abs=0.07)


def test_series_of_very_different_sizes_are_each_right_in_proportion(rng):
    sizes = 10 ** np.linspace(-2, 6, 12)
    truth = pd.DataFrame(
        {
            "anything": np.repeat(list("abcdefghijkl"), 80),
            "step": np.tile(np.arange(80), 12),
            "value": (sizes[:, None] * blurred(rng, (12, 80), (0, 4))).ravel(),
        }
    )
    given = truth.assign(value=truth.value.mask(rng.random(960) < 0.15))
    misses = (tenfill.fill(given, effort="quick").filled.value - truth.value) / np.repeat(sizes, 80)
    assert misses.abs().max() < 0.3


def test_a_gap_on_the_date_line_is_filled_from_both_sides(rng):
    truth = gaussian_filter(rng.normal(size=(30, 72)), 4, mode=("reflect", "wrap"))
    gaps = rng.random(truth.shape) < 0.1
    gaps[:, -1] = gaps[:, :4] = True

    def error(step):
        given = xr.DataArray(np.where(gaps, np.nan, truth), {"lon": step * np.arange(72)}, ("lat", "lon"))
        return rms((tenfill.fill(given, effort="quick").filled.values - truth)[gaps])

    assert error(5.0) < 0.5 * error(1.0)


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: rng.uniform(0, 360, 900),
        lambda rng: 2 + 353 * (np.arange(900) // 30 % 2) + 0.1 * rng.normal(size=900),
        lambda rng: np.round(np.linspace(0, 50, 900) + rng.normal(size=900)),
        lambda rng: 20 + weather(rng, 900, 0.9),
    ],
    ids=["noise", "on and off", "a rounded trend", "temperature"],
)
def test_plain_numbers_are_left_alone(rng, make):
    assert kind_of(make(rng), [Axis()]).name == "number"


def test_a_name_alone_decides_nothing_and_attributes_or_the_user_do():
    rng = np.random.default_rng(0)
    values = np.where(rng.random(200) < 0.2, np.nan, 90 + 10 * weather(rng, 200, 0.9))

    def kind(attrs, **options):
        data = xr.DataArray(values, dims="time", name="wind_direction", attrs=attrs)
        return tenfill.fill(data, effort="quick", **options).summary()["variables"][0]["kind"]

    bearing = {"standard_name": "wind_from_direction", "units": "degree"}
    assert kind({}) == kind(bearing, kinds="number") == "number"
    assert kind(bearing) == kind({}, kinds={"wind_direction": "angle"}) == "angle"


@pytest.mark.parametrize(
    ("kinds", "cause"), [("bearing", "no kind"), ({"w": "angle"}, "'w'"), ("positive", "not positive")]
)
def test_a_senseless_kind_is_refused(kinds, cause):
    with pytest.raises(InputError, match=cause):
        tenfill.fill(hourly([1.0, -2, np.nan, 4]), kinds=kinds)


def test_a_saved_model_keeps_its_kinds_and_lets_go_of_one_that_new_data_breaks():
    rng = np.random.default_rng(0)
    truth = pd.DataFrame({"a": (20 * weather(rng, 400, 0.9)) % 360, "b": np.exp(2 * weather(rng, 400, 0.9))})
    given = truth.mask(rng.random(truth.shape) < 0.2)
    first = tenfill.fill(given, effort="quick")
    model = Model.from_json(first.model.to_json())
    pd.testing.assert_frame_equal(tenfill.fill(given, method=model).filled, first.filled, check_exact=True)
    assert tenfill.fill(given.assign(b=-given.b), method=model).filled.b.median() < 0


def test_showers_that_nothing_predicts_keep_their_share_and_their_total(rng):
    truth = rng.exponential(3, 3000) * (rng.random(3000) < 0.1)
    gaps = outages(rng, 3000)
    fills = filled(truth, gaps)[0]
    assert (fills > 0)[gaps].mean() == pytest.approx(0.1, abs=0.035)
    assert fills[gaps].mean() == pytest.approx(truth[~gaps].mean(), rel=0.25)
