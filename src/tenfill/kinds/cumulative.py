"""Running totals, such as a meter's."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tenfill.gaussian.space import Space
from tenfill.kinds.number import Guess, Number
from tenfill.kinds.scatter import Drawer, Scatter
from tenfill.numerics.baselines import nearest_seen


def falls(lines: np.ndarray) -> np.ndarray:
    """The steps from each observed cell of a row to the next, downwards."""
    row, place = np.nonzero(~np.isnan(lines))
    return -np.diff(lines[row, place])[row[1:] == row[:-1]]


@dataclass(frozen=True, kw_only=True)
class Cumulative(Number):
    """It never falls along its line, except across a gap in which it was reset."""

    line: Space

    def judged(self, values: np.ndarray, vouched: Callable[[], bool]) -> None:
        return None

    def drawer(self, gaps: Scatter) -> Drawer:
        draw = super().drawer(gaps)
        return lambda scores: self._rising_in(gaps, draw(scores))

    def quantile(self, gaps: Scatter, score: float) -> np.ndarray:
        return self._rising_in(gaps, super().quantile(gaps, score))

    def _expected(self, guess: Guess, given: np.ndarray, wanted: np.ndarray) -> Guess:
        mean, std = super()._expected(guess, given, wanted)
        return Guess(self._rising(mean, given), std)

    def _rising_in(self, gaps: Scatter, values: np.ndarray) -> np.ndarray:
        whole = gaps.given.astype(float)
        whole[gaps.wanted] = values
        # A gap that is left empty takes the value before it, so that it holds no other back.
        lines = self.line.stacked(whole)
        steps = np.arange(lines.shape[1])
        before, after = (
            np.take_along_axis(lines, ends, axis=1)
            for ends in nearest_seen(~np.isnan(lines), 1, steps, 0, steps[-1])
        )
        whole = self.line.unstacked(np.nan_to_num(np.where(np.isnan(before), after, before)), whole.shape)
        return self._rising(whole, gaps.given)[gaps.wanted]

    def _rising(self, mean: np.ndarray, given: np.ndarray) -> np.ndarray:
        fills, lines = self.line.stacked(mean).astype(float), self.line.stacked(given)
        seen, steps = ~np.isnan(lines), np.arange(lines.shape[1])
        before, after = nearest_seen(seen, 1, steps, 0, steps[-1])
        low, high = (np.take_along_axis(lines, ends, axis=1) for ends in (before, after))
        rising = np.fmin(np.fmax(fills, low), high)
        # Each gap is lifted clear of the one before, so that one pass serves them all.
        lift = 2 * np.ptp(rising) * seen.cumsum(axis=1)
        rising += lift
        rising = (
            np.maximum.accumulate(rising, axis=1) + np.minimum.accumulate(rising[:, ::-1], axis=1)[:, ::-1]
        )
        rising = np.fmin(np.fmax(rising / 2 - lift, low), high)
        return self.line.unstacked(np.where(high < low, fills, rising), mean.shape)
