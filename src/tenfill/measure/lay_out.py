"""How `auto` lays an array out before it tries any model: folding, order of axes, units and tiles."""

from dataclasses import replace
from math import prod

import numpy as np

from tenfill.arrays import Shape
from tenfill.measure.survey import Survey, fibres, period, survey, units_differ, unrelated
from tenfill.numerics.tiles import shrunk_to
from tenfill.numerics.transforms import LONGEST_MATRIX
from tenfill.problem import Problem
from tenfill.solver.layout import moments
from tenfill.solver.model import Model

TILE = 1 << 21  # the most cells that are solved as one


def lay_out(problem: Problem) -> Model:
    """A model with no terms yet. Its layout does not depend on the order in which the axes came."""
    values, axes = problem.values, problem.axes
    scaled, found = problem.variables, survey(values, axes, problem.variables)
    if not scaled:
        scaled = tuple(a for a in found.unordered if axes[a].kind == "unknown" and units_differ(values, a))
        scaled = tuple(sorted(scaled, key=values.shape.__getitem__)[:1])
        found = survey(values, axes, scaled) if scaled else found
    shape, steps = list(values.shape), list(found.steps)
    apart = [a not in scaled and stands_apart(values, a, found) for a in range(values.ndim)]

    longest, periods = int(np.argmax(shape)), {}
    even = axes[longest].kind in ("unknown", "ordered") and axes[longest].positions is None
    if even and shape.count(shape[longest]) == 1 and (lag := period(values, longest, scaled)):
        periods[longest] = lag
        shape[longest : longest + 1] = -(-shape[longest] // lag), lag
        apart[longest : longest + 1] = False, False
        steps.insert(longest, 1.0)
        scaled = tuple(a + (a > longest) for a in scaled)

    sides = [1 if alone else length for alone, length in zip(apart, shape, strict=True)]
    order = sorted(range(len(shape)), key=lambda a: (sides[a], -steps[a]))  # the BLAS likes long rows
    layout = Model(periods=periods, order=tuple(order), scaled=tuple(map(order.index, scaled)), robust=True)
    mean, deviation = moments(fibres(values, longest))
    return replace(
        layout,
        tile=tile(tuple(sides[a] for a in order), layout.scaled),
        # A zero near the data is a true zero, and a product of factors has low rank only about it.
        centred=not np.abs(mean).item() < 3 * deviation.item(),
    )


def stands_apart(values: np.ndarray, axis: int, found: Survey) -> bool:
    detailed = min(found.smooth, key=found.steps.__getitem__, default=None)
    return axis in found.unordered and detailed is not None and unrelated(values, axis, detailed)


def tile(shape: Shape, whole: tuple[int, ...]) -> Shape:
    """Within TILE cells, and with no unfolding long on both sides, as its cost is cubic in the shorter."""
    sides = list(shrunk_to(shape, TILE, whole))
    for axis in range(len(sides)):
        if axis not in whole and prod(sides) > LONGEST_MATRIX * sides[axis]:
            sides[axis] = min(sides[axis], LONGEST_MATRIX)
    return tuple(sides)
