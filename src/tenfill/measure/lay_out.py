"""How `auto` lays an array out before it tries any model: folding, order of axes, units and tiles."""

import numpy as np

from tenfill.measure.survey import Survey, fibres, period, survey, units_differ, unrelated
from tenfill.problem import Problem
from tenfill.solver.layout import Layout, moments

FEW_COLUMNS = 32


def variable_axes(problem: Problem) -> tuple[int, ...]:
    """Those that the labels name, the shortest whose slices cannot be one quantity, or a table's columns."""
    if problem.variables:
        return problem.variables
    free = (a for a, axis in enumerate(problem.axes) if axis.kind != "ordered" and not axis.cut)
    unlike = (a for a in free if units_differ(problem.values, a, (), problem.axes[a], leap=1.2))
    return tuple(sorted(unlike, key=problem.values.shape.__getitem__)[:1]) or table_columns(problem)


def table_columns(problem: Problem) -> tuple[int, ...]:
    """A tall matrix with no order is a table. Its columns err unalike, even if they are alike in size."""
    shape, axis = problem.values.shape, int(np.argmin(problem.values.shape))
    tall = len(shape) == 2 and 2 <= shape[axis] <= min(FEW_COLUMNS, shape[1 - axis] / 10)
    unnamed = problem.axes[axis].kind == "unknown" and not problem.axes[axis].cut
    return (axis,) if tall and unnamed and not any(survey(problem.values, problem.axes).ordered) else ()


def lay_out(problem: Problem) -> Layout:
    """It does not depend on the order in which the axes came."""
    values, axes = problem.values, problem.axes
    variables = problem.variables
    found = survey(values, axes, variables)
    unlike = (
        a for a in found.unordered if a not in variables and units_differ(values, a, variables, axes[a])
    )
    scaled = tuple(sorted([*variables, *sorted(unlike, key=values.shape.__getitem__)[:1]]))
    found = survey(values, axes, scaled) if scaled != variables else found
    shape, steps = list(values.shape), list(found.steps)
    apart = [a not in scaled and stands_apart(values, a, found) for a in range(values.ndim)]

    longest, periods = int(np.argmax(shape)), {}
    even = axes[longest].kind in ("unknown", "ordered") and axes[longest].positions is None
    if (
        even
        and longest not in scaled
        and not problem.fold
        and shape.count(shape[longest]) == 1
        and (lag := period(values, longest, scaled))
    ):
        periods[longest] = lag
        shape[longest : longest + 1] = -(-shape[longest] // lag), lag
        apart[longest : longest + 1] = False, False
        steps.insert(longest, 1.0)
        scaled = tuple(a + (a > longest) for a in scaled)

    sides = [1 if alone else length for alone, length in zip(apart, shape, strict=True)]
    order = sorted(range(len(shape)), key=lambda a: (sides[a], -steps[a]))  # the BLAS likes long rows
    mean, deviation = moments(fibres(values, longest))
    return Layout(
        periods,
        tuple(order),
        tuple(map(order.index, scaled)),
        # A zero near the data is a true zero, and a product of factors has low rank only about it.
        centred=not np.abs(mean).item() < 3 * deviation.item(),
        tile=tuple(int(apart[a]) for a in order),
        robust=True,
    )


def stands_apart(values: np.ndarray, axis: int, found: Survey) -> bool:
    detailed = min(found.smooth, key=found.steps.__getitem__, default=None)
    return axis in found.unordered and detailed is not None and unrelated(values, axis, detailed)
