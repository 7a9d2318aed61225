"""From a method to what it learns of the data, on the host and on samples."""

from dataclasses import dataclass, replace

import numpy as np

from tenfill.arrays import to_host, with_precision
from tenfill.errors import InputError
from tenfill.measure.exam import exam_of
from tenfill.measure.lay_out import lay_out
from tenfill.measure.survey import Survey, survey
from tenfill.measure.uncertainty import Calibration, calibrate
from tenfill.methods.auto import BUDGETS, choose
from tenfill.methods.denoising import cleaner_for
from tenfill.methods.presets import PRESETS, preset
from tenfill.methods.trbo import Search, search_weights
from tenfill.problem import Effort, Problem, Progress
from tenfill.solver.layout import Units, arrange
from tenfill.solver.model import Model

METHODS = ("auto", "trbo", *PRESETS)


@dataclass(frozen=True)
class Learned:
    """All that is needed to fill the data, or any block of it."""

    model: Model
    units: Units
    survey: Survey
    calibration: Calibration | None = None
    cleaner: Model | None = None
    nothing_to_learn: bool = False


def on_the_host(problem: Problem) -> Problem:
    return Problem(to_host(problem.values), to_host(problem.wanted), problem.axes)


def standardised(laid_out: Problem, units: Units, model: Model, found: Survey) -> Problem:
    """In single precision, unless a tolerance or a distant origin needs more."""
    exact = any(stage.tolerance is not None and stage.tolerance < 1e-3 for stage in model.stages())
    double = exact or abs(units.mean) > 10
    values = with_precision(laid_out.values, True) if double else laid_out.values
    axes = tuple(
        axis if axis.kind == "variables" else replace(axis, kind="ordered" if ordered else "unordered")
        for axis, ordered in zip(laid_out.axes, found.ordered, strict=True)
    )
    return Problem(with_precision(units.standard(values), double), laid_out.wanted, axes)


def learn_from_trusted(
    problem: Problem,
    method: str | Model | Search,
    effort: Effort,
    seed: int,
    denoise: bool,
    progress: Progress,
) -> Learned:
    if effort not in BUDGETS:
        raise InputError(f"Unknown effort {effort!r}. Use one of {', '.join(BUDGETS)}.")
    if isinstance(method, str) and method not in METHODS:
        raise InputError(f"Unknown method {method!r}. Use one of {', '.join(METHODS)}.")
    rng, method = np.random.default_rng(seed), Search() if method == "trbo" else method
    given = method.model if isinstance(method, Search) else method if isinstance(method, Model) else None
    model = lay_out(problem) if method == "auto" else given or Model(centred=method == "smooth")
    if not (model.scaled or model.order or model.periods):
        model = replace(model, scaled=problem.variables)
    laid_out = arrange(problem, model)
    units = Units.of(laid_out.values, model.scaled, model.centred)
    found = survey(laid_out.values, laid_out.axes, model.scaled)
    holds_out = method == "auto" or isinstance(method, Search)
    if units.constant:
        several = holds_out and np.count_nonzero(laid_out.values == laid_out.values) > 1
        certain = Calibration(found.roughness(), (), (), ()) if several else None
        return Learned(model if given else replace(model, start=()), units, found, certain)
    if method != "auto" and not given:
        name = "trbo-equal" if isinstance(method, Search) else str(method)
        model = replace(preset(name, found), scaled=model.scaled)
    if not (holds_out or denoise):
        return Learned(model, units, found)

    standard, calibration = standardised(laid_out, units, model, found), None
    if holds_out:
        if isinstance(method, Search):
            model, exam = search_weights(method, model, standard, units.mean, effort, rng, progress)
            audit = exam_of(standard, model, units.mean, exam.cells, rng, after=exam)
        else:
            model, audit = choose(standard, model, found, units.mean, effort, rng, progress)
        calibration = calibrate(model, audit, found.roughness()) if len(audit.truth) else None
    cleaner = cleaner_for(standard, model, found, units.mean, effort, rng) if denoise else None
    return Learned(model, units, found, calibration, cleaner, method == "auto" and not model.stages())
