"""The doubt in what was learned: had other cells been observed, every fill would have moved together.

Held-out cells are too few to show an error that small, though it is much of that of a mean or a coefficient.
It is that of a regression of each variable: on the rest of its row in a table, and else on a constant.
"""

from dataclasses import dataclass

import numpy as np

from tenfill.core.within_rows import Sample

FEATURES = 24  # principal components of a table's rows
MOST = 0.8  # of a cell's variance


@dataclass(frozen=True)
class Leverage:
    variables: np.ndarray  # of each cell
    effects: np.ndarray  # cells x coefficients: what a standard error in each does to the cell's score

    @staticmethod
    def of_means(variables: np.ndarray, observed: np.ndarray) -> "Leverage":
        """Each variable has that many observed cells."""
        return Leverage(variables, 1 / np.sqrt(observed + 2.0)[variables, None])

    @staticmethod
    def of_regressions(table: Sample) -> "Leverage":
        variances, axes = (x[..., -FEATURES:] for x in np.linalg.eigh(table.rows.T @ table.rows))
        some = variances > 1e-6 * len(table.rows)
        features = table.rows @ axes[:, some] * np.sqrt(len(table.rows) / variances[some])
        features = np.column_stack([np.ones(len(features)), features])
        effects = np.zeros((len(table.row), features.shape[1]))
        for column in np.unique(table.column):
            own, seen = table.column == column, features[table.known[:, column]]
            root = np.linalg.cholesky(np.linalg.inv(seen.T @ seen + np.eye(seen.shape[1])))
            effects[own] = features[table.row[own]] @ root
        return Leverage(
            table.column, effects * np.sqrt(np.minimum(1, MOST / np.vecdot(effects, effects)))[:, None]
        )

    def __call__(self, scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The scores, a share of whose variance is now that of one draw of the coefficients."""
        coefficients = rng.standard_normal((self.variables.max() + 1, self.effects.shape[1]))
        rest = np.sqrt(1 - np.vecdot(self.effects, self.effects))
        return rest * scores + np.vecdot(self.effects, coefficients[self.variables])
