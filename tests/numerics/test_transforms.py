import array_api_strict
import numpy as np
import pytest
from scipy import fft

from tenfill import InputError
from tenfill.arrays import mode_gram, mode_product
from tenfill.numerics.differences import difference, difference_adjoint
from tenfill.numerics.transforms import LONGEST_MATRIX, Basis, checked

LONG = LONGEST_MATRIX + 3
TURN = checked([[0.6, -0.8], [0.8, 0.6]])


@pytest.mark.parametrize("xp", [np, array_api_strict], ids=["numpy", "strict"])
@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("length", [1, 2, 7, LONG])
def test_the_dct_is_scipys_at_any_length(made, length, dtype, xp):
    x = made.noise((3, length, 2), dtype)
    basis = Basis({1: "dct"}, xp.asarray(x))
    np.testing.assert_allclose(basis.forward(xp.asarray(x)), fft.dct(x, axis=1, norm="ortho"), atol=1e-10)
    np.testing.assert_allclose(basis.backward(xp.asarray(x)), fft.idct(x, axis=1, norm="ortho"), atol=1e-10)


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("first", ["identity", "dct", "dft", "learned", "principal", TURN], ids=str)
@pytest.mark.parametrize("last", ["dft", "learned", "principal"])
def test_backward_undoes_forward_after_learning(made, first, last, dtype):
    x = made.noise((2, 4, 5), dtype)
    basis = Basis({0: first, 2: last}, x)
    basis.refit(x)
    basis.learn(basis.forward(x), basis.forward(made.noise(x.shape, dtype)), 0.0)
    back = basis.backward(basis.forward(x))
    assert back.dtype == x.dtype
    np.testing.assert_allclose(back, x, atol=1e-10)


def test_backward_is_the_adjoint_of_forward(made):
    x, y = made.noise((2, 2, 4, 5, 3), complex)
    basis = Basis({0: TURN, 1: "dft", 2: "principal", 3: "dct"}, x)
    basis.refit(x)
    assert np.vdot(basis.forward(x), y) == pytest.approx(np.vdot(x, basis.backward(y)))


@pytest.mark.parametrize("axis", range(3))
def test_differences_match_their_adjoint(made, axis):
    x, y = made.noise((2, 5, 1, 4), complex)
    assert np.vdot(difference(x, axis), y) == pytest.approx(np.vdot(x, difference_adjoint(y, axis)))


@pytest.mark.parametrize("shape", [(4, 5, 60), (60, 5, 2), (1, 5, 1)])
def test_mode_products_match_einsum(made, shape):
    (x, y), matrix = made.noise((2, *shape), complex), made.noise((3, 5), complex)
    np.testing.assert_allclose(mode_product(x, matrix, 1), np.einsum("ajb,ij->aib", x, matrix))
    np.testing.assert_allclose(mode_gram(x, y, 1), np.einsum("aib,ajb->ij", x, y.conj()))


@pytest.mark.parametrize("dtype", [float, complex])
def test_a_procrustes_step_finds_a_hidden_rotation(made, dtype):
    x, hidden = made.noise((4, 30), dtype), np.linalg.qr(made.noise((4, 4), dtype)).Q
    basis = Basis({0: "learned"}, x)
    basis.learn(basis.forward(x), hidden @ x, 0.0)
    np.testing.assert_allclose(basis.learned_matrices()[0], hidden, atol=1e-6)  # its inertia is 1e-7


def test_principal_components_come_strongest_first(made):
    x = made.noise((4, 30), complex)
    basis = Basis({0: "principal"}, x)
    basis.refit(x)
    np.testing.assert_allclose(np.linalg.norm(basis.forward(x), axis=1), np.linalg.svdvals(x))


@pytest.mark.parametrize("transform", ["wavelet", [[1, 1], [0, 1]], [[1, 0, 0]]], ids=str)
def test_an_unknown_or_unorthogonal_transform_is_refused(transform):
    with pytest.raises(InputError, match="transform"):
        checked(transform)


def test_a_matrix_of_the_wrong_size_is_refused():
    with pytest.raises(InputError, match="length 3"):
        Basis({0: TURN}, np.zeros((3, 3)))
