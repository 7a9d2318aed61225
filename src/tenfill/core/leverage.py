"""The doubt in what was learned: had other cells been observed, every fill would have moved together.

Held-out cells are too few to show an error that small, though it is much of that of a mean or a coefficient.
It is that of a regression of each variable: on the rest of its row in a table, and else on a constant.
The size of the errors is in doubt too, which moves every variance and correlation.
"""

from dataclasses import dataclass

import numpy as np

from tenfill.core.within_rows import Sample

FEATURES = 24  # principal components of a table's rows
MOST = 0.8  # of a cell's variance
HELD = 1 / 3  # about the share of the observed cells on which the size of the errors was measured


@dataclass(frozen=True)
class Leverage:
    variables: np.ndarray  # of each cell
    observed: np.ndarray  # the number of each variable's cells
    effects: np.ndarray  # cells x coefficients: what a standard error in each does to the cell's score

    @staticmethod
    def of_means(variables: np.ndarray, observed: np.ndarray) -> "Leverage":
        return Leverage(variables, observed, 1 / np.sqrt(observed + 2.0)[variables, None])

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
        effects *= np.sqrt(np.minimum(1, MOST / np.vecdot(effects, effects)))[:, None]
        return Leverage(table.column, table.known.sum(axis=0), effects)

    def __call__(self, scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The scores under one draw of each variable's coefficients and of its variance."""
        coefficients = rng.standard_normal((len(self.observed), self.effects.shape[1]))
        freedom = 10 + HELD * self.observed
        sizes = np.sqrt((freedom - 2) / rng.chisquare(freedom))[self.variables]
        rest = np.sqrt(1 - np.vecdot(self.effects, self.effects))
        return sizes * (rest * scores + np.vecdot(self.effects, coefficients[self.variables]))
