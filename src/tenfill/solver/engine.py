"""The one solver: the paper's Algorithm 2, for any sum of terms and any fit to the observed cells."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import prod
from typing import Literal

import numpy as np

from tenfill.arrays import Array, namespace, real_dtype
from tenfill.errors import ConvergenceWarning
from tenfill.numerics.differences import difference, difference_adjoint
from tenfill.numerics.multilevel import conjugate_gradients
from tenfill.penalties import Fit
from tenfill.problem import Axis
from tenfill.schedule import Schedule
from tenfill.terms import Roughness, Term
from tenfill.terms.term import check_axes
from tenfill.threads import each

INNER_STEPS = 4  # of conjugate gradients, in each update of X that involves differences


@dataclass(frozen=True)
class Observations:
    values: Array  # at about unit scale, and 0 in the gaps
    gaps: Array  # 1.0 in the gaps and 0.0 elsewhere: multiplying is far faster than selecting
    axes: tuple[Axis, ...]


@dataclass(frozen=True)
class Report:
    """Why a solve stopped, and its largest residuals in units of the data's scale."""

    reason: Literal["schedule", "converged", "cap"]
    steps: int
    change: float  # of the fill and the learned transforms, in the last step
    residual: float  # between the fill and any term's copy of it
    transforms: dict[str, dict[int, np.ndarray]] = field(default_factory=dict, repr=False, compare=False)


@dataclass(frozen=True)
class Solution:
    values: Array  # what the terms agree on, at every cell
    report: Report


class Split:
    """A term's own copy of X, and the multiplier (over mu) that ties the two together."""

    def __init__(self, term: Term, x: Array, level: float) -> None:
        check_axes(() if term.difference is None else (term.difference,), x)
        self.term, self.shrinker = term, term.view.shrinker(x)
        self.copy: Array = None
        self.dual = namespace(x).zeros_like(x)
        self.mu = term.weight * term.penalty.mu(level, self.shrinker.size)
        self.rank: Array = 1.0
        self.residual: Array = 0.0

    def shrink(self, x: Array, level: float, inertia: float, stride: Array, measure: bool) -> None:
        xp, threshold = namespace(x), level * self.shrinker.size
        seen = x if self.term.difference is None else difference(x, self.term.difference)
        target = seen + self.dual
        if inertia and self.copy is not None:
            target, threshold = (target + inertia * self.copy) / (1 + inertia), threshold / (1 + inertia)

        def gain(magnitudes: Array) -> Array:
            gains = self.term.penalty.gain(magnitudes, threshold)
            if self.term.product:
                self.rank = 1 + xp.sum(xp.log1p(gains * magnitudes / self.shrinker.size))
            return gains

        self.copy = None  # free it before its successor is made
        self.copy = self.shrinker.shrink(target, gain, inertia)
        apart = seen - self.copy
        if measure:
            self.residual = xp.max(xp.abs(apart))
        if stride is not None and self.term.difference is None:
            apart *= stride
        self.dual += apart

    def pull(self, level: float, ranks: Array) -> Array:
        """Move on to the next level, and return this term's share of the right-hand side for X."""
        factor = ranks / self.rank if self.term.product else 1.0
        mu = factor * self.term.weight * self.term.penalty.mu(level, self.shrinker.size)
        self.dual *= self.mu / mu
        self.mu = mu
        pull = self.copy - self.dual
        pull *= mu
        return pull if self.term.difference is None else difference_adjoint(pull, self.term.difference)


def total(arrays: Sequence[Array]) -> Array:
    """The sum, made in the first array."""
    first = arrays[0]
    for array in arrays[1:]:
        first += array
    return first


def steps_of(terms: Sequence[Term | Roughness], schedule: Schedule) -> int:
    """Roughness alone is one linear system, whose conjugate gradients take at most the schedule's steps."""
    return schedule.steps if any(isinstance(term, Term) and term.weight for term in terms) else 1


