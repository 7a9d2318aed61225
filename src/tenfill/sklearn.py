"""`fill` as a scikit-learn transformer."""

import math
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from tenfill.api import fill
from tenfill.errors import InputError
from tenfill.methods.resolving import Asked
from tenfill.problem import Effort
from tenfill.results.result import Result

_REFERENCE_ROWS = 2000  # bounds the cost of `transform`, and the size of a fitted imputer


class Imputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fill the gaps in each row from its other features and from the training rows.

    `fit` searches for a model. `transform` solves that model on the new rows together with some
    training rows, so the rows of one call also inform each other.

    Args:
        missing_values: A number that marks a gap, as NaN does.
        shape: The axes that a row's features fold into, such as (8, 8) for images. By default, the
            features are variables, each with its own scale.
        ordered: Whether the rows are a series in time, which new rows continue.
        method, effort, workers: As in `tenfill.fill`.
        random_state: Where `fit` draws its seed from.

    Attributes:
        model_: What `fit` learned. None if the training rows had no gaps: each `transform` then searches.
        reference_: The training rows that new rows are solved with.
    """

    def __init__(
        self,
        *,
        missing_values: float = np.nan,
        shape: tuple[int, ...] | None = None,
        ordered: bool = False,
        method: Asked = "auto",
        effort: Effort = "normal",
        random_state: int | np.random.RandomState | None = 0,
        workers: int | None = None,
    ) -> None:
        self.missing_values = missing_values
        self.shape = shape
        self.ordered = ordered
        self.method = method
        self.effort = effort
        self.random_state = random_state
        self.workers = workers

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        rows = self._rows(X, reset=True)
        if self.shape is not None and math.prod(self.shape) != rows.shape[1]:
            raise InputError(f"{rows.shape[1]} features do not fold into {self.shape}. Change the shape.")
        self._seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        self._floors = np.where((rows < 0).any(axis=0), -np.inf, 0).astype(rows.dtype)
        result = self._solve(rows, self.method)
        self.model_ = result.model
        # The first observed cell of each feature is kept too, so that no rare feature is lost.
        stride = 1 if self.ordered else math.ceil(len(rows) / _REFERENCE_ROWS)
        kept = np.arange(len(rows))[::stride][-_REFERENCE_ROWS:]
        self.reference_ = rows[np.union1d(kept, np.isnan(rows).argmin(axis=0))]
        return self._with_fills(rows, result)

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        rows = self._rows(X, reset=False)
        if not np.isnan(rows).any():
            return rows
        result = self._solve(np.vstack([self.reference_, rows]), self.model_ or self.method)
        return self._with_fills(rows, result)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _rows(self, X: Any, reset: bool) -> np.ndarray:
        rows = validate_data(
            self, X, reset=reset, dtype=[np.float64, np.float32], ensure_all_finite="allow-nan", copy=True
        )
        rows[rows == self.missing_values] = np.nan
        return rows

    def _solve(self, rows: np.ndarray, method: Asked) -> Result:
        features = ["unknown"] * len(self.shape) if self.shape else ["variables"]
        return fill(
            rows.reshape(len(rows), *(self.shape or (-1,))),
            missing="none",
            axes=["ordered" if self.ordered else "unordered", *features],
            method=method,
            effort=self.effort,
            seed=self._seed,
            workers=self.workers,
        )

    def _with_fills(self, rows: np.ndarray, result: Result) -> np.ndarray:
        """A feature that was never negative in training gets no negative fills."""
        estimate = result.filled[-len(rows) :].reshape(rows.shape)
        np.copyto(rows, np.maximum(estimate, self._floors), where=np.isnan(rows))
        return rows
