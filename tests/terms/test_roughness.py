import numpy as np
import pytest

from tenfill import InputError
from tenfill.problem import Axis
from tenfill.terms import Roughness


def chain(ties):
    steps = np.diff(np.eye(len(ties) + 1), axis=0)
    return steps.T * ties @ steps


@pytest.mark.parametrize("bending", [0.0, 0.3, 1.0])
def test_the_gradient_is_that_of_the_dense_laplacian(made, bending):
    x = made.noise((4, 5), complex)
    laplacian = np.kron(chain(np.ones(3)), np.eye(5)) + 0.2 * np.kron(np.eye(4), chain(np.ones(4)))
    dense = 3 * ((1 - bending) * laplacian + bending * laplacian @ laplacian)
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
