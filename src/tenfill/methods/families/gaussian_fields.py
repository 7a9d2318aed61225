"""The families that condition a Gaussian field on the observed cells, and the plain ones beside them."""

from math import inf, prod

import numpy as np

from tenfill.gaussian.space import Space
from tenfill.measure.survey import period
from tenfill.methods.families.family import Brief, Family, Values
from tenfill.methods.families.norms import patch_shape
from tenfill.problem import variable_of
from tenfill.stages.cycle import Cycle
from tenfill.stages.field import Field
from tenfill.stages.patch_mixture import PatchMixture
from tenfill.stages.plain import MEAN, Linear

FEWEST = 8  # observed cells for each series
MOST_SERIES = 400  # whose coherence is learned
SMALL_FIELD, SMALL_PICTURE = 150_000, 300_000  # cells
ROUNDS = {"quick": (0, 3), "normal": (5, 9), "best": (12, 12)}  # of a patch mixture, by a large or small one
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


def _series(brief: Brief, space: Space) -> int:
    """How many a field on that space would have, or 0 if it does not suit the data."""
    problem = brief.study.problem
    if not space.dimensions or problem.values.dtype.kind == "c":
        return 0
    series = prod(brief.survey.shape) // prod(space.lengths(brief.survey.shape))
    even = all(problem.axes[axis].positions is None for axis in space.axes)
    known = np.count_nonzero(~np.isnan(problem.values)) >= FEWEST * series
    return series if series <= MOST_SERIES // (8 if brief.quick else 1) and known and even else 0


def _series_field(brief: Brief, values: Values) -> Field:
    rounds, steps = {"quick": (2, 7), "normal": (3, 10), "best": (8, 10)}[brief.study.effort]
    return Field(brief.time, Linear(brief.time), rounds, steps, 0.1, 4.0, 0.7, rooted=True)


def _field(brief: Brief, values: Values) -> Field:
    space = brief.survey.space(brief.chained, shortest=8)
    return Field(space, brief.start, 2 if brief.quick or brief.large else 3, 12, 0.2, 1.5, 0.7, rooted=True)


def _textured(brief: Brief) -> bool:
    """Whether patches follow the data better than one spectrum does."""
    return 1.015 * brief.standing.get("patches", inf) < brief.standing.get("spectrum", 1)


def _suits_a_late_field(brief: Brief) -> bool:
    # It is costly on large data, where it gains only if plain smoothness does nearly as well as the leader.
    small = not brief.large or (brief.study.problem.values.size < SMALL_FIELD and not brief.quick)
    promising = small or (brief.standing.get("smooth", 2) < 1.2 and not brief.quick)
    promising &= not (_textured(brief) and brief.depth < 2.5) and "field of series" not in brief.standing
    return promising and bool(_series(brief, brief.survey.space(brief.chained, shortest=8)))


# Among series in time it tends to lead, and others start from it. Elsewhere it needs a good start.
SERIES_FIELD = Family(
    "field of series", _series_field, applies=lambda brief: _series(brief, brief.time) > 1, price=2
)
FIELD = Family("field", _field, applies=_suits_a_late_field, price=2)


def _patch_mixture(brief: Brief, values: Values) -> PatchMixture:
    shape = patch_shape(brief, cells=110 if brief.quick else 150, depth=4, most=64 if brief.quick else 81)
    strides = tuple(
        max(round((0.6 if brief.quick else 0.45) * side), 1) if axis in brief.spatial else max(side - 1, 1)
        for axis, side in enumerate(shape)
    )
    rounds = ROUNDS[brief.study.effort][_is_small_picture(brief)]
    return PatchMixture(shape, strides, brief.start, max(0.006 * brief.least**2, 1e-7), rounds)


def _is_small_picture(brief: Brief) -> bool:
    return brief.study.problem.values.size < SMALL_PICTURE


def _suits_a_patch_mixture(brief: Brief) -> bool:
    """Where patches are among the leaders, and there is detail for them to learn and near enough to tell."""
    detailed = _textured(brief) or (brief.pictorial and brief.depth < 3.5 and brief.least > 0.1)
    flat = len(brief.spatial) == 2 and (len(brief.survey.smooth) == 2 or brief.study.effort == "best")
    affordable = ROUNDS[brief.study.effort][_is_small_picture(brief)] > 0
    real = brief.study.problem.values.dtype.kind != "c"
    return brief.standing.get("patches", 2) < 1.06 and detailed and flat and affordable and real


PATCH_MIXTURE = Family(
    "mixture of patches", _patch_mixture, applies=_suits_a_patch_mixture, races=False, price=3
)
