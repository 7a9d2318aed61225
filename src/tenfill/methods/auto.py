"""`auto`: held-out cells choose a chain of models, each started from the best so far, and their blend."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tenfill.arrays import energy
from tenfill.bayes.optimiser import minimise
from tenfill.measure.exam import Exam, exam_of, gaps_are_large
from tenfill.measure.survey import Survey, chain
from tenfill.methods import presets
from tenfill.methods.blend import blend
from tenfill.methods.families import Families, Start
from tenfill.methods.trbo import try_settings
from tenfill.problem import Effort, Problem, Progress
from tenfill.solver.model import Model, Trial

MEAN = Model()
PROMISE = 1.15  # a family is searched if its usual model is within this factor of the leader's error
FEW = 30  # observed cells, among which held-out ones could choose nothing
SMALL = 20_000  # cells below which differences between trials are mostly luck, so fewer are made

Family = Callable[[np.ndarray, Start], Model]


@dataclass(frozen=True)
class Budget:
    trials: int  # for the spectrum, which gains most by them; other families get half
    rounds: int
    pace: float  # multiplies the steps of each solve
    search_cells: int
    audit_cells: int
    worth: float  # the share of the error that a further solve must save


BUDGETS = {
    "quick": Budget(1, 1, 0.5, 60_000, 120_000, 0.015),
    "normal": Budget(8, 1, 1.0, 450_000, 900_000, 0.004),
    "best": Budget(10, 2, 1.0, 450_000, 900_000, 0.001),
}


class Tuner:
    def __init__(self, exam: Exam, budget: Budget, rng: np.random.Generator) -> None:
        self.exam, self.budget, self.rng = exam, budget, rng
        self.found, self.trials = [MEAN], list[Trial]()

    def tune(self, family: Family, dimensions: int, start: Model, trials: int) -> Model:
        """The family's best model, which joins those found."""
        begin = Start(start, max(self.exam.error(start), 1e-4))

        def build(settings: np.ndarray) -> Model:
            return family(settings, begin)

        usual = np.full(dimensions, 0.5)
        trials = max(1, trials) if self.promising(build(usual)) else 1
        candidates = self.rng.random((150 if trials > 1 else 0, dimensions))
        # Most candidates change a few settings only: a handful of trials cannot sort out more.
        candidates[self.rng.random(candidates.shape) > 0.6] = 0.5
        loss = try_settings(family.__name__, build, self.exam, self.trials)
        best = build(minimise(loss, candidates, [usual], trials, self.rng)[0])
        best = best if self.surely_better(best, build(usual), 1.0) else build(usual)
        self.found.append(best)
        self.exam.keep_only(self.found)
        return best

    def promising(self, model: Model, factor: float = PROMISE) -> bool:
        return self.exam.error(model) < factor * min(map(self.exam.error, self.found))

    def surely_better(self, model: Model, rival: Model, standard_errors: float) -> bool:
        gains = self.exam.weights * (energy(self.exam.residuals(rival)) - energy(self.exam.residuals(model)))
        # Neighbouring cells err together, so the spread is taken over runs of them.
        runs = np.array([run.sum() for run in np.array_split(gains, 32)])
        return bool(runs.sum() > standard_errors * np.sqrt(len(runs)) * runs.std())

    def leader(self) -> Model:
        """What to start from: the last stage, which refines the others, unless it is clearly behind."""
        best, latest = min(self.found, key=self.exam.error), self.found[-1]
        return latest if self.promising(latest, 1.1) and not self.surely_better(best, latest, 2.5) else best

    def outcome(self) -> Model:
        model = blend(self.found, self.exam, self.budget.worth)
        clear = self.exam.error(model) < 0.8 * self.exam.error(MEAN)
        return model if clear or self.surely_better(model, MEAN, 2.5) else MEAN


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
    budget, quick = BUDGETS[effort], effort == "quick"
    exam = exam_of(problem, layout, mean, budget.search_cells, rng)
    families, tuner = Families(found, layout.tile, budget.pace), Tuner(exam, budget, rng)
    order, trials = len(families.axes), budget.trials // (4 if problem.values.size < SMALL else 1)
    if np.count_nonzero(problem.values == problem.values) < FEW or not len(exam.truth):
        return replace(layout, start=((1.0, presets.smooth(found)),)), exam
    smooth = tuner.tune(families.smooth, 1 + order * (order > 1), MEAN, trials // 2)
    progress(0.1)
    if order > 1 and not (quick and families.pictorial):
        low_rank = tuner.tune(families.low_rank, 1 + order, smooth, trials // 4 * (not families.pictorial))
        if tuner.promising(low_rank, 1.1):
            tuner.tune(families.truncated, 2 + order, low_rank, trials // 2)
    pair = chain(problem.values, found)
    for done in range(budget.rounds):
        progress(0.3 + 0.6 * done / budget.rounds)
        tuner.tune(families.spectrum, 5 + order, tuner.leader(), trials)
        if pair:
            joined = Families(found, layout.tile, budget.pace, pair)
            if not done:
                tuner.tune(joined.smooth, 1, tuner.leader(), 1)
            tuner.tune(joined.spectrum, 4 + order, tuner.leader(), trials)
        elif families.spatial and not quick:
            tuner.tune(families.patches, 6, tuner.leader(), trials // 2)
    model = replace(layout, start=tuner.outcome().start, trials=tuple(tuner.trials))
    exam.keep_only([])
    cells = max(budget.audit_cells, BUDGETS["normal"].audit_cells * gaps_are_large(exam))
    return model, exam_of(problem, layout, mean, cells, rng, after=exam)
