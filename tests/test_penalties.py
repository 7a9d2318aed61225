import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid

from tenfill.numerics.linalg import nearest_orthogonal, scale_singular_values
from tenfill.penalties import Garrote, LogSum, Nuclear, Squared

THRESHOLD = 0.8
MAGNITUDES = np.array([0.05, 0.5, 0.79, 0.9, 1.3, 2.0, 4.5])
GRID = np.linspace(0, 5, 50_001)


def brute_force(penalty_on_grid):
    return GRID[np.argmin((GRID - MAGNITUDES[:, None]) ** 2 / 2 + penalty_on_grid, axis=1)]


def garrote_penalty():
    """Antoniadis (2007): the integral of this slope."""
    return cumulative_trapezoid((np.sqrt(GRID**2 + 4 * THRESHOLD**2) - GRID) / 2, GRID, initial=0)


@pytest.mark.parametrize(
    ("penalty", "on_grid"),
    [(Nuclear(), THRESHOLD * GRID), (Squared(), THRESHOLD * GRID**2 / 2), (Garrote(), garrote_penalty())],
    ids=["nuclear", "squared", "garrote"],
)
def test_prox_is_the_brute_force_minimum(penalty, on_grid):
    prox = MAGNITUDES * penalty.gain(MAGNITUDES, THRESHOLD)
    np.testing.assert_allclose(prox, brute_force(on_grid), atol=2e-4)


def test_log_sum_prox_is_the_largest_local_minimum():
    cost = (GRID - MAGNITUDES[:, None]) ** 2 / 2 + THRESHOLD**2 / 4 * np.log(GRID + 1e-12)
    falling = np.diff(cost, axis=1) < 0
    expected = np.where(falling, GRID[1:], 0).max(axis=1)
    np.testing.assert_allclose(MAGNITUDES * LogSum().gain(MAGNITUDES, THRESHOLD), expected, atol=2e-4)


def test_truncation_spares_the_largest_values_and_shrinks_the_rest():
    prox = MAGNITUDES * Nuclear(spared=2 / 7).gain(MAGNITUDES, THRESHOLD)
    np.testing.assert_allclose(prox, [*brute_force(THRESHOLD * GRID)[:5], *MAGNITUDES[5:]], atol=2e-4)


def test_a_full_leak_gives_the_wiener_gain():
    wiener = MAGNITUDES**2 / (MAGNITUDES**2 + THRESHOLD**2)
    np.testing.assert_allclose(Garrote(leak=1).gain(MAGNITUDES, THRESHOLD), wiener)


@pytest.mark.parametrize("penalty", [Nuclear(), Squared(), LogSum(), Garrote(), Garrote(0.5)], ids=repr)
def test_gains_lie_between_zero_and_one_even_at_the_extremes(penalty):
    gains = penalty.gain(np.array([0, 1e-30, 1, 1e12], np.float32), 1e-3)
    assert gains.dtype == np.float32
    assert ((gains >= 0) & (gains <= 1)).all()


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("shape", [(3, 4, 7), (3, 7, 4), (2, 1, 5), (100, 3, 1400)])
def test_shrinking_through_the_gram_matrix_matches_the_svd(made, shape, dtype):
    matrices = made.noise(shape, dtype)
    left, values, right = np.linalg.svd(matrices, full_matrices=False)
    expected = left * np.maximum(values - 1.5, 0)[:, None] @ right
    shrunk = scale_singular_values(matrices, lambda values: Nuclear().gain(values, 1.5))
    np.testing.assert_allclose(shrunk, expected, atol=1e-9)


@pytest.mark.parametrize("dtype", [float, complex])
def test_no_orthogonal_matrix_is_nearer_than_the_procrustes_one(made, dtype):
    matrix, others = made.noise((3, 3), dtype), np.linalg.qr(made.noise((5000, 3, 3), dtype)).Q
    nearest = nearest_orthogonal(matrix)
    np.testing.assert_allclose(nearest @ nearest.conj().T, np.eye(3), atol=1e-12)
    assert np.linalg.norm(nearest - matrix) <= np.linalg.norm(others - matrix, axis=(1, 2)).min()
