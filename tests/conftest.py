"""Arrays with known answers, for the tests of the numerical core."""

from functools import reduce
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from tenfill import InputError
from tenfill.core.devices import mover
from tenfill.measure.study import Study
from tenfill.measure.survey import survey
from tenfill.solver.layout import Layout, Units


class Made:
    """Seeded data, gaps in it, and the error of a fill."""

    def __init__(self):
        self.rng = np.random.default_rng(0)

    def noise(self, shape, dtype=float):
        real, imaginary = self.rng.standard_normal((2, *shape))
        return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)

    def low_rank(self, shape, rank=2, dtype=float):
        """A sum of outer products of noise, so no axis is smooth. Its spread is 1."""
        x = sum(reduce(np.multiply.outer, [self.noise((n,), dtype) for n in shape]) for _ in range(rank))
        return x / x.std()

    def smooth(self, shape, width=2.5):
        """Blurred noise, which is not of low rank. Its spread is 1."""
        x = gaussian_filter(self.noise(shape), width)
        return x / x.std()

    def gaps(self, truth, share=0.4):
        return np.where(self.rng.random(truth.shape) < share, np.nan, truth)

    def study(self, problem):
        """Of a problem that is at unit scale already."""
        units, found = Units(np.zeros(()), np.ones(()), 0.0, False), survey(problem.values, problem.axes)
        return Study(problem, Layout(), units, found, "quick", self.rng)

    @staticmethod
    def error(filled, truth, given):
        """The root mean square error in the gaps."""
        return float(np.sqrt(np.mean(np.abs(np.asarray(filled) - truth)[np.isnan(given)] ** 2)))


@pytest.fixture
def made():
    return Made()


@pytest.fixture(scope="module")
def made_once():
    """For a fixture that the tests of a module share."""
    return Made()


@pytest.fixture(params=["array_api_strict", "torch:cpu", "torch:cuda", "cupy"])
def other(request):
    """Its `asarray` takes arrays to another library, and to a GPU where there is one."""
    if request.param == "array_api_strict":
        return pytest.importorskip(request.param)
    try:
        return SimpleNamespace(asarray=mover(request.param))
    except InputError as why:
        pytest.skip(str(why))
