"""A model that a search once found. It checks itself on the new data, and gives way to `auto` if it must."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tenfill.kinds.circular import Angle
from tenfill.kinds.cumulative import Cumulative, falls
from tenfill.kinds.number import Number
from tenfill.kinds.positive import Intermittent, Positive
from tenfill.measure.exam import Exam, exam_of
from tenfill.measure.lay_out import lay_out
from tenfill.measure.standing import chance, record_of, tells_true
from tenfill.measure.study import Study
from tenfill.methods.auto import Auto
from tenfill.methods.method import Answer, Given, Method
from tenfill.models.model import Model, Record
from tenfill.problem import Problem
from tenfill.solver.block import Stage
from tenfill.solver.layout import Layout
from tenfill.stages.blend import Blend
from tenfill.stages.plain import MEAN
from tenfill.stages.recalled import Recalled

CHECKED_CELLS = 60_000
SLIP = 1.2  # by which its lead over an interpolation may shrink, besides chance
SMOOTHER = 3.0  # by which an interpolation's error may fall, before the data counts as another sort
STRAYS = 0.02  # the share of cells that may break their kind
VERDICTS = ("kept", "recalibrated", "replaced")


class Unsuited(Exception):
    """Says why a saved model will not do."""


@dataclass(frozen=True)
class Saved(Given):
    """One that was built by hand, or given a tolerance, is solved as given."""

    findings: list[tuple[str, str | None]] = field(default_factory=list, compare=False)  # for each grid

    @property
    def searches(self) -> bool:  # type: ignore[override]
        return self.model.record is not None and not self.model.tolerance

    @property
    def may_give_way(self) -> bool:
        """Terms are the user's own choice, even if a search weighed them."""
        return self.searches and not self.model.terms

    @property
    def facts(self) -> dict[str, Any]:
        if not self.findings:
            return {}
        verdict, because = max(self.findings, key=lambda finding: VERDICTS.index(finding[0]))
        return {"saved_model": {"verdict": verdict, "because": because}}

    @property
    def confirmed(self) -> bool:
        return self.findings[-1:] == [("kept", None)]

    def attempt(self, work: Callable[[Method], Answer]) -> Answer:
        try:
            return work(self)
        except Unsuited as why:
            self.findings.append(("replaced", str(why)))
        return work(Auto())

    def admit(self, problem: Problem) -> None:
        model, coding = self.model, self.model.coding
        if not (self.may_give_way and coding):
            return
        added = 0 if coding.plain or coding.bare else 1 - len(coding.axes)
        if model.order and problem.values.ndim + added + len(model.periods) != len(model.order):
            raise Unsuited("it was learned on data with other axes")
        if not model.calibration:
            raise Unsuited("the data that it was learned on had too little to show")
        if not coding.plain and coding.kinds_for(problem.values.shape) != coding.kinds:
            raise Unsuited("it was learned on other variables")
        if not all(_could_be(kind, values) for kind, values in coding.variables(problem)):
            raise Unsuited("it was learned on another kind or range of values")

    def lay_out(self, problem: Problem) -> Layout:
        for axis, new in lay_out(problem).periods.items() if self.may_give_way else ():
            old = self.model.periods.get(axis)
            if not old or (old % new and abs(new - old) > old / 100):
                raise Unsuited(
                    f"this data has a period of {new} steps, and it was learned for {old or 'none'}"
                )
        return self.layout

    def choose(self, study: Study) -> tuple[Model, Exam | None]:
        if not (self.searches and (then := self.model.record)):
            return self.model, None
        model = _without_recall(self.model)
        if study.units.constant:
            return model, None
        if not len((exam := exam_of(study, CHECKED_CELLS)).truth):
            return model, None
        if self.may_give_way:
            model = _with_recall(model, study, exam)
            _judge(model.stage, then, exam)
        if model.calibration and tells_true(model.calibration, model.stage, exam):
            self.findings.append(("kept", None))
            return model, exam
        exam.anchor = model.calibration.anchor if model.calibration else MEAN
        self.findings.append(("recalibrated", None))
        return model, exam


def _could_be(kind: Number, cells: np.ndarray) -> bool:
    """Held-out cells cannot tell, since they are marked in the numbers that the kind makes of them."""
    values = cells[~np.isnan(cells)]
    if not len(values) or kind == Number():
        return True
    if np.iscomplexobj(values) or np.mean(kind.allowed(values) != values) > STRAYS:
        return False
    match kind:
        case Angle():
            return bool(np.mean(np.abs(values - kind.start - kind.turn / 2) > 0.51 * kind.turn) <= STRAYS)
        case Cumulative():
            steps = falls(kind.line.stacked(cells))
            return bool(np.count_nonzero(steps > 0) <= 1 + np.count_nonzero(steps <= 0) / 5)
        case Intermittent():
            return bool(np.mean(values == 0) > STRAYS)
        case Positive():
            return kind.suits(values) and (kind.power == 1 or np.median(kind.encode(values)) <= kind.top)
    return True


def _judge(stage: Stage, then: Record, exam: Exam) -> None:
    now, luck = record_of(stage, exam), chance(exam.worth.sum())
    if now.error > 0.9 * exam.error(MEAN) and not exam.better(stage, MEAN, 2.5):
        raise Unsuited("it does no better than the mean here")
    if now.share > SLIP * luck * then.share:
        raise Unsuited(
            f"its error is {now.share:.2g} times an interpolation's here, and was {then.share:.2g} times"
        )
    if SMOOTHER * luck * now.plain < then.plain:
        raise Unsuited("this data is far smoother than what it was learned on")


def _with_recall(model: Model, study: Study, exam: Exam) -> Model:
    """With as much of what it remembers as the held-out cells bear out. These may be other places."""
    if not (model.memory and model.memory.adds_to(study.problem)):
        return model
    stage = model.stage
    recalled = Recalled(stage, model.memory.at(study.units))
    misses = exam.residuals(stage)
    # Each variable has its say whatever its error, as in the exam's own measure.
    weights = (
        exam.weights * (exam.shares / (exam.by_variable(exam.losses(stage)) + exam.FLOOR))[exam.variables]
    )
    apart = misses - exam.residuals(recalled)
    share = min(float(weights @ (misses * apart) / (weights @ apart**2 + 1e-30)), 1.0)
    blend = Blend(((1 - max(share, 0), stage), (max(share, 0), recalled)))
    return replace(model, start=blend.shares) if exam.better(blend, stage) else model


def _without_recall(model: Model) -> Model:
    """That is at the scale of the data that it last filled."""
    recalled = [stage for _, stage in model.start if isinstance(stage, Recalled)]
    return replace(model, start=Model.of(recalled[0].start).start) if recalled else model
