import numpy as np
import pytest

import tenfill
from tenfill.gaussian.space import Space
from tenfill.problem import Axis
from tenfill.solver.block import Block
from tenfill.stages import row_mixture
from tenfill.stages.drivers import Drivers
from tenfill.stages.nearest import Nearest, least_of
from tenfill.stages.plain import MEAN
from tenfill.stages.row_mixture import RowMixture
from tenfill.terms import Roughness

COLUMNS = Space((1,))


def block_of(given):
    return Block(given, (Axis("unordered"), Axis("variables")), 0.0, Roughness((1.0, 0.0), (0, 1)))


@pytest.fixture
def bent(made):
    """The last column is a curve in the first, which no straight line follows."""
    x = made.rng.uniform(-1.7, 1.7, 1500)
    truth = np.column_stack([x, made.noise((1500,)), 1.4 * np.cos(3 * x) + 0.05 * made.noise((1500,))])
    return truth, np.where((made.rng.random((1500, 1)) < 0.3) & [False, False, True], np.nan, truth)


@pytest.mark.parametrize(
    "stage", [RowMixture(COLUMNS, 24, 2, 9), Nearest(COLUMNS, MEAN), Drivers(COLUMNS, (), 60)], ids=repr
)
def test_a_curve_between_columns_is_followed(made, bent, stage):
    truth, given = bent
    assert made.error(block_of(given).fill(RowMixture(COLUMNS)), truth, given) > 0.9
    assert made.error(block_of(given).fill(stage), truth, given) < 0.3


def test_rows_beyond_those_that_a_mixture_is_fitted_to_are_filled_as_well(made, bent, monkeypatch):
    truth, given = bent
    monkeypatch.setattr(row_mixture, "MOST_ROWS", 600)
    assert made.error(block_of(given).fill(RowMixture(COLUMNS, 16, 2, 9)), truth, given) < 0.3


def test_one_gaussian_comes_near_the_true_regression(made):
    truth = made.noise((4000, 2)) @ made.noise((2, 6)) / 1.4 + 0.3 * made.noise((4000, 6))
    given = np.where((made.rng.random((4000, 1)) < 0.3) & (np.arange(6) == 0), np.nan, truth)
    best = truth[:, 1:] @ np.linalg.lstsq(truth[:, 1:], truth[:, :1])[0]
    assert made.error(block_of(given).fill(RowMixture(COLUMNS)), truth, given) < 1.02 * made.error(
        best, truth, given
    )


def test_the_least_are_found_as_a_full_sort_finds_them(made):
    squares = made.rng.permuted(np.tile(1.01 ** np.arange(700, dtype=np.float32), (9, 1)), axis=1)
    places, values = least_of(squares.copy(), 12)
    np.testing.assert_array_equal(np.sort(places), np.sort(squares.argsort()[:, :12]))
    np.testing.assert_allclose(values, np.take_along_axis(squares, places, 1), rtol=1e-3)


def test_a_tall_matrix_gets_a_mixture_though_its_columns_have_an_order(made):
    peaks = made.rng.uniform(0, 12, (1200, 1))
    truth = np.exp(-((np.arange(12) - peaks) ** 2) / 3) + 0.01 * made.noise((1200, 12))
    given = made.gaps(truth, 0.3)
    assert made.error(tenfill.fill(given, effort="quick").filled, truth, given) < 0.04


def test_labels_do_not_cut_a_mixture_into_pieces_too_small_to_learn(made):
    hidden = made.noise((400, 2))
    labels = np.sign(hidden @ made.noise((2, 7)) + made.noise((400, 7)))
    truth = np.column_stack([hidden + 0.3 * made.noise((400, 2)), labels])
    given = made.gaps(truth, 0.25)
    one, many = (
        made.error(block_of(given).fill(RowMixture(COLUMNS, n, 3, 15)), truth, given) for n in (1, 12)
    )
    assert many < 1.07 * one
