"""A mixture of Gaussians over the rows of a table."""

from dataclasses import dataclass, field, fields, replace

import numpy as np

from tenfill.arrays import Array, beside
from tenfill.errors import check_range
from tenfill.gaussian.gibbs import sweeps_over
from tenfill.gaussian.mixture import Gaussians, batches_of
from tenfill.gaussian.space import Space
from tenfill.numerics.fitted import Fitted
from tenfill.numerics.normal import score_at
from tenfill.solver.block import Block, Stage

KNOTS = 65  # of each column's warp
MOST_ROWS = 30_000  # that a mixture is fitted to
KEPT = 8  # sweeps, that fill the other rows
REHEARSED = 4  # an exam is given one chain in so many


def rows_of(x: np.ndarray, columns: Space) -> np.ndarray:
    stack = columns.stacked(x)
    return stack.reshape(len(stack), -1)


def halfway_to_normal(rows: np.ndarray) -> np.ndarray:
    """For each column, knots from its values to the mean of those and their normal scores."""
    knots = np.zeros((rows.shape[1], 2, KNOTS))
    for column, (values, warped) in zip(rows.T, knots, strict=True):
        seen = np.sort(column[~np.isnan(column)]) if not np.isnan(column).all() else np.zeros(1)
        values[:] = np.quantile(seen, np.sin(np.linspace(0, np.pi / 2, KNOTS)) ** 2)
        scores = score_at(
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
    """The mean of the fills of many Gibbs sweeps.

    It runs on the host. Until it is frozen, it is fitted to each block that it fills.

    Attributes:
        chains: Fresh starts, each of so many `sweeps`. Unlike optima average to a better fill than any has.
        learned: The columns' warps, and the sizes, means and covariances of a few sweeps' components.
    """

    columns: Space
    components: int = 1
    chains: int = 1
    sweeps: int = 4
    learned: tuple[Fitted, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        check_range(
            "number of components or sweeps", self.components, self.chains, self.sweeps, low=1, high=10_000
        )

    @property
    def weights(self) -> dict[str, float]:
        return {"mixture": 1.0}

    def estimate(self, block: Block) -> Array:
        rows, chains = rows_of(block.given(), self.columns), self.chains
        if self.learned or len(rows) > MOST_ROWS:
            knots, *parts = [part.array for part in self.learned] or self._fitted(rows)
            # A frozen fill may not depend on its batch, even by rounding.
            known = np.nan_to_num(warp(rows, knots)).astype(
                float if self.learned or self.components == 1 else "f4"
            )
            gaps, rng = batches_of(np.isnan(rows), self.components), np.random.default_rng(0)
            fills = (Gaussians(*one).posterior(known, gaps, rng).mean for one in zip(*parts, strict=True))
        else:
            knots, chains = halfway_to_normal(rows), -(-chains // REHEARSED) if block.rehearsal else chains
            fills = (fill for _, fill in sweeps_over(warp(rows, knots), self.components, chains, self.sweeps))
        mean = np.zeros(rows.shape)
        for count, fill in enumerate(fills, 1):
            mean += (fill - mean) / count
        filled = self.columns.unstacked(warp(mean, knots[:, ::-1]), block.shape)
        return beside(filled, block.data.values, block.data.values.dtype)

    def frozen(self, block: Block) -> Stage:
        parts = self._fitted(rows_of(block.given(), self.columns))
        return replace(self, learned=tuple(map(Fitted.of, parts)))

    def _fitted(self, rows: np.ndarray) -> list[np.ndarray]:
        rows = rows[np.random.default_rng(0).permutation(len(rows))[:MOST_ROWS]]
        knots = halfway_to_normal(rows)
        mixtures = [
            one for one, _ in sweeps_over(warp(rows, knots), self.components, self.chains, self.sweeps)
        ]
        kept = mixtures[:: -(1 + (len(mixtures) - 1) // KEPT)]
        return [knots, *(np.array([getattr(one, part.name) for one in kept]) for part in fields(Gaussians))]
