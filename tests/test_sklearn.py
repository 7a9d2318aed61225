import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from tenfill.errors import InputError
from tenfill.methods.auto import Auto
from tenfill.sklearn import Imputer

quick = partial(Imputer, effort="quick", workers=1)


def samples(count, seed):
    """Ten features in different units, from two factors."""
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(count, 2))
    truth = factors @ np.random.default_rng(0).normal(size=(2, 10)) * 10.0 ** np.arange(-4, 6)
    return np.where(rng.random(truth.shape) < 0.2, np.nan, truth), truth, factors[:, 0]


@parametrize_with_checks([Imputer(effort="quick", workers=1), Imputer(method="smooth", workers=1)])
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
    imputer = Imputer(effort="quick", random_state=state).fit(truth)
    first = imputer.transform(given)
    assert np.isfinite(first).all()
    assert np.array_equal(first, imputer.transform(given))


def curved(count, seed):
    """Six features on a curve: one is skewed, and one is mostly zero."""
    rng = np.random.default_rng(seed)
    t = rng.uniform(-3, 3, count)
    truth = np.c_[t, np.sin(3 * t), np.cos(3 * t), np.sin(5 * t), np.exp(t), np.maximum(t - 1, 0)]
    return np.where(rng.random(truth.shape) < 0.2, np.nan, truth), truth


def waves(count):
    rng, angle = np.random.default_rng(0), 2 * np.pi * np.arange(count) / 24
    truth = np.c_[np.sin(angle), np.cos(angle) + 2] + 0.05 * rng.normal(size=(count, 2))
    return np.where(rng.random(truth.shape) < 0.2, np.nan, truth), truth


def mixed(count, seed):
    size = np.random.default_rng(seed).normal(size=count)
    return pd.DataFrame(
        {
            "size": size,
            "count": pd.array(np.rint(50 + 10 * size), "Int64"),
            "word": np.where(size > 0, "large", "small"),
            "flag": pd.array(size > 0.5, "boolean"),
            "grade": pd.Categorical(np.where(size < -0.5, 10, 30)),
            "name": [f"row {seed} {number}" for number in range(count)],
        }
    )


@pytest.mark.parametrize(
    "options", [{}, {"shape": (2, 3)}, {"method": "snn"}], ids=["auto", "shape", "named"]
)
def test_an_unordered_rows_fill_does_not_depend_on_its_batch(options):
    train, new = curved(400, 1)[0], curved(12, 2)[0]
    imputer = quick(**options).fit(train)
    assert "method" in options or "nearest rows" in imputer.model_.weights
    new[0], new[1], new[2] = np.nan, train[1], 1000 * new[2]
    alone = np.vstack([imputer.transform(row[None]) for row in new])
    assert imputer.transform(new) == pytest.approx(alone, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("ordered", [False, True])
def test_training_rows_are_filled_alike_however_they_come(ordered):
    given, truth = waves(300)
    filled = quick(ordered=ordered).fit_transform(given)
    imputer = pickle.loads(pickle.dumps(quick(ordered=ordered).fit(given)))
    assert np.array_equal(imputer.transform(given), filled)
    assert np.array_equal(imputer.transform(given[:50]), filled[:50])
    assert not ordered or np.std((filled - truth)[np.isnan(given)]) < 0.08


def test_ordered_rows_continue_the_training_series(monkeypatch):
    monkeypatch.setattr("tenfill.core.new_rows.HISTORY", 200)
    given, truth = waves(306)
    given[300:305] = np.nan
    assert np.abs(quick(ordered=True).fit(given[:300]).transform(given[300:]) - truth[300:]).max() < 0.25


@pytest.mark.parametrize("ordered", [False, True])
def test_transform_does_no_search_even_after_training_without_gaps(ordered, monkeypatch):
    imputer, (given, truth, _) = quick(ordered=ordered).fit(samples(150, 1)[1]), samples(40, 2)
    monkeypatch.setattr(Auto, "choose", None)
    assert np.std((imputer.transform(given) - truth) / truth.std(axis=0)) < 0.1


def test_a_table_with_more_features_than_rows_is_learned():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(70, 2)) @ rng.normal(size=(2, 140))
    given = np.where(rng.random(truth.shape) < 0.1, np.nan, truth)
    assert np.std((quick().fit(given[:60]).transform(given) - truth)[60:][np.isnan(given[60:])]) < 0.4


