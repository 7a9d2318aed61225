"""What `fill` returns: the filled data, its errors and draws, and a summary."""

import math
import time
import warnings
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tenfill.arrays import Array, namespace
from tenfill.containers.cube import Cube
from tenfill.core.apply import Recovery
from tenfill.core.sampler import Sampler, check_measured
from tenfill.errors import InputError
from tenfill.models.model import Model
from tenfill.numerics.tiles import Box
from tenfill.plan.jobs import Entry, Job, Plan
from tenfill.results.audits import audits
from tenfill.results.estimate import Estimate, check_count, detached, score_of
from tenfill.results.outcome import Outcome, by_variable, counts_of, nowhere
from tenfill.results.wording import describe_fill
from tenfill.solver.engine import Report

if TYPE_CHECKING:
    from matplotlib.figure import Figure


Place = Mapping[int | str, int]


class Result(Outcome):
    """The outcome of `fill`. Print it for a summary.

    Attributes:
        filled: The data with its gaps filled, in its own type, shape, dtype and labels.
        denoised: The same with observed cells cleaned too. None without `denoise=True`.
        model: What was learned. None if there was nothing to fill.
        reports: Why each solve stopped, and its residuals.
    """

    def __init__(
        self,
        plan: Plan,
        solved: Sequence[tuple[Job, Recovery]],
        denoise: bool,
        settings: Mapping[str, Any],
        start: float,
    ) -> None:
        super().__init__(plan, solved, settings)
        estimates = by_variable(solved, "values")
        self._changes = {name: entry.change(estimates.get(name)) for name, entry in self._entries.items()}
        self.filled: Any = self._container.replace(self._changes)
        self.denoised: Any = _rewritten(plan, estimates) if denoise else None
        self._solved = solved
        self._std = by_variable(solved, "std")
        self._uninformed = by_variable(solved, "uninformed")
        self._outliers = by_variable(solved, "outliers")
        self._nothing_to_learn = bool(solved) and all(answer.nothing_to_learn for _, answer in solved)
        self._audits = audits(solved)
        self._kinds = {name: kind for job, answer in solved for name, kind in _kinds(job, answer.model)}
        self._context = list(dict.fromkeys(str(e.variable.name) for job, _ in solved for e in job.context))
        self.reports: tuple[Report, ...] = tuple(report for _, answer in solved for report in answer.reports)
        self._settings["seconds"] = time.perf_counter() - start

    @cached_property
    def _figures(self) -> tuple[list[dict[str, Any]], dict[Hashable, Any]]:
        """The counts of each variable, and the root of the sum of its squared errors, or of its chances."""
        masks = self._masks({"uninformed": self._uninformed, "outliers": self._outliers})
        roots = {name: std**0.5 for name, std in self._std.items() if name in self._categories}
        return self._measure(masks, self._std | roots)

    @cached_property
    def _categories(self) -> set[Hashable]:
        named = {name for name, entry in self._entries.items() if entry.variable.is_category}
        return named | {name for name, kind in self._kinds.items() if kind.startswith("category")}

    def _measure(self, masks: Iterator[Mapping[str, Array]], std: Mapping[Hashable, Array]) -> Any:
        return counts_of(masks), {name: norm(errors) for name, errors in std.items()}

    @property
    def rmse(self) -> float | None:
        """The root mean square of `std` over the gaps in numbers. None if none of those was held out."""
        return self._rmse([name for name in self._entries if name not in self._categories])

    @cached_property
    def _fills(self) -> dict[Hashable, int]:
        return {name: own["filled"] for name, own in zip(self._entries, self._figures[0], strict=True)}

    def _rmse(self, names: Collection[Hashable]) -> float | None:
        norms = self._figures[1]
        known = [name for name in names if not math.isnan(norms.get(name, math.nan))]
        cells = sum(self._fills[name] for name in known)
        return math.hypot(*(norms[name] for name in known)) / math.sqrt(cells) if cells else None

    @cached_property
    def std(self) -> Any:
        """The expected error of each cell, 0 where none was filled, and NaN where it is not known.

        For a category it is the chance that the fill is wrong. None if nothing was held out.
        """
        return self._label(self._std, _unknown) if self._std else None

    def draws(self, n: int, seed: int = 0) -> Iterator[Any]:
        """Plausible completions, each like `filled`, made one at a time.

        They average to the fill and spread by `std`, and their errors go together as the true ones do.
        So the spread of any figure over them is its error. The first few are the same whatever `n` is.
        """
        check_count("number of draws", n, 0)
        check_count("seed", seed, 0)
        samplers = self._samplers
        return (
            self._completed([sampler.draw((int(seed), number, at)) for at, sampler in enumerate(samplers)])
            for number in range(n)
        )

    def interval(self, level: float = 0.9) -> tuple[Any, Any]:
        """The low and the high end, each like `filled`, between which each truth lies with that chance.

        An angle's arc runs upwards from low to high, perhaps across the seam. A category's ends are its fill.
        """
        score, samplers = score_of(level), self._samplers
        low, high = (self._completed([each.quantile(end) for each in samplers]) for end in (-score, score))
        return low, high

    def estimate(
        self, function: Callable[[Any], Any], n: int = 100, *, level: float = 0.9, seed: int = 0
    ) -> Estimate:
        """A figure of the filled data, such as a total or a trend, with the error that the gaps give it.

        Args:
            function: Takes data like `filled`, and returns numbers, arrays, pandas or xarray objects,
                or a tuple or dictionary of those.
            n: The number of draws.
            level: The chance that the true figure lies between `low` and `high`.
        """
        check_count("number of draws", n, 2)
        score_of(level)
        if not callable(function):
            raise InputError("estimate takes a function of the filled data, such as lambda data: data.sum().")
        return Estimate.of(self._computed([detached(function(draw)) for draw in self.draws(n, seed)]), level)

    @cached_property
    def _samplers(self) -> list[Any]:
        for _, answer in self._solved:
            check_measured(answer)
        if unknown := self._unknown_errors():
            warnings.warn(
                f"The error of {', '.join(unknown)} is not known, so its draws and intervals hold the fill. "
                "It needs more observed cells.",
                stacklevel=4,
            )
        return [self._sampler(job, answer) for job, answer in self._solved]

    def _unknown_errors(self) -> list[str]:
        norms = self._figures[1].items()
        return [self._entries[name].variable.title for name, size in norms if math.isnan(size)]

    def _sampler(self, job: Job, answer: Recovery) -> Any:
        return Sampler(job.problem(), answer, limits_of(job))

    def _computed(self, figures: list[Any]) -> list[Any]:
        return figures

    def _completed(self, arrays: Sequence[Array]) -> Any:
        """The data with these values in its gaps: an array for each job."""
        pairs = zip(self._solved, arrays, strict=True)
        values = {name: own for (job, _), array in pairs for name, own in job.split(array).items()}
        return self._container.replace(
            {name: e.change(values.get(name)) for name, e in self._entries.items()}
        )

    @cached_property
    def uninformed(self) -> Any:
        """True at the filled cells that nothing informs. They hold a mean."""
        return self._label(self._uninformed, nowhere)

    @cached_property
    def outliers(self) -> Any:
        """True at the wild observed cells that were not trusted. They are unchanged in `filled`."""
        return self._label(self._outliers, nowhere)

    @property
    def transforms(self) -> Mapping[str, Mapping[int, Array]]:
        """The learned matrices by term and axis, from the last solve that learned any."""
        return next((report.transforms for report in reversed(self.reports) if report.transforms), {})

    def summary(self) -> dict[str, Any]:
        """Counts and errors, in all and for each variable in its own units, fit for JSON."""
        summary = self._summary(self._figures[0])
        for name, each in zip(self._entries, summary["variables"], strict=True):
            error, is_category = self._rmse([name]), name in self._categories
            each["rmse"], each["kind"] = None if is_category else error, self._kinds.get(name)
            each["wrong"] = error**2 if is_category and error is not None else None
        return {
            "rmse": self.rmse,
            "nothing_to_learn": self._nothing_to_learn,
            "learned_from": self._context,
            "denoised": self.denoised is not None,
            **summary,
        }

    def plot(self, variable: Hashable = None, at: Place | None = None) -> "Figure":
        """Draw the whole record, a close-up, held-out values beside their fills, and each variable's error.

        Args:
            variable: By default, the one with the most fills.
            at: The slice's position on some axes, such as {"time": 3}. By default, one rich in fills.
        """
        from tenfill.results.plotting.report import plot_fill
        from tenfill.results.plotting.subject import Subject, by_axis

        if variable is None:
            variable = self._most_filled()
        if variable not in self._entries:
            names = ", ".join(map(str, self._entries))
            raise InputError(f"No variable {variable!r} was filled. Name one of: {names}.")
        subjects = {
            name: Subject(entry, self._changes[name].values, self._std.get(name), self._audits.get(name))
            for name, entry in self._entries.items()
        }
        cube = self._entries[variable].cube
        positions = by_axis(cube, at or {})
        return plot_fill(subjects, variable, positions, *self._to_draw(cube, positions))

    def _most_filled(self) -> Hashable:
        pairs = zip(self._entries, self._figures[0], strict=True)
        return max(pairs, key=lambda pair: pair[1]["filled"])[0]

    def _to_draw(self, cube: Cube, at: Mapping[int, int]) -> tuple[Box | None, bool]:
        """The tile that maps are drawn from, if not the whole, and whether all fills are at hand."""
        return None, True

    def __str__(self) -> str:
        return describe_fill(self.summary())


