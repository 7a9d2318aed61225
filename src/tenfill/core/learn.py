"""From a method to what it learns of the data, on the host and on samples."""

from dataclasses import dataclass, replace

import numpy as np

from tenfill.measure.study import Study, standardised
from tenfill.measure.survey import Survey, survey
from tenfill.measure.uncertainty import Calibration, calibrate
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


@dataclass(frozen=True)
class Learned:
    """All that is needed to fill the data, or any block of it."""

    model: Model
    units: Units
    survey: Survey
    calibration: Calibration | None = None
    cleaner: Stage | None = None
    nothing_to_learn: bool = False


def learn_from_trusted(
    problem: Problem, method: Method, settings: Settings, progress: Progress = quiet
) -> Learned:
    problem = problem.on_the_host()
    layout = method.lay_out(problem)
    if not (layout.scaled or layout.order or layout.periods):
        layout = replace(layout, scaled=problem.variables)
    arranged = layout.arrange(problem)
    units = Units.of(arranged.values, layout.scaled, layout.centred)
    found = survey(arranged.values, arranged.axes, layout.scaled)
    standard, rng = standardised(arranged, units, found), np.random.default_rng(settings.seed)
    study = Study(standard, layout, units, found, settings.effort, rng, progress)

    model, audit = method.choose(study)
    model = model.laid_out(layout)
    if units.constant:
        several = method.searches and np.count_nonzero(~np.isnan(arranged.values)) > 1
        return Learned(model, units, found, Calibration(found.roughness(), (), (), ()) if several else None)
    calibration = calibrate(model.stage, audit, found.roughness()) if audit and len(audit.truth) else None
    cleaner = cleaner_for(study, model.stage) if settings.denoise else None
    nothing = method.searches and model.weights.keys() == {"mean"}
    return Learned(model, units, found, calibration, cleaner, nothing)
