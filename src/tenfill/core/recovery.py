"""The numerical core's one call: learn from the observed cells, then fill."""

from dataclasses import dataclass, replace

import numpy as np

from tenfill.arrays import Array, beside, cells, namespace, to_host
from tenfill.core.apply import Filling, fill_tiles
from tenfill.core.learn import METHODS, Learned, learn_from_trusted, on_the_host
from tenfill.errors import InputError
from tenfill.measure.outliers import wild_cells
from tenfill.methods.trbo import Search
from tenfill.problem import MAX_AXES, Effort, Problem, Progress
from tenfill.solver.model import Model
from tenfill.threads import workers

__all__ = ["METHODS", "Learned", "Recovery", "learn", "recover"]

TINY = 16_000  # cells below which threads only queue for the interpreter


@dataclass(frozen=True)
class Recovery(Filling):
    outliers: Array  # observed cells that were not trusted
    nothing_to_learn: bool  # no model beat the mean on held-out cells
    model: Model


def learn(
    problem: Problem,
    method: str | Model | Search = "auto",
    *,
    effort: Effort = "normal",
    seed: int = 0,
    denoise: bool = False,
) -> Learned:
    """Learn from a sample, to pass to `recover` as the method for each block of a larger array."""
    with workers():
        return learn_from_trusted(
            on_the_host(trusted(problem, method)[0]), method, effort, seed, denoise, lambda _: None
        )


def recover(
    problem: Problem,
    method: str | Model | Search | Learned = "auto",
    *,
    effort: Effort = "normal",
    seed: int = 0,
    denoise: bool = False,
    progress: Progress | None = None,
) -> Recovery:
    report = progress or (lambda _: None)
    searching = 0.5 * (method in ("auto", "trbo") if isinstance(method, str) else isinstance(method, Search))
    with workers(1 if cells(problem.values) < TINY else None):
        problem, outliers = trusted(problem, method)
        if not isinstance(method, Learned):
            method = learn_from_trusted(
                on_the_host(problem), method, effort, seed, denoise, lambda done: report(searching * done)
            )
        filling = fill_tiles(method, problem, lambda done: report(searching + (1 - searching) * done))
    report(1.0)
    return Recovery(
        **vars(filling), outliers=outliers, nothing_to_learn=method.nothing_to_learn, model=method.model
    )


def trusted(problem: Problem, method: str | Model | Search | Learned) -> tuple[Problem, Array]:
    """The problem without its wild cells, if the method resists them, and where those were."""
    xp, values = namespace(problem.values), problem.values
    if values.ndim > MAX_AXES:
        raise InputError(
            f"The data has {values.ndim} axes and the limit is {MAX_AXES}. Merge some, or fill it in parts."
        )
    if not isinstance(method, Learned) and xp.all(xp.isnan(values)):
        raise InputError("No cell is observed, so there is nothing to learn from. Check what marks the gaps.")
    model = method.model if isinstance(method, Learned) else method
    if not (model.robust if isinstance(model, Model) else model == "auto"):
        return problem, xp.zeros_like(problem.wanted)
    wild = wild_cells(to_host(values), problem.variables)
    if wild.any():
        values = xp.where(beside(wild, values), beside(np.nan, values, values.dtype), values)
    return replace(problem, values=values), beside(wild, values)
