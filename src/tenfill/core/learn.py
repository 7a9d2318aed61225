"""From a method to what it learns of the data, on the host and on samples."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from tenfill.core.held_out import HeldOut
from tenfill.errors import InputError
from tenfill.kinds.coding import Coding
from tenfill.kinds.number import Guess
from tenfill.measure.exam import Exam
from tenfill.measure.standing import record_of, told_by
from tenfill.measure.study import Study, standardised
from tenfill.measure.survey import Survey, survey
from tenfill.measure.uncertainty import calibrate
from tenfill.methods.catalogue import EFFORTS
from tenfill.methods.denoising import cleaner_for
from tenfill.methods.method import Method
from tenfill.models.model import Model
from tenfill.problem import Effort, Problem, Progress, quiet
from tenfill.solver.block import Stage
from tenfill.solver.layout import Units


@dataclass(frozen=True)
class Settings:
    effort: Effort = "normal"
    seed: int = 0
    denoise: bool = False
    trust: bool = False

    def __post_init__(self) -> None:
        if self.effort not in EFFORTS:
            raise InputError(f"There is no effort {self.effort!r}. Choose one of: {', '.join(EFFORTS)}.")


@dataclass(frozen=True)
class Learned:
    """All that is needed to fill the data, or any block of it."""

    model: Model
    units: Units
    survey: Survey
    unknown: np.ndarray  # NaN for each variable with too few cells to measure an error, and else 0
    measured: bool = False  # whether its error was measured on this data
    cleaner: Stage | None = None
    nothing_to_learn: bool = False
    held_out: HeldOut | None = None


def learn_from_trusted(
    problem: Problem, method: Method, coding: Coding | None, settings: Settings, progress: Progress = quiet
) -> Learned:
    problem = turned(coding.encode(problem.on_the_host())) if coding else problem.on_the_host()
    layout = method.lay_out(problem)
    layout = replace(layout, robust=layout.robust and not settings.trust)
    if not (layout.scaled or layout.order or layout.periods):
        layout = replace(layout, scaled=problem.variables)
    arranged = layout.arrange(problem)
    units = Units.of(arranged.values, layout.scaled, layout.centred)
    found = survey(arranged.values, arranged.axes, layout.scaled)
    standard, rng = standardised(arranged, units, found), np.random.default_rng(settings.seed)
    study = Study(standard, layout, units, found, settings.effort, rng, progress)

    model, audit = method.choose(study)
    if method.searches and ((audit and not method.confirmed) or not model.record):
        model = replace(model, record=record_of(model.stage, audit))
    within = tuple(a for a in range(standard.values.ndim) if a not in standard.variables)
    unknown = np.where((~np.isnan(standard.values)).sum(within, keepdims=True) < 2, np.nan, 0)
    learned = Learned(replace(model.laid_out(layout), coding=coding), units, found, unknown)
    if units.constant:
        return replace(learned, measured=method.searches and not np.isnan(unknown).all())
    if audit and method.confirmed and model.calibration:
        guess = Guess(
            audit.truth + audit.residuals(model.stage), told_by(model.calibration, model.stage, audit)
        )
        learned = replace(learned, measured=True, held_out=HeldOut.of(audit, guess, study, coding))
    elif audit and len(audit.truth):
        calibration, told = calibrate(model.stage, audit)
        guess = Guess(audit.truth + audit.residuals(model.stage), told)
        if coding and not coding.plain:
            coding = tuned(coding, audit, guess, units)
        model = replace(learned.model, calibration=calibration, coding=coding)
        learned = replace(
            learned, model=model, measured=True, held_out=HeldOut.of(audit, guess, study, coding)
        )
    elif method.searches and model.calibration:  # a saved model's, with no cell to check it on
        learned = replace(learned, measured=True)
    cleaner = cleaner_for(study, model.stage) if settings.denoise else None
    return replace(
        learned, cleaner=cleaner, nothing_to_learn=method.searches and model.weights.keys() == {"mean"}
    )


def turned(problem: Problem) -> Problem:
    """With the seam of each axis that goes round moved clear of the gaps, lest those pass for edges."""
    for axis in (a for a, known in enumerate(problem.axes) if known.wraps):
        gaps = np.moveaxis(problem.wanted, axis, 0).reshape(problem.wanted.shape[axis], -1).sum(axis=1)
        shift = -int(
            scipy.ndimage.gaussian_filter1d(gaps.astype(float), len(gaps) / 16, mode="wrap").argmin()
        )
        values, wanted = (np.roll(x, shift, axis) for x in (problem.values, problem.wanted))
        problem = problem.shifted(axis, -shift, values, wanted)
    return problem


def tuned(coding: Coding, audit: Exam, guess: Guess, units: Units) -> Coding:
    """With what the held-out cells say of how each kind is decoded."""
    origin, scale = (audit.at_held(x) for x in (units.origin, units.scale))
    mean, std, truth = origin + scale * guess.mean, scale * guess.std, origin + scale * audit.truth
    weights, kinds = audit.worth * audit.weights * len(truth), []
    for kind, channels in zip(coding.kinds, coding.channels, strict=True):
        own = audit.variables == channels.start
        kinds.append(kind.tuned(Guess(mean[own], std[own]), truth[own], weights[own]) if own.any() else kind)
    return replace(coding, kinds=tuple(kinds))
