"""Values with no place on a number line: angles, and categories."""

from dataclasses import dataclass

import numpy as np

from tenfill.errors import check_range
from tenfill.kinds.number import Guess, Number


@dataclass(frozen=True, kw_only=True)
class Angle(Number):
    """Modelled as a cosine and a sine. Fills lie from `start` to one `turn` on."""

    start: float = 0.0
    turn: float = 360.0

    def __post_init__(self) -> None:
        check_range("turn", self.turn, low=1)

    @property
    def channels(self) -> int:
        return 2

    @property
    def fades(self) -> bool:
        return False

    def suits(self, values: np.ndarray) -> bool:
        return True

    def encode(self, values: np.ndarray) -> np.ndarray:
        radians = values * (2 * np.pi / self.turn)
        return np.stack([np.cos(radians), np.sin(radians)], axis=-1)

    def judged(self, values: np.ndarray, vouched: bool) -> None:
        return None

    def _expected(self, guess: Guess, given: np.ndarray, wanted: np.ndarray) -> Guess:
        radians = np.arctan2(guess.mean[..., 1], guess.mean[..., 0])
        # The chord to the truth has the channels' variance. A wrapped normal turns that into an arc.
        kept = np.clip(1 - (guess.std**2).sum(axis=-1), 1e-9, 1)
        arc = np.minimum(np.sqrt(-np.log(kept)), np.pi / np.sqrt(3))
        unit = self.turn / (2 * np.pi)
        return Guess((radians * unit - self.start) % self.turn + self.start, arc * unit)


@dataclass(frozen=True, kw_only=True)
class Category(Number):
    """Modelled as a channel for each level. Its `std` is the chance that the fill is wrong."""

    @property
    def channels(self) -> int:
        return len(self.levels)

    def suits(self, values: np.ndarray) -> bool:
        return True

    def encode(self, values: np.ndarray) -> np.ndarray:
        marks = values[..., None] == np.array(self.levels, values.dtype)
        return np.where(marks.any(axis=-1, keepdims=True), marks, np.nan).astype(values.dtype)

    def decode(self, guess: Guess, given: np.ndarray, wanted: np.ndarray) -> Guess:
        chances = guess.mean.clip(1e-3, 1)
        return Guess(np.array(self.levels)[guess.mean.argmax(axis=-1)], 1 - chances.max(-1) / chances.sum(-1))
