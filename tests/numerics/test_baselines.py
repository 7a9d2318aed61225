import numpy as np
import pytest

from tenfill.numerics.baselines import nearest_seen


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_the_nearest_seen_cells_are_those_that_a_walk_finds(made, axis):
    seen = made.rng.random((9, 16, 5)) < 0.15
    places = np.cumsum(made.rng.integers(1, 4, seen.shape[axis]), dtype=np.uint8)
    before, after = (np.moveaxis(x, axis, -1) for x in nearest_seen(seen, axis, places, 0, 200))
    for *fibre, step in np.ndindex(before.shape):
        own = places[np.moveaxis(seen, axis, -1)[*fibre]]
        assert before[*fibre, step] == own[own <= places[step]].max(initial=0)
        assert after[*fibre, step] == own[own >= places[step]].min(initial=200)
