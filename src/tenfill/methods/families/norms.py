"""The families that are sums of terms."""

from collections.abc import Iterable
from dataclasses import replace
from math import prod

from tenfill.methods.families.family import Brief, Family, Knob, Switch, Values
from tenfill.penalties import Garrote, Nuclear, Penalty
from tenfill.schedule import Schedule
from tenfill.stages.plain import MEAN
from tenfill.stages.solve import Solve
from tenfill.terms import Patches, Spectrum, Term, Unfolding

LONGEST_UNFOLDING = 160


def _solve(brief: Brief, terms: Iterable[Term], schedule: Schedule, temper: float = 0.0) -> Solve:
    return Solve(tuple(terms), schedule, start=brief.start, joined=brief.joined, temper=temper)


def usual_terms(family: Family, brief: Brief, penalty: Penalty) -> tuple[Term, ...]:
    """The terms of its usual stage, under another penalty."""
    stage = family.stage(brief)
    assert isinstance(stage, Solve)
    return tuple(replace(term, penalty=penalty) for term in stage.terms if isinstance(term, Term))


def _smooth_knobs(brief: Brief) -> list[Knob]:
    usual = brief.survey.roughness().couplings
    axes = [axis for axis in brief.survey.axes if usual[axis]]
    couplings = [Knob(f"coupling {axis}", usual[axis], 8) for axis in axes if len(axes) > 1]
    return [Knob("bending", 0.95, 0.7, share=True), *couplings]


def _smooth(brief: Brief, values: Values) -> Solve:
    usual = brief.survey.roughness(values["bending"])
    couplings = [values.get(f"coupling {axis}", c) for axis, c in enumerate(usual.couplings)]
    term = replace(usual, couplings=tuple(c / (max(couplings) or 1) for c in couplings))
    schedule = Schedule(end=max(brief.least / 2, 1e-4), steps=6 if brief.quick else 100)
    return Solve((term,), schedule, start=None if brief.start == MEAN else brief.start)


SMOOTH = Family("smooth", _smooth, _smooth_knobs, trials=lambda brief: 0.3, follows="mean", plain=True)


def _unfoldings(brief: Brief) -> dict[int, Knob]:
    axes = brief.survey.axes
    # An unfolding costs the cube of its shorter side, and those of the other axes say much the same.
    cheap = [axis for axis in axes if brief.survey.shape[axis] <= LONGEST_UNFOLDING] if len(axes) > 2 else []
    return {axis: Knob(f"weight {axis}", 1, 3) for axis in cheap or (axes if len(axes) > 2 else axes[:1])}


def _unfolding_terms(brief: Brief, values: Values, penalty: Penalty) -> list[Term]:
    return [Term(Unfolding(axis), penalty, values[knob.name]) for axis, knob in _unfoldings(brief).items()]


def _low_rank(brief: Brief, values: Values) -> Solve:
    schedule = Schedule(2.0, values["last level"], round(24 * brief.pace), haste=1.5)
    return _solve(brief, _unfolding_terms(brief, values, Garrote()), schedule)


LOW_RANK = Family(
    "low rank",
    _low_rank,
    lambda brief: [Knob("last level", 0.02, 4), *_unfoldings(brief).values()],
    applies=lambda brief: len(brief.survey.axes) > 1 and not (brief.quick and brief.pictorial),
    trials=lambda brief: 0 if brief.pictorial else 0.3,
    follows="smooth",
)


def _truncated(brief: Brief, values: Values) -> Solve:
    terms = _unfolding_terms(brief, values, Nuclear(values["spared"]))
    return _solve(brief, terms, Schedule(1.5, 0.04, round(32 * brief.pace)), values["temper"])


TRUNCATED = Family(
    "truncated",
    _truncated,
    lambda brief: [
        Knob("spared", 0.12, 2),
        Knob("temper", 0.3, 0.5, share=True),
        *_unfoldings(brief).values(),
    ],
    applies=lambda brief: brief.standing.get("low rank", 2) < 1.1,
    follows="low rank",
)


def _basis(brief: Brief, axis: int) -> Switch:
    """An axis's transform, and whether neighbouring coefficients share their power."""
    survey = brief.survey
    cosine, last = ("dct", True), axis == survey.axes[-1]
    principal = ("principal", last or survey.shape[axis] >= 8)
    if axis in brief.spatial:
        return Switch(f"basis {axis}", cosine, principal, cosine)
    other = cosine if axis in survey.smooth else principal
    return Switch(f"basis {axis}", principal, other, ("principal", last))


