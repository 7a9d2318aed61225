import numpy as np
import pandas as pd
import pytest

from tenfill.containers.table.timestamps import find_timestamps
from tenfill.errors import InputError

TIMES = pd.date_range("2024-01-29", periods=48, freq="4h")


def find(day_first=None, **columns):
    return find_timestamps({name: pd.Series(cells) for name, cells in columns.items()}, day_first)


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H.%M.%S",
        "%m/%d/%Y %I:%M %p",
        "%d.%m.%y %H:%M",
        "%y-%m-%d %H:%M",
        "%d %b %Y %H:%M",
        "%B %d, %Y, %H:%M",
        "%d-%b-%y %H:%M",
        "%d%b%Y %H:%M",
        "%a, %d %b %Y %H:%M:%S GMT",
    ],
)
def test_written_times_are_read_and_spelled_again_the_same_way(spelling):
    stamps = find(when=TIMES.strftime(spelling))
    assert stamps.times.tz_localize(None).tolist() == TIMES.tolist()
    assert stamps.spell(stamps.times)["when"].tolist() == TIMES.strftime(spelling).tolist()


@pytest.mark.parametrize(
    "columns",
    [
        {"Date": TIMES.normalize(), "Time": TIMES.time},
        {"Date": TIMES.date, "Time": TIMES.strftime("%H.%M.%S")},
        {"date": TIMES.strftime("%Y%m%d").astype(int), "hour": TIMES.hour},
        {"year": TIMES.year, "month": TIMES.month, "day": TIMES.day, "hour": TIMES.hour},
        {"Year": TIMES.year, "DoY": TIMES.day_of_year, "Hour": TIMES.hour},
        {"yr": TIMES.year, "Day": TIMES.day_of_year, "HHMM": 100 * TIMES.hour},
        {"#YY": TIMES.year % 100, "MM": TIMES.month, "DD": TIMES.day, "hh": TIMES.hour, "mm": TIMES.minute},
        {"obstime": TIMES.strftime("%Y%m%d%H").astype(int)},
        {
            "TIMESTAMP_START": TIMES.strftime("%Y%m%d%H%M").astype(int),
            "TIMESTAMP_END": TIMES.shift(1).strftime("%Y%m%d%H%M").astype(int),
        },
        {"start_time": 1706486400 + 14400 * np.arange(48)},
        {"time": 45320 + np.arange(48) / 6},
        {"timestamp": 1706486400 + 14400 * np.arange(48)},
    ],
)
def test_times_in_several_columns_or_as_numbers_are_read(columns):
    stamps = find(**columns)
    assert stamps.times.tolist() == TIMES.tolist()
    assert set(stamps.columns) == set(columns)
    for name, cells in stamps.spell(TIMES).items():
        assert (
            list(cells) == pytest.approx(list(columns[name]))
            if name == "time"
            else list(cells) == list(columns[name])
        )


def test_hour_24_ends_its_day():
    stamps = find(date=["2024-01-01"] * 2 + ["2024-01-02"], time=["23:00", "24:00", "01:00"])
    assert stamps.times.tolist() == pd.date_range("2024-01-01 23:00", periods=3, freq="h").tolist()
    assert stamps.spell(stamps.times)["time"].tolist() == ["23:00", "24:00", "01:00"]


def test_offsets_place_times_across_a_clock_change():
    stamps = find(time=["2023-10-29T02:00+02:00", "2023-10-29T02:00+01:00", "2023-10-29T03:00+01:00"])
    assert stamps.times.tolist() == pd.date_range("2023-10-29", periods=3, freq="h", tz="UTC").tolist()


def test_ambiguous_dates_are_refused_until_the_user_says():
    dates = ["01/01/2020", "01/02/2020", "01/03/2020"]
    with pytest.raises(InputError, match=r"'01/02/2020' in row 1 of 'date'.*--day-first"):
        find(date=dates)
    assert find(True, date=dates).times.month.tolist() == [1, 2, 3]
    assert find(False, date=dates).times.month.tolist() == [1, 1, 1]


def test_a_date_that_contradicts_the_others_or_the_user_is_named():
    with pytest.raises(InputError, match="'2024-02-30' in row 2"):
        find(date=["2024-02-27", "2024-02-28", "2024-02-30"])
    with pytest.raises(InputError, match="'25/01/2020' in row 0"):
        find(False, date=["25/01/2020", "26/01/2020"])


def test_words_and_numbers_are_not_dates():
    assert (
        find(shutter=["1/2000", "1/1000"], birthday=["Mar 12", "Apr 01"], price=["12.2024", "1.50"]) is None
    )
    assert find(name=["May", "June"], code=["12-A", "13-B"], reading=[45000.0, 45001.0]) is None


def test_times_of_day_alone_place_rows_and_a_shared_date_does_not():
    assert find(time=["10:00", "10:10", "10:40"]).times.minute.tolist() == [0, 10, 40]
    assert find(exported=["2024-05-01"] * 48, when=TIMES).columns == ("when",)


@pytest.mark.parametrize("spelling", ["%b-%y", "%d/%m/%y", "%B %Y", "%Y-%m", "%Y/%m", "%m/%Y"])
@pytest.mark.parametrize("start", ["1965", "1995"])
def test_months_run_on_through_any_turn_of_the_century(spelling, start):
    months = pd.date_range(start, periods=96, freq="MS")
    stamps = find(True, date=months.strftime(spelling))
    assert stamps.times.tolist() == months.tolist()
    assert stamps.spell(months)["date"].tolist() == months.strftime(spelling).tolist()


@pytest.mark.parametrize("start", ["2024-03-30", "2024-10-26"])
@pytest.mark.parametrize("names", [("CET", "CEST"), ("MEZ", "MESZ"), ("+01:00", "+02:00")])
def test_the_names_of_zones_place_times_and_are_spelled_again(start, names):
    times = pd.date_range(start, periods=48, freq="h", tz="Europe/Berlin")
    text = [f"{at:%Y-%m-%d %H:%M} {names[bool(at.dst())]}" for at in times]
    stamps = find(time=text)
    assert set(np.diff(stamps.times)) == {pd.Timedelta(hours=1)}
    assert stamps.spell(stamps.times)["time"].tolist() == text
    apart = find(date=[cell[:10] for cell in text], time=[cell[11:] for cell in text])
    assert apart.times.equals(stamps.times)
    assert [" ".join(pair) for pair in zip(*apart.spell(apart.times).values(), strict=True)] == text


def test_names_that_no_one_zone_has_are_refused():
    with pytest.raises(InputError, match="'2024-01-01 01:00 PST' in row 1"):
        find(time=[f"2024-01-01 0{hour}:00 {name}" for hour, name in enumerate(["EST", "PST", "EST"])])


@pytest.mark.parametrize("name", ["response_time", "candidates", "uptime"])
@pytest.mark.parametrize("size", [3e4, 1e9])
def test_a_measurement_is_no_date_for_letters_in_its_name(name, size):
    assert find(**{name: np.random.default_rng(0).uniform(size, 1.5 * size, 48).round()}) is None
    assert find(**{name: size + np.arange(48), "when": TIMES}).columns == ("when",)


def test_hr_in_capitals_is_no_hour():
    assert find(date=TIMES.normalize(), HR=np.arange(48) % 20).columns == ("date",)


@pytest.mark.parametrize("days", [[120, 95, 130, 99, 125, 90], [90, 95, np.nan, 120, 125, 130]])
def test_the_day_of_an_event_is_a_measurement(days):
    assert find(year=[2020] * 6, doy=days) is None
