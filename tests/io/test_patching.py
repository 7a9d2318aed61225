import numpy as np
import pytest

from tenfill.io.patching import Packing


@pytest.mark.parametrize("dtype", ["u1", "i1", ">i2"])
def test_a_fill_takes_the_nearest_number_that_is_not_a_marker(rng, dtype):
    limits = np.iinfo(dtype)
    markers = (limits.min, limits.min + 1, 7, limits.max)
    allowed = np.setdiff1d(np.arange(limits.min, limits.max + 1), [*markers, 20])
    exact = np.concatenate([rng.uniform(-300, 300, 40), rng.uniform(5, 22, 40), [-1e9, 1e9]])
    packed = Packing(0.5, 3, markers, missing=13).pack(exact * 0.5 + 3, np.dtype(dtype))
    assert packed.tolist() == [allowed[np.abs(allowed - number).argmin()] for number in exact]


def test_a_fill_fits_the_bits_that_are_used():
    packed = Packing(markers=(0,), high=4095).pack(np.array([-5.0, 50.4, 5000]), np.dtype("u2"))
    assert packed.tolist() == [1, 50, 4095]


@pytest.mark.parametrize("marker", [0.0, -99.9, float(np.finfo("f4").min)])
def test_a_float_fill_steps_off_the_marker(marker):
    (packed,) = Packing(markers=(marker,)).pack(np.array([marker]), np.dtype("f4"))
    assert packed != np.float32(marker)
    assert packed == pytest.approx(marker, rel=1e-6)


def test_64_bit_integers_neither_wrap_nor_lose_digits():
    assert Packing().pack(np.array([1e30]), np.dtype("i8"))[0] > 2**62
    assert Packing().pack(np.array([2**60 + 1]), np.dtype("i8"))[0] == 2**60 + 1


def test_only_changed_cells_are_written():
    stored = np.array([1, -1, -1, 4], "i2")
    packing = Packing(0.1, markers=(-1,))
    old = np.array([0.1, np.nan, np.nan, 0.4], "f4")
    packing.patch(stored, old, np.array([old[0], 0.26, np.nan, old[3]], "f4"))
    assert stored.tolist() == [1, 3, -1, 4]
