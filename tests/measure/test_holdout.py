import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt

from tenfill.measure.holdout import hold_out, likeness


def held_beside(made, gaps):
    held = hold_out(~gaps, gaps, made.rng) > 0
    assert not (held & gaps).any()
    assert 0.02 < held.sum() / (~gaps).sum() < 0.3
    return held


def depth(cells, missing):
    return distance_transform_edt(missing)[cells].mean()


def test_scattered_gaps_are_imitated_by_scattered_cells(made):
    held = held_beside(made, made.rng.random((40, 40, 10)) < 0.3)
    assert (held[1:] & held[:-1]).sum() < 0.2 * held.sum()


@pytest.mark.parametrize("over", [(0,), (2,), (0, 1), (1, 2)], ids=str)
def test_lost_fibres_and_slices_are_imitated_by_whole_ones(made, over):
    lost = made.rng.random([1 if axis in over else 30 for axis in range(3)]) < 0.25
    held = held_beside(made, np.broadcast_to(lost, (30, 30, 30)))
    np.testing.assert_array_equal(held.any(axis=over), held.all(axis=over))


@pytest.mark.parametrize("kind", ["clouds", "blocks", "outages"])
def test_held_cells_lie_about_as_deep_as_the_real_gaps(made, kind):
    gaps = {
        "clouds": made.smooth((200, 200), 5) > 0.8,
        "blocks": np.kron(made.rng.random((20, 20)) < 0.15, np.ones((10, 10), bool)),
        "outages": np.repeat(made.rng.random(400) < 0.15, 20),
    }[kind]
    held = held_beside(made, gaps)
    assert 0.7 < depth(held, held | gaps) / depth(gaps, gaps) < 1.5


def test_weights_favour_held_cells_that_are_as_remote_as_the_gaps():
    gaps, held = np.zeros((2, 400), bool)
    gaps[20:60], held[100:130], held[200:320:4] = True, True, True
    weights = likeness(~gaps, held, gaps)
    assert weights.mean() == pytest.approx(1)
    assert weights[:30].mean() > 3 * weights[30:].mean()


@pytest.mark.parametrize("count", [1, 2, 3, 12])
def test_some_cell_is_always_kept_and_one_held_if_there_are_two(made, count):
    observed = (np.arange(12) < count).reshape(3, 4)
    held = hold_out(observed, ~observed, made.rng) > 0
    assert (observed & ~held).any()
    assert held.any() == (count > 1)


@pytest.mark.parametrize("shape", [(900,), (64, 72)], ids=str)
def test_a_hole_among_scattered_gaps_is_held_out_as_a_hole(made, shape):
    gaps = made.rng.random(shape) < 0.25
    gaps[tuple(slice(n // 3, n // 3 + round(n * 0.1 ** (1 / len(shape)))) for n in shape)] = True
    real = distance_transform_edt(gaps).max()
    for _ in range(5):
        held = held_beside(made, gaps)
        assert distance_transform_edt(held | gaps)[held].max() > 0.7 * real


def test_an_end_is_held_out_as_an_end(made):
    gaps = np.arange(500) >= 440
    for _ in range(10):
        held = held_beside(made, gaps)
        assert np.count_nonzero(np.diff(held | gaps)) <= 2  # what is left is one stretch
        assert held.sum() >= 60


def test_a_lattice_is_held_out_as_a_coarser_lattice(made):
    observed = np.arange(600) % 3 == 0
    kept = observed & ~(hold_out(observed, ~observed, made.rng) > 0)
    assert set(np.diff(np.flatnonzero(kept))) == {6}


def test_each_variable_is_held_out_on_gaps_like_its_own(made):
    gaps = np.zeros((2000, 3), bool)
    gaps[:, 0], gaps[700:900, 1] = made.rng.random(2000) < 0.2, True
    held = hold_out(~gaps, gaps, made.rng, fixed=(1,)) > 0
    assert np.count_nonzero(np.diff(held[:, 0])) > 100 > 10 > np.count_nonzero(np.diff(held[:, 1])) > 0
    assert not held[:, 2].any()


def test_variables_that_always_fail_together_are_held_out_together(made):
    gaps = (made.rng.random((5, 600)) < 0.2)[[0, 1, 2, 1, 3, 4]]
    held = hold_out(~gaps, gaps, made.rng, (0,)) > 0
    assert held[1].sum() > 20
    np.testing.assert_array_equal(held[1], held[3])
    assert (held[1] != held[2]).any()


@pytest.mark.parametrize("share", [0.3, 0.8, 0.9])
def test_lost_pixels_are_imitated_by_whole_ones_and_are_no_large_gaps(made, share, monkeypatch):
    monkeypatch.setattr(
        "tenfill.measure.holdout.placed", lambda *_: pytest.fail("It copies them one by one.")
    )
    held = held_beside(made, np.tile(made.rng.random((90, 90)) < share, (3, 1, 1)))
    assert (held == held[0]).all()
