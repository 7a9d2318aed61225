"""A job with hidden cells, and the measures of a fill's error on them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

NUMBERS = "all numbers"  # the part that is a whole array, or all the numeric columns of a table

Measure = Callable[[np.ndarray, np.ndarray], float]  # of the fills and the true values


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values, dtype=float))))


def root_mean_square(fills: np.ndarray, true: np.ndarray) -> float:
    return rms(fills - true)


def mean_absolute(fills: np.ndarray, true: np.ndarray) -> float:
    return float(np.abs(fills - true).mean())


def in_decades(fills: np.ndarray, true: np.ndarray) -> float:
    """No fill counts as less than a tenth of the least true value, so that each has a logarithm."""
    return rms(np.log10(fills.clip(true.min() / 10) / true))


def round_the_compass(fills: np.ndarray, true: np.ndarray) -> float:
    turn = (fills - true) % 360
    return float(np.minimum(turn, 360 - turn).mean())


def mislabelled(fills: np.ndarray, true: np.ndarray) -> float:
    """One wrong cell is added, so that a perfect peer divides nothing by zero."""
    return float(np.append(fills != true, True).mean())


@dataclass(frozen=True)
class Job:
    """
    Attributes:
        truth: An array, a DataArray or a DataFrame, with NaN where nobody knows the value.
        parts: What is judged, a column or `NUMBERS`, and by which measure.
        judged: The hidden cells that count, if not all do.
        units: What the numeric columns are divided by before they are pooled.
        options: For `fill`.
    """

    truth: Any
    hidden: np.ndarray
    parts: Mapping[str, Measure] = field(default_factory=lambda: {NUMBERS: root_mean_square})
    judged: np.ndarray | bool = True
    units: np.ndarray | float = 1.0
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def given(self) -> Any:
        labelled = not isinstance(self.truth, np.ndarray)
        return self.truth.where(~self.hidden) if labelled else np.where(self.hidden, np.nan, self.truth)

    @property
    def known(self) -> np.ndarray:
        return np.asarray(pd.notna(self.truth))

    def marked(self, data: Any, part: str) -> np.ndarray:
        """A part's cells that count, from data that is laid out as the truth is."""
        marks = self.hidden & self.judged & self.known
        if not isinstance(self.truth, pd.DataFrame):
            return np.asarray(data)[marks].astype(float)
        marks = pd.DataFrame(marks, columns=self.truth.columns)
        if part != NUMBERS:
            return data[part].to_numpy()[marks[part]]
        names = self.truth.select_dtypes("number").columns
        return (data[names].to_numpy(float) / self.units)[marks[names].to_numpy()]

    def error(self, filled: Any, part: str) -> float:
        """Infinite if any of its cells is still empty."""
        fills = self.marked(filled, part)
        return np.inf if pd.isna(fills).any() else self.parts[part](fills, self.marked(self.truth, part))
