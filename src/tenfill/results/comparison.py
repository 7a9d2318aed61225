"""Each method's error on hidden cells and its time, beside the plain fills."""

import math
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from tenfill.arrays import Array, is_complex, moved_to, to_host
from tenfill.core.trusting import coding_for
from tenfill.errors import InputError
from tenfill.kinds.number import Number
from tenfill.measure.exam import hidden_in
from tenfill.measure.holdout import hold_out
from tenfill.methods.auto import Auto
from tenfill.numerics.baselines import linear_fill, mean_fill
from tenfill.plan.gaps import count
from tenfill.plan.jobs import Entry, Job
from tenfill.plan.sentinels import extremes
from tenfill.problem import Problem
from tenfill.results.wording import figure, table

Filler = Callable[[Job], dict[Hashable, Array]]


@dataclass(frozen=True)
class Score:
    method: str
    rmse: float  # over all hidden cells
    relative: float  # the error over that of the mean, with each variable counted in its own scale
    psnr: float | None  # in dB over all cells, with `keep`; None too if the fill is exact
    seconds: float
    variables: dict[str, float]  # the RMSE of each named variable


@dataclass(frozen=True, repr=False)
class Comparison:
    """The outcome of `compare`. It prints as a table, and `comparison["auto"]` is one row."""

    scores: tuple[Score, ...]
    hidden: int
    keep: float | None
    refused: dict[str, str]  # why each method that has no row does not suit the data

    def __getitem__(self, method: str) -> Score:
        return {score.method: score for score in self.scores}[method]

    @property
    def best(self) -> Score:
        return min(self.scores, key=lambda score: score.relative)

    def summary(self) -> dict[str, Any]:
        """The table, fit for JSON."""
        methods = [asdict(score) for score in self.scores]
        facts = {"hidden": self.hidden, "keep": self.keep, "best": self.best.method}
        return {**facts, "methods": methods, "refused": dict(self.refused)}

    def __repr__(self) -> str:
        columns = {"method": [score.method for score in self.scores]}
        if len(self.best.variables) < 2:  # errors in unlike units cannot be pooled
            columns["RMSE"] = [figure(score.rmse) for score in self.scores]
        columns["error / mean's"] = [f"{score.relative:.3f}" for score in self.scores]
        if self.keep is not None:
            columns["PSNR (dB)"] = ["exact" if s.psnr is None else f"{s.psnr:.2f}" for s in self.scores]
        columns["seconds"] = [f"{score.seconds:.2f}" for score in self.scores]
        how = "shaped like the real gaps" if self.keep is None else f"at random, keeping {100 * self.keep:g}%"
        rows = table([list(columns), *zip(*columns.values(), strict=True)])
        lines = [f"Hid {self.hidden:,} observed cells, {how}.", *rows, f"Best: {self.best.method}."]
        return "\n".join(lines + [f"Not run: {method}: {why}" for method, why in self.refused.items()])


@dataclass(frozen=True)
class _Test:
    """One variable with some of its observed cells hidden."""

    entry: Entry
    kind: Number
    given: np.ndarray
    hidden: np.ndarray
    truth: np.ndarray  # at the hidden cells
    weights: np.ndarray  # of mean 1, under which those lie as deep in gaps as the real ones do
    cells: int  # observed, whether hidden or not
    peak: float  # the range of the values, from zero if none is negative

    def squared_error(self, estimate: np.ndarray) -> float:
        errors = self.kind.misses(self.entry.limits.apply(estimate[self.hidden]), self.truth)
        return float(np.vdot(errors, self.weights * errors).real)

    def mean(self) -> np.ndarray:
        axes = enumerate(self.entry.cube.axes)
        return mean_fill(self.given, tuple(index for index, axis in axes if axis.kind == "variables"))

    def linear(self) -> tuple[np.ndarray, float]:
        """Interpolation along whichever axis turns out best, and the time for that axis alone."""
        mean = self.mean()

        def along(index: int) -> tuple[np.ndarray, float]:
            start = time.perf_counter()
            filled = linear_fill(self.given, index, self.entry.cube.axes[index].positions)
            return np.where(np.isnan(filled), mean, filled), time.perf_counter() - start

        return min(map(along, range(self.given.ndim)), key=lambda trial: self.squared_error(trial[0]))


