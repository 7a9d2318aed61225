"""The search on the grid, against all the distances."""

import numpy as np
import pytest

from tenfill.gaussian.neighbours import Neighbours

SHAPES = [(2, 500), (2, 40, 50), (1, 3, 90), (2, 14, 18, 16), (1, 1, 1, 7)]


def distances(shape, stretch, cell, others):
    own, theirs = (np.array(np.unravel_index(x, shape))[1:].T * stretch for x in (cell, others))
    return np.linalg.norm(theirs - own, axis=-1)


@pytest.mark.parametrize("share", [0.003, 0.05, 0.7])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_neighbours_are_distinct_observed_cells_of_the_same_series_and_one_is_near(made, shape, share):
    seen, stretch = made.rng.random(shape) < share, (1.0, 2.5, 1.5)[: len(shape) - 1]
    seen[..., shape[-1] // 5 : shape[-1] * 3 // 5] = False
    seen.flat[0] = True
    gaps, size = made.rng.permutation(np.flatnonzero(~seen))[:100], seen[0].size
    for cell, row in zip(gaps, Neighbours(seen, stretch, 0).around(gaps), strict=True):
        found, own = row[row >= 0], np.flatnonzero(seen[cell // size]) + cell // size * size
        assert len(set(found)) == len(found) >= min(len(own), 2)
        assert set(found) <= set(own)
        if len(own):
            nearest, least = (distances(shape, stretch, cell, x).min() for x in (found, own))
            assert nearest <= 1.7 * least


@pytest.mark.parametrize("shape", SHAPES[:4], ids=str)
def test_in_dense_data_the_very_nearest_are_found(made, shape):
    seen, stretch = made.rng.random(shape) < 0.6, (1.0,) * (len(shape) - 1)
    gaps, own = np.flatnonzero(~seen[0])[::7], np.flatnonzero(seen[0])
    for cell, row in zip(gaps, Neighbours(seen, stretch, 0).around(gaps), strict=True):
        found, true = (np.sort(distances(shape, stretch, cell, x))[:6] for x in (row[row >= 0], own))
        np.testing.assert_array_equal(found, true)


def test_a_periodic_series_has_neighbours_at_the_same_phase():
    seen = np.ones((1, 24 * 30), bool)
    seen[0, 240:480] = False
    assert {221, 485} <= set(Neighbours(seen, (1.0,), 24).around(np.array([365]))[0])
