"""How the truth is scattered about a fill: what turns a standard normal score into a value."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

SCORES = np.linspace(-3.5, 3.5, 29)  # at which an error's quantiles are known
NEAREST = 1 / 8  # in expected errors: values that scatter on one side of a limit cannot average less
FURTHEST = 5.0  # in expected errors, that a draw may always go from its fill


def chances_of(scores: np.ndarray) -> np.ndarray:
    """Of evenly spaced ones, under the standard normal."""
    return (density := np.exp(-(scores**2) / 2)) / density.sum()


_FINE = np.linspace(SCORES[0], SCORES[-1], 113)
_CHANCES = chances_of(_FINE)
_TAIL = 12  # of those scores, beyond which a limit takes little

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

    def reach(self, mean: np.ndarray, std: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The long tails come of cells that seemed safe, and would take a doubtful one out of all reason."""
        least, most = (np.float64(end.reduce(self.given.real, axis=None)) for end in (np.fmin, np.fmax))
        more = (most - least) / 2
        return np.fmin(least - more, mean - FURTHEST * std), np.fmax(most + more, mean + FURTHEST * std)

    def about(self, mean: np.ndarray, std: np.ndarray, low: float, high: float, power: float = 1.0) -> Drawer:
        """Values within the limits, with that mean and spread, whose power has the shape of the errors."""
        shapes = Shapes(self.quantiles, low, high, power)
        means, sizes, rows = shapes.matched(mean, std)
        least, most = self.reach(mean, std)
        least, most = np.maximum(low, least), np.minimum(high, most)
        table, starts = shapes.table.ravel(), rows * len(_FINE)

        def draw(scores: np.ndarray) -> np.ndarray:
            places = ((scores[:, 0] - _FINE[0]) / (_FINE[1] - _FINE[0])).clip(0, len(_FINE) - 1.001)
            steps = places.astype(int)
            below, above = table[starts + steps], table[starts + steps + 1]
            return (means + sizes * (below + (places - steps) * (above - below))).clip(least, most)

        return draw


class Shapes:
    """The shape of the errors, and the same cut off ever deeper at each limit: all of mean 0 and spread 1.

    Clipping a draw would move its mean. So a cell takes the shape whose mean lies as many spreads
    from the limit as its own does.
    """

    def __init__(self, quantiles: np.ndarray, low: float, high: float, power: float) -> None:
        shape = np.interp(_FINE, SCORES, quantiles) + 1e-6 * _FINE
        shape -= _CHANCES @ shape
        shape /= np.sqrt(_CHANCES @ shape**2)
        self.low, self.high, self.warped, self.table = low, high, power != 1, shape[None]
        self.sides = []  # each limit, which way is inwards, its first row, and each row's room
        for limit, sign in ((low, 1), (high, -1))[: 2 - self.warped]:
            if np.isfinite(limit):
                shapes, rooms = _cut_off(sign * shape[::sign], power)
                self.sides.append((limit, sign, len(self.table), rooms))
                self.table = np.concatenate([self.table, sign * shapes[:, ::sign]])

    def matched(self, mean: np.ndarray, std: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each cell's mean, spread and row. One that reaches both limits asks for what the far one takes."""
        # Values between two limits can spread only so far, and then they all lie at those.
        below, above = (np.sqrt(np.maximum(x, NEAREST * std)) for x in (mean - self.low, self.high - mean))
        std = np.minimum(std, 0.8 * np.minimum(below, 1e150) * np.minimum(above, 1e150))
        means, sizes, rows = self._nearest(mean, std)
        ends = means[:, None] + sizes[:, None] * self.table[:, [_TAIL, -1 - _TAIL]][rows]
        slack = 0.01 * sizes
        both = np.flatnonzero((ends[:, 0] < self.low - slack) | (ends[:, 1] > self.high + slack))
        aim, asked = means[both], (mean[both], std[both])
        for _ in range(3 if len(both) else 0):
            values = (means[both, None] + sizes[both, None] * self.table[rows[both]]).clip(
                self.low, self.high
            )
            got = values @ _CHANCES
            spread = np.sqrt((values - got[:, None]) ** 2 @ _CHANCES)
            more = std[both] / np.maximum(spread, std[both] / 1.3)
            asked = (asked[0] + aim - got).clip(self.low, self.high), asked[1] * more
            means[both], sizes[both], rows[both] = self._nearest(*asked)
        return means, sizes, rows

    def _nearest(self, mean: np.ndarray, std: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        means, sizes, rows = mean.copy(), std.copy(), np.zeros(len(mean), int)
        inwards = np.where((mean - self.low <= self.high - mean) | self.warped, 1, -1)
        for limit, sign, first, rooms in self.sides:
            distance = sign * (mean - limit)
            near = (inwards == sign) & (distance < rooms[-1] * std) & (std > 0)
            room = np.maximum(distance[near] / std[near], NEAREST)
            own = np.sqrt(rooms[1:] * rooms[:-1]).searchsorted(room)
            # The step between two shapes goes into the spread, and not into the mean.
            means[near], sizes[near] = limit + sign * room * std[near], std[near] * room / rooms[own]
            rows[near] = first + own
        return means, sizes, rows


def _cut_off(shape: np.ndarray, power: float) -> tuple[np.ndarray, np.ndarray]:
    """Shapes of mean 0 and spread 1, and how far each one's limit lies below its mean, which rises."""
    if power:
        lifts = np.append(-shape[-2::-1], np.geomspace(-shape[0], 300, 60)[1:] if power < 1 else [])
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
