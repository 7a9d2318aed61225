"""Fourteen whole jobs, beside the recorded errors of the tools that each field uses."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import scorecard
import xarray as xr
from hiding import failures, quarter_of, runs, voids
from judging import NUMBERS, Job, in_decades, mean_absolute, root_mean_square, round_the_compass


def arrays(folder: Path, name: str) -> dict[str, np.ndarray]:
    with np.load(folder / "jobs" / f"{name}.npz") as archive:
        return {**archive, "truth": archive["truth"].astype(np.float32)}


def frame(folder: Path, name: str, **options: object) -> pd.DataFrame:
    return pd.read_csv(folder / "jobs" / f"{name}.csv.gz", **options)


def sensors(name: str, folder: Path) -> Job:
    """The file holds its protocol's hidden cells, test cells and units."""
    held = arrays(folder, name)
    names = [f"s{number}" for number in range(held["truth"].shape[1])]
    table = pd.DataFrame(held["truth"], pd.DatetimeIndex(held["time"], name="time"), names)
    return Job(table, ~held["observed"], {NUMBERS: mean_absolute}, held["scored"], held.get("scale", 1.0))


def flux(folder: Path) -> Job:
    """The eddy instruments are out for two weeks, a day or four hours, while the weather is still logged."""
    tower, fluxes = frame(folder, "tharandt", parse_dates=["time"]).set_index("time"), ["NEE", "LE", "H"]
    out = runs(np.random.default_rng(0), len(tower), (672, 48, 8), 0.2)
    hidden = np.outer(out, tower.columns.isin([*fluxes, "Ustar"]))
    return Job(tower, hidden, dict.fromkeys(fluxes, root_mean_square))


def airports(folder: Path) -> Job:
    weather = frame(folder, "airports", parse_dates=["time"])
    parts = dict.fromkeys(("temp", "humid", "wind_speed", "precip", "pressure", "visib"), root_mean_square)
    hidden = failures(weather, together=(48, 12, 3), alone=(24, 6, 1), share=0.06)
    return Job(weather, hidden, {**parts, "wind_dir": round_the_compass})


def chlorophyll(folder: Path) -> Job:
    """A pixel that the clouds never uncover is not judged."""
    ocean = xr.load_dataarray(folder / "jobs" / "chlorophyll.nc")
    clouds = voids(ocean.shape, (0, 4, 4), 0.45)
    return Job(ocean, clouds, {NUMBERS: in_decades}, ~(np.isnan(ocean.to_numpy()) | clouds).all(axis=0))


def terrain(folder: Path) -> Job:
    heights = arrays(folder, "terrain")["truth"]
    return Job(heights, voids(heights.shape, 9, 0.06))


def dead_pixels(folder: Path) -> Job:
    """Every frame lacks the same pixels: one in a hundred, six columns, and three more side by side."""
    frames, rng = arrays(folder, "m13")["truth"], np.random.default_rng(0)
    pixels, columns = rng.random(frames.shape[1:]) < 0.01, np.arange(frames.shape[2])
    dead = pixels | np.isin(columns, [*rng.choice(columns, 6), 120, 121, 122])
    return Job(frames, np.broadcast_to(dead, frames.shape))


def table(name: str, folder: Path) -> Job:
    return quarter_of(frame(folder, name))


def photograph(name: str, folder: Path) -> Job:
    held = arrays(folder, name)
    return Job(held["truth"], ~held["observed"])


JOBS: scorecard.Jobs = {
    "aqi36": partial(sensors, "aqi36"),
    "transformer": partial(sensors, "etth1"),
    "traffic": partial(sensors, "metr_la"),
    "flux": flux,
    "airports": airports,
    "chlorophyll": chlorophyll,
    "terrain": terrain,
    "dead-pixels": dead_pixels,
    **{name: partial(table, name) for name in ("concrete", "california", "letter", "penguins")},
    **{name: partial(photograph, name) for name in ("barbara", "butterfly")},
}

if __name__ == "__main__":
    scorecard.main(__doc__, JOBS)