def compare_methods(
    jobs: Sequence[Job], solvers: Sequence[tuple[str, Filler]], keep: float | None, seed: int
) -> Comparison:
    rng = np.random.default_rng(seed)
    if all(entry.variable.is_category for job in jobs for entry in job.entries):
        raise InputError("Only numbers are scored, and these are categories. Name a variable of numbers too.")
    posed, tests = [], {}
    for job in jobs:
        problem = job.problem()
        values, wanted = to_host(problem.values), to_host(problem.wanted)
        observed = ~np.isnan(values)
        part: Any = (..., slice(len(job.entries))) if job.stacking.stacked else ...
        if keep is None:
            weights = hidden_in(problem.on_the_host(), hold_out, rng)[1]
        else:
            weights = np.zeros(values.shape)
            weights[part] = observed[part] & (rng.random(observed[part].shape) >= keep)
        hidden = weights > 0
        if keep is not None and np.array_equal(hidden[part], observed[part]):
            raise InputError("No cell would be left to learn from. Keep a larger share, or give more data.")
        given = np.where(hidden, np.nan, values)
        arrays = (moved_to(array, problem.values) for array in (given, wanted | hidden))
        posed.append(job.posing(replace(problem, values=next(arrays), wanted=next(arrays))))
        for entry, kind, own in zip(
            job.entries, _kinds(job, problem), job.split(weights).values(), strict=True
        ):
            if own.any() and not entry.variable.is_category:
                tests[entry.variable.name] = _hide(entry, kind, own)
    if not tests:
        raise InputError("Too few cells are observed to hide any. Give more data, or keep a smaller share.")

    start = time.perf_counter()
    means = {name: test.squared_error(test.mean()) for name, test in tests.items()}
    rows = [("mean", means, time.perf_counter() - start)]
    lines = {name: test.linear() for name, test in tests.items()}
    errors = {name: tests[name].squared_error(line) for name, (line, _) in lines.items()}
    rows.append(("linear", errors, sum(seconds for _, seconds in lines.values())))
    del lines
    refused = {}
    for method, solve in solvers:
        start = time.perf_counter()
        estimates: dict[Hashable, np.ndarray] = {}
        try:
            for job in posed:
                estimates |= solve(job)
        except InputError as refusal:  # the rows so far may have taken minutes
            refused[method] = str(refusal)
            continue
        seconds = time.perf_counter() - start
        rows.append((method, {name: t.squared_error(estimates[name]) for name, t in tests.items()}, seconds))
    scores = tuple(_score(*row, tests, means, keep is not None) for row in rows)
    return Comparison(scores, sum(test.truth.size for test in tests.values()), keep, refused)


def _kinds(job: Job, problem: Problem) -> Iterator[Number]:
    """As `auto` finds them, so that every method's angles are scored alike, and as angles."""
    coding, variables = coding_for(problem, Auto()), len(job.entries) + len(job.context)
    for at in range(len(job.entries)):
        own = coding.kinds[at::variables] if coding else ()
        yield own[0] if len(set(own)) == 1 else Number()


def _hide(entry: Entry, kind: Number, weights: np.ndarray) -> _Test:
    values, hidden = to_host(entry.floats), weights > 0
    low, high = extremes(np.abs(values) if is_complex(values) else values)
    truth = values[hidden].astype(np.promote_types(values.dtype, float))
    given = np.where(hidden, np.nan, values)
    return _Test(
        entry,
        kind,
        given,
        hidden,
        truth,
        weights[hidden] / weights[hidden].mean(),
        count(entry.cells.observed),
        high - min(low, 0),
    )


def _score(
    method: str,
    errors: dict[Hashable, float],
    seconds: float,
    tests: dict[Hashable, _Test],
    means: dict[Hashable, float],
    with_psnr: bool,
) -> Score:
    hidden = {name: test.truth.size for name, test in tests.items()}
    varying = [name for name in tests if means[name]]
    ratios = [errors[name] / means[name] for name in varying]
    relative = math.sqrt(np.average(ratios, weights=[hidden[name] for name in varying])) if varying else 1.0
    each = {str(name): math.sqrt(errors[name] / hidden[name]) for name in tests if name is not None}
    rmse = math.sqrt(sum(errors.values()) / sum(hidden.values()))
    return Score(method, rmse, relative, _psnr(errors, tests) if with_psnr else None, seconds, each)


def _psnr(errors: dict[Hashable, float], tests: dict[Hashable, _Test]) -> float | None:
    """Pooled over kept and hidden cells alike, as the literature on completion does."""
    noise = sum(errors[name] / (test.peak or 1.0) ** 2 for name, test in tests.items())
    return 10 * math.log10(sum(test.cells for test in tests.values()) / noise) if noise else None
