"""Many kinds of signal under many kinds of gap: no fill is bad, and none is sure of itself and wrong."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter

import tenfill
from tenfill.numerics.baselines import linear_fill


def blurred(rng, shape, width):
    x = gaussian_filter(rng.normal(size=shape), width)
    return (x - x.mean()) / x.std()


def across(shape):
    """From 0 in the first corner to 1 in the last."""
    return np.mean([place / (n - 1) for place, n in zip(np.indices(shape), shape, strict=True)], axis=0)


SIGNALS = {
    "walk": lambda rng, shape: sum(blurred(rng, shape, w) * w**0.5 for w in (0.5, 2, 8)),
    "bend": lambda rng, shape: 8 * across(shape) ** 2 + 0.05 * rng.normal(size=shape),
    "saw": lambda rng, shape: np.indices(shape)[-1] % 17 / 5 + 0.2 * blurred(rng, shape, 2),
    "gusty": lambda rng, shape: blurred(rng, shape, 3) * (0.2 + 3 * across(shape)),
    "noisy": lambda rng, shape: blurred(rng, shape, 5) + 0.7 * rng.normal(size=shape),
}
GAPS = {
    "half": lambda rng, shape: rng.random(shape) < 0.5,
    "patchy": lambda rng, shape: blurred(rng, shape, 2) > 0.5,
    "band": lambda rng, shape: (abs(across(shape) - 0.4) < 0.04) | (rng.random(shape) < 0.1),
    "start": lambda rng, shape: (across(shape) < 0.08) | (rng.random(shape) < 0.1),
    "thirds": lambda rng, shape: np.indices(shape)[0] % 3 > 0,
}


def marks(truth, gaps, filled, std):
    """The error over the best plain fill's, and the told error over the true one."""
    given = np.where(gaps, np.nan, truth)
    lines = (np.nan_to_num(linear_fill(given, axis), nan=np.nanmean(given)) for axis in range(truth.ndim))
    error, told, *plain = (
        np.sqrt(np.mean(x[gaps] ** 2))
        for x in (filled - truth, std, np.nanmean(given) - truth, *(line - truth for line in lines))
    )
    return error / min(plain), told / error


def array_runs(rng, shape, effort):
    for signal, pattern in product(SIGNALS.values(), GAPS.values()):
        truth, gaps = signal(rng, shape), pattern(rng, shape)
        result = tenfill.fill(np.where(gaps, np.nan, truth), effort=effort)
        yield marks(truth, gaps, result.filled, result.std)


def table_runs(rng, shape, effort):
    times = pd.date_range("2024", periods=shape[0], freq="h")
    for pattern in GAPS.values():
        truth = pd.DataFrame(
            {name: signal(rng, shape) * 30**n for n, (name, signal) in enumerate(SIGNALS.items())}, times
        )
        gaps = pd.DataFrame({name: pattern(rng, shape) for name in SIGNALS}, times)
        result = tenfill.fill(truth.mask(gaps), effort=effort)
        for name in SIGNALS:
            yield marks(*(x[name].to_numpy() for x in (truth, gaps, result.filled, result.std)))


@pytest.mark.parametrize(
    ("runs", "shape"),
    [(array_runs, (700,)), (array_runs, (42, 48)), (table_runs, (700,))],
    ids=["series", "image", "table"],
)
def test_hardly_a_fill_loses_or_is_overconfident(runs, shape):
    ratios, told = np.transpose(list(runs(np.random.default_rng(0), shape, "quick")))
    assert np.count_nonzero(ratios > 1.5) <= 1
    assert np.count_nonzero(told < 1 / 3) <= 1
    assert np.exp(np.log(ratios).mean()) < 0.85
    assert np.median(np.maximum(told, 1 / told)) < 1.3
