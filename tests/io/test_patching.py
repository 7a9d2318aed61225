"""From an estimate to the numbers in a file whose reader has declared its storage."""

import numpy as np
import pytest

from tenfill.containers.cube import Storage
from tenfill.containers.hints import Hinted, Hints
from tenfill.io.patching import patch
from tenfill.plan.jobs import make_plan
from tenfill.plan.options import Options


def store(estimates, storage, **options):
    old = np.append(storage.unpack(np.array([2.0, 4])), np.full(len(estimates), np.nan))
    plan = make_plan(Hinted(old, Hints.bare(storage)), Options(bounds=(-np.inf, None), **options))
    stored = np.zeros(len(old), storage.dtype)
    patch(stored, old, plan.entries[None].change(np.append(old[:2], estimates)).values, storage)
    return stored[2:]


@pytest.mark.parametrize("dtype", ["u1", "i1", ">i2"])
def test_a_fill_takes_the_nearest_number_that_is_not_a_marker(rng, dtype):
    limits = np.iinfo(dtype)
    markers = (limits.min, limits.min + 1, 7, limits.max)
    allowed = np.setdiff1d(np.arange(limits.min, limits.max + 1), [*markers, 20])
    exact = np.concatenate([rng.uniform(-300, 300, 40), rng.uniform(5, 22, 40), [-1e9, 1e9]])
    packed = store(exact * 0.5 + 3, Storage(np.dtype(dtype), 0.5, 3, markers), missing=13)
    assert packed.tolist() == [allowed[np.abs(allowed - number).argmin()] for number in exact]


def test_a_fill_fits_the_bits_that_are_used():
    storage = Storage(np.dtype("u2"), markers=(0,), valid=(0, 4095))
    assert store([-5.0, 50.4, 5000], storage).tolist() == [1, 50, 4095]


@pytest.mark.parametrize("marker", [0.0, -99.9, float(np.finfo("f4").min)])
def test_a_float_fill_steps_clear_of_what_gdal_takes_for_the_marker(marker):
    (packed,) = store([marker], Storage(np.dtype("f4"), markers=(marker,))).tolist()
    assert abs(packed - marker) > 4 * float(np.finfo("f4").eps) * abs(marker)
    assert packed == pytest.approx(marker, rel=1e-6, abs=1e-6)


def test_64_bit_integers_neither_wrap_nor_lose_digits():
    stored = np.zeros(1, "i8")
    patch(stored, stored, np.array([1e30]))
    assert stored[0] > 2**62
    patch(stored, stored, np.array([2**60 + 1]))
    assert stored[0] == 2**60 + 1


def test_only_changed_cells_are_written():
    stored = np.array([1, -1, -1, 4], "i2")
    old = np.array([0.1, np.nan, np.nan, 0.9], "f4")  # the last would be stored as 9
    patch(stored, old, np.array([old[0], 0.26, np.nan, old[3]], "f4"), Storage(scale=0.1))
    assert stored.tolist() == [1, 3, -1, 4]