def limits_of(job: Job) -> list[tuple[float, float]]:
    return [(entry.limits.low, entry.limits.high) for entry in (*job.entries, *job.context)]


def _kinds(job: Job, model: Model) -> Iterator[tuple[Hashable, str]]:
    """In words. A variable whose slices were found to be unlike quantities may have several."""
    found, count = model.coding.kinds if model.coding else (), len(job.entries) + len(job.context)
    for at, entry in enumerate(job.entries):
        own = found[at::count] if len(found) % count == 0 else ()
        yield entry.variable.name, "; ".join(dict.fromkeys(kind.name for kind in own)) or "number"


def _rewritten(plan: Plan, estimates: Mapping[Hashable, Array]) -> Any:
    entries = plan.entries.items()
    return plan.container.replace(
        {name: e.change(estimates.get(name), everywhere=True) for name, e in entries}
    )


def norm(std: Array) -> float:
    xp = namespace(std)
    peak = float(xp.max(std))  # dividing by it keeps the squares within range
    return peak and peak * math.sqrt(float(xp.sum(xp.square(std / peak))))


def _unknown(entry: Entry) -> Array:
    xp = namespace(entry.floats)
    return xp.where(entry.cells.wanted, math.nan, xp.zeros_like(xp.real(entry.floats)))
