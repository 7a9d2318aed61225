"""The hazards of a GPU, as far as PyTorch's CPU tensors show them."""

import threading
from contextlib import contextmanager

import array_api_compat
import numpy as np
import pytest

import tenfill
from tenfill import tsvd
from tenfill.numerics import linalg
from tenfill.numerics.device import on_device_of
from tenfill.schedule import Schedule
from tenfill.terms import Term, Unfolding

torch = pytest.importorskip("torch")
BACKENDS = torch.backends.cuda.matmul, torch.backends.mkldnn.matmul


@pytest.fixture
def given(made):
    """Large enough to be shared among threads."""
    return torch.asarray(made.gaps(made.low_rank((26, 25, 25), dtype=np.float32)))


def fill(given):
    terms = [Term(Unfolding(axis)) for axis in range(3)]
    return tenfill.fill(given, method=tenfill.Model(terms, Schedule(steps=5)), workers=2).filled


def precisions():
    return [backend.fp32_precision for backend in BACKENDS]


@pytest.fixture
def settings_restored():
    yield
    torch.backends.fp32_precision = "none"
    torch.set_float32_matmul_precision("highest")
    for backend in BACKENDS:
        backend.fp32_precision = "none"


@contextmanager
def at_each_product(note):
    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if "matmul" in function.__name__:
                note()
            return function(*args, **(kwargs or {}))

    with Watch():
        yield


@pytest.mark.parametrize("mode", [torch.inference_mode, lambda: torch.autocast("cpu")])
def test_the_callers_mode_does_not_change_a_fill(given, mode):
    expected = fill(given)
    with mode():
        assert torch.equal(fill(given.clone()), expected)


def test_the_algebra_keeps_its_precision_under_autocast_and_leaves_it_on(given):
    a = given.nan_to_num()
    with torch.autocast("cpu"):
        product = tsvd.product(a, tsvd.transpose(a))
        assert (a @ a).dtype == torch.bfloat16
    assert torch.equal(product, tsvd.product(a, tsvd.transpose(a)))


@pytest.mark.usefixtures("settings_restored")
@pytest.mark.parametrize(
    "coarsen",
    [
        lambda: torch.set_float32_matmul_precision("medium"),
        lambda: setattr(torch.backends.cuda.matmul, "allow_tf32", True),
        lambda: setattr(torch.backends.cuda.matmul, "fp32_precision", "tf32"),
        lambda: setattr(torch.backends, "fp32_precision", "tf32"),
    ],
)
def test_products_are_made_in_full_precision_and_the_callers_setting_comes_back(given, coarsen):
    coarsen()
    before, seen = precisions(), set()
    with at_each_product(lambda: seen.add((*precisions(), torch.backends.cuda.matmul.allow_tf32))):
        fill(given)
    assert seen == {("ieee", "ieee", False)}
    assert "tf32" in before == precisions()


@pytest.mark.usefixtures("settings_restored")
def test_a_setting_comes_back_only_when_the_last_of_two_overlapping_fills_ends(given):
    torch.set_float32_matmul_precision("high")
    first, second = on_device_of(given), on_device_of(given)
    first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
    assert torch.get_float32_matmul_precision() == "highest"
    second.__exit__(None, None, None)
    assert torch.get_float32_matmul_precision() == "high"


@pytest.mark.parametrize("call", [tenfill.fill, tenfill.separate])
def test_only_the_calling_thread_works_on_the_device(made, call, monkeypatch):
    threads, namespace = set(), array_api_compat.array_namespace

    def watched(x):
        threads.update([threading.current_thread()] * isinstance(x, torch.Tensor))
        return namespace(x)

    monkeypatch.setattr(array_api_compat, "array_namespace", watched)
    monkeypatch.setattr("tenfill.core.recovery.TINY", 0)
    values = made.low_rank((12, 11, 10), dtype=np.float32)
    call(made.gaps(values) if call is tenfill.fill else values, effort="quick", workers=2, device="torch:cpu")
    assert threads == {threading.current_thread()}


@pytest.fixture
def grams(made):
    factors = made.noise((2, 5, 6, 2), np.complex64)
    return factors @ factors.conj().mT  # of low rank


def assert_factors(grams):
    values, vectors = linalg.eigh(torch.asarray(grams))
    assert (values.dtype, vectors.dtype) == (torch.float32, torch.complex64)
    np.testing.assert_allclose(values, np.linalg.eigvalsh(grams), atol=1e-4)
    np.testing.assert_allclose((vectors * values[..., None, :]) @ vectors.mH, grams, atol=1e-4)


def test_a_device_is_given_short_batches_of_matrices_in_double_precision(grams, monkeypatch):
    batches, xp = [], array_api_compat.array_namespace(torch.empty(0))
    monkeypatch.setattr(linalg, "MOST_MATRICES", 4)
    monkeypatch.setattr(xp.linalg, "eigh", lambda x: batches.append(x) or torch.linalg.eigh(x))
    assert_factors(grams)
    assert [(len(x), x.dtype) for x in batches] == [(n, torch.complex128) for n in (4, 4, 2)]


def test_matrices_that_a_device_fails_on_are_factored_on_the_host(grams, monkeypatch):
    def fail(_):
        raise torch.linalg.LinAlgError("The algorithm failed to converge")

    monkeypatch.setattr(array_api_compat.array_namespace(torch.empty(0)).linalg, "eigh", fail)
    assert_factors(grams)
