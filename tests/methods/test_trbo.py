import numpy as np
import pytest

import tenfill
from tenfill import InputError, Model, Search
from tenfill.terms import Slices, Term


def test_the_search_starts_at_equal_weights_and_finds_the_pair_that_is_of_low_rank(made):
    truth = np.stack([made.low_rank((20, 20), 1) for _ in range(8)], axis=1)
    given = made.gaps(truth, 0.3)
    equal = Model([Term(Slices(pair, "identity")) for pair in [(0, 1), (0, 2), (1, 2)]])
    result = tenfill.fill(given, method=Search(equal, trials=8))
    weights, trials = result.model.weights, result.model.trials
    assert len(trials) == 8
    assert trials[0].settings == pytest.approx((1 / 3,) * 3)
    assert np.sum([trial.settings for trial in trials], axis=1) == pytest.approx(1)
    assert max(weights, key=weights.get) == "pair (0, 2)"
    unsearched = tenfill.fill(given, method=equal)
    assert made.error(result.filled, truth, given) < 0.8 * made.error(unsearched.filled, truth, given)


def test_keeping_fewer_cells_makes_the_trials_harder(made):
    given = made.gaps(made.low_rank((12, 11, 10)))
    few, many = (tenfill.fill(given, method=Search(trials=1, kept=kept)) for kept in (0.2, 0.8))
    assert few.model.trials[0].error > 2 * many.model.trials[0].error


def test_a_given_matrix_is_searched_on_its_whole_axis(made):
    turn = np.linalg.qr(made.noise((10, 10))).Q
    model = Model([Term(Slices((0, 1), {2: turn})), Term(Slices((1, 2), "dct"))])
    result = tenfill.fill(made.gaps(made.low_rank((10, 10, 10))), method=Search(model, trials=2, cells=100))
    assert len(result.model.trials) == 2


@pytest.mark.parametrize("setting", [{"kept": 0}, {"kept": 1}, {"trials": 0}, {"policy": "greedy"}], ids=str)
def test_a_senseless_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        Search(**setting)
