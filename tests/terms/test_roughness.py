import numpy as np
import pytest

import tenfill
from tenfill import InputError, Model
from tenfill.problem import Axis
from tenfill.schedule import Schedule
from tenfill.terms import Roughness


def steps(length, order=1):
    return np.diff(np.eye(length), order, axis=0)


@pytest.mark.parametrize("bending", [0.0, 0.3, 1.0])
def test_the_gradient_is_that_of_the_dense_energy(made, bending):
    x = made.noise((4, 5), complex)
    first = [np.kron(steps(4), np.eye(5)), 0.2**0.5 * np.kron(np.eye(4), steps(5))]
    second = [np.kron(steps(4, 2), np.eye(5)), 0.2 * np.kron(np.eye(4), steps(5, 2))]
    twist = 0.4**0.5 * np.kron(steps(4), steps(5))
    membrane, plate = (sum(part.T @ part for part in parts) for parts in (first, [*second, twist]))
    dense = 3 * ((1 - bending) * membrane + bending * plate)
    gradient = Roughness((1.0, 0.2), bending=bending, weight=3).gradient(x, (Axis(), Axis()))
    np.testing.assert_allclose(gradient(x).ravel(), dense @ x.ravel())


def test_a_straight_line_over_uneven_positions_is_at_rest():
    positions = np.array([0.0, 1, 2, 7, 8, 11])
    gradient = Roughness((1.0,)).gradient(positions, (Axis("ordered", positions),))
    np.testing.assert_allclose(gradient(2 * positions + 1)[1:-1], 0, atol=1e-12)


def test_an_unordered_axis_may_be_shuffled(made):
    x, order = made.noise((6, 5)), made.rng.permutation(6)
    gradient = Roughness((1.0, 1.0), unordered=(0,), bending=0.5).gradient(x, (Axis(), Axis()))
    np.testing.assert_allclose(gradient(x[order]), gradient(x)[order])


def test_couplings_for_another_order_are_refused():
    with pytest.raises(InputError, match="1 axes"):
        Roughness((1.0,)).gradient(np.zeros((2, 2)), (Axis(), Axis()))


def test_a_thin_plate_over_uneven_positions_is_symmetric_and_leaves_a_plane_at_rest():
    positions = np.array([0.0, 1, 2, 7, 8, 11])
    plane = 2 * positions[:, None] - np.arange(4.0)
    gradient = Roughness((1.0, 0.5), bending=1).gradient(plane, (Axis("ordered", positions), Axis()))
    np.testing.assert_allclose(gradient(plane), 0, atol=1e-12)
    dense = np.array([gradient(unit.reshape(6, 4)).ravel() for unit in np.eye(24)])
    np.testing.assert_allclose(dense, dense.T, atol=1e-12)
    assert np.linalg.eigvalsh(dense).min() > -1e-12


def test_a_large_hole_is_solved_to_the_optimum_of_a_direct_solver(made):
    truth, term = made.smooth((40, 40), 6), Roughness((1.0, 1.0), bending=1)
    gaps = np.pad(np.ones((26, 26), bool), 7)
    gradient = term.gradient(truth, (Axis(), Axis()))
    rows = np.array([gradient(unit.reshape(40, 40)).ravel() for unit in np.eye(1600)[gaps.ravel()]])
    optimum = np.linalg.solve(rows[:, gaps.ravel()], -rows[:, ~gaps.ravel()] @ truth[~gaps])
    filled = tenfill.fill(np.where(gaps, np.nan, truth), method=Model([term], Schedule(steps=100))).filled
    np.testing.assert_allclose(filled[gaps], optimum, atol=0.02)
