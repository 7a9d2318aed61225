"""`auto`: families race on a small sample, and those that survive are blended on a large one."""

from dataclasses import dataclass
from math import prod

import numpy as np

from tenfill.measure.exam import Exam, exam_of, gaps_are_large, sheets_of
from tenfill.measure.lay_out import lay_out
from tenfill.measure.study import Study
from tenfill.measure.survey import chain
from tenfill.methods import presets
from tenfill.methods.anchor import FEW, anchor_for
from tenfill.methods.correcting import corrected, view_for
from tenfill.methods.families import FAMILIES, Brief, Family
from tenfill.methods.method import Method
from tenfill.methods.race import Race
from tenfill.models.model import Model, Trial
from tenfill.problem import Problem
from tenfill.solver.layout import Layout
from tenfill.stages.plain import MEAN

SMALL = 20_000  # cells below which differences between trials are mostly luck, so fewer are made
ROOMY = 880_000  # cells of an exam that holds enough of a cube's deep gaps, where most of its error is


@dataclass(frozen=True)
class Budget:
    trials: int  # of which each family gets its share
    rounds: int
    pace: float  # multiplies the steps of each solve
    heat_cells: int  # of the exam on which the families race
    final_cells: int  # of the one that blends them, and measures the error
    corrected_gaps: int  # the most that the corrector is offered for
    worth: float  # the share of the error that a further solve must save


BUDGETS = {
    "quick": Budget(1, 1, 0.5, 50_000, 36_000, 0, 0.015),
    "normal": Budget(6, 1, 1.0, 70_000, 220_000, 200_000, 0.004),
    "best": Budget(16, 2, 1.0, 250_000, 900_000, 1 << 40, 0.001),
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
        exam = heat_of(study, budget)
        if not len(exam.truth):
            return Model.of(presets.smooth(study.survey).stage), None
        chained = study.problem.fold or chain(values, study.survey)
        brief = Brief(study, budget.pace, chained, depth=float(exam.weights @ exam.depths))
        exam.anchor = anchor_for(study, exam, brief.chained)
        affordable = self.corrects and np.count_nonzero(study.problem.wanted) <= budget.corrected_gaps
        view = view_for(brief) if affordable else None
        # Data that no small sample can stand for gets fewer trials.
        trials = budget.trials * min(2 * budget.heat_cells / exam.cells, 1 / 3 if values.size < SMALL else 1)
        race, few = Race(brief, exam, trials, budget.worth), np.count_nonzero(~np.isnan(values)) < FEW
        families = [family for family in self.families if family.plain or not few]
        early = [family for family in families if family.races]
        early += [family for family in early if family.repeats] * (budget.rounds - 1)
        turns = [*early, None, *(family for family in families if not family.races)]
        for done, family in enumerate(turns):
            study.progress(done / len(turns))
            if family:
                race.enter(family)
            elif cells := final_cells(study, budget, exam, bool(view)):
                race.promote(exam := exam_of(study, cells, after=[exam]))
        stage = race.outcome()
        if view and stage != MEAN and not exam.harder and (offered := corrected(stage, view, exam)):
            race.trials.append(Trial("corrector", (), exam.error(offered)))
            gains = exam.error(offered) * (1 + budget.worth) < exam.error(stage)
            stage = offered if gains and exam.better(offered, stage) else stage
        return Model.of(stage, tuple(race.trials)), exam


def heat_of(study: Study, budget: Budget) -> Exam:
    """Where few cells are observed, a model needs more of the array to show what it can do."""
    density = np.count_nonzero(~np.isnan(study.problem.values)) / study.problem.values.size
    return exam_of(study, int(budget.heat_cells * np.clip(1 / (6 * density), 1, 4)))


def final_cells(study: Study, budget: Budget, heat: Exam, for_trees: bool) -> int:
    """The size of a second exam, or 0 if it would tell little more than the heat."""
    size, cells = study.problem.values.size, budget.final_cells * (1 + for_trees)
    if gaps_are_large(heat):  # whole ones must be held out, and several
        most = max(4 * budget.final_cells, min(size // 8, ROOMY))
        cells = int(np.clip(2 * size, 2 * budget.final_cells, most))
    # Beside a very large fill an exam costs little, and one that is too small hides what a model can learn.
    cells = max(cells, min(size // 32, 4 * budget.final_cells))
    sides, count = sheets_of(study, cells)
    costly = heat.cells > 200_000 or study.effort == "quick"
    return 0 if heat.cells >= 4 * size or (costly and count * prod(sides) < 1.5 * heat.cells) else cells
