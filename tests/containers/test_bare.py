import array_api_strict
import numpy as np
import pytest

import tenfill
from tenfill.arrays import to_host


def fill(data, **options):
    return tenfill.fill(data, method="smooth", **options)


def ramp(shape=(12, 10, 4)):
    """Values from 20 to 100 that rise evenly along each axis, and gaps in a tenth of the cells."""
    truth = 20 + 80 * sum(np.meshgrid(*(np.linspace(0, 1, n) for n in shape), indexing="ij")) / len(shape)
    return truth, np.random.default_rng(0).random(shape) < 0.1


def assert_recovers(filled, truth, gaps):
    assert np.sqrt(np.mean(np.abs(filled - truth)[gaps] ** 2)) < 0.25 * truth.std()


@pytest.mark.parametrize("dtype", ["u1", "i1", ">i2", "u4", "i8", "u8", "f2", ">f4", ">f8", "g", "c8", "c16"])
def test_every_type_of_number_comes_back_as_it_came(dtype):
    truth, gaps = ramp()
    truth = truth * (1 - 2j) if dtype.startswith("c") else truth
    given = np.where(gaps, 0, truth).astype(dtype)
    filled = fill(given, missing=gaps).filled
    assert filled.dtype == np.dtype(dtype)
    assert np.array_equal(filled[~gaps], given[~gaps])
    assert_recovers(filled, truth, gaps)


def test_integers_too_large_for_a_float_come_back_bit_for_bit():
    given = 2**62 + 1 + np.arange(40) * 2**40
    gaps = np.arange(40) == 17
    filled = fill(given, missing=gaps).filled
    assert np.array_equal(filled[~gaps], given[~gaps])
    assert given[16] < filled[17] < given[18]


def test_read_only_fortran_and_strided_arrays_give_the_plain_answer():
    truth, gaps = ramp()
    given = np.where(gaps, np.nan, truth)
    expected = fill(given).filled
    given.flags.writeable = False
    assert np.array_equal(fill(given).filled, expected)
    assert np.array_equal(fill(np.repeat(given, 2, axis=1)[:, ::2]).filled, expected)
    fortran = fill(np.asfortranarray(given)).filled
    assert np.isfortran(fortran)
    assert np.array_equal(fortran, expected)


@pytest.mark.parametrize("beneath", [np.nan, -9999, np.inf])
def test_what_lies_under_a_declared_gap_does_not_matter(beneath):
    truth, gaps = ramp()
    expected = fill(truth, missing=gaps).filled
    given = np.where(gaps, beneath, truth)
    assert np.array_equal(fill(given, missing=gaps).filled, expected)
    assert np.array_equal(fill(np.ma.array(given, mask=gaps)).filled, expected)


@pytest.mark.parametrize("shape", [(60,), (1, 50, 40), (200000, 5, 3)])
def test_odd_shapes_are_filled(shape):
    truth, gaps = ramp(shape)
    gaps &= np.random.default_rng(1).random(shape) < max(0.01, 2000 / gaps.size)
    assert_recovers(fill(np.where(gaps, np.nan, truth).astype("f4")).filled, truth, gaps)


def test_data_without_gaps_comes_back_as_a_copy():
    truth, _ = ramp()
    result = tenfill.fill(truth)
    assert np.array_equal(result.filled, truth)
    assert not np.shares_memory(result.filled, truth)
    assert not result.gaps.any()
    assert (result.rmse, result.std, result.model) == (None, None, None)
    assert "no gaps" in str(result)


def test_one_observed_cell_fills_all():
    given = np.full((5, 4, 3), np.nan)
    given[1, 2, 0] = 7.5
    np.testing.assert_allclose(tenfill.fill(given).filled, 7.5, rtol=1e-4)


@pytest.mark.parametrize("level", [0.0, -3.25, 1e-20, 4e12])
def test_constant_data_stays_constant(level):
    _, gaps = ramp()
    np.testing.assert_allclose(tenfill.fill(np.where(gaps, np.nan, level)).filled, level, rtol=1e-4)


def test_a_list_with_none_is_an_array_with_gaps():
    assert fill([1, 2, None, 4, 5]).filled[2] == pytest.approx(3, abs=0.1)


def test_a_masked_array_stays_masked_only_where_gaps_were_left():
    truth, gaps = ramp()
    skip = np.arange(4) == 3
    result = fill(np.ma.array(truth, mask=gaps, fill_value=-1.0), skip=skip)
    assert np.array_equal(result.filled.mask, gaps & skip)
    assert np.array_equal(result.left, gaps & skip)
    assert result.filled.fill_value == -1


def test_a_bare_array_has_its_never_observed_series_filled():
    truth, _ = ramp()
    truth[:, 4, 2] = np.nan
    assert np.isfinite(fill(truth, axes="time y x").filled).all()


def test_the_gaps_of_pixels_apply_to_each_colour():
    truth, gaps = ramp()
    assert np.array_equal(fill(truth, missing=gaps[..., 0]).gaps, np.repeat(gaps[..., :1], 4, axis=2))


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_an_array_of_another_library_stays_on_its_device(dtype):
    truth, gaps = ramp()
    device = array_api_strict.Device("device1")
    given = array_api_strict.asarray(np.where(gaps, 0, truth).astype(dtype), device=device)
    result = fill(given, missing=0, skip=np.zeros(4, bool), max_gap=5)
    assert (type(result.filled), result.filled.dtype, result.filled.device) == (
        type(given),
        given.dtype,
        device,
    )
    assert np.array_equal(to_host(result.gaps), gaps)
    assert_recovers(to_host(result.filled), truth, gaps)


def test_tensors_come_back_as_tensors_and_numpy_data_comes_back_from_a_device():
    torch = pytest.importorskip("torch")
    truth, gaps = ramp()
    given = np.where(gaps, np.nan, truth).astype("f4")
    tensor = fill(torch.tensor(given, requires_grad=True)).filled
    assert tensor.dtype == torch.float32
    assert_recovers(tensor.numpy(), truth, gaps)
    moved = fill(given, device="torch:cpu").filled
    assert isinstance(moved, np.ndarray)
    assert_recovers(moved, truth, gaps)


@pytest.mark.parametrize("marker", [0, 1, 7])
def test_an_array_of_one_marker_works_as_a_list_does(marker):
    data = np.array([2.0, 3, marker, 5, 6])
    result = tenfill.fill(data, missing=np.array([marker]), method="smooth")
    assert np.array_equal(result.gaps, data == marker)
