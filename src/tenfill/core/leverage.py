"""The doubt in what was learned: had other cells been observed, every fill would have moved together.

Held-out cells are too few to show an error that small, though it is much of that of a mean or a coefficient.
It is that of a regression of each variable: on the rest of its row in a table, and else on a constant.
"""

import numpy as np

from tenfill.kinds.coding import Coding
from tenfill.problem import Problem, variable_of

FEATURES = 24  # principal components of a table's rows
MOST = 0.8  # of a cell's variance


class Leverage:
    def __init__(self, filled: Problem, cells: np.ndarray, table: bool) -> None:
        """Of the cells at these flat indices. What the problem marks as wanted was not observed."""
        shape, split = filled.values.shape, Coding(filled.variables, ()).split
        numbers = variable_of(filled.axes, shape)
        known = ~split(filled.wanted).reshape(numbers.size, -1)
        index = np.unravel_index(cells, shape)
        self._variables = np.broadcast_to(numbers, shape)[index]
        self._effects = 1 / np.sqrt(known.sum(axis=1) + 1.0)[self._variables, None]
        if table and 1 < len(known) < known.shape[1]:
            rows = np.arange(known.shape[1]).reshape(
                [1 if a in filled.variables else n for a, n in enumerate(shape)]
            )
            rows = np.broadcast_to(rows, shape)[index]
            features = components(split(filled.values.real).reshape(known.shape).T)
            self._effects = np.zeros((len(cells), features.shape[1]))
            for variable in np.unique(self._variables):
                own, seen = self._variables == variable, features[known[variable]]
                root = np.linalg.cholesky(np.linalg.inv(seen.T @ seen + np.eye(seen.shape[1])))
                self._effects[own] = features[rows[own]] @ root
        shares = (self._effects**2).sum(axis=1)
        self._effects *= np.sqrt(np.minimum(1, MOST / shares))[:, None]
        self._rest, self._count = np.sqrt(1 - np.minimum(shares, MOST)), len(known)

    def added(self, scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The scores, a share of whose variance is now that of one draw of the coefficients."""
        coefficients = rng.standard_normal((self._count, self._effects.shape[1]))
        return self._rest * scores + np.vecdot(self._effects, coefficients[self._variables])


def components(rows: np.ndarray) -> np.ndarray:
    """A constant and the rows' principal components, each with a mean square of 1."""
    rows = np.nan_to_num(rows.astype(float))
    rows /= np.abs(rows).max(axis=0) + 1e-300
    rows -= rows.mean(axis=0)
    rows /= rows.std(axis=0) + 1e-12
    variances, axes = (x[..., -FEATURES:] for x in np.linalg.eigh(rows.T @ rows / len(rows)))
    some = variances > 1e-6
    return np.column_stack([np.ones(len(rows)), rows @ axes[:, some] / np.sqrt(variances[some])])
