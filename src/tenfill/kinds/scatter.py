"""How the truth is scattered about a fill: what turns a standard normal score into a value."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

SCORES = np.linspace(-3.5, 3.5, 29)  # at which an error's quantiles are known
NEAREST = 1 / 8  # in expected errors: values that scatter on one side of a limit cannot average less

_FINE = np.linspace(SCORES[0], SCORES[-1], 113)
_CHANCES = np.exp(-(_FINE**2) / 2) / np.exp(-(_FINE**2) / 2).sum()

Drawer = Callable[[np.ndarray], np.ndarray]  # from scores, cells x channels, to the cells' values


@dataclass(frozen=True)
class Scatter:
    """What is known of the gaps of one variable. Its fills, errors and channels are of the `wanted` cells."""

    given: np.ndarray
    wanted: np.ndarray
    fill: np.ndarray
    std: np.ndarray
    expected: np.ndarray  # cells x channels as the models saw them, for the kinds that keep those
    quantiles: np.ndarray  # of an encoded error over its expected size, at `SCORES`
    low: float
    high: float

    def quantile(self, score: float) -> float:
        return float(np.interp(score, SCORES, self.quantiles))

    def about(self, mean: np.ndarray, std: np.ndarray, low: float, high: float, power: float = 1.0) -> Drawer:
        """Values with that mean and spread, whose power has the shape of the errors.

        Cutting them off at a limit would move their mean. So each cell takes, from the shapes that
        are cut off ever deeper, the one whose mean lies as many spreads from the limit as its own does.
        """
        shape = np.interp(_FINE, SCORES, self.quantiles) + 1e-6 * _FINE
        shape -= _CHANCES @ shape
        shape /= np.sqrt(_CHANCES @ shape**2)
        upward = (mean - low <= high - mean) | (power != 1)
        with np.errstate(all="ignore"):  # a cell with no error, or with no limit, is near none
            room = np.where(upward, mean - low, high - mean) / std
        tables, rows, sizes = [shape[None]], np.zeros(len(mean), int), std.copy()
        for side, sign in ((upward, 1), (~upward, -1)):
            if (near := side & (room < (-(sign * shape).min() if power == 1 else 100))).any():
                shapes, rooms = _cut_off(sign * shape[::sign], power)
                own = np.sqrt(rooms[1:] * rooms[:-1]).searchsorted(room[near])
                rows[near] = sum(map(len, tables)) + own
                # The step between two shapes goes into the spread, and not into the mean.
                sizes[near] *= np.maximum(room[near], NEAREST) / rooms[own]
                mean = mean.copy()
                mean[near] += sign * std[near] * np.maximum(NEAREST - room[near], 0)
                tables.append(sign * shapes[:, ::sign])
        table, rows = np.concatenate(tables).ravel(), rows * len(_FINE)

        def draw(scores: np.ndarray) -> np.ndarray:
            places = ((scores[:, 0] - _FINE[0]) / (_FINE[1] - _FINE[0])).clip(0, len(_FINE) - 1.001)
            below = places.astype(int)
            first = table[rows + below]
            return (mean + sizes * (first + (places - below) * (table[rows + below + 1] - first))).clip(
                low, high
            )

        return draw


def _cut_off(shape: np.ndarray, power: float) -> tuple[np.ndarray, np.ndarray]:
    """Shapes of mean 0 and spread 1, and how far each one's limit lies below its mean, which rises."""
    if power:
        lifts = np.append(-shape[-2::-1], np.geomspace(-shape[0], 300, 60)[1:])
        values = np.maximum(lifts[:, None] + shape, 0) ** (1 / power)
    else:
        values = np.exp(np.geomspace(3, 0.005, 100)[:, None] * (shape - shape[-1]))
    means = values @ _CHANCES
    values -= means[:, None]
    spreads = np.sqrt(values**2 @ _CHANCES)
    rooms = np.maximum.accumulate(means / spreads)
    kept = slice(max(rooms.searchsorted(NEAREST) - 1, 0), None)
    # A hair more, so that what lies at the limit is clipped to it exactly.
    return (1 + 1e-6) * values[kept] / spreads[kept, None], rooms[kept]
