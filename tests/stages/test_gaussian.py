import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tenfill
from tenfill.gaussian.local import Sites, fit_covariance
from tenfill.gaussian.space import Space
from tenfill.problem import Axis
from tenfill.solver.block import Block
from tenfill.stages.field import Field
from tenfill.stages.kriging import Kriging
from tenfill.stages.plain import Linear
from tenfill.terms import Roughness


def rms(x):
    return np.sqrt(np.mean(np.abs(x) ** 2))


def kriged(given, axes, space, rng):
    covariance = fit_covariance(Sites(given, axes, space, (1.0,) * space.dimensions), 200, rng)
    return Kriging(space, covariance), Block(given, axes, 0.0, Roughness((1.0,) * given.ndim))


@pytest.mark.parametrize("places", ["even", "uneven", "plane"])
@pytest.mark.parametrize("seed", range(2))
def test_kriging_comes_near_the_exact_conditional_of_the_true_covariance(places, seed):
    rng = np.random.default_rng(seed)
    points = {
        "even": np.arange(1200.0)[:, None],
        "uneven": rng.exponential(size=(1200, 1)).cumsum(axis=0),
        "plane": np.indices((36, 36), float).reshape(2, -1).T,
    }[places]
    distance = np.linalg.norm(points[:, None] - points, axis=-1) / 4
    true = (1 + distance) * np.exp(-distance) + 0.01 * np.eye(len(points))
    truth, gaps = np.linalg.cholesky(true) @ rng.normal(size=len(points)), rng.random(len(points)) < 0.5
    pulls = np.linalg.solve(true[np.ix_(~gaps, ~gaps)], true[np.ix_(~gaps, gaps)])
    variance = 1.01 - (pulls * true[np.ix_(~gaps, gaps)]).sum(axis=0)

    shape = (36, 36) if places == "plane" else (1200,)
    axes = (Axis("ordered", points[:, 0] if places == "uneven" else None),) * len(shape)
    given = np.where(gaps, np.nan, truth).reshape(shape)
    stage, block = kriged(given, axes, Space(tuple(range(len(shape)))), rng)
    assert rms((block.estimate(stage).ravel() - truth)[gaps]) < 1.07 * rms(truth[~gaps] @ pulls - truth[gaps])
    told = stage.variance(block).ravel()[gaps]
    assert told.mean() == pytest.approx(variance.mean(), rel=0.3)
    assert np.corrcoef(np.log(told), np.log(variance))[0, 1] > 0.7


def test_kriging_gives_the_same_for_a_few_cells_as_for_many(made):
    given = made.gaps(made.smooth((150, 150)), 0.6)
    stage, block = kriged(given, (Axis("ordered"),) * 2, Space((0, 1)), made.rng)
    some = np.flatnonzero(np.isnan(given))[::50]
    np.testing.assert_allclose(stage.at(block, some), block.estimate(stage).take(some), atol=1e-6)


def test_the_field_learns_that_one_series_follows_another_late(made):
    signal = made.smooth((3004,), 1)
    truth = np.stack([signal[4:], signal[:-4]]) + 0.02 * made.noise((2, 3000))
    given = np.where(np.repeat(made.rng.random((2, 300)) < [[0.15], [0]], 10, axis=1), np.nan, truth)
    alone, block = kriged(given, (Axis("variables"), Axis("ordered")), Space((1,)), made.rng)
    errors = [made.error(block.fill(stage), truth, given) for stage in (alone, Field(Space((1,)), alone))]
    assert errors[1] < 0.6 * errors[0]


@pytest.mark.parametrize("seed", range(3))
def test_a_trend_is_carried_to_the_edge_over_uneven_coordinates(seed):
    rng = np.random.default_rng(seed)
    depth = rng.exponential(size=400).cumsum()
    truth = 0.1 * depth + 0.1 * rng.normal(size=400)
    given = np.where(np.arange(400) >= 350, np.nan, truth)
    result = tenfill.fill(xr.DataArray(given, {"depth": depth}, "depth"), effort="quick")
    error = rms((result.filled.values - truth)[350:])
    assert error < 0.2 * (truth[-1] - truth[349])
    assert error < 3 * result.rmse


def test_a_column_with_a_period_of_its_own_gets_it(made):
    steps = np.arange(1200)
    truth = np.column_stack([np.sin(steps * np.pi / 12), 5.0 * (steps % 37 == 3)]) + 0.05 * made.noise(
        (1200, 2)
    )
    given = pd.DataFrame(made.gaps(truth, 0.2), pd.date_range("2024", periods=1200, freq="h"))
    assert tenfill.fill(given, effort="quick").filled.iloc[3::37, 1].min() > 4.5


def test_a_few_steps_carry_a_long_outage_across_from_a_like_series(made):
    truth = made.smooth((1, 4000), 30) + 0.01 * made.noise((3, 4000)).cumsum(axis=1) / 30
    given = truth.astype(np.float32)
    for series, start in zip([0, 1, 2, 0], range(400, 3600, 800), strict=True):
        given[series, start : start + 150] = np.nan
    block, time = Block(given, (Axis("variables"), Axis("ordered")), 0.0, Roughness((0.0, 1.0))), Space((1,))
    line, field = (
        made.error(block.fill(s), truth, given) for s in (Linear(time), Field(time, Linear(time), 4, 10))
    )
    assert field < 0.2 * line
