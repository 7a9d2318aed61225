"""The families that condition a Gaussian field on the observed cells, and the plain ones beside them."""

from math import prod

from tenfill.gaussian.space import Space
from tenfill.measure.survey import period
from tenfill.methods.families.family import Brief, Family, Knob, Values
from tenfill.methods.families.norms import patch_shape
from tenfill.problem import variable_of
from tenfill.stages.cycle import Cycle
from tenfill.stages.field import Field
from tenfill.stages.patch_mixture import PatchMixture
from tenfill.stages.plain import MEAN, Linear

MOST_SERIES = 400  # whose coherence is learned
CHEAP_SERIES = 32  # for which a field may be solved several times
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
    steps = 20 if _series(brief) > 1 and not brief.quick else 12
    space = brief.survey.space(brief.chained, shortest=8)
    settings = {"shrinkage": 1.5, "unevenness": 0.7, **values}
    return Field(space, brief.start, round(4 * brief.pace), steps, rooted=True, **settings)


def _series(brief: Brief) -> int:
    """How many a field would have, or 0 if it does not suit the data."""
    space, problem = brief.survey.space(brief.chained, shortest=8), brief.study.problem
    if not space.dimensions or problem.values.dtype.kind == "c" or (brief.quick and brief.large):
        return 0
    series = prod(brief.survey.shape) // prod(space.lengths(brief.survey.shape))
    return series * (
        series <= MOST_SERIES and all(problem.axes[axis].positions is None for axis in space.axes)
    )


def _textured(brief: Brief) -> bool:
    """Whether patches follow the data better than one spectrum does."""
    return 1.015 * brief.standing.get("patches", 2) < brief.standing.get("spectrum", 1)


def _of_stations(brief: Brief) -> bool:
    return _series(brief) > 1 and brief.survey.space(brief.chained, shortest=8).dimensions == 1


def _suits_a_late_field(brief: Brief) -> bool:
    if _of_stations(brief):
        return brief.standing.get("field of series", 2) > 1.05 and _series(brief) <= CHEAP_SERIES
    # It is costly on large data, where it gains only if plain smoothness does nearly as well as the leader.
    promising = not brief.large or brief.standing.get("smooth", 2) < 1.2
    return bool(_series(brief)) and promising and not (_textured(brief) and brief.depth < 2.5)


# Among series in time it tends to lead, and goes first. Elsewhere it needs a good start, and goes last.
SERIES_FIELD = Family(
    "field of series",
    _field,
    lambda brief: [Knob("shrinkage", 1.5, 3), Knob("width", 0.2, 2)],
    applies=_of_stations,
    trials=lambda brief: 0.25 * (_series(brief) <= CHEAP_SERIES),
    price=2,
)
FIELD = Family("field", _field, applies=_suits_a_late_field, price=2)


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
        _textured(brief)
        and len(brief.spatial) == 2
        and (len(brief.survey.smooth) == 2 or brief.study.effort == "best")
        and brief.study.problem.values.dtype.kind != "c"
    ),
    price=3,
)
