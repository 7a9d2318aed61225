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
    ],
)
def test_written_times_are_read_and_spelled_again_the_same_way(spelling):
    stamps = find(when=TIMES.strftime(spelling))
    assert stamps.times.tolist() == TIMES.tolist()
    assert stamps.spell(TIMES)["when"].tolist() == TIMES.strftime(spelling).tolist()


@pytest.mark.parametrize(
    "columns",
    [
        {"Date": TIMES.normalize(), "Time": TIMES.time},
        {"Date": TIMES.date, "Time": TIMES.strftime("%H.%M.%S")},
        {"date": TIMES.strftime("%Y%m%d").astype(int), "hour": TIMES.hour},
        {"year": TIMES.year, "month": TIMES.month, "day": TIMES.day, "hour": TIMES.hour},
        {"time": 45320 + np.arange(48) / 6},
        {"timestamp": 1706486400 + 14400 * np.arange(48)},
    ],
)
def test_times_in_several_columns_or_as_numbers_are_read(columns):
    stamps = find(**columns)
    assert stamps.times.tolist() == TIMES.tolist()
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
    assert find(name=["May", "June"], code=["12-A", "13-B"], reading=[45000.0, 45001.0]) is None


def test_times_of_day_alone_place_rows_and_a_shared_date_does_not():
    assert find(time=["10:00", "10:10", "10:40"]).times.minute.tolist() == [0, 10, 40]
    assert find(exported=["2024-05-01"] * 48, when=TIMES).columns == ("when",)
