"""`auto`: held-out cells choose a chain of models, each started from the best so far, and their blend."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tenfill.bayes.optimiser import minimise
from tenfill.measure.exam import Exam, exam_of, gaps_are_large
from tenfill.measure.lay_out import lay_out
from tenfill.measure.study import Study
from tenfill.measure.survey import chain
from tenfill.methods import presets
from tenfill.methods.anchor import FEW, anchor_for
from tenfill.methods.blending import blend
from tenfill.methods.correcting import corrected, view_for
from tenfill.methods.families import FAMILIES, Brief, Family
from tenfill.methods.method import Method
from tenfill.methods.trbo import try_settings
from tenfill.models.model import Model, Trial
from tenfill.problem import Problem
from tenfill.solver.block import Stage
from tenfill.solver.layout import Layout
from tenfill.stages.plain import MEAN

PROMISE = 1.15  # a family is searched if its usual model is within this factor of the leader's error
SMALL = 20_000  # cells below which differences between trials are mostly luck, so fewer are made


@dataclass(frozen=True)
class Budget:
    trials: int  # of which each family gets its share
    rounds: int
    pace: float  # multiplies the steps of each solve
    search_cells: int
    lesson_cells: int  # that are filled again only for the corrector to learn from
    audit_cells: int
    worth: float  # the share of the error that a further solve must save


BUDGETS = {
    "quick": Budget(1, 1, 0.5, 60_000, 0, 120_000, 0.015),
    "normal": Budget(8, 1, 1.0, 450_000, 600_000, 600_000, 0.004),
    "best": Budget(10, 2, 1.0, 450_000, 2_000_000, 900_000, 0.001),
}


@dataclass(frozen=True)
class Auto(Method):
    families: tuple[Family, ...] = FAMILIES

    searches = detects = corrects = True

    @property
    def layout(self) -> Layout:
        return Layout(robust=True)

    def lay_out(self, problem: Problem) -> Layout:
        return lay_out(problem)

    def choose(self, study: Study) -> tuple[Model, Exam | None]:
        budget, values = BUDGETS[study.effort], study.problem.values
        if study.units.constant:
            return Model(), None
        exam = exam_of(study, budget.search_cells)
        if not len(exam.truth):
            return Model.of(presets.smooth(study.survey).stage), None
        chained = study.problem.fold or chain(values, study.survey)
        brief = Brief(study, budget.pace, chained, depth=float(exam.weights @ exam.depths))
        exam.anchor = anchor_for(study, exam, brief.chained)
        tuner, few = Tuner(brief, exam, budget), np.count_nonzero(~np.isnan(values)) < FEW
        turns = [
            *self.families,
            *[family for family in self.families if family.repeats] * (budget.rounds - 1),
        ]
        for done, family in enumerate(turns):
            study.progress(done / len(turns))
            if family.plain or not few:
                tuner.tune(family)
        stage, trials = tuner.outcome(), tuple(tuner.trials)
        if exam.cells >= 4 * values.size:  # few cells are left that it has not marked
            return Model.of(stage, trials), exam
        lessons, offered, view = [exam], stage, self.corrects and view_for(brief)
        if budget.lesson_cells and stage != MEAN and not exam.harder and view:
            if view[1]:  # a table has so few features that the search's cells will do
                lessons.append(exam_of(study, budget.lesson_cells))
            offered = corrected(stage, view, lessons)
        for lesson in lessons:
            lesson.keep_only([])
        cells = max(budget.audit_cells, 900_000 * gaps_are_large(exam))
        audit = exam_of(study, cells, after=lessons)
        audit.anchor, gain = exam.anchor, audit.error(stage) / max(audit.error(offered), 1e-30)
        trials += (Trial("corrector", (), exam.error(stage) / gain),) * (offered != stage)
        admitted = gain > 1 + 2 * budget.worth and audit.better(offered, stage)
        return Model.of(offered if admitted else stage, trials), audit


class Tuner:
    def __init__(self, brief: Brief, exam: Exam, budget: Budget) -> None:
        self.brief, self.exam, self.budget, self.rng = brief, exam, budget, brief.study.rng
        self.found: list[Stage] = list(dict.fromkeys([MEAN, exam.anchor]))
        self.prices = {exam.anchor: 3 * budget.worth, MEAN: 0.0}
        self.latest: dict[str, Stage] = {"mean": MEAN}  # by family
        self.trials: list[Trial] = []

    def tune(self, family: Family) -> None:
        """If the family applies, its best stage joins those found."""
        start = self.latest.get(family.follows or "") or self.leader()
        standing = {name: self.behind(stage) for name, stage in self.latest.items()}
        brief = replace(self.brief, start=start, error=max(self.exam.error(start), 1e-4), standing=standing)
        brief = replace(brief, least=min(map(self.exam.error, self.found)))
        if not family.applies(brief):
            return
        usual, dimensions = family.stage(brief), len(family.knobs(brief))
        if usual in self.found or not np.isfinite(self.exam.error(usual)):
            return
        trials = self.budget.trials // (4 if brief.study.problem.values.size < SMALL else 1)
        trials = max(1, int(trials * family.trials(brief))) if self.behind(usual) < PROMISE else 1
        candidates = self.rng.random((150 if trials > 1 else 0, dimensions))
        # Most candidates change a few settings only: a handful of trials cannot sort out more.
        candidates[self.rng.random(candidates.shape) > 0.6] = 0.5
        loss = try_settings(family.name, partial(family.stage, brief), self.exam, self.trials)
        settings = minimise(loss, candidates, [np.full(dimensions, 0.5)], trials, self.rng)[0]
        best = family.stage(brief, settings)
        self.latest[family.name] = best if self.exam.better(best, usual) else usual
        self.found.append(self.latest[family.name])
        self.prices[self.found[-1]] = self.budget.worth * family.price
        self.exam.keep_only(self.found)

    def behind(self, stage: Stage) -> float:
        """Its error over the least so far."""
        return self.exam.error(stage) / max(min(map(self.exam.error, self.found)), 1e-30)

    def leader(self) -> Stage:
        """What to start from: the last stage, which refines the others, unless it is clearly behind."""
        cheap = [stage for stage in self.found if not (stage.local and self.brief.large)]
        best, last, error = min(cheap, key=self.exam.error), cheap[-1], self.exam.error
        return last if error(last) < 1.1 * error(best) and not self.exam.better(best, last, 2.5) else best

    def outcome(self) -> Stage:
        exam = self.exam
        stage = blend(self.prices, exam, exam.anchor, free=not self.brief.large)
        clear = exam.error(stage) < 0.9 * exam.error(MEAN)
        return stage if clear or exam.harder or exam.better(stage, MEAN, 2.5) else MEAN
