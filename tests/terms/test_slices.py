import numpy as np
import pytest
from scipy import fft

from tenfill import InputError
from tenfill.penalties import Nuclear
from tenfill.terms import Slices, Unfolding


def shrunk(view, x):
    return view.shrinker(x).shrink(x, lambda values: Nuclear().gain(values, 1.5), 0.0)


def by_svd(matrices):
    left, values, right = np.linalg.svd(matrices, full_matrices=False)
    return left * np.maximum(values - 1.5, 0)[..., None, :] @ right


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("pair", [(0, 1), (1, 3), (2, 0)])
@pytest.mark.parametrize(
    ("name", "forward", "backward"),
    [("dct", fft.dctn, fft.idctn), ("learned", fft.dctn, fft.idctn), ("dft", fft.fftn, fft.ifftn)],
)
def test_slices_are_thresholded_in_the_transform_domain(made, name, forward, backward, pair, dtype):
    x, options = made.noise((4, 5, 3, 6), dtype), {"axes": (0, 1), "norm": "ortho"}
    expected = backward(by_svd(forward(np.moveaxis(x, pair, (2, 3)), **options)), **options)
    np.testing.assert_allclose(shrunk(Slices(pair, name), x), np.moveaxis(expected, (2, 3), pair), atol=1e-9)


def test_merged_axes_take_one_transform(made):
    x = made.noise((3, 4, 5, 6))
    expected = fft.ifft(by_svd(fft.fft(x.reshape(12, 5, 6), axis=0, norm="ortho")), axis=0, norm="ortho")
    np.testing.assert_allclose(shrunk(Slices((2, 3), "dft", True), x), expected.reshape(x.shape), atol=1e-9)


def test_a_given_matrix_turns_its_own_axis_and_no_other(made):
    x, turn = made.noise((2, 3, 5, 6)), np.linalg.qr(made.noise((3, 3))).Q
    expected = np.einsum("ij,aibc->ajbc", turn, by_svd(np.einsum("ij,ajbc->aibc", turn, x)))
    np.testing.assert_allclose(shrunk(Slices((2, 3), {1: turn}), x), expected, atol=1e-9)


@pytest.mark.parametrize("axis", range(3))
def test_an_unfolding_is_thresholded_as_one_matrix(made, axis):
    x = made.noise((4, 30, 3))
    moved = np.moveaxis(x, axis, 0)
    expected = by_svd(moved.reshape(len(moved), -1)).reshape(moved.shape)
    np.testing.assert_allclose(shrunk(Unfolding(axis), x), np.moveaxis(expected, 0, axis), atol=1e-9)


@pytest.mark.parametrize("view", [Slices((0, 3)), Slices((1, 1)), Slices((0, 1), {0: "dct"}), Unfolding(3)])
def test_axes_that_the_data_lacks_or_that_repeat_are_refused(view):
    with pytest.raises(InputError, match="axes"):
        view.shrinker(np.zeros((2, 2, 2)))
