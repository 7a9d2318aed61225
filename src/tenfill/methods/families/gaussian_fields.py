"""The families that condition a Gaussian field on the observed cells, and the plain ones beside them."""

from math import prod

from tenfill.gaussian.space import Space
from tenfill.measure.survey import period
from tenfill.methods.families.family import Brief, Family, Values
from tenfill.methods.families.norms import patch_shape
from tenfill.problem import variable_of
from tenfill.stages.cycle import Cycle
from tenfill.stages.field import Field
from tenfill.stages.patch_mixture import PatchMixture
from tenfill.stages.plain import MEAN, Linear

MOST_SERIES = 400  # whose coherence is learned
MOST_CYCLES = 32  # variables, in each of which a period is sought


def linear(rank: int) -> Family:
    """Along the smoothest axis, or the next, and so on."""

    def lines(brief: Brief) -> list[Space]:
        survey, pair = brief.survey, brief.chained
        axes = sorted((axis for axis in survey.axes if survey.ordered[axis]), key=survey.steps.__getitem__)
        return [Space((), pair) if pair and axis == pair[1] else Space((axis,)) for axis in axes]

    return Family(
        "linear",
        lambda brief, values: Linear(lines(brief)[rank]),
        applies=lambda brief: rank < len(lines(brief)),
        plain=True,
    )


def _cycle(brief: Brief) -> Cycle | None:
    """If some variable has a period that the fold does not serve."""
    problem, pair, shape = brief.study.problem, brief.chained, brief.study.problem.values.shape
    variables = variable_of(problem.axes, shape)
    others = [axis for axis in brief.survey.axes if axis not in problem.variables]
    if not others or not (pair or variables.size > 1) or variables.size > MOST_CYCLES:
        return None
    line = Space((), pair) if pair else Space((max(others, key=shape.__getitem__),))
    rows, owners = line.stacked(problem.values), line.by_series(variables, shape)
    periods = tuple(period(rows[owners == number], 1) or 1 for number in range(variables.size))
    return Cycle(line, periods) if any((line.period(shape) or 1) % own for own in periods) else None


CYCLE = Family("cycle", lambda brief, values: _cycle(brief) or MEAN)


def _field(brief: Brief, values: Values) -> Field:
    return Field(brief.survey.space(brief.chained, shortest=8), brief.start, round(4 * brief.pace))


def _suits_a_field(brief: Brief) -> bool:
    space, axes = brief.survey.space(brief.chained, shortest=8), brief.study.problem.axes
    if not space.dimensions or brief.study.problem.values.dtype.kind == "c":
        return False
    series = prod(brief.survey.shape) // prod(space.lengths(brief.survey.shape))
    even = all(axes[axis].positions is None for axis in space.axes)
    # Among scattered gaps, patches follow the texture better than one spectrum can.
    textured = (
        min(brief.standing.get(name, 2) for name in ("patches", "mixture of patches")) < 1.02
        and brief.depth < 2.5
    )
    return even and not textured and series <= MOST_SERIES and not (brief.quick and brief.large)


FIELD = Family("field", _field, applies=_suits_a_field, price=2)


def _patch_mixture(brief: Brief, values: Values) -> PatchMixture:
    shape = patch_shape(brief, cells=110, depth=4)
    strides = tuple(
        max(round(0.45 * side), 1) if axis in brief.spatial else max(side - 1, 1)
        for axis, side in enumerate(shape)
    )
    return PatchMixture(shape, strides, brief.start, max(0.003 * brief.least**2, 1e-7), round(6 * brief.pace))


PATCH_MIXTURE = Family(
    "mixture of patches",
    _patch_mixture,
    applies=lambda brief: (
        brief.standing.get("patches", 2) < 1.02
        and len(brief.spatial) == 2
        and brief.study.problem.values.dtype.kind != "c"
    ),
    price=3,
)
