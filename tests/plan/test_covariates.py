from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tenfill
from tenfill.methods.auto import Auto
from tenfill.plan.covariates import informed
from tenfill.plan.jobs import make_plan
from tenfill.plan.options import Options

GAPS = np.arange(120) % 8 == 3


def fill(data, **options):
    return tenfill.fill(data, **{"effort": "quick", "workers": 1} | options)


def taken(data, **options):
    plan = make_plan(data, Options(**options))
    return [entry.variable.name for entry in informed(plan.jobs[0], plan, Auto()).context]


def shops():
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=120)
    truth = np.array([5.0, 40, 20])[group] + rng.normal(size=120)
    given = {"trade": np.array(["fish", "gold", "wine"])[group], "rent": np.where(GAPS, np.nan, truth)}
    return pd.DataFrame(given), truth


def stations():
    rng = np.random.default_rng(0)
    height = rng.uniform(0, 2000, 30)
    truth = 20 - height / 150 + np.sin(np.arange(10) / 2)[:, None]
    given = np.where(rng.random(truth.shape) < 0.1, np.nan, truth)
    return xr.Dataset({"warmth": (("time", "station"), given), "elevation": ("station", height)}), truth


def test_a_category_informs_the_fill_unless_it_is_ignored():
    given, truth = shops()
    told, untold = fill(given), fill(given, ignore="trade")
    errors = [np.abs(result.filled.rent - truth)[GAPS].mean() for result in (told, untold)]
    assert errors[0] < 2 < 6 < errors[1]
    assert told.summary()["learned_from"] == ["trade"]
    assert told.filled.trade.equals(given.trade)


def test_a_variable_with_fewer_axes_informs_stations_that_were_never_observed():
    given, truth = stations()
    given["warmth"][:, ::6] = np.nan
    options = {"variables": "warmth", "only": np.ones(truth.shape, bool)}
    told, untold = (
        np.abs(fill(given, ignore=names, **options).filled.warmth - truth)[:, ::6].mean()
        for names in ([], ["elevation"])
    )
    assert told < untold / 2


def test_what_informs_a_dataset():
    given, truth = stations()
    grid, rng = given.warmth.dims, np.random.default_rng(1)
    given = given.assign(
        damp=(grid[::-1], -truth.T),
        faulty=(grid, np.where(truth > 19, -9999, truth)),
        flat=(grid, np.full(truth.shape, 3.0)),
        cloud=given.warmth.isnull(),
        high=given.elevation > 1000,
        owner=("station", [f"owner {n}" for n in range(30)]),
        elsewhere=("depth", [1.5, 2.5]),
    ).assign_coords(lat=("station", rng.uniform(40, 50, 30)))
    assert taken(given, variables="warmth") == ["lat", "elevation", "damp", "high"]
    assert taken(given, variables="warmth", ignore=["lat", "damp"]) == ["elevation", "high"]


def test_the_most_telling_covariates_are_taken_when_there_are_too_many():
    given, _ = shops()
    noise = np.random.default_rng(1).choice(list("abcdefghij"), (120, 8))
    names = taken(pd.DataFrame(noise).join(given), keys="none")
    assert "trade" in names
    assert len(names) == 5


def test_an_ignored_variable_is_neither_filled_nor_checked_and_its_gaps_are_counted():
    given = shops()[0].assign(broken=np.where(GAPS, np.nan, np.inf))
    result = fill(given, ignore=["broken"], method="smooth")
    assert result.filled.broken.equals(given.broken)
    assert result.summary()["left_because"]["ignored"] == GAPS.sum()


@pytest.mark.parametrize(("data", "name"), [(shops()[0], "rent"), (stations()[0], "warmth")])
def test_named_methods_take_no_covariates(data, name):
    results = (fill(own, method="smooth", variables=name) for own in (data, data[[name]]))
    np.testing.assert_array_equal(*(result.filled[name] for result in results))


@pytest.mark.parametrize("ignore", [[], ["trade"]])
def test_a_saved_model_gets_the_covariates_that_it_was_learned_with(ignore, tmp_path):
    given, _ = shops()
    first = fill(given, ignore=ignore)
    first.model.save(tmp_path / "model.json")
    model = tenfill.Model.load(tmp_path / "model.json")
    # Without the trade it is the mean, which would give way to a search.
    again = fill(given, method=replace(model, record=None) if ignore else model)
    assert again.summary()["learned_from"] == first.summary()["learned_from"]
    np.testing.assert_allclose(again.filled.rent, first.filled.rent, rtol=0.02)
    fewer = given[given.trade != "wine"]
    assert fill(fewer, method=first.model).filled.rent.notna().all()


@pytest.mark.parametrize("chunks", [None, 5])
def test_a_model_fills_data_that_lacks_its_covariates(chunks):
    given, truth = stations()
    model, alone = fill(given, variables="warmth").model, given[["warmth"]]
    filled = fill(alone.chunk(chunks) if chunks else alone, method=model).filled.warmth
    assert np.abs(filled - truth).to_numpy()[given.warmth.isnull()].mean() < 0.5


def test_marks_for_the_value_columns_leave_a_covariate_whole():
    given, truth = shops()
    marks = np.column_stack([GAPS, np.roll(GAPS, 1)])
    assert taken(given.assign(rent=truth, tax=truth / 3), missing=marks) == ["trade"]


def test_a_covariate_does_not_double_the_precision():
    given = stations()[0]
    assert fill(given.assign(warmth=given.warmth.astype("f4")), variables="warmth").std.warmth.dtype == "f4"
