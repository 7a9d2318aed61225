from pathlib import Path

import numpy as np
import pytest

from tenfill.io.many.stamps import stamps_of


def stamps(names, tags=None, **options):
    return stamps_of(list(map(Path, names)), lambda file: (tags or {}).get(file.name, {}), **options)


@pytest.mark.parametrize(
    ("names", "dates"),
    [
        ("sst_20240102.nc sst_20231231.nc", "2024-01-02 2023-12-31"),
        (
            "20240102090000-JPL-L4-v02.0-fv04.1.nc 20240103090000-JPL-L4-v02.0-fv04.1.nc",
            "2024-01-02 2024-01-03",
        ),
        ("out_d01_2024-01-02_06:30:00.nc out_d01_2024-01-02_07:00:00.nc", "2024-01-02T06:30 2024-01-02T07"),
        (
            "S2A_20240102T103421_B04.tif S2B_20240102T103329_B04.tif",
            "2024-01-02T10:34:21 2024-01-02T10:33:29",
        ),
        (
            "LC08_044034_20240102_20240301_02.tif LC08_044034_20240118_20240201_02.tif",
            "2024-01-02 2024-01-18",
        ),
        (
            "A2024001.h08v05.061.2024018120000.tif A2024017.h08v05.061.2024034120000.tif",
            "2024-01-01 2024-01-17",
        ),
        ("2024_1_9.nc 2024_1_10.nc", "2024-01-09 2024-01-10"),
        ("31-01-2024.tif 01-02-2024.tif", "2024-01-31 2024-02-01"),
        ("01-31-2024.tif 02-01-2024.tif", "2024-01-31 2024-02-01"),
        ("05Mar2024.nc 28Feb2024.nc", "2024-03-05 2024-02-28"),
        ("rain_dec_2023.tif rain_April_2024.tif", "2023-12 2024-04"),
        ("ndvi_202312.tif ndvi_202401.tif", "2023-12 2024-01"),
        ("ndvi_2024_9.tif ndvi_2024_45.tif", "2024-01-09 2024-02-14"),
        ("2023/12/31/sst.nc 2024/01/01/sst.nc", "2023-12-31 2024-01-01"),
        ("cover1999.tif cover2004.tif", "1999 2004"),
    ],
)
def test_dates_are_read_from_names(names, dates):
    np.testing.assert_array_equal(stamps(names.split()).values, np.array(dates.split(), "datetime64[s]"))


def test_the_user_settles_whether_the_day_comes_first():
    names = ["01-02-2024.tif", "02-01-2024.tif"]
    assert np.argsort(stamps(names, day_first=True).values).tolist() == [1, 0]
    assert np.argsort(stamps(names, day_first=False).values).tolist() == [0, 1]


def test_a_number_in_the_names_spaces_the_files():
    assert stamps(["v2_day9.nc", "v2_day10.nc", "v2_day13.nc"]).values.tolist() == [9, 10, 13]


@pytest.mark.parametrize(
    ("key", "first", "second", "are_dates"),
    [
        ("ACQUISITIONDATETIME", "2024-01-02 10:00:00", "2024-01-01 10:00:00", True),
        ("TIFFTAG_DATETIME", "2024:01:02 10:00:00", "2024:01:01 10:00:00", True),
        ("TIFFTAG_DATETIME", "2024:01:02 10:00:03", "2024:01:02 10:00:01", False),
        ("date_created", "2024-01-02", "2024-01-01", False),
    ],
)
def test_tags_date_the_data_but_not_its_saving(key, first, second, are_dates):
    found = stamps(["a.tif", "b.tif"], {"a.tif": {key: first}, "b.tif": {key: second}})
    assert found.are_dates == are_dates
    assert np.argsort(found.values).tolist() == ([1, 0] if are_dates else [0, 1])
