"""What the observed cells are, before any model sees them: their kinds, and which of them are wild."""

from dataclasses import replace
from functools import partial
from itertools import cycle

import numpy as np

from tenfill.arrays import Array, beside, energy, namespace, real_dtype, to_host
from tenfill.gaussian.space import Space
from tenfill.kinds.coding import Coding
from tenfill.kinds.number import Number
from tenfill.measure.detection import kind_of, lines_of, sampled
from tenfill.measure.lay_out import variable_axes
from tenfill.measure.outliers import wild_cells
from tenfill.measure.survey import has_order
from tenfill.methods.method import Method
from tenfill.problem import Axis, Problem
from tenfill.threads import each


def coding_for(problem: Problem, method: Method) -> Coding | None:
    """None if the values are taken as they come, as the published methods do."""
    method.admit(problem)
    if known := method.coding:
        suited = known.suited(problem)
        names = zip(cycle(problem.kinds), (type(kind).__name__.lower() for kind in suited.kinds))
        if all(asked in ("", name) for asked, name in names):
            return suited
    if not (method.detects or any(problem.kinds)):
        return None
    problem = problem.on_the_host()
    coding = Coding(
        variable_axes(problem) if method.detects else known.axes if known else problem.variables, ()
    )
    variables, axes = coding.split(problem.values), others(problem, coding)

    def kind(number: int) -> Number:
        values, asked = variables[number], (problem.kinds or ("",))[number % max(len(problem.kinds), 1)]
        if not asked and values.ndim and values.dtype.kind != "c" and np.mean(values < 0) < 0.03:
            # Spikes would pass for a long tail, or hide that the rest is positive.
            lines = lines_of(axes, values.shape)
            if (wild := wild_cells(values, lines)).any():
                values = np.where(wild & ((values < 0) | vouched(values, lines)), np.nan, values)
        return kind_of(values, axes, asked or ("" if method.detects or known else "number"))

    kinds = tuple(each(kind, range(len(variables))))
    # A given model expects the axes that it was learned on.
    plain = all(kind == Number() for kind in kinds) and (not known or known.plain)
    return Coding(coding.axes, kinds, plain)


def vouched(values: np.ndarray, lines: list[Space]) -> bool:
    return any(has_order(sampled(values, line)) for line in lines)


def others(problem: Problem, coding: Coding) -> list[Axis]:
    return [axis for a, axis in enumerate(problem.axes) if a not in coding.axes]


def trusted(problem: Problem, coding: Coding | None, robust: bool) -> tuple[Problem, Array]:
    """The problem without its wild cells, if those are resisted, and where they were."""
    xp, values = namespace(problem.values), problem.values
    if not robust:
        return problem, xp.zeros_like(problem.wanted)
    coding = coding or Coding(problem.variables, ())
    axes = others(problem, coding)

    def wild_in(kind: Number, own: np.ndarray) -> np.ndarray:
        lines = lines_of(axes, own.shape)
        judged = kind.judged(own, partial(vouched, own, lines)) if own.ndim else None
        return np.zeros(own.shape, bool) if judged is None else wild_cells(judged, lines)

    wild = coding.whole(np.array([wild_in(*pair) for pair in coding.variables(problem)]), values.shape)
    if wild.any():
        values = xp.where(beside(wild, values), beside(np.nan, values, values.dtype), values)
    return replace(problem, values=values), beside(wild, values)


def with_wild_cells(
    std: Array, filled: Array, problem: Problem, wild: Array, variables: tuple[int, ...]
) -> Array:
    """A gap is as likely to hide a wild value as an observed cell was to hold one."""
    xp = namespace(std)
    if not xp.any(wild):
        return std
    over, wild = tuple(axis for axis in range(std.ndim) if axis not in variables), to_host(wild)
    values = to_host(problem.values)
    squares = np.zeros(wild.shape)
    squares[wild] = energy(
        np.subtract(values[wild], to_host(filled)[wild], dtype=np.result_type(values, float))
    )
    more = np.sqrt(
        squares.sum(over, keepdims=True) / np.maximum((~np.isnan(values)).sum(over, keepdims=True), 1)
    )
    return xp.hypot(std, beside(more, std, real_dtype(std)) * xp.astype(problem.wanted, std.dtype))
