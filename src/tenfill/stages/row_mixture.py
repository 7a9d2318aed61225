"""A mixture of Gaussians over the rows of a table."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtri

from tenfill.arrays import Array, beside
from tenfill.errors import check_range
from tenfill.gaussian.mixture import Gaussians, labelled, moments
from tenfill.gaussian.space import Space
from tenfill.numerics.fitted import Fitted
from tenfill.solver.block import Block, Stage

KNOTS = 65  # of each column's warp
CHOICES = 3  # components that a row is solved under
SLACK = 0.2


def rows_of(x: np.ndarray, columns: Space) -> np.ndarray:
    stack = columns.stacked(x)
    return stack.reshape(len(stack), -1)


def halfway_to_normal(rows: np.ndarray) -> np.ndarray:
    """For each column, knots from its values to the mean of those and their normal scores."""
    knots = np.zeros((rows.shape[1], 2, KNOTS))
    for column, (values, warped) in zip(rows.T, knots, strict=True):
        seen = np.sort(column[~np.isnan(column)]) if not np.isnan(column).all() else np.zeros(1)
        values[:] = np.quantile(seen, np.sin(np.linspace(0, np.pi / 2, KNOTS)) ** 2)
        scores = ndtri(
            (seen.searchsorted(values) + seen.searchsorted(values, "right") + 1) / (2 * len(seen) + 2)
        )
        # Two values, as in a category's channel, have no shape to mend.
        warped[:] = (values + scores) / 2 if len(np.unique(values)) > 3 else values
    return knots


def warp(rows: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Beyond the knots, with a slope of 1."""
    columns = (np.interp(x, a, b) + x - x.clip(a[0], a[-1]) for x, (a, b) in zip(rows.T, knots, strict=True))
    return np.stack(list(columns), axis=1)


@dataclass(frozen=True)
class RowMixture(Stage):
    """It runs on the host. Until it is frozen, it is fitted to each block that it fills.

    Attributes:
        components: At most this many, and at most one for each `rows` rows.
        smoothing: The rows' worth of the whole table's covariance that each component is given, by column.
        learned: The columns' warps, and the components' sizes, means and covariances.
    """

    columns: Space
    components: int = 1
    rounds: int = 8
    smoothing: float = 0.2
    seed: int = 0
    learned: tuple[Fitted, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        check_range("number of components or rounds", self.components, self.rounds, low=1, high=10_000)
        check_range("smoothing or seed", self.smoothing, self.seed)

    @property
    def weights(self) -> dict[str, float]:
        return {"mixture": 1.0}

    def estimate(self, block: Block) -> Array:
        rows = rows_of(block.given(), self.columns)
        learned = [part.array for part in self.learned]
        knots, *parameters = learned if learned and len(learned[0]) == rows.shape[1] else self._fitted(rows)
        gaussians, seen, warped = Gaussians(*parameters), ~np.isnan(rows), warp(rows, knots)
        filled = np.where(seen, warped, 0)
        pooled = Gaussians(*_as_one(*parameters)).complete(filled, seen, np.zeros((len(rows), 1), int)).mean
        for choices in (CHOICES, 3 * CHOICES) if len(gaussians.sizes) > 1 else ():
            completion = gaussians.complete(filled, seen, gaussians.likeliest(pooled, choices, SLACK))
            pooled = completion.mean
        return beside(
            self.columns.unstacked(warp(pooled, knots[:, ::-1]), block.shape),
            block.data.values,
            block.data.values.dtype,
        )

    def frozen(self, block: Block) -> Stage:
        return replace(
            self, learned=tuple(map(Fitted.of, self._fitted(rows_of(block.given(), self.columns))))
        )

    def _fitted(self, rows: np.ndarray) -> list[np.ndarray]:
        knots, seen, rng = halfway_to_normal(rows), ~np.isnan(rows), np.random.default_rng(self.seed)
        known = np.where(seen, warp(rows, knots), 0)
        filled, (count, width) = known, known.shape
        whole = np.eye(width)
        for components, rounds in ((1, 5), (min(self.components, count), self.rounds))[
            : 1 + (self.components > 1)
        ]:
            centres = filled[rng.choice(count, components, replace=False)]
            labels = ((centres**2).sum(axis=1) - 2 * filled @ centres.T).argmin(axis=1)
            completion, doubt = labelled(filled, labels), np.zeros((components, width, width))
            for done in range(rounds + 1):
                sizes, means, scatters = moments(completion, components)
                prior, totals = self.smoothing * width, sizes[:, None, None]
                covariances = (scatters + totals * doubt + prior * whole) / (totals + 2 * prior)
                gaussians = Gaussians(
                    sizes, means, covariances + 1e-3 ** (1 + (components == 1)) * np.eye(width)
                )
                if done < rounds:
                    likeliest = gaussians.likeliest(filled, min(CHOICES, components), SLACK)
                    completion, doubt = (
                        gaussians.complete(known, seen, likeliest),
                        gaussians.doubt(seen, likeliest),
                    )
                    filled = completion.mean
            whole = gaussians.covariances[0]
        return [knots, gaussians.sizes, gaussians.means, gaussians.covariances]


def _as_one(sizes: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> tuple[np.ndarray, ...]:
    """The Gaussian with the mixture's mean and covariance."""
    shares = sizes / sizes.sum()
    apart = means - shares @ means
    return (
        np.ones(1),
        (shares @ means)[None],
        (np.tensordot(shares, covariances, 1) + (apart.T * shares) @ apart)[None],
    )
