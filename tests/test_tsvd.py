from itertools import combinations

import array_api_strict
import cvxpy
import numpy as np
import pytest
from scipy import fft, linalg

from tenfill import InputError, tsvd

SHAPE = (4, 5, 3, 4)
WEIGHTS = {(0, 1): 0.5, (0, 2): 0.2, (1, 3): 0.3, (2, 3): 0}
TRANSFORMS = {
    "dct": "dct",
    "dft": "dft",
    "identity": "identity",
    "mixed": {0: "dft", 1: linalg.helmert(5, full=True), 2: "dct", -1: "dft"},
}

every_transform = pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
every_field = pytest.mark.parametrize("dtype", [float, complex])
some_pairs = pytest.mark.parametrize("axes", [(0, 1), (3, 1), (-2, 0)])


def random(shape, dtype=float, seed=0):
    real, imaginary = np.random.default_rng(seed).normal(size=(2, *shape))
    return real + 1j * imaginary if dtype is complex else real


def transformed_slices(a, axes, transform):
    """By SciPy, one axis at a time."""
    others = set(range(a.ndim)) - {axis % a.ndim for axis in axes}
    for axis in others:
        kind = transform if isinstance(transform, str) else transform.get(axis, transform[-1])
        if not isinstance(kind, str):
            a = np.apply_along_axis(kind.dot, axis, a)
        elif kind != "identity":
            a = {"dct": fft.dct, "dft": fft.fft}[kind](a, axis=axis, norm="ortho")
    a = np.moveaxis(a, axes, (-2, -1))
    return a.reshape(-1, *a.shape[-2:])


def inner(a, b):
    return np.vdot(a, b).real


@every_field
@pytest.mark.parametrize("depth", [1, 2, 5, 6])
def test_fourier_product_is_the_block_circulant_one(dtype, depth):
    a, b = random((3, 4, depth), dtype), random((4, 2, depth), seed=1)
    circulant = np.block([[a[:, :, row - column] for column in range(depth)] for row in range(depth)])
    expected = circulant @ np.vstack(b.transpose(2, 0, 1))
    product = tsvd.product(a, b, transform="dft") * depth**0.5
    assert product.dtype == dtype
    np.testing.assert_allclose(np.vstack(product.transpose(2, 0, 1)), expected, atol=1e-12)


def test_fourier_transpose_reverses_all_slices_but_the_first():
    a = random((3, 4, 5), complex)
    expected = a.conj().transpose(1, 0, 2)[..., [0, 4, 3, 2, 1]]
    np.testing.assert_allclose(tsvd.transpose(a, transform="dft"), expected, atol=1e-12)


@every_field
@every_transform
@some_pairs
@pytest.mark.parametrize("flat", [False, True])
def test_svd_has_orthogonal_factors_and_a_diagonal_that_multiply_back(dtype, transform, axes, flat):
    a = np.ones(SHAPE, dtype) if flat else random(SHAPE, dtype)
    u, s, v = tsvd.svd(a, axes, transform)
    assert u.dtype == s.dtype == v.dtype == dtype
    whole = tsvd.product(
        tsvd.product(u, s, axes, transform), tsvd.transpose(v, axes, transform), axes, transform
    )
    np.testing.assert_allclose(whole, a, atol=1e-12)
    u, s, v, a = (transformed_slices(x, axes, transform) for x in (u, s, v, a))
    identity = np.eye(s.shape[-1])
    np.testing.assert_allclose(s, np.linalg.svdvals(a)[:, None] * identity, atol=1e-12)
    for factor in (u, v):
        np.testing.assert_allclose(factor.conj().mT @ factor - identity, 0, atol=1e-12)


@every_field
@every_transform
@some_pairs
def test_truncation_loses_only_the_least_singular_values(dtype, transform, axes):
    a = random(SHAPE, dtype)
    values = np.linalg.svdvals(transformed_slices(a, axes, transform))
    nearest = tsvd.truncate(a, 2, axes, transform)
    assert np.linalg.norm(a - nearest) == pytest.approx(np.linalg.norm(values[:, 2:]))
    assert tsvd.tubal_rank(nearest, axes, transform) == 2
    assert tsvd.tubal_rank(a, axes, transform) == values.shape[1]
    assert tsvd.svd(a, axes, transform, rank=2)[0].shape[axes[1]] == 2
    assert tsvd.spectral_norm(a, axes, transform) == pytest.approx(values.max())


@every_field
@every_transform
def test_norm_is_equation_1_and_is_convex(dtype, transform):
    def norm(x):
        return tsvd.norm(x, WEIGHTS, transform)

    a = random(SHAPE, dtype)
    sums = {pair: np.linalg.svdvals(transformed_slices(a, pair, transform)).sum() for pair in WEIGHTS}
    assert norm(a) == pytest.approx(sum(WEIGHTS[pair] * sums[pair] for pair in WEIGHTS))
    for seed, share in enumerate(np.linspace(0.1, 0.9, 5), 1):
        b = a + 0.3 * random(SHAPE, dtype, seed)
        assert norm(share * a + (1 - share) * b) <= share * norm(a) + (1 - share) * norm(b)


def test_each_pair_may_have_its_own_transform():
    a, weights = random((3, 4, 5)), {(0, 1): 2, (1, 2): 3}
    expected = 2 * tsvd.norm(a, (0, 1), "dft") + 3 * tsvd.norm(a, (1, 2), "identity")
    assert tsvd.norm(a, weights, {(0, 1): "dft", (1, 2): {}}) == pytest.approx(expected)


