"""Six whole jobs that had no part in tuning tenfill, beside a forest, boosting and a thin plate."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import peers
import scorecard
from hiding import failures, quarter_of, voids
from judging import Job
from matplotlib.cbook import get_sample_data
from skimage import data
from sklearn.datasets import load_breast_cancer


def tumours(folder: Path) -> Job:
    """The mean and the worst of ten measurements of cell nuclei."""
    return quarter_of(load_breast_cancer(as_frame=True).data.filter(regex="mean|worst"))


def titanic(folder: Path) -> Job:
    """Without the columns that only repeat others."""
    names = ["survived", "pclass", "sex", "age", "sibsp", "parch", "fare", "embarked"]
    return quarter_of(pd.read_csv(folder / "files" / "titanic.csv", usecols=names))


def with_failures(table: pd.DataFrame, together: tuple[int, ...], alone: tuple[int, ...]) -> Job:
    hidden = failures(table, together, alone, 0.08)
    return Job(table, hidden, units=table.std(numeric_only=True).to_numpy())


def cities(folder: Path) -> Job:
    """A long table: the days of 2018 and 2019 in three cities."""
    names = ["City", "Date", "PM2.5", "NO", "NO2", "NOx", "CO", "SO2", "O3"]
    days = pd.read_csv(folder / "files" / "city_day.csv", usecols=names, parse_dates=["Date"])
    days = days[days.City.isin(["Delhi", "Hyderabad", "Lucknow"]) & days.Date.dt.year.isin([2018, 2019])]
    return with_failures(days.reset_index(drop=True), (7, 2), (21, 5, 1))


def roadside(folder: Path) -> Job:
    """The first eight weeks of hourly gas sensors, less an analyser that soon stopped."""
    sheet = pd.read_excel(folder / "files" / "AirQualityUCI.xlsx", engine="calamine", nrows=8 * 168)
    hours = sheet.drop(columns=["Date", "Time", "NMHC(GT)"]).astype(float).replace(-200, np.nan)
    hours.insert(0, "time", pd.to_datetime(sheet.Date) + pd.to_timedelta(sheet.Time.astype(str)))
    return with_failures(hours, (12, 3), (48, 6, 1))


def fault(folder: Path) -> Job:
    """Elevations round the Jacksboro fault."""
    heights = get_sample_data("jacksboro_fault_dem.npz")["elevation"].astype(np.float32)
    return Job(heights, voids(heights.shape, 6, 0.08))


def coffee(folder: Path) -> Job:
    """A photograph with small blots, which has also lost half of its other pixels."""
    picture = data.coffee()[40:296, 160:416].astype(np.float32)
    lost = voids(picture.shape[:2], 2, 0.05) | (np.random.default_rng(1).random(picture.shape[:2]) < 0.5)
    return Job(picture, np.broadcast_to(lost[..., None], picture.shape))


def by_trees(given: pd.DataFrame, impute: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> pd.DataFrame:
    """Labels are numbered, and a time becomes itself, its hour, its weekday and its day of the year."""
    times = given.select_dtypes("datetime")
    clock = [x for _, t in times.items() for x in (t.rank(), t.dt.hour, t.dt.day_of_week, t.dt.day_of_year)]
    labels = {name: given[name].astype("category").cat for name in given.select_dtypes(["object", "string"])}
    codes = {name: own.codes.replace(-1, np.nan) for name, own in labels.items()}
    table = given.drop(columns=times.columns).assign(**codes)
    categorical = np.append(table.columns.isin(list(labels)), np.zeros(len(clock), bool))
    numbers = impute(np.column_stack([table, *clock]), categorical)
    filled = pd.DataFrame(numbers[:, : table.shape[1]], columns=table.columns)
    return filled.assign(**{n: own.categories[filled[n].astype(int)] for n, own in labels.items()})


def along_time(given: pd.DataFrame, fill: Callable[[np.ndarray], np.ndarray]) -> pd.DataFrame:
    """Each numeric column at each place, by itself."""
    places = [given[name] for name in given.select_dtypes(["object", "string"])] or np.zeros(len(given))
    return given.select_dtypes("number").groupby(places).transform(lambda series: fill(series.to_numpy()))


def measured(name: str, job: Job) -> scorecard.Errors:
    given = job.given
    if isinstance(given, np.ndarray):
        fills = {"thin plate": peers.biharmonic(given, (0, 1))}
    else:
        fills = {"forest": by_trees(given, peers.forest), "boosting": by_trees(given, peers.boosting)}
        if given.select_dtypes("datetime").size:
            fills["thin plate"] = along_time(given, peers.spline)
            fills["linear"] = along_time(given, partial(peers.linear, axis=0))
    return {part: {peer: job.error(filled, part) for peer, filled in fills.items()} for part in job.parts}


UNSEEN: scorecard.Jobs = {make.__name__: make for make in (tumours, titanic, cities, roadside, fault, coffee)}

if __name__ == "__main__":
    scorecard.main(__doc__, UNSEEN, measured)
