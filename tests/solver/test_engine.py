from itertools import combinations

import array_api_strict
import cvxpy as cp
import numpy as np
import pytest
from scipy import fft

from tenfill import ConvergenceWarning
from tenfill.arrays import to_host
from tenfill.numerics.transforms import Basis
from tenfill.penalties import Fit, Garrote, LogSum, Nuclear, Squared
from tenfill.problem import Axis
from tenfill.schedule import Schedule
from tenfill.solver.engine import Observations, solve
from tenfill.terms import Patches, Roughness, Slices, Spectrum, Term, Unfolding

PAIRS = list(combinations(range(3), 2))
STEADY = Schedule(0.1, growth=1.0, cap=5000)  # a constant mu: plain ADMM, which reaches the optimum
SHORT = Schedule(1.0, 0.1, 3, haste=1.5, proximal=0.1)

KINDS = {
    "learned": ([Term(Slices(pair)) for pair in PAIRS], None),
    "fourier": ([Term(Slices((0, 1), "dft", merged=True)), Term(Slices((1, 2), "dft"))], None),
    "truncated": ([Term(Unfolding(1), Nuclear(0.2)), Term(Unfolding(2), Squared())], None),
    "product": ([Term(Unfolding(axis), LogSum(), product=True) for axis in range(3)], None),
    "spectrum": ([Term(Spectrum(("principal", "dct", "learned"), (1, 2)), Garrote(0.5))], None),
    "patches": ([Term(Patches((4, 3, 3), (1, 2), group=8), Garrote())], None),
    "differences": ([Term(Slices((0, 1), "dct"), difference=2)], None),
    "roughness": ([Roughness((0.5, 1.0, 1.0), (0,), 0.5), Term(Unfolding(0))], None),
    "fit": ([Term(Unfolding(1))], Fit(Nuclear(), 0.3)),
}


def solved(terms, given, schedule, xp=np, **options):
    known = xp.asarray(np.nan_to_num(given))
    gaps = xp.asarray(np.isnan(given).astype(given.real.dtype))
    data = Observations(known, gaps, (Axis(),) * given.ndim)
    return solve(terms, data, 0 * known, schedule, **options)


def slice_norms(x, shape, pair):
    """In CVXPY, the nuclear norms of a flat array's slices after the DCT."""
    (other,) = {0, 1, 2} - set(pair)
    transform = fft.dct(np.eye(x.size).reshape(*shape, -1), axis=other, norm="ortho")
    return sum(
        cp.normNuc(cp.reshape(rows.reshape(-1, x.size) @ x, rows.shape[:2], order="C"))
        for rows in np.moveaxis(transform, other, 0)
    )


def assert_optimal(x, cost, constraints, values):
    optimum = cp.Problem(cp.Minimize(cost), constraints).solve(cp.CLARABEL)
    expected, x.value = x.value, values.ravel()
    assert cost.value == pytest.approx(optimum, rel=1e-5)
    np.testing.assert_allclose(x.value, expected, atol=5e-3)


@pytest.fixture
def small(made):
    given = made.gaps(made.low_rank((4, 5, 3)) + 0.2 * made.noise((4, 5, 3)))
    seen = np.flatnonzero(~np.isnan(given))
    x = cp.Variable(given.size)
    return given, x, x[seen] - given.flat[seen]


def test_the_convex_model_reaches_the_optimum_that_cvxpy_finds(small):
    (given, x, misfit), weights = small, dict(zip(PAIRS, (0.5, 0.2, 0.3), strict=True))
    terms = [Term(Slices(pair, "dct"), weight=weight) for pair, weight in weights.items()]
    cost = sum(weight * slice_norms(x, given.shape, pair) for pair, weight in weights.items())
    assert_optimal(x, cost, [misfit == 0], solved(terms, given, STEADY, tolerance=1e-7).values)


def test_differences_and_roughness_reach_the_optimum_that_cvxpy_finds(small):
    given, x, misfit = small
    cells = np.arange(given.size).reshape(given.shape)
    cost = slice_norms(x[np.roll(cells, -1, 1).ravel()] - x, given.shape, (0, 1))
    cost += 0.7 / 2 * cp.sum_squares(x[cells[1:].ravel()] - x[cells[:-1].ravel()])
    terms = [Term(Slices((0, 1), "dct"), difference=1), Roughness((1.0, 0.0, 0.0), weight=0.7)]
    assert_optimal(x, cost, [misfit == 0], solved(terms, given, STEADY, tolerance=1e-7).values)


@pytest.mark.parametrize(
    ("penalty", "loss"),
    [(Nuclear(), cp.norm1), (Squared(), lambda e: cp.sum_squares(e) / 2)],
    ids=["l1", "l2"],
)
def test_a_loose_fit_reaches_the_optimum_that_cvxpy_finds(small, penalty, loss):
    given, x, misfit = small
    solution = solved([Term(Slices((0, 1), "dct"))], given, STEADY, tolerance=1e-7, fit=Fit(penalty, 0.7))
    assert_optimal(x, slice_norms(x, given.shape, (0, 1)) + 0.7 * loss(misfit), [], solution.values)