@pytest.mark.parametrize(
    "options", [{}, {"ordered": True}, {"method": "snn"}], ids=["auto", "ordered", "named"]
)
def test_a_mixed_frame_is_filled_with_labels_that_occur(options):
    rng, truth = np.random.default_rng(0), mixed(40, 2)
    hidden = rng.random(truth.shape) < 0.2
    train, new = mixed(200, 1).mask(rng.random((200, 6)) < 0.1), truth.mask(hidden)
    before = new.copy()
    filled = quick(**options).set_output(transform="pandas").fit(train).transform(new)
    assert new.equals(before)
    assert filled.notna().all(axis=None)
    assert (filled.to_numpy() == truth.to_numpy())[~hidden].all()
    assert (filled.to_numpy() == truth.to_numpy())[:, 2:5][hidden[:, 2:5]].mean() > 0.8
    assert set(filled.grade) == {10, 30}


def test_a_new_label_is_kept_and_a_column_of_only_gaps_gets_labels():
    imputer = quick(missing_values="?").fit(mixed(100, 1)[["size", "word"]])
    new = pd.DataFrame({"size": [np.nan, -2.0], "word": ["huge", "?"]})
    assert imputer.transform(new)[:, 1].tolist() == ["huge", "small"]
    assert imputer.transform(pd.DataFrame({"size": [2.0], "word": [np.nan]})).tolist() == [[2.0, "large"]]


@pytest.mark.parametrize("columns", [["size", "count", "flag"], ["size", "flag", "grade"]])
def test_nullable_columns_without_text_give_floats(columns):
    frame = mixed(60, 1)[columns].convert_dtypes().mask(np.eye(60, 3, dtype=bool))
    filled = quick(missing_values=pd.NA).fit_transform(frame)
    assert filled.dtype == float
    assert np.isfinite(filled).all()
    assert set(filled[:, columns.index("flag")]) == {0, 1}


def test_a_category_may_hold_intervals():
    bins = pd.DataFrame({"bin": pd.cut([1, 1, np.nan, 4], [0, 2, 4])})
    assert quick().fit_transform(bins)[2, 0] == pd.Interval(0, 2)


def test_an_empty_feature_is_zero_or_else_dropped_with_a_warning():
    frame = pd.DataFrame(samples(30, 1)[0][:, :3], columns=list("abc")).assign(b=np.nan)
    assert not quick().fit_transform(frame)[:, 1].any()
    assert not quick().fit_transform(frame[["b"]]).any()
    assert (quick().fit(frame).transform(frame.assign(b=7.0))[:, 1] == 7).all()
    with pytest.warns(UserWarning, match=r"without any observed values: \['b'\]"):
        filled = quick(keep_empty_features=False).set_output(transform="pandas").fit_transform(frame)
    assert list(filled) == ["a", "c"]


@pytest.mark.parametrize(
    ("column", "options", "words"),
    [
        ([1.0, np.inf], {}, "a holds infinity"),
        (pd.date_range("2020", periods=2), {}, "a holds times"),
        (["x", "y"], {"shape": (1,)}, "Leave out the shape"),
        ([1.0, 2.0], {"effort": "huge"}, "no effort"),
    ],
)
def test_bad_input_is_refused(column, options, words):
    with pytest.raises(InputError, match=words):
        quick(**options).fit(pd.DataFrame({"a": column}))


@pytest.mark.parametrize("ordered", [False, True])
def test_posterior_samples_keep_the_spread_that_a_fill_loses(made, ordered):
    x = made.noise((500,))
    truth = np.column_stack([x, 3 * x + made.noise((500,)), np.abs(made.noise((500,)))])
    given = np.column_stack([x, made.gaps(truth[:, 1:])])
    imputer = Imputer(sample_posterior=True, ordered=ordered, effort="quick").fit(given[:300])
    first, second = imputer.transform(given[:300]), imputer.transform(given[:300])
    new = np.array([imputer.transform(given[300:]) for _ in range(4)])
    np.testing.assert_array_equal((first != second)[:, :2], np.isnan(given[:300, :2]))
    assert 0.75 < np.std((new[..., 1] - 3 * x[300:])[:, np.isnan(given[300:, 1])]) < 1.45
    assert new[..., 2].min() >= 0
    np.testing.assert_array_equal(clone(imputer).fit_transform(given[:300]), first)
