import numpy as np
import pytest
import xarray as xr

from tenfill.cli import large
from tenfill.io.cubes import chunking
from tenfill.tiled import graph


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    """So that a few thousand cells count as large."""
    monkeypatch.setattr(graph, "TILE", 5_250)
    monkeypatch.setattr(graph, "UNCUT", 1)
    monkeypatch.setattr(large, "LARGE", 1_000)
    monkeypatch.setattr(chunking, "CHUNK", 8_000)


@pytest.fixture
def sea(made):
    """Eight tiles of a smooth cube with scattered gaps, an outage, and a corner that is never observed."""
    truth = 10 + made.smooth((30, 30, 30), 3)
    given = made.gaps(truth, 0.3)
    given[:, :4, :5] = given[11:20, 20:24, 8:12] = np.nan
    coords = {"time": np.datetime64("2024-01-01", "ns") + np.arange(30) * np.timedelta64(1, "D")}
    return xr.DataArray(given, coords, ("time", "y", "x"), name="sst"), truth
