"""The imputer's columns of numbers or labels, as the floats that the core sees, and back."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from numbers import Real
from typing import Any

import numpy as np

from tenfill.errors import InputError
from tenfill.measure.detection import MOST_CATEGORIES, are_few


def gaps_in(cells: np.ndarray, marker: Any) -> np.ndarray:
    """NaN, None, `pd.NA` and `pd.NaT` are gaps, whatever the marker is."""
    gaps = np.vectorize(_is_gap, otypes=[bool])(cells) if cells.dtype == object else np.isnan(cells)
    if not _is_gap(marker):
        gaps[~gaps] = cells[~gaps] == marker
    return gaps


def _is_gap(cell: Any) -> bool:
    same = cell == cell  # `pd.NA` answers with itself, which is neither true nor false
    return cell is None or not (same is True or same is np.True_)


@dataclass(frozen=True)
class Feature:
    """A column, as its observed training cells show it.

    Attributes:
        labels: Those of a category, which are coded by their places here.
        constant: What fills a column that is not modelled: an empty one, or one of too many labels.
        floor: Of the fills. A column that was never negative gets no negative ones.
        text: Whether a float cannot hold its values.
    """

    name: str
    labels: tuple[Any, ...] = ()
    constant: Any = None
    floor: float = -np.inf
    text: bool = False

    @staticmethod
    def of(name: str, observed: np.ndarray, category: bool) -> "Feature":
        if not len(observed):
            return Feature(name, constant=0.0)
        types = set(map(type, observed)) if observed.dtype == object else {float}
        if any(issubclass(each, date | timedelta) for each in types):
            raise InputError(f"Feature {name} holds times. Turn them into numbers, or make them the index.")
        # A category's labels may be anything, such as intervals.
        text = any(not issubclass(t, Real | np.bool_) if category else issubclass(t, str) for t in types)
        if not (text or category or types <= {bool, np.bool_}):
            return Feature(name, floor=0.0 if (Feature(name).encode(observed) >= 0).all() else -np.inf)
        labels = tuple(label for label, _ in Counter(observed).most_common())
        if not (len(labels) <= MOST_CATEGORIES if category else are_few(len(labels), len(observed))):
            return Feature(name, constant=labels[0], text=text)
        return Feature(name, labels, text=text)

    def encode(self, observed: np.ndarray) -> np.ndarray:
        """A label that was not seen in training says nothing, so it is NaN."""
        if self.labels:
            codes = {label: code for code, label in enumerate(self.labels)}
            return np.array([codes.get(label, np.nan) for label in observed], float)
        try:
            numbers = observed.astype(float)
        except ValueError:
            raise InputError(
                f"Feature {self.name} had no text in fit. Fit again on rows like these."
            ) from None
        if np.isinf(numbers).any():
            raise InputError(f"Feature {self.name} holds infinity. Make it NaN if it marks a gap.")
        return numbers

    def decode(self, estimate: np.ndarray) -> np.ndarray:
        if self.labels:
            return np.array(self.labels, object)[np.rint(estimate).astype(int)]
        return np.maximum(estimate, self.floor)