def _spectrum_knobs(brief: Brief) -> list[Knob | Switch]:
    lag, layout = 3 * brief.pictorial, brief.study.layout
    # The noise of counts grows with their size. Where there is little, tempering spoils the smoothness.
    counts = not (layout.centred or layout.scaled) and brief.least > 0.05 and not brief.pictorial
    return [
        Knob("first level", 2 * brief.error**0.7, 3),  # high enough to undo the start's mistakes
        Knob("fall", 0.075, 3),
        Knob("leak", 0.1 if brief.pictorial else 0.6, 1, share=True),
        Knob("width", 0.22, 2.5),
        Switch("steps", 14 if brief.quick else 16, 26, 16),
        Knob("temper", 0.4 * counts, 0.4, share=True),
        Switch("lag", lag, 3 - lag, lag),
        *(_basis(brief, axis) for axis in brief.survey.axes),
    ]


def _spectrum(brief: Brief, values: Values) -> Solve:
    bases = [values.get(f"basis {axis}", ("identity", False)) for axis in range(len(brief.survey.shape))]
    pooled = tuple(axis for axis, (_, pools) in enumerate(bases) if pools)
    view = Spectrum(tuple(transform for transform, _ in bases), pooled, values["width"], values["lag"])
    schedule = Schedule(
        values["first level"], values["first level"] * values["fall"], values["steps"], haste=2.0
    )
    return _solve(brief, [Term(view, Garrote(values["leak"]))], schedule, values["temper"])


SPECTRUM = Family(
    "spectrum",
    _spectrum,
    _spectrum_knobs,
    applies=lambda brief: bool(brief.survey.smooth) or len(brief.survey.axes) != 2,  # or it is a low rank
    trials=lambda brief: 1,
    repeats=True,
)


def _unfolded(brief: Brief) -> Brief:
    return replace(brief, joined=brief.chained)


# The same on the series that a fold cut into cycles.
UNFOLDED_SPECTRUM = Family(
    "unfolded spectrum",
    lambda brief, values: _spectrum(_unfolded(brief), values),
    lambda brief: _spectrum_knobs(_unfolded(brief)),
    applies=lambda brief: brief.chained is not None,
    trials=lambda brief: 0.7,
    repeats=True,
)


def patch_shape(brief: Brief, cells: float, depth: float, most: int = 64) -> tuple[int, ...]:
    """About so many cells: all of a short axis, a few of another smooth one, and square in space."""
    survey, spatial = brief.survey, brief.spatial
    shape = [1] * len(survey.shape)
    for axis in set(survey.axes) - set(spatial):
        length = survey.shape[axis]
        if length <= 4:
            shape[axis] = length
        elif axis in survey.smooth and prod(shape) < 8:
            shape[axis] = min(length, round(depth))
    area = min(cells / prod(shape), most if len(spatial) > 1 else 16)
    for axis in spatial:
        shape[axis] = max(2, round(area ** (1 / len(spatial))))
    return tuple(shape)


def _patches(brief: Brief, values: Values) -> Solve:
    view = Patches(
        patch_shape(brief, values["cells"], values["depth"]),
        brief.survey.smooth[-3:],
        round(values["group"]),
        1 if brief.quick else 2,
    )
    schedule = Schedule(
        values["first level"], values["first level"] * values["fall"], 7 if brief.quick else 10, haste=1.5
    )
    return _solve(brief, [Term(view, Garrote(values["leak"]))], schedule)


PATCHES = Family(
    "patches",
    _patches,
    lambda brief: [
        Knob("first level", 0.25 * brief.error**0.5, 3),
        Knob("fall", 0.15, 2.5),
        Knob("leak", 0.2, 1, share=True),
        Knob("cells", 110, 1.6),
        Knob("depth", 4, 2.5),
        Knob("group", 260, 2),
    ],
    applies=lambda brief: (
        bool(brief.spatial)
        and not brief.chained
        and (not brief.quick or (brief.pictorial and len(brief.survey.smooth) == 2))
    ),
    trials=lambda brief: 0.3,
    repeats=True,
    price=2,
)
