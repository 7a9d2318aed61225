"""The families that fill each row of a table from its other columns."""

from collections.abc import Callable
from math import prod

from tenfill.gaussian.space import Space
from tenfill.methods.families.family import Brief, Family, Knob
from tenfill.stages.drivers import Drivers
from tenfill.stages.nearest import Nearest
from tenfill.stages.row_mixture import RowMixture

MOST_COLUMNS, MOST_TREES = 128, 24


def columns(brief: Brief) -> Space:
    """The variables' axes, or else the shorter of two that have no order."""
    survey = brief.survey
    matrix = len(survey.axes) == 2 and not any(survey.ordered[axis] for axis in survey.axes)
    return Space(survey.variables or (min(survey.axes, key=survey.shape.__getitem__),) * matrix)


def _size(brief: Brief) -> tuple[int, int]:
    width = prod(brief.survey.shape[axis] for axis in columns(brief).axes)
    return prod(brief.survey.shape) // width, width


def _is_table(brief: Brief) -> bool:
    rows, width = _size(brief)
    return 2 <= width <= min(MOST_COLUMNS, rows) and brief.study.problem.values.dtype.kind != "c"


def _has_clusters(brief: Brief) -> bool:
    """Where rows have an order, their neighbours in it say more than the rows that are like them."""
    return _is_table(brief) and min(brief.standing.get(name, 2) for name in ("gaussian", "mixture")) < 1.15


def mixture(rows_each: int, most: int, wanted: Callable[[Brief], bool]) -> Family:
    """With a component for about so many rows for each column."""

    def components(brief: Brief) -> int:
        rows, width = _size(brief)
        return min(round((rows / (rows_each * width)) ** 0.8), most)

    return Family(
        "mixture",
        lambda brief, values: RowMixture(
            columns(brief), components(brief), round(5 * brief.pace), seed=rows_each
        ),
        applies=lambda brief: _has_clusters(brief) and components(brief) > 1 and wanted(brief),
    )


GAUSSIAN = Family("gaussian", lambda brief, values: RowMixture(columns(brief)), applies=_is_table)
NEAREST = Family(
    "nearest rows",
    lambda brief, values: Nearest(columns(brief), brief.start, values["sharpness"]),
    lambda brief: [Knob("sharpness", 3.5, 2)],
    applies=_has_clusters,
    trials=lambda brief: 0,
)


def _has_drivers(brief: Brief) -> bool:
    wanted = brief.study.problem.wanted
    gappy = wanted.any(tuple(a for a in range(wanted.ndim) if a not in columns(brief).axes)).sum()
    promising = brief.standing.get("gaussian", 2) < 1.5 and not brief.quick
    # On rows in no order, they add little to the mixtures for what they cost.
    promising &= bool(brief.survey.smooth) or brief.study.effort == "best"
    return _is_table(brief) and promising and gappy <= MOST_TREES and _size(brief)[0] >= 200


DRIVERS = Family(
    "trees",
    lambda brief, values: Drivers(columns(brief), brief.survey.smooth),
    applies=_has_drivers,
    price=2,
)
