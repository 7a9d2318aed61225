"""Which covariates a job learns from. Each costs as much as a variable, and a category one for each label."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tenfill.arrays import is_complex
from tenfill.methods.method import Method
from tenfill.plan.jobs import Entry, Job, Plan
from tenfill.plan.stacking import stacking_for
from tenfill.problem import MAX_AXES

_MOST_CHANNELS = 48
_CELLS, _GROWTH = 2_000_000, 3  # covariates may add this many cells, or this many times the job's own
_SAMPLE, _BINS, _TARGETS = 20_000, 12, 16


@dataclass(frozen=True)
class _Offer:
    place: int
    channels: int
    worth: float


def informed(job: Job, plan: Plan, method: Method) -> Job:
    """With the covariates that `auto` can afford, or as many as a given model was learned with."""
    cube = job.entries[0].cube
    room = math.inf if method.detects else _expected(job, method)
    full = not job.stacking.stacked and len(job.stacking.axes) == MAX_AXES
    if room <= 0 or full or any(is_complex(entry.floats) for entry in job.entries):
        return job
    # They are read twice, so that only those that are taken are in memory together.
    offers = [_offer(place, entry, job) for place, entry in enumerate(plan.covariates(cube))]
    channels, taken = (
        min(_MOST_CHANNELS, max(_CELLS, _GROWTH * job.size) // math.prod(cube.shape)),
        set[int](),
    )
    for offer in sorted(offers, key=lambda offer: -offer.worth):
        fits = offer.worth > 0 and offer.channels <= channels
        if fits if method.detects else len(taken) < room and offer.channels <= _MOST_CHANNELS:
            taken.add(offer.place)
            channels -= offer.channels
    if not taken:
        return unaided(job, method)
    context = (
        *job.context,
        *(_narrowed(entry, job) for place, entry in enumerate(plan.covariates(cube)) if place in taken),
    )
    return replace(job, context=context, stacking=stacking_for(cube, stacked=True))


def unaided(job: Job, method: Method) -> Job:
    """Without covariates. A model that was learned with some still needs its axis of variables."""
    return (
        replace(job, stacking=stacking_for(job.entries[0].cube, True)) if _expected(job, method) > 0 else job
    )


def _narrowed(covariate: Entry, job: Job) -> Entry:
    """A covariate is no reason to solve in double precision."""
    single = all(entry.floats.dtype == np.float32 for entry in job.entries)
    if single and np.nanmax(np.abs(covariate.floats)) < np.finfo(np.float32).max ** 0.5:
        return replace(covariate, floats=covariate.floats.astype(np.float32, copy=False))
    return covariate


def _expected(job: Job, method: Method) -> int:
    """How many more variables the model has a kind for than the job has."""
    cube, coding = job.entries[0].cube, method.coding
    if not coding or len(job.stacking.axes) - job.stacking.stacked not in coding.axes:
        return 0
    slices = math.prod(n for axis, n in zip(cube.axes, cube.shape, strict=True) if axis.kind == "variables")
    return len(coding.kinds) // slices - len(job.entries) - len(job.context)


def _offer(place: int, covariate: Entry, job: Job) -> _Offer:
    values = covariate.floats.ravel()
    cells = np.random.default_rng(0).choice(values.size, min(values.size, _SAMPLE), replace=False)
    own = values[cells]
    if covariate.variable.is_category:
        edges = np.unique(values[~np.isnan(values)])
    else:
        edges = np.unique(np.quantile(values[~np.isnan(values)], np.linspace(0, 1, _BINS), method="lower"))
    bins = np.where(np.isnan(own), -1, edges.searchsorted(own))
    targets = [entry for entry in job.entries if entry.cells.wanted.any()] or job.entries
    worth = max(_worth(bins, entry, cells, covariate.variable.is_category) for entry in targets[:_TARGETS])
    return _Offer(place, len(edges) if covariate.variable.is_category else 1, worth)


def _worth(bins: np.ndarray, target: Entry, cells: np.ndarray, are_labels: bool) -> float:
    """The share of the target's variance that the bins explain, times that of its gaps that they speak of."""
    values, at_gaps = target.floats.flat[cells].astype(float), bins[target.cells.wanted.flat[cells]]
    both = ~np.isnan(values) & (bins >= 0)
    seen, groups, counts = np.unique(bins[both], return_inverse=True, return_counts=True)
    if len(seen) < 2 or values[both].min() == values[both].max():
        return 0.0
    values = values[both] / np.abs(values[both]).max()
    explained = np.sum(np.bincount(groups, values - values.mean()) ** 2 / counts) / len(values) / values.var()
    # A flag that only says where the gaps are has a label there that nothing was learned about.
    known = np.isin(at_gaps, seen) if are_labels else at_gaps >= 0
    return float(explained * (known.mean() if known.size else 1))
