"""`fill` as a scikit-learn transformer."""

import math
import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from tenfill import threads
from tenfill.containers.features import Feature, gaps_in
from tenfill.core.learn import Settings
from tenfill.core.new_rows import train
from tenfill.errors import InputError
from tenfill.methods.resolving import Asked, resolve
from tenfill.problem import Axis, Effort, Problem


class Imputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fill the gaps in each row from its other features and from the training rows.

    `fit` searches for a model, and `transform` only solves it. Unless the rows are ordered, a row's fill
    does not depend on the others in its call.

    Args:
        missing_values: A number or label that marks a gap, as NaN, None and `pd.NA` always do.
        sample_posterior: Whether each gap gets a plausible value in place of the expected one, and another
            at each call of `transform`, as multiple imputation needs.
        keep_empty_features: Whether a feature with no value in training is filled with 0, or else dropped.
        shape: The axes that a row's features fold into, such as (8, 8) for images. By default, the
            features are variables, each with its own scale.
        ordered: Whether the rows are a series in time, which new rows continue.
        method, effort, workers: As in `tenfill.fill`.
        random_state: Where `fit` draws its seed from.

    Attributes:
        model_: What `fit` learned. None if no feature could be modelled.
    """

    def __init__(
        self,
        *,
        missing_values: Any = np.nan,
        sample_posterior: bool = False,
        keep_empty_features: bool = True,
        shape: tuple[int, ...] | None = None,
        ordered: bool = False,
        method: Asked = "auto",
        effort: Effort = "normal",
        random_state: int | np.random.RandomState | None = 0,
        workers: int | None = None,
    ) -> None:
        self.missing_values = missing_values
        self.sample_posterior = sample_posterior
        self.keep_empty_features = keep_empty_features
        self.shape = shape
        self.ordered = ordered
        self.method = method
        self.effort = effort
        self.random_state = random_state
        self.workers = workers

    def fit(self, X: Any, y: Any = None) -> Self:
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        method, settings = resolve(self.method), Settings(self.effort, seed)
        cells, gaps = self._cells(X, reset=True)
        self._features, self._empty = self._described(X, cells, gaps), gaps.all(axis=0)
        self._modelled = [at for at, feature in enumerate(self._features) if feature.constant is None]
        self._trained = self.model_ = None
        self._seeds = np.random.default_rng(seed)
        if self._modelled:
            values = self._numbers(cells, gaps).reshape(len(cells), *(self.shape or (-1,)))
            rows = Axis("ordered" if self.ordered else "unordered", cut=True)
            axes = (rows, *([Axis()] * len(self.shape) if self.shape else [Axis("variables")]))
            kinds = tuple("category" if self._features[at].labels else "" for at in self._modelled)
            with threads.workers(self.workers):
                training = Problem(values, np.isnan(values), axes, kinds if any(kinds) else ())
                self._trained = train(training, method, settings)
            self.model_ = self._trained.learned.model
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        cells, gaps = self._cells(X, reset=False)
        numbers, text = self._numbers(cells, gaps), any(feature.text for feature in self._features)
        if self._trained and gaps[:, self._modelled].any():
            with threads.workers(self.workers):
                rows = numbers.reshape(len(cells), *self._trained.shape)
                if self.sample_posterior:
                    floors = [self._features[at].floor for at in self._modelled]
                    seed = int(self._seeds.integers(2**63))
                    numbers = self._trained.draw(rows, [min(floors)] if self.shape else floors, seed)
                else:
                    numbers = self._trained.fill(rows)
        estimates = dict(zip(self._modelled, numbers.reshape(len(cells), -1).T, strict=True))
        filled = cells.astype(object if text else cells.dtype)
        for at, (feature, own) in enumerate(zip(self._features, gaps.T, strict=True)):
            filled[own, at] = feature.decode(estimates[at][own]) if at in estimates else feature.constant
        if dropped := [self._features[at].name for at in np.flatnonzero(~self._kept)]:
            warnings.warn(
                f"Skipping features without any observed values: {dropped}. "
                "Pass keep_empty_features=True to fill them with 0.",
                stacklevel=2,
            )
            filled = filled[:, self._kept]
        return filled.astype(float) if filled.dtype == object and not text else filled

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return super().get_feature_names_out(input_features)[self._kept]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.non_deterministic = bool(self.sample_posterior)
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _kept(self) -> np.ndarray:
        return np.logical_or(~self._empty, self.keep_empty_features)

    def _cells(self, X: Any, reset: bool) -> tuple[np.ndarray, np.ndarray]:
        """As floats if every column's type is numeric, and else as objects; and which are gaps."""
        dtypes = _frame_dtypes(X)
        numeric = all(dtype.kind in "biufc" for dtype in dtypes or [np.asarray(X).dtype])
        cells = validate_data(
            self,
            X.astype(object) if dtypes and not numeric else X,
            reset=reset,
            dtype=[np.float64, np.float32] if numeric else object,
            ensure_all_finite=False,
        )
        return cells, gaps_in(cells, self.missing_values)

    def _described(self, X: Any, cells: np.ndarray, gaps: np.ndarray) -> list[Feature]:
        names = [str(name) for name in getattr(self, "feature_names_in_", range(cells.shape[1]))]
        dtypes = _frame_dtypes(X) or [cells.dtype] * len(names)
        features = [
            Feature.of(name, column[~own], not self.shape and (dtype.kind == "b" or dtype.name == "category"))
            for name, column, own, dtype in zip(names, cells.T, gaps.T, dtypes, strict=True)
        ]
        if not self.shape:
            return features
        if math.prod(self.shape) != len(names):
            raise InputError(f"{len(names)} features do not fold into {self.shape}. Change the shape.")
        if any(feature.text for feature in features):
            raise InputError("Features with text do not fold into axes. Leave out the shape.")
        # They are one quantity, so an empty one is filled from its neighbours.
        return [Feature(feature.name, floor=feature.floor) for feature in features]

    def _numbers(self, cells: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """The features that are modelled."""
        numbers = np.full((len(cells), len(self._modelled)), np.nan)
        for column, at in zip(numbers.T, self._modelled, strict=True):
            column[~gaps[:, at]] = self._features[at].encode(cells[~gaps[:, at], at])
        return numbers


def _frame_dtypes(X: Any) -> list[Any]:
    return list(X.dtypes) if hasattr(X, "iloc") and X.ndim == 2 else []
