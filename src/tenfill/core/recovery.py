"""The numerical core's one call: learn from the observed cells, then fill."""

from dataclasses import replace

import numpy as np

from tenfill.arrays import Array, beside, cells, namespace, to_host
from tenfill.core.apply import Recovery, apply
from tenfill.core.learn import Learned, Settings, learn_from_trusted
from tenfill.errors import InputError
from tenfill.measure.outliers import wild_cells
from tenfill.methods.method import Method
from tenfill.problem import MAX_AXES, Problem, Progress, portions, quiet
from tenfill.threads import workers

TINY = 16_000  # cells below which threads only queue for the interpreter


def recover(problem: Problem, method: Method, settings: Settings, progress: Progress = quiet) -> Recovery:
    check_fillable(problem)
    searching, solving = portions(progress, [method.searches, 1])
    with workers(1 if cells(problem.values) < TINY else None):
        problem, outliers = trusted(problem, method.layout.robust)
        recovery = apply(learn_from_trusted(problem, method, settings, searching), problem, outliers, solving)
    progress(1.0)
    return recovery


def learn(sample: Problem, method: Method, settings: Settings) -> Learned:
    """Learn from a sample, to `refill` each block of a larger array with."""
    check_fillable(sample)
    with workers():
        return learn_from_trusted(trusted(sample, method.layout.robust)[0], method, settings)


def refill(problem: Problem, learned: Learned) -> Recovery:
    with workers(1 if cells(problem.values) < TINY else None):
        return apply(learned, *trusted(problem, learned.model.robust), quiet)


def trusted(problem: Problem, robust: bool) -> tuple[Problem, Array]:
    """The problem without its wild cells, if those are resisted, and where they were."""
    xp, values = namespace(problem.values), problem.values
    if not robust:
        return problem, xp.zeros_like(problem.wanted)
    wild = wild_cells(to_host(values), problem.variables)
    if wild.any():
        values = xp.where(beside(wild, values), beside(np.nan, values, values.dtype), values)
    return replace(problem, values=values), beside(wild, values)


def check_fillable(problem: Problem) -> None:
    xp, values = namespace(problem.values), problem.values
    if values.ndim > MAX_AXES:
        raise InputError(
            f"The data has {values.ndim} axes and the limit is {MAX_AXES}. Merge some, or fill it in parts."
        )
    if xp.all(xp.isnan(values)):
        raise InputError("No cell is observed, so there is nothing to learn from. Check what marks the gaps.")