@every_field
@every_transform
@pytest.mark.parametrize("free", [False, True])
def test_subgradient_inequality_holds_where_the_norm_has_a_corner(dtype, transform, free):
    a = np.einsum("i,j,k,l", *(random((length,), dtype, length) for length in SHAPE))
    direction = 5 * random(SHAPE, dtype, 9)
    gradient = tsvd.subgradient(a, WEIGHTS, transform, free=direction if free else None)
    here = tsvd.norm(a, WEIGHTS, transform)
    assert inner(gradient, a) == pytest.approx(here)
    steps = [direction, gradient, *(random(SHAPE, dtype, seed) for seed in range(3))]
    for step in (size * step for size in (-1, -1e-3, 1e-3, 1) for step in steps):
        assert tsvd.norm(a + step, WEIGHTS, transform) >= here + inner(gradient, step) - 1e-10


@every_field
def test_free_part_reaches_the_subgradient_that_the_prox_implies(dtype):
    a = random(SHAPE, dtype)
    x = tsvd.prox(a, 2, (0, 2), "dft")
    np.testing.assert_allclose(tsvd.subgradient(x, (0, 2), "dft", free=(a - x) / 2), (a - x) / 2, atol=1e-10)
    assert not np.allclose(tsvd.subgradient(x, (0, 2), "dft"), (a - x) / 2)


@pytest.mark.parametrize(
    "weights", [{(0, 2): 1}, dict(zip(combinations(range(3), 2), (0.5, 0.2, 0.3), strict=True))]
)
def test_prox_is_the_minimum_that_a_general_solver_finds(weights):
    a = random((3, 4, 2))
    x, cells = cvxpy.Variable(a.size), np.eye(a.size).reshape(-1, *a.shape)
    norm = 0
    for pair, weight in weights.items():
        for operator in np.stack([transformed_slices(cell, pair, "dct") for cell in cells], axis=-1):
            matrix = cvxpy.reshape(operator.reshape(-1, a.size) @ x, operator.shape[:2], order="C")
            norm += weight * cvxpy.normNuc(matrix)
    cvxpy.Problem(cvxpy.Minimize(1.2 * norm + cvxpy.sum_squares(x - a.ravel()) / 2)).solve("CLARABEL")
    np.testing.assert_allclose(tsvd.prox(a, 1.2, weights).ravel(), x.value, atol=1e-3)


@every_transform
def test_no_nearby_complex_array_beats_the_prox(transform):
    def cost(x):
        return 1.5 * tsvd.norm(x, WEIGHTS, transform) + np.linalg.norm(x - a) ** 2 / 2

    a = random(SHAPE, complex)
    x = tsvd.prox(a, 1.5, WEIGHTS, transform)
    assert all(cost(x + 1e-3 * random(SHAPE, complex, seed)) > cost(x) for seed in range(20))
    assert cost(x) < min(cost(0.99 * x), cost(1.01 * x))


@pytest.mark.parametrize(
    ("given", "kept"), [("f2", "f4"), ("f4", "f4"), (">f8", "f8"), ("u1", "f8"), ("c8", "c8")]
)
def test_precision_follows_the_input_and_a_matrix_is_a_tensor(given, kept):
    a = np.diag([3, 1]).astype(given)
    shrunk = tsvd.prox(a, 2)
    assert shrunk.dtype == kept
    np.testing.assert_allclose(shrunk, np.diag([1, 0]), atol=1e-6)
    np.testing.assert_array_equal(a, np.diag([3, 1]))


@pytest.mark.parametrize("transform", ["dct", "dft"])
def test_any_array_api_library_gives_the_same_answers(transform):
    def answers(a):
        u, s, _ = tsvd.svd(a, transform=transform)
        rank = tsvd.tubal_rank(tsvd.product(u, s, transform=transform), transform=transform)
        shrunk = tsvd.prox(a, 1, transform=transform)
        return rank, np.asarray(tsvd.subgradient(shrunk, transform=transform, free=a))

    a = random((3, 4, 4))
    (rank, gradient), (strict_rank, strict_gradient) = answers(a), answers(array_api_strict.asarray(a))
    assert rank == strict_rank == 3
    np.testing.assert_allclose(strict_gradient, gradient, atol=1e-12)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda a: tsvd.product(a, a), r"\(4, any, 5\)"),
        (lambda a: tsvd.svd(a, (0, -3)), "not a pair"),
        (lambda a: tsvd.svd(a, (0, 3)), "no axis 3"),
        (lambda a: tsvd.svd(a * np.nan), "gaps"),
        (lambda a: tsvd.svd(np.ma.masked_less(a, 0)), "gaps"),
        (lambda a: tsvd.svd(a[0, 0]), "two axes"),
        (lambda a: tsvd.svd(a, transform=np.ones((5, 5))), "orthogonal"),
        (lambda a: tsvd.svd(a, transform=np.eye(4)), "length 5"),
        (lambda a: tsvd.svd(a, transform="learned"), "result.transforms"),
        (lambda a: tsvd.truncate(a, -1), "rank"),
        (lambda a: tsvd.norm(a, {(0, 1): -1}), "weights"),
        (lambda a: tsvd.norm(a, {(0, 1): 1, (0, 2): 1}, {(0, 1): "dct"}), "no transform"),
        (lambda a: tsvd.prox(a, -1), "threshold"),
        (lambda a: tsvd.subgradient(a, free=a[:2]), "shape"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call(random((3, 4, 5)))
