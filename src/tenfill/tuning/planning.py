"""How `auto` lays an array out before it tries any model: folding, order of axes, units and tiles."""

from dataclasses import replace
from math import prod

import numpy as np

from tenfill.arrays import Shape
from tenfill.layout import moments
from tenfill.model import Model
from tenfill.problem import Problem
from tenfill.survey import Survey, fibres, period, survey, units_differ, unrelated
from tenfill.tiles import shrunk_to
from tenfill.transforms import LONGEST_MATRIX

TILE = 1 << 21  # the most cells that are solved as one
SLIVER = 1 << 16  # and the fewest: below this, Python's cost for each step would show


def lay_out(problem: Problem) -> Model:
    """A model with no terms yet. Its layout does not depend on the order in which the axes came."""
    values, axes = problem.values, problem.axes
    scaled, found = problem.variables, survey(values, axes, problem.variables)
    if not scaled:
        scaled = tuple(a for a in found.unordered if axes[a].kind == "unknown" and units_differ(values, a))
        scaled = tuple(sorted(scaled, key=values.shape.__getitem__)[:1])
        found = survey(values, axes, scaled) if scaled else found
    shape, steps = list(values.shape), list(found.steps)
    sides = [
        n if a in scaled else 1 if stands_apart(values, a, found) else min(n, LONGEST_MATRIX)
        for a, n in enumerate(shape)
    ]

    longest, periods = int(np.argmax(shape)), {}
    even = axes[longest].kind in ("unknown", "ordered") and axes[longest].positions is None
    if even and shape.count(shape[longest]) == 1 and (lag := period(values, longest, scaled)):
        periods[longest] = lag
        shape[longest : longest + 1] = -(-shape[longest] // lag), lag
        sides[longest : longest + 1] = min(shape[longest], LONGEST_MATRIX), lag
        steps.insert(longest, 1.0)
        scaled = tuple(a + (a > longest) for a in scaled)

    order = sorted(range(len(shape)), key=lambda a: (sides[a], -steps[a]))  # the BLAS likes long rows
    layout = Model(periods=periods, order=tuple(order), scaled=tuple(map(order.index, scaled)), robust=True)
    mean, deviation = moments(fibres(values, longest))
    return replace(
        layout,
        tile=tile(tuple(shape[a] for a in order), tuple(sides[a] for a in order), layout.scaled),
        # A zero near the data is a true zero, and a product of factors has low rank only about it.
        centred=not np.abs(mean).item() < 3 * deviation.item(),
    )


def stands_apart(values: np.ndarray, axis: int, found: Survey) -> bool:
    detailed = min(found.smooth, key=found.steps.__getitem__, default=None)
    return axis in found.unordered and detailed is not None and unrelated(values, axis, detailed)


def tile(shape: Shape, sides: Shape, whole: tuple[int, ...]) -> Shape:
    sides = shrunk_to(sides, TILE, whole)
    return (*sides[:-1], max(sides[-1], min(shape[-1], SLIVER // prod(sides[:-1]))))
