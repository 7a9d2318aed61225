"""The plain kind of value, which every other refines. All of them work on the host, a variable at a time."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np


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

    def suits(self, values: np.ndarray) -> bool:
        """Whether these observed values could be of this kind."""
        return np.array_equal(self.allowed(values), values)

    def encode(self, values: np.ndarray) -> np.ndarray:
        """The numbers that the models see, with a last axis of channels."""
        return values[..., None]

    def judged(self, values: np.ndarray, vouched: bool) -> np.ndarray | None:
        """The scale on which a cell may be found wild, if any may. `vouched`: neighbours are alike."""
        return None if self.levels else values

    def decode(self, guess: Guess, given: np.ndarray, wanted: np.ndarray) -> Guess:
        mean, std = self._expected(guess, given, wanted)
        allowed = self.allowed(mean)
        return Guess(allowed, np.hypot(std, allowed - mean) if self.levels else std)

    def tuned(self, guess: Guess, truth: np.ndarray, weights: np.ndarray) -> Self:
        """The same, with what held-out cells say of its decoding. They are encoded, in one channel."""
        return self

    def allowed(self, values: np.ndarray) -> np.ndarray:
        if self.levels:
            levels = np.array(self.levels, values.dtype)
            return levels[((levels[1:] + levels[:-1]) / 2).searchsorted(values)]
        return np.clip(values, self.low, self.high)

    def _expected(self, guess: Guess, given: np.ndarray, wanted: np.ndarray) -> Guess:
        return Guess(guess.mean[..., 0], guess.std[..., 0])

    def _limits(self) -> dict[str, float | None]:
        return {"least": self.low, "most": self.high}
