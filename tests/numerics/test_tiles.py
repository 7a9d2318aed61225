from dataclasses import replace
from math import prod

import numpy as np
import pytest

import tenfill
from tenfill.numerics.tiles import Grid, shrunk_to


def tiles(shape, longest):
    return Grid.of(shape, longest).tiles()


def assert_covered_once(shape, longest):
    total = np.zeros(shape)
    for tile in tiles(shape, longest):
        assert np.less_equal(total[tile.block].shape, longest).all()
        total[tile.block] += tile.weights
    np.testing.assert_allclose(total, 1, atol=1e-6)


@pytest.mark.parametrize("longest", [1, 7, 8, 17, 64, 300])
def test_weights_sum_to_one_at_every_length(longest):
    for length in {*range(1, 40), *range(longest, 3 * longest, 7), longest + 1}:
        assert_covered_once((length,), (longest,))


def test_weights_sum_to_one_where_seams_cross():
    assert_covered_once((50, 3, 1, 41), (16, 1, 9, 24))


def test_a_shape_past_two_to_the_63_cells_is_cut_to_its_budget():
    sides = shrunk_to((10**7, 10**7, 10**7, 3), 10**6, whole=(3,))
    assert sides[3] == 3
    assert 0.8 * 10**6 < prod(sides) <= 10**6


@pytest.mark.parametrize("method", ["smooth", "tctv"])
def test_tiles_leave_no_seam(made, method):
    truth = made.smooth((120, 60)) + 0.1 * made.noise((120, 60))
    given = made.gaps(truth, 0.5)
    whole = tenfill.fill(given, method=method)
    tiled = tenfill.fill(given, method=replace(whole.model, tile=(64, 60))).filled
    assert not np.array_equal(tiled, whole.filled)
    by_row = [np.sqrt(np.mean((filled - truth) ** 2, axis=1)) for filled in (tiled, whole.filled)]
    ratio = by_row[0] / by_row[1]
    overlaps = (
        sum(np.isin(np.arange(120), np.arange(120)[t.block[0]]) for t in tiles((120, 60), (64, 60))) > 1
    )
    assert ratio[overlaps].mean() < 1.1 * ratio[~overlaps].mean()


def test_a_tile_with_no_data_is_filled_from_beyond_it(made):
    truth = np.linspace(0, 10, 200)[:, None] + 0.05 * made.noise((200, 6))
    given = truth.copy()
    given[130:180] = np.nan
    model = replace(tenfill.fill(given, method="smooth").model, tile=(16, 6))
    assert made.error(tenfill.fill(given, method=model).filled, truth, given) < 1
