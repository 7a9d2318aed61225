"""Values with no place on a number line: angles, and categories."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from tenfill.errors import check_range
from tenfill.kinds.number import Guess, Number
from tenfill.kinds.scatter import Drawer, Scatter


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

    def judged(self, values: np.ndarray, vouched: Callable[[], bool]) -> None:
        return None

    def drawer(self, gaps: Scatter) -> Drawer:
        cosine, sine = self.encode(gaps.fill).T
        draw = gaps.about(gaps.fill, gaps.std, -np.inf, np.inf)
        # Only the part of the channels' error that runs round the circle moves the angle.
        return lambda scores: self._wrapped(
            draw(cosine[:, None] * scores[:, 1:] - sine[:, None] * scores[:, :1])
        )

    def quantile(self, gaps: Scatter, score: float) -> np.ndarray:
        """An arc runs upwards from its low end to its high one, perhaps across the seam."""
        most = abs(scipy.special.ndtr(score) - 0.5) * self.turn  # that of an angle of which nothing is known
        return self._wrapped(gaps.fill + np.clip(gaps.std * score, -most, most))

    def misses(self, fills: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """The short way round."""
        return (fills - truth + self.turn / 2) % self.turn - self.turn / 2

    def _wrapped(self, angles: np.ndarray) -> np.ndarray:
        return (angles - self.start) % self.turn + self.start

    def _expected(self, guess: Guess, given: np.ndarray, wanted: np.ndarray) -> Guess:
        radians = np.arctan2(guess.mean[..., 1], guess.mean[..., 0])
        # The chord to the truth has the channels' variance. A wrapped normal turns that into an arc.
        kept = np.clip(1 - (guess.std**2).sum(axis=-1), 1e-9, 1)
        arc = np.minimum(np.sqrt(-np.log(kept)), np.pi / np.sqrt(3))
        unit = self.turn / (2 * np.pi)
        return Guess(self._wrapped(radians * unit), arc * unit)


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

    def drawer(self, gaps: Scatter) -> Drawer:
        """The fill is wrong where its own channel scores low, and the others share that chance."""
        levels, cells = np.array(self.levels), np.arange(len(gaps.fill))
        own = np.abs(gaps.fill[:, None] - levels).argmin(axis=1)
        rivals = gaps.expected[:, : len(levels)].clip(1e-3, 1)
        rivals[cells, own] = 0
        steps = rivals.cumsum(axis=1) * (gaps.std / np.maximum(rivals.sum(axis=1), 1e-30))[:, None]

        def draw(scores: np.ndarray) -> np.ndarray:
            passed = np.count_nonzero(scipy.special.ndtr(scores[cells, own])[:, None] >= steps, axis=1)
            return levels[np.where(passed == len(levels), own, passed)]

        return draw

    def quantile(self, gaps: Scatter, score: float) -> np.ndarray:
        """Labels have no order, so nothing lies between two."""
        return gaps.fill
