"""The plain kind of value, which every other refines. All of them work on the host, a variable at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from tenfill.kinds.scatter import Drawer, Scatter


class Guess(NamedTuple):
    """A variable's fill and its expected error. Encoded, each has a last axis of channels."""

    mean: np.ndarray
    std: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Number:
    low: float | None = None  # a limit that the values pile up at
    high: float | None = None
    levels: tuple[float, ...] = ()  # the only values that there are

    @property
    def name(self) -> str:
        """What was found, for the summary."""
        name, limits = type(self).__name__.lower(), self._limits()
        if self.levels:
            return f"{name}, one of {len(self.levels)} values"
        return ", ".join([name, *(f"at {word} {limit:g}" for word, limit in limits.items() if limit)])

    @property
    def channels(self) -> int:
        return 1

    @property
    def fades(self) -> bool:
        """Whether a mean of two fills is a valid fill."""
        return not self.levels

    @property
    def rounds(self) -> bool:
        """Whether a fill is other than the expected value, which its draws then need as well."""
        return bool(self.levels)

    def suits(self, values: np.ndarray) -> bool:
        """Whether these observed values could be of this kind."""
        return np.array_equal(self.allowed(values), values)

    def encode(self, values: np.ndarray) -> np.ndarray:
        """The numbers that the models see, with a last axis of channels."""
        return values[..., None]

    def judged(self, values: np.ndarray, vouched: Callable[[], bool]) -> np.ndarray | None:
        """The scale on which a cell may be found wild, if any may. `vouched`: neighbours are alike."""
        return None if self.levels else values

    def decode(self, guess: Guess, given: np.ndarray, wanted: np.ndarray) -> Guess:
        mean, std = self._expected(guess, given, wanted)
        allowed = self.allowed(mean)
        return Guess(allowed, np.hypot(std, allowed - mean) if self.levels else std)

    def tuned(self, guess: Guess, truth: np.ndarray, weights: np.ndarray) -> Self:
        """The same, with what held-out cells say of its decoding. They are encoded, in one channel."""
        return self

    def drawer(self, gaps: Scatter) -> Drawer:
        """Plausible values, which average to the fill and spread by its error."""
        draw = gaps.about(*self._unrounded(gaps), *self._ends(gaps))
        return lambda scores: self.allowed(draw(scores))

    def quantile(self, gaps: Scatter, score: float) -> np.ndarray:
        """What the truth is below as often as a standard normal value is below the score."""
        mean, std = self._unrounded(gaps)
        return self.allowed(mean + std * gaps.quantile(score))

    def misses(self, fills: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """By how much each fill is wrong."""
        return fills - truth

    def allowed(self, values: np.ndarray) -> np.ndarray:
        if self.levels:
            levels = np.array(self.levels, values.dtype)
            return levels[((levels[1:] + levels[:-1]) / 2).searchsorted(values)]
        return np.clip(values, self.low, self.high)

    def _expected(self, guess: Guess, given: np.ndarray, wanted: np.ndarray) -> Guess:
        return Guess(guess.mean[..., 0], guess.std[..., 0])

    def _unrounded(self, gaps: Scatter) -> Guess:
        if not self.rounds:
            return Guess(gaps.fill, gaps.std)
        mean = gaps.expected[:, 0]
        return Guess(mean, np.sqrt(np.maximum(gaps.std**2 - (gaps.fill - mean) ** 2, 0)))

    def _ends(self, gaps: Scatter) -> tuple[float, float]:
        """Between which a draw must lie."""
        ends = self.levels or (
            -np.inf if self.low is None else self.low,
            np.inf if self.high is None else self.high,
        )
        low, high = np.clip([ends[0], ends[-1]], gaps.low, gaps.high).tolist()
        return low, high

    def _limits(self) -> dict[str, float | None]:
        return {"least": self.low, "most": self.high}
