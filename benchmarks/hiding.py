"""Ways to hide cells. The recorded peers saw these very draws, so their order may not change."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from judging import NUMBERS, Job, mislabelled, root_mean_square
from scipy.ndimage import gaussian_filter


def runs(rng: np.random.Generator, rows: int, lengths: Sequence[int], share: float) -> np.ndarray:
    """Runs of rows. Each length in turn adds an equal part of the share."""
    hidden = np.zeros(rows, bool)
    for turn, length in enumerate(lengths):
        while hidden.mean() < share * (turn + 1) / len(lengths):
            hidden[rng.integers(rows - length) + np.arange(length)] = True
    return hidden


def failures(table: pd.DataFrame, together: Sequence[int], alone: Sequence[int], share: float) -> np.ndarray:
    """Runs in which all the numeric columns fail, and the same share again in which each fails alone."""
    rng, hidden = np.random.default_rng(0), np.zeros(table.shape, bool)
    common = runs(rng, len(table), together, share)
    for name in table.select_dtypes("number"):
        hidden[:, table.columns.get_loc(name)] = common | runs(rng, len(table), alone, share)
    return hidden


def voids(shape: tuple[int, ...], width: float | tuple[float, ...], share: float) -> np.ndarray:
    """The peaks of smoothed noise."""
    heights = gaussian_filter(np.random.default_rng(0).standard_normal(shape), width, mode="wrap")
    return heights > np.quantile(heights, 1 - share)


def quarter_of(table: pd.DataFrame) -> Job:
    """Cells at random. The numbers are judged together in units of their spread, and each category alone."""
    spreads = table.std(numeric_only=True)
    return Job(
        table,
        np.random.default_rng(0).random(table.shape) < 0.25,
        {NUMBERS: root_mean_square} | {name: mislabelled for name in table if name not in spreads},
        units=spreads.to_numpy(),
        options={"variables": list(table)},
    )