def test_theorem_1_residuals_vanish_and_transforms_stay_orthogonal(made):
    """mu grows by 1.1 and xi by 1.1 * 1.15, which is more than mu's square, as the hypotheses ask."""
    given = made.gaps(made.low_rank((7, 6, 5)) + 0.1 * made.noise((7, 6, 5)))
    schedule = Schedule(1.0, proximal=1e-6, proximal_growth=1.15, growth=1.1)
    terms = [Term(Slices(pair, "learned")) for pair in PAIRS]
    reports = [solved(terms, given, schedule, tolerance=limit).report for limit in (1e-2, 1e-4, 1e-6)]
    for report, limit in zip(reports, (1e-2, 1e-4, 1e-6), strict=True):
        assert report.reason == "converged"
        assert max(report.residual, report.change) < limit
    assert reports[0].steps < reports[1].steps < reports[2].steps
    matrices = [matrix for by_axis in reports[-1].transforms.values() for matrix in by_axis.values()]
    assert sorted(map(len, matrices)) == [5, 6, 7]
    for matrix in matrices:
        np.testing.assert_allclose(matrix @ matrix.T, np.eye(len(matrix)), atol=1e-10)
        assert not np.allclose(matrix, fft.dct(np.eye(len(matrix)), axis=0, norm="ortho"), atol=0.05)


def test_a_finished_schedule_is_a_normal_stop_and_a_reached_cap_warns(made):
    terms, given = [Term(Unfolding(0))], made.gaps(made.noise((6, 6)))
    report = solved(terms, given, Schedule(steps=7)).report
    assert (report.reason, report.steps) == ("schedule", 7)
    with pytest.warns(ConvergenceWarning, match="3 steps"):
        report = solved(terms, given, Schedule(cap=3), tolerance=1e-9).report
    assert (report.reason, report.steps) == ("cap", 3)


def test_a_term_of_weight_zero_changes_nothing(made):
    terms, given = [Term(Unfolding(0))], made.gaps(made.noise((6, 5, 4)))
    both = solved([*terms, Term(Unfolding(1), weight=0)], given, SHORT)
    np.testing.assert_array_equal(both.values, solved(terms, given, SHORT).values)


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_term_gives_numpys_answer_on_other_arrays(made, kind, dtype, other):
    (terms, fit), given = KINDS[kind], made.gaps(made.noise((4, 9, 10), dtype))
    expected = solved(terms, given, SHORT, fit=fit).values
    values = to_host(solved(terms, given, SHORT, other, fit=fit).values)
    assert values.dtype == expected.dtype == dtype
    np.testing.assert_allclose(values, expected, atol=2e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_no_array_is_made_on_another_device(made, kind, monkeypatch):
    """The strict library refuses to mix its pretend devices, or to copy from them for a report."""
    monkeypatch.setattr(Basis, "learned_matrices", lambda _: {})
    (terms, fit), device = KINDS[kind], array_api_strict.Device("device1")
    given = made.gaps(made.noise((4, 9, 10), np.float32))
    known, gaps = (
        array_api_strict.asarray(x.astype(np.float32), device=device)
        for x in (np.nan_to_num(given), np.isnan(given))
    )
    solution = solve(terms, Observations(known, gaps, (Axis(),) * 3), known, SHORT, fit=fit)
    assert solution.values.device == device


@pytest.mark.parametrize("kind", KINDS)
def test_no_step_makes_a_trip_to_or_from_the_host(made, kind):
    torch, events = pytest.importorskip("torch"), []
    trips = {"item", "tolist", "numpy", "cpu", "nonzero", "__array__", "__bool__", "__float__", "__int__"}

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            events.append(function.__name__)
            return function(*args, **(kwargs or {}))

    (terms, fit), given = KINDS[kind], made.gaps(made.noise((4, 9, 10), np.float32))
    ends = []
    with Watch():
        solved(terms, given, SHORT, torch, fit=fit, tick=lambda: ends.append(len(events)))
    assert len(ends) == SHORT.steps
    assert not trips & set(events[: ends[-1]])
    assert trips & set(events[ends[-1] :])  # the report's figures, which shows that the watch works
    uploads = {"asarray", "as_tensor", "tensor"}
    assert uploads & set(events[: ends[0]])
    assert not uploads & set(events[ends[0] : ends[-1]])


@pytest.mark.parametrize("kind", KINDS)
def test_no_term_needs_the_transpose_that_cupy_lacks(made, kind, monkeypatch):
    monkeypatch.delattr(type(array_api_strict.asarray(0)), "mT")
    (terms, fit), given = KINDS[kind], made.gaps(made.noise((4, 9, 10), np.complex64))
    assert solved(terms, given, SHORT, array_api_strict, fit=fit).values.shape == given.shape
