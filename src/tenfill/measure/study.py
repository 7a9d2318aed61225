"""An array made ready to learn from."""

from dataclasses import dataclass, replace

import numpy as np

from tenfill.arrays import Shape, with_precision
from tenfill.measure.survey import Survey
from tenfill.problem import Effort, Problem, Progress, quiet
from tenfill.solver.layout import Layout, Units


@dataclass(frozen=True)
class Study:
    problem: Problem  # arranged, at unit scale, and on the host
    layout: Layout
    units: Units
    survey: Survey
    effort: Effort
    rng: np.random.Generator
    progress: Progress = quiet

    @property
    def tile(self) -> Shape:
        return self.layout.sides(self.problem.values.shape)


def standardised(arranged: Problem, units: Units, found: Survey, exact: bool = False) -> Problem:
    """In single precision, unless an exact answer or a distant origin needs more."""
    double = exact or abs(units.mean) > 10
    values = with_precision(arranged.values, True) if double else arranged.values
    axes = tuple(
        axis if axis.kind == "variables" else replace(axis, kind="ordered" if ordered else "unordered")
        for axis, ordered in zip(arranged.axes, found.ordered, strict=True)
    )
    return Problem(with_precision(units.standard(values), double), arranged.wanted, axes)