def solve(
    terms: Sequence[Term | Roughness],
    data: Observations,
    start: Array,
    schedule: Schedule,
    tolerance: float | None = None,
    fit: Fit | None = None,
    tick: Callable[[], None] = lambda: None,
) -> Solution:
    """Minimise the sum of the terms, from `start`. `tick` is called after each step."""
    xp, to_tolerance = namespace(start), tolerance is not None
    x = start if fit else data.values + data.gaps * start
    level = schedule.level(0, to_tolerance)
    splits = [Split(term, x, level) for term in terms if isinstance(term, Term) and term.weight]
    roughness = [term for term in terms if isinstance(term, Roughness)]
    gradients = [term.gradient(x, data.axes) for term in roughness]
    plain = not gradients and all(split.term.difference is None for split in splits)
    stride = None if schedule.haste == 1 or fit else schedule.haste - (schedule.haste - 1) * data.gaps
    stride = stride if stride is None else xp.astype(stride, real_dtype(x))

    def update(x: Array, right: Array, inertia: float) -> Array:
        """The X that is nearest to all the copies and fits the data: lines 3 and 4."""
        anchor = inertia * sum(split.mu for split in splits)
        stiffness = anchor + sum(split.mu for split in splits if split.term.difference is None)
        right = right + anchor * x if inertia else right
        if plain and fit:
            misfit = right / stiffness - data.values
            gain = fit.penalty.gain(xp.abs(misfit), fit.weight / stiffness)
            return data.values + misfit * (gain + data.gaps * (1 - gain))
        if plain:
            right *= data.gaps
            right *= 1 / stiffness
            return right + data.values

        def operator(x: Array) -> Array:
            parts = [gradient(x) for gradient in gradients] + ([stiffness * x] if splits else [])
            for split in splits:
                if (axis := split.term.difference) is not None:
                    parts.append(split.mu * difference_adjoint(difference(x, axis), axis))
            return total(parts)

        if splits:
            return conjugate_gradients(operator, right, x, data.gaps, INNER_STEPS)
        precondition = roughness[0].preconditioner(data.gaps) if schedule.steps > 1 else None
        settled = tolerance or schedule.end
        return conjugate_gradients(operator, right, x, data.gaps, schedule.steps, precondition, settled)

    last = schedule.cap if to_tolerance else steps_of(terms, schedule)
    for step in range(1, last + 1):
        measure, inertia = to_tolerance or step == last, schedule.inertia(step - 1)
        each(partial(Split.shrink, x=x, level=level, inertia=inertia, stride=stride, measure=measure), splits)
        level = schedule.level(step, to_tolerance)
        ranks = prod(split.rank for split in splits)
        pulls = each(partial(Split.pull, level=level, ranks=ranks), splits)
        previous, x = x, update(x, total(pulls) if pulls else 0.0, inertia)
        del pulls
        tick()
        if measure:  # the only trip from a device to the host
            change = max([float(xp.max(xp.abs(x - previous))), *(float(s.shrinker.turn) for s in splits)])
            residual = max((float(split.residual) for split in splits), default=0.0)
            if tolerance is not None and max(change, residual) < tolerance:
                break

    reason: Literal["schedule", "converged", "cap"] = "schedule"
    if tolerance is not None:
        reason = "converged" if max(change, residual) < tolerance else "cap"
    if reason == "cap":
        message = (
            f"Stopped after {step} steps at {max(change, residual):.1e}. Raise the cap or the tolerance."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    if plain and splits and not fit:  # stopped early, X still leans on the multipliers; the copies do not
        x = total([split.mu * split.copy for split in splits]) / sum(split.mu for split in splits)
    learned = {s.term.label: s.shrinker.basis.learned_matrices() for s in splits if s.shrinker.basis}
    return Solution(x, Report(reason, step, change, residual, {k: v for k, v in learned.items() if v}))
