"""`auto`: lay the array out, then let held-out cells choose a chain of models and their blend."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from tenfill.arrays import Shape, energy
from tenfill.layout import moments
from tenfill.model import Model, Trial
from tenfill.problem import Effort, Problem, Progress
from tenfill.survey import Survey, fibres, period, survey, units_differ, unrelated
from tenfill.tiles import shrunk_to
from tenfill.transforms import LONGEST_MATRIX
from tenfill.tuning.blend import blend
from tenfill.tuning.exam import Exam, crops
from tenfill.tuning.families import Families
from tenfill.tuning.holdout import Hide, hold_out
from tenfill.tuning.optimiser import minimise
from tenfill.tuning.search import try_settings

TILE = 1 << 21  # cells that are solved as one
SLIVER = 1 << 15
LONGEST_TILE = LONGEST_MATRIX
PROMISE = 1.2  # a family is searched if its usual model is within this factor of the leader's error
MEAN = Model()

Family = Callable[[np.ndarray, Model], Model]


@dataclass(frozen=True)
class Budget:
    trials: int  # for each family that shows promise
    rounds: int
    pace: float
    search_cells: int
    audit_cells: int
    worth: float  # the share of the error that a further solve must save


BUDGETS = {
    "quick": Budget(1, 1, 0.6, 100_000, 200_000, 0.02),
    "normal": Budget(6, 1, 1.0, 500_000, 1_200_000, 0.003),
    "best": Budget(12, 2, 1.5, 1_000_000, 2_400_000, 0.001),
}


def lay_out(problem: Problem) -> Model:
    """A model with no terms yet, whose layout does not depend on the order in which the axes came."""
    # Only samples are measured, so a large array is not copied.
    values, axes = problem.values, problem.axes
    found = survey(values, axes, [a for a, axis in enumerate(axes) if axis.kind == "variables"])
    scaled = [
        a
        for a, axis in enumerate(axes)
        if axis.kind == "variables"
        or (axis.kind != "ordered" and values.ndim > 1 and not found.ordered[a] and units_differ(values, a))
    ]
    if scaled:
        found = survey(values, axes, scaled)
    shape, steps, periods = list(values.shape), list(found.steps), {}
    longest = int(np.argmax(shape))
    if shape.count(shape[longest]) == 1 and longest not in scaled and axes[longest].positions is None:
        if axes[longest].kind != "unordered" and (lag := period(values, longest, scaled)):
            periods[longest] = lag
            shape[longest : longest + 1] = -(-shape[longest] // lag), lag
            steps.insert(longest, 1.0)
    apart = [
        a
        for a in found.unordered
        if a not in scaled
        and found.smooth
        and unrelated(values, a, min(found.smooth, key=found.steps.__getitem__))
    ]
    scaled, apart = ([a + (bool(periods) and a > longest) for a in some] for some in (scaled, apart))
    sides = tuple(
        1 if a in apart else n if a in scaled else min(n, LONGEST_TILE if len(shape) > 1 else TILE)
        for a, n in enumerate(shape)
    )
    # The BLAS is fastest with the long axes last.
    order = sorted(range(len(shape)), key=lambda a: (sides[a], -steps[a]))
    sides = tile_sides(tuple(shape), sides, tuple(scaled))
    mean, deviation = moments(fibres(values, longest))
    return Model(
        periods=periods,
        order=tuple(order),
        scaled=tuple(sorted(order.index(a) for a in scaled)),
        # A zero near the data is a true zero, and products of factors are of low rank only about it.
        centred=not np.abs(mean).item() < 3 * deviation.item(),
        tile=tuple(sides[a] for a in order),
        robust=True,
    )


def tile_sides(shape: Shape, sides: Shape, whole: tuple[int, ...]) -> Shape:
    """Within TILE cells; and where that leaves a sliver, longer, so that Python's cost for a step is repaid."""
    sides = shrunk_to(sides, TILE, whole)
    longest = int(np.argmax(shape))
    return tuple(
        max(side, SLIVER * side // prod(sides)) if a == longest else side for a, side in enumerate(sides)
    )


def exam_of(
    problem: Problem,
    layout: Model,
    mean: complex,
    cells: int,
    rng: np.random.Generator,
    after: Exam | None = None,
    hide: Hide = hold_out,
) -> Exam:
    """At least two sheets, so that two cores are busy; more and smaller ones where the tiles may differ."""
    shape = problem.values.shape
    tile = tuple(map(min, shape, layout.tile or shape))
    variety = 8 if prod(shape) >= 8 * prod(tile) else 2
    sides = shrunk_to(tile, max(cells // variety * 4 // 3, 20_000), layout.scaled)
    most = 2 if prod(shape) < 20_000 else 4 * prod(shape) // prod(sides)
    count = max(2, min(cells // prod(sides), most, 16) // 2 * 2)
    return Exam(problem, crops(problem, sides, count, rng), mean, rng, hide, after)


class Tuner:
    def __init__(self, exam: Exam, budget: Budget, rng: np.random.Generator) -> None:
        self.exam, self.budget, self.rng = exam, budget, rng
        self.found, self.trials = [MEAN], list[Trial]()

    def tune(self, family: Family, dimensions: int, start: Model = MEAN, trials: int | None = None) -> bool:
        """Add the family's best model to those found, and say whether it is in the running."""

        def build(settings: np.ndarray) -> Model:
            return family(settings, start)

        loss = try_settings(family.__name__, build, self.exam, self.trials)
        usual, leader = np.full(dimensions, 0.5), min(map(self.exam.error, self.found))
        promising = self.exam.error(build(usual)) < PROMISE * leader
        candidates = self.rng.random((150, dimensions))
        # Most candidates change a few settings only: a handful of trials cannot sort out more.
        candidates[self.rng.random(candidates.shape) > 0.6] = 0.5
        trials = (trials or self.budget.trials) if promising else 1
        best, tried = minimise(loss, candidates, [usual], trials, self.rng)
        self.found += [build(settings) for settings, _ in sorted(tried, key=lambda trial: -trial[1])[-2:]]
        self.exam.keep_only(self.found)
        return promising

    def blend(self) -> Model:
        return blend(self.found, self.exam, self.budget.worth)

    def learned_something(self, model: Model) -> bool:
        """Whether the model beats the mean by more than the luck of a search could."""
        gains = self.exam.weights * (energy(self.exam.residuals(MEAN)) - energy(self.exam.residuals(model)))
        return bool(
            gains.sum() > 2 * np.sqrt(len(gains)) * gains.std()
            or self.exam.error(model) < 0.8 * self.exam.error(MEAN)
        )


def choose(
    problem: Problem,
    layout: Model,
    found: Survey,
    mean: complex,
    effort: Effort,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Model, Exam]:
    """The model, and an exam of fresh cells that had no say in choosing it."""
    budget = BUDGETS[effort]
    exam = exam_of(problem, layout, mean, budget.search_cells, rng)
    families = Families(found, layout.tile, budget.pace)
    tuner, order = Tuner(exam, budget, rng), len(families.axes)
    tuner.tune(families.smooth, 1 + order * (order > 1))
    progress(0.1)
    if order > 1 and tuner.tune(families.low_rank, 1 + order, tuner.found[-1]):
        tuner.tune(families.truncated, 2 + order, tuner.found[-1])
    for done in range(budget.rounds):
        progress(0.3 + 0.6 * done / budget.rounds)
        tuner.tune(families.spectrum, 4 + order, tuner.blend())
        if families.spatial and effort != "quick":
            tuner.tune(families.patches, 6, tuner.blend())
    model = tuner.blend()
    chosen = replace(
        layout, start=model.start if tuner.learned_something(model) else (), trials=tuple(tuner.trials)
    )
    exam.keep_only([])
    return chosen, exam_of(problem, layout, mean, budget.audit_cells, rng, after=exam)
