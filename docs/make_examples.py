"""Write the guide's synthetic files into the current folder: sea.nc, two tables, cells.tif and days/."""

from pathlib import Path

import numpy as np
import pandas as pd
import tifffile
import xarray as xr
from matplotlib.cbook import get_sample_data
from scipy.ndimage import gaussian_filter


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], widths: tuple[float, ...]) -> np.ndarray:
    field = gaussian_filter(rng.normal(size=shape), widths)
    return (field - field.mean()) / field.std()


def sea(rng: np.random.Generator) -> xr.Dataset:
    """Two weeks of sea temperature under clouds, on the coastline that Matplotlib ships."""
    coast = get_sample_data("topobathy.npz")
    water = gaussian_filter(coast["topo"], 1)[:64, :72] < 30
    shape = (14, *water.shape)
    temperature = 12 + smooth_noise(rng, shape, (8, 10, 10)) + 0.4 * smooth_noise(rng, shape, (2, 3, 3))
    temperature += rng.normal(0, 0.03, shape)
    clear = smooth_noise(rng, shape, (0, 4, 5)) < 0.4
    dataset = xr.Dataset(
        {
            "sst": (("time", "lat", "lon"), np.where(water & clear, temperature, np.nan), {"units": "degC"}),
            "sea_mask": (("lat", "lon"), water.astype("i1")),
        },
        {
            "time": pd.date_range("2024-06-01", periods=shape[0]),
            "lat": coast["latitude"][:64],
            "lon": coast["longitude"][:72],
        },
    )
    dataset.sst.encoding = {"dtype": "i2", "scale_factor": 0.01, "_FillValue": -32768}
    return dataset


def sensors(rng: np.random.Generator) -> pd.DataFrame:
    """Four weeks of hourly air quality at six stations, which log -200 while they are down."""
    times = pd.date_range("2024-03-04", periods=28 * 24, freq="h", name="time")
    rush = sum(np.exp(-((times.hour.to_numpy() - peak) ** 2) / 8) for peak in (8, 18))
    causes = np.stack(
        [rush * np.where(times.day_of_week < 5, 1, 0.4), smooth_noise(rng, times.shape, (12,))], 1
    )
    local = 0.06 * smooth_noise(rng, (len(times), 6), (2, 0))
    levels = rng.uniform(15, 40, 6) * np.exp(
        causes @ rng.uniform([[0.3], [0.2]], [[1], [0.4]], (2, 6)) + local
    )
    for length in [*rng.integers(1, 20, 40), 96]:
        start = rng.integers(len(times) - length)
        levels[start : start + length, rng.integers(6)] = -200
    return pd.DataFrame(
        levels.round(1), times, ["centre", "harbour", "airport", "park", "school", "ring_road"]
    )


def tower(rng: np.random.Generator) -> pd.DataFrame:
    """A year of hourly carbon flux, which also follows a drought that the table does not record."""
    times = pd.date_range("2023-01-01", periods=365 * 24, freq="h", name="time")
    summer, noon = (-np.cos(2 * np.pi * np.arange(len(times)) / hours) for hours in (len(times), 24))
    cloud, warmth, drought = (smooth_noise(rng, times.shape, (hours,)) for hours in (8, 40, 60))
    light = np.maximum(noon + 0.35 * summer, 0) * 700 / (1 + np.exp(cloud - 1))
    temperature = 9 + 9 * summer + 3 * noon + 3 * warmth
    uptake = (14 + 9 * summer) * (1 - 0.15 * drought) * light / (light + 250)
    flux = 2.5 * np.exp(0.07 * (temperature - 10)) - uptake + rng.normal(0, 1 + 0.1 * uptake)
    for length in [*rng.integers(1, 12, 220), *rng.integers(24, 96, 10), 200, 336]:
        start = rng.integers(len(times) - length)
        flux[start : start + length] = np.nan
    return pd.DataFrame({"NEE": flux, "light": light, "temperature": temperature}, times).round(2)


def cells(rng: np.random.Generator) -> np.ndarray:
    """A 16-bit time lapse of drifting cells, in which the scanner wrote zeros for the lines it dropped."""
    frame, row, column = np.ogrid[:12, :80, :96]
    stack = np.full((12, 80, 96), 400.0)
    for _ in range(22):
        (y, x), (down, right) = rng.uniform(0, (80, 96)), rng.normal(0, 0.4, 2)
        radius = np.hypot(row - y - down * frame, column - x - right * frame) / rng.uniform(4, 8)
        stack += rng.uniform(800, 2000) * (np.exp(-(radius**4)) + np.exp(-8 * radius**2))
    stack = rng.poisson(stack).astype(np.uint16)
    stack[rng.random(stack.shape[:2]) < 0.3] = 0
    return stack


if __name__ == "__main__":
    fortnight = sea(np.random.default_rng(0))
    fortnight.to_netcdf("sea.nc")
    Path("days").mkdir(exist_ok=True)
    for step, day in enumerate(fortnight.indexes["time"]):
        fortnight.isel(time=[step]).to_netcdf(f"days/sea_{day:%Y%m%d}.nc")
    sensors(np.random.default_rng(0)).to_csv("sensors.csv")
    tower(np.random.default_rng(0)).to_csv("tower.csv")
    tifffile.imwrite("cells.tif", cells(np.random.default_rng(0)))
