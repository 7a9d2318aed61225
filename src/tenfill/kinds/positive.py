"""Values that are positive and skewed, and those that are mostly zero."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from tenfill.errors import check_range
from tenfill.kinds.number import Guess, Number
from tenfill.kinds.scatter import NEAREST, Drawer, Scatter

EVIDENCE = 30  # cells' worth, for normal errors on the warped scale
# Powers of an exponential variable, and the mean square of each over the square of its mean.
WEIBULL_POWERS = np.linspace(0, 2, 41)
WEIBULL_SQUARES = np.array([math.gamma(1 + 2 * p) / math.gamma(1 + p) ** 2 for p in WEIBULL_POWERS])


@dataclass(frozen=True, kw_only=True)
class Positive(Number):
    """Modelled as a power of value + shift, where the power 0 is the logarithm.

    Attributes:
        spread: Of the warped values, which no error is taken to exceed.
        top: The greatest warped value.
        lift: The share of the variance that raises the expected value: 1 if warped errors are normal.
        doubt: What the expected error is multiplied by.
    """

    power: float
    shift: float
    spread: float
    top: float
    lift: float = 1.0
    doubt: float = 1.0

    def __post_init__(self) -> None:
        check_range("warp", self.shift, self.spread, self.doubt)
        check_range("power or lift", self.power, self.lift, high=2)

    def suits(self, values: np.ndarray) -> bool:
        loose = replace(self, low=None)
        beyond = values + self.shift <= 0 if self.power == 0 else values < 0
        return int(np.count_nonzero(beyond)) <= len(values) / 50 and Number.suits(loose, values)

    def warp(self, values: np.ndarray) -> np.ndarray:
        values = np.maximum(values + self.shift, np.finfo(values.dtype).tiny)
        return values**self.power if self.power else np.log(values)

    def encode(self, values: np.ndarray) -> np.ndarray:
        return self.warp(np.maximum(values, self.low or 0.0))[..., None]

    def judged(self, values: np.ndarray, vouched: Callable[[], bool]) -> np.ndarray:
        """A long tail is no outlier where no neighbour could vouch for it. A negative value always is."""
        if self.power and vouched():
            return np.sign(values) * np.abs(values) ** self.power
        floor = np.nanquantile(np.where(values > 0, values, np.nan).flat[:: 1 + values.size // 50_000], 0.02)
        return np.log(np.maximum(values, 0) + np.nan_to_num(floor, nan=1)) - 100.0 * (values < 0)

    def tuned(self, guess: Guess, truth: np.ndarray, weights: np.ndarray) -> Self:
        if self.power == 1:
            return self
        true = replace(self, lift=0.0)._unwarped(Guess(truth, np.zeros_like(truth))).mean + self.shift
        usual = self._unwarped(guess)
        # Halfway between sums in proportion and plain sums, which the few largest cells would decide.
        sizes = weights / np.sqrt(np.maximum(usual.mean + self.shift, true.min()) + 1e-300)

        def belief(parts: np.ndarray, evidence: float) -> float:
            """In what a sum says, by the number of cells that it rests on."""
            count = parts.sum() ** 2 / ((parts**2 / weights).sum() + 1e-300)
            return float(count / (count + evidence))

        lifts = np.linspace(0, 1.5, 7)
        means = [replace(self, lift=lift)._unwarped(guess).mean + self.shift for lift in lifts]
        lift = float(np.interp(sizes @ true, [sizes @ mean for mean in means], lifts))
        # A mean's error is about a std over the root of the count, and the lift only moves it by a variance.
        evidence = 4 / (np.average(guess.std / (self.spread if self.power else 1), weights=sizes) ** 2 + 1e-9)
        tuned = replace(
            self, lift=1 + (lift - 1) * belief(sizes * (means[-1] - means[0]), EVIDENCE + evidence)
        )
        mean, std = tuned._unwarped(guess)
        ratio = (sizes @ (mean + self.shift - true) ** 2 + 1e-300) / (sizes @ std**2 + 1e-300)
        # A long tail is seldom in the exam, so a small sample may raise the error but hardly lower it.
        return replace(
            tuned, doubt=float(ratio ** (belief(sizes * std**2, 3 if ratio > 1 else EVIDENCE) / 2))
        )

    def drawer(self, gaps: Scatter) -> Drawer:
        low, high = self._ends(gaps)
        draw = gaps.about(gaps.fill, gaps.std, low if self.power else -self.shift, high, self.power)
        return lambda scores: draw(scores).clip(low)

    def quantile(self, gaps: Scatter, score: float) -> np.ndarray:
        mean, std = self._rewarped(Guess(gaps.fill, gaps.std / self.doubt))
        warped = mean + std * gaps.quantile(score)
        return self.allowed(
            (warped.clip(0) ** (1 / self.power) if self.power else np.exp(warped)) - self.shift
        )

    def _expected(self, guess: Guess, given: np.ndarray, wanted: np.ndarray) -> Guess:
        mean, std = self._unwarped(super()._expected(guess, given, wanted))
        return Guess(mean, self.doubt * std)

    def _unwarped(self, guess: Guess) -> Guess:
        if self.power == 1:
            return Guess(guess.mean - self.shift, guess.std)
        mean, variance = guess.mean.astype(float), np.minimum(guess.std, self.spread, dtype=float) ** 2
        if self.power == 0:
            # Beyond the greatest value that was seen, the tail is the formula's alone, and is cut off.
            width = np.minimum(guess.std, 1.5 * self.spread, dtype=float) + 1e-30
            room = np.clip((self.top - mean) / width, 2.5 / np.maximum(width, 1), 9)
            ndtr = scipy.special.ndtr
            first, second = (
                np.exp((k * width) ** 2 / 2) * ndtr(room - k * width) + np.exp(k * room * width) * ndtr(-room)
                for k in (1, 2)
            )
            spread = np.where(width < 0.01, width, np.sqrt(np.maximum(second - first**2, 0)))
            median = np.exp(np.minimum(mean, 600))
            lifted = np.exp((self.lift * variance - width**2) / 2) * first
            return Guess(median * lifted - self.shift, median * spread)
        square = np.maximum(mean, 0) ** 2
        return Guess(
            square + self.lift * variance - self.shift, guess.std * np.sqrt(4 * square + 2 * variance)
        )

    def _rewarped(self, guess: Guess) -> Guess:
        """Undo `_unwarped`, but for its cut tails."""
        mean, std = np.maximum(guess.mean + self.shift, 1e-300), guess.std
        if self.power == 0:
            variance = np.zeros_like(mean)
            for _ in range(3):
                variance = np.log1p((std / mean) ** 2 * np.exp((self.lift - 1) * np.minimum(variance, 2)))
            return Guess(np.log(mean) - self.lift * variance / 2, np.sqrt(variance))
        if self.power == 1:
            return Guess(mean, std)
        variance = std**2 / (2 * mean + np.sqrt(np.maximum(4 * mean**2 + (2 - 4 * self.lift) * std**2, 0)))
        return Guess(np.sqrt(np.maximum(mean - self.lift * variance, 0)), np.sqrt(variance))

    def _limits(self) -> dict[str, float | None]:
        return {"most": self.high}


@dataclass(frozen=True, kw_only=True)
class Intermittent(Number):
    """The gaps with the most expected are wet, as many as are expected to be, and they share the total."""

    chances: tuple[tuple[float, float], ...] = ()  # knots from an expected amount to the chance of any

    @property
    def fades(self) -> bool:
        return False

    @property
    def rounds(self) -> bool:
        return True

    def judged(self, values: np.ndarray, vouched: Callable[[], bool]) -> np.ndarray | None:
        return (
            None if self.levels else np.where(values == 0, np.nan, np.sign(values) * np.sqrt(np.abs(values)))
        )

    def tuned(self, guess: Guess, truth: np.ndarray, weights: np.ndarray) -> Self:
        unit = 1e-5 * np.abs(truth).max() + 1e-300
        # Cells that the fill cannot tell apart share a band.
        steps = np.rint(guess.mean / unit)
        edges = np.quantile(steps, np.linspace(0, 1, 1 + int(np.clip(len(steps) // 40, 1, 24)))[1:-1])
        bands = np.unique(edges.searchsorted(steps), return_inverse=True)[1]
        sizes = np.bincount(bands, weights)
        amounts, wet = (np.bincount(bands, weights * x) / sizes for x in (guess.mean, truth > unit))
        chances = rising(wet, sizes)
        return replace(self, chances=tuple(zip(amounts.tolist(), chances.tolist(), strict=True)))

    def drawer(self, gaps: Scatter) -> Drawer:
        """A cell is wet with its chance, and then by a Weibull amount that gives it its mean and spread."""
        mean, std = self._unrounded(gaps)
        seen, total = gaps.given[gaps.given > 0].astype(float), max(mean.sum(), 0)
        # A cell that may be far off may be wet, whatever is expected there.
        mean = np.maximum(mean, std * np.minimum(std * seen.sum() / (seen @ seen + 1e-300), NEAREST))
        wet = np.interp(mean, *np.transpose(self.chances)) if self.chances else np.ones_like(mean)
        mean *= total / (mean.sum() or 1)  # which the fill shares out too
        std = np.sqrt(np.maximum(gaps.std**2 - (gaps.fill - mean) ** 2, std**2 / 4))
        square = 1 + (std / np.maximum(mean, 1e-3 * std + 1e-300)) ** 2  # over that of the mean
        wet = np.minimum(wet.clip(1e-4, 1), WEIBULL_SQUARES[-1] / square)
        powers = np.interp(wet * square, WEIBULL_SQUARES, WEIBULL_POWERS)
        amounts, most = mean / wet / scipy.special.gamma(1 + powers), gaps.reach(mean, std)[1]

        def draw(scores: np.ndarray) -> np.ndarray:
            above = scipy.special.ndtr(-scores[:, 0]) / wet  # among the wet
            amount = np.minimum(amounts * (-np.log(above.clip(1e-4, 1))) ** powers, most)
            return self.allowed(np.where(above < 1, amount, 0.0))

        return draw

    def quantile(self, gaps: Scatter, score: float) -> np.ndarray:
        return self.drawer(gaps)(np.full((1, 1), score))

    def _expected(self, guess: Guess, given: np.ndarray, wanted: np.ndarray) -> Guess:
        mean, std = super()._expected(guess, given, wanted)
        amounts, filled = mean[wanted], np.where(given == 0, 0, mean)
        if not self.chances or not len(amounts):
            return Guess(filled, std)
        knots, chances = np.transpose(self.chances)
        count = round(float(np.interp(amounts, knots, chances).sum()))
        wet = np.zeros(len(amounts), bool)
        evenly = np.arange(len(amounts)) * 0.618034 % 1  # among cells that are all as likely
        wet[np.lexsort((evenly, -amounts))[:count]] = True
        kept = np.maximum(amounts, 0) * wet
        filled[wanted] = kept * (max(amounts.sum(dtype=float), 0) / (kept.sum(dtype=float) or 1))
        return Guess(filled, np.hypot(std, filled - mean))


def rising(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The isotonic regression of a few values. SciPy's takes a quarter of a second to import."""
    sums, counts = (np.cumsum([0, *x]) for x in (weights * values, weights))
    places = range(len(values))

    def mean(first: int, last: int) -> float:
        return (sums[last + 1] - sums[first]) / (counts[last + 1] - counts[first])

    return np.array([max(min(mean(i, j) for j in places[k:]) for i in places[: k + 1]) for k in places])
