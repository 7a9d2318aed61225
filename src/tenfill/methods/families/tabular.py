"""The families that fill each row of a table from its other columns."""

from math import prod

import numpy as np

from tenfill.gaussian.space import Space
from tenfill.methods.families.family import Brief, Family, Knob, Values
from tenfill.stages.drivers import Drivers
from tenfill.stages.nearest import Nearest
from tenfill.stages.row_mixture import MOST_ROWS, RowMixture

MOST_COLUMNS, MOST_TREES = 128, 24
# Of a mixture: its work, in operations on one number; the most components; the most sweeps.
LIMITS = {"quick": (2e8, 32, 16), "normal": (2e9, 128, 200), "best": (1.5e10, 400, 600)}


def columns(brief: Brief) -> Space:
    """The variables' axes, or else the shorter of two, if the longer has no order."""
    survey = brief.survey
    axes = sorted(survey.axes, key=survey.shape.__getitem__)
    matrix = len(axes) == 2 and not survey.ordered[axes[1]]
    return Space(survey.variables or (axes[0],) * matrix)


def _clock(brief: Brief) -> tuple[int, ...]:
    """The axes along which the rows have an order."""
    return tuple(axis for axis in brief.survey.smooth if axis not in columns(brief).axes)


def _size(brief: Brief) -> tuple[int, int]:
    width = prod(brief.survey.shape[axis] for axis in columns(brief).axes)
    return prod(brief.survey.shape) // width, width


def _is_table(brief: Brief) -> bool:
    rows, width = _size(brief)
    return 2 <= width <= min(MOST_COLUMNS, rows) and brief.study.problem.values.dtype.kind != "c"


def _has_clusters(brief: Brief) -> bool:
    """Where rows have an order, their neighbours in it say more than the rows that are like them."""
    return _is_table(brief) and min(brief.standing.get(name, 2) for name in ("gaussian", "mixture")) < 1.15


def _mixture(brief: Brief, values: Values) -> RowMixture:
    """As many components as the rows can pay for, and as many sweeps as a share of the work allows."""
    (rows, width), (work, most_components, most_sweeps) = _size(brief), LIMITS[brief.study.effort]
    rows, gaps = min(rows, MOST_ROWS), width * float(np.isnan(brief.study.problem.values).mean())
    passes = work / (rows * (20 + width + gaps**2 + gaps**3 / 12))  # each of one component over all the rows
    components = max(2, min(round((rows / (2 * width)) ** 0.8), round(passes / 14), most_components))
    sweeps = int(np.clip(passes / (components + 1e5 / rows), 6, most_sweeps))
    chains = max(1, round((sweeps / 3) ** 0.5))
    return RowMixture(columns(brief), components, chains, sweeps // chains)


MIXTURE = Family(
    "mixture",
    _mixture,
    applies=lambda brief: _has_clusters(brief) and _size(brief)[0] > 4 * _size(brief)[1],
    races=False,
)
GAUSSIAN = Family(
    "gaussian",
    lambda brief, values: RowMixture(columns(brief)),
    applies=lambda brief: _is_table(brief) and not (_clock(brief) and _size(brief)[1] > MOST_TREES),
)
NEAREST = Family(
    "nearest rows",
    lambda brief, values: Nearest(
        columns(brief), brief.start, values["sharpness"], 2500 if brief.quick else 6000
    ),
    lambda brief: [Knob("sharpness", 3.5, 2)],
    applies=_has_clusters,
    trials=lambda brief: 0,
    races=False,
)


def _has_drivers(brief: Brief) -> bool:
    wanted = brief.study.problem.wanted
    gappy = wanted.any(tuple(a for a in range(wanted.ndim) if a not in columns(brief).axes)).sum()
    promising = brief.standing.get("gaussian", 2) < 1.5 and not brief.quick
    # On rows in no order, they add little to the mixtures for what they cost.
    promising &= bool(_clock(brief)) or brief.study.effort == "best"
    return _is_table(brief) and promising and gappy <= MOST_TREES and _size(brief)[0] >= 200


DRIVERS = Family(
    "trees",
    lambda brief, values: Drivers(columns(brief), _clock(brief), 80 if brief.study.effort == "best" else 30),
    applies=_has_drivers,
    races=False,
    price=2,
)
