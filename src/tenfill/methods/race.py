"""Families enter one by one, each started from the best fill so far, and the losers are dropped."""

from dataclasses import replace
from functools import partial

import numpy as np

from tenfill.bayes.optimiser import minimise
from tenfill.measure.exam import Exam
from tenfill.methods.blending import blend
from tenfill.methods.families import Brief, Family
from tenfill.methods.trbo import try_settings
from tenfill.models.model import Trial
from tenfill.solver.block import Stage
from tenfill.stages.plain import MEAN

PROMISE = 1.15  # a family is searched if its usual model is within this factor of the leader's error
DECISIVE = 600  # independent cells, with fewer than which only a clear loser is dropped
LENIENCY = 0.25  # of its price, which a stage must save on the small sample


class Race:
    def __init__(self, brief: Brief, exam: Exam, trials: float, worth: float) -> None:
        self.brief, self.exam, self.worth, self.rng = brief, exam, worth, brief.study.rng
        self.most_trials = trials
        self.prices = {MEAN: 0.0, exam.anchor: 3 * worth}  # of the stages that are still in the race
        self.latest: dict[str, Stage] = {"mean": MEAN}  # by family
        self.dropped: dict[str, float] = {}  # how far behind each family was when it left
        self.trials: list[Trial] = []

    def enter(self, family: Family) -> None:
        """If the family applies, its best stage joins the race."""
        exam, start = self.exam, self.latest.get(family.follows or "") or self.leader()
        brief = replace(self.brief, start=start, error=max(exam.error(start), 1e-4), standing=self.standing())
        brief = replace(brief, least=self.least())
        if not family.applies(brief):
            return
        usual, dimensions = family.stage(brief), len(family.knobs(brief))
        if usual in self.prices or not np.isfinite(exam.error(usual)):
            return
        promising = exam.error(usual) < PROMISE * brief.least
        trials = max(1, int(self.most_trials * family.trials(brief))) if promising else 1
        candidates = self.rng.random((150 if trials > 1 else 0, dimensions))
        # Most candidates change a few settings only: a handful of trials cannot sort out more.
        candidates[self.rng.random(candidates.shape) > 0.6] = 0.5
        loss = try_settings(family.name, partial(family.stage, brief), exam, self.trials)
        best = family.stage(
            brief, minimise(loss, candidates, [np.full(dimensions, 0.5)], trials, self.rng)[0]
        )
        self.latest[family.name] = best if exam.better(best, usual) else usual
        self.prices[self.latest[family.name]] = self.worth * family.price
        exam.keep_only(list(self.prices))

    def promote(self, exam: Exam) -> None:
        """Go on to a larger exam, with the stages that add to the blend and those that they start from."""
        lenient = {stage: LENIENCY * price for stage, price in self.prices.items()}
        kept = {MEAN, self.exam.anchor, *blend(lenient, self.exam, self.exam.anchor).chain()}
        if self.exam.worth.sum() < DECISIVE:
            leader = self.leader()
            kept |= {stage for stage in self.prices if not self.exam.better(leader, stage, 2.0)}
        kept = {earlier for stage in kept for earlier in stage.chain()}
        self.dropped = self.standing()
        self.prices = {stage: price for stage, price in self.prices.items() if stage in kept}
        self.latest = {name: stage for name, stage in self.latest.items() if stage in kept}
        self.exam.keep_only([])
        self.exam, exam.anchor = exam, self.exam.anchor

    def least(self) -> float:
        return min(map(self.exam.error, self.prices))

    def standing(self) -> dict[str, float]:
        """Each family's error over the least."""
        least = max(self.least(), 1e-30)
        return self.dropped | {name: self.exam.error(stage) / least for name, stage in self.latest.items()}

    def leader(self) -> Stage:
        """What to start from: the last stage, which refines the others, unless it is clearly behind."""
        cheap = [stage for stage in self.prices if not (stage.local and self.brief.large)]
        best, last, error = min(cheap, key=self.exam.error), cheap[-1], self.exam.error
        return last if error(last) < 1.1 * error(best) and not self.exam.better(best, last, 2.5) else best

    def outcome(self) -> Stage:
        exam = self.exam
        stage = blend(self.prices, exam, exam.anchor, free=not self.brief.large)
        clear = exam.error(stage) < 0.9 * exam.error(MEAN)
        return stage if clear or exam.harder or exam.better(stage, MEAN, 2.5) else MEAN
