import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from tenfill.errors import InputError
from tenfill.sklearn import Imputer


def samples(count, seed):
    """Ten features in different units, from two factors."""
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(count, 2))
    truth = factors @ np.random.default_rng(0).normal(size=(2, 10)) * 10.0 ** np.arange(-4, 6)
    return np.where(rng.random(truth.shape) < 0.2, np.nan, truth), truth, factors[:, 0]


@parametrize_with_checks([Imputer(method="smooth")])
def test_the_imputer_follows_scikit_learns_conventions(estimator, check):
    check(estimator)


def test_a_pipeline_fills_unseen_rows_far_better_than_the_mean():
    (train, _, target), (test, truth, answer) = samples(150, 1), samples(40, 2)
    ours = make_pipeline(Imputer(effort="quick"), Ridge(1e-9, solver="svd")).fit(train, target)
    mean = make_pipeline(SimpleImputer(), Ridge(1e-9, solver="svd")).fit(train, target)
    errors = [np.std((each[0].transform(test) - truth) / truth.std(axis=0)) for each in (ours, mean)]
    assert errors[0] < 0.4 * errors[1]
    assert ours.score(test, answer) > mean.score(test, answer)
    row = np.where(np.arange(10) == 4, np.nan, truth[:1])
    assert ours[0].transform(row)[0, 4] == pytest.approx(truth[0, 4], abs=0.3 * truth[:, 4].std())


def test_observed_cells_names_and_the_input_are_kept():
    frame = pd.DataFrame(samples(30, 1)[0], columns=list("abcdefghij")).fillna(-999)
    before = frame.copy()
    filled = Imputer(method="smooth", missing_values=-999).set_output(transform="pandas").fit_transform(frame)
    assert frame.equals(before)
    assert filled.mask(frame == -999, -999).equals(frame)
    assert (filled != -999).all(axis=None)


def test_features_fold_into_a_shape():
    images = np.add.outer(np.arange(5.0), np.add.outer(np.arange(4.0), np.arange(4.0))).reshape(5, 16)
    holed = np.where(np.arange(16) == 5, np.nan, images)
    assert Imputer(method="smooth", shape=(4, 4)).fit_transform(holed) == pytest.approx(images, abs=0.3)
    with pytest.raises(InputError, match="16 features"):
        Imputer(shape=(3, 5)).fit(holed)


@pytest.mark.parametrize("state", [None, np.random.RandomState(0)], ids=["none", "generator"])
def test_a_fitted_imputer_repeats_itself_with_any_kind_of_random_state(state):
    given, truth, _ = samples(20, 1)
    imputer = Imputer(effort="quick", random_state=state).fit(truth)  # no gaps, so each transform searches
    first = imputer.transform(given)
    assert np.isfinite(first).all()
    assert np.array_equal(first, imputer.transform(given))
