"""What kind of value a variable holds, as its observed cells show."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tenfill.errors import InputError
from tenfill.gaussian.space import Space
from tenfill.kinds.circular import Angle, Category
from tenfill.kinds.cumulative import Cumulative, falls
from tenfill.kinds.number import Number
from tenfill.kinds.positive import Intermittent, Positive
from tenfill.problem import Axis, fold_of

SAMPLE = 1 << 16  # cells of each variable
FEWEST = 20  # observed cells, below which any pattern may be chance
FEW_LEVELS, MOST_CATEGORIES = 12, 100
FEW_LABELS = 30  # each of which is one more channel to solve
REPEATS = 5  # cells for each label
DRY = 0.3  # the share of zeros from which a variable is intermittent
SKEWED = 2.0  # the upper tail's length over the lower's
# The log likelihood that a warp must gain for each cell: it costs the low-rank models their sums of parts.
WARP_GAIN = 0.8


def kind_of(values: np.ndarray, axes: Sequence[Axis], asked: str = "") -> Number:
    """`asked` is the name of a kind, if the user or the data's attributes give one."""
    observed = values[~np.isnan(values)]
    if asked == "number" or np.iscomplexobj(values) or len(observed) < (1 if asked else FEWEST):
        return Number()
    levels, counts = np.unique(observed, return_counts=True)
    if asked == "category":
        if len(levels) > MOST_CATEGORIES:
            raise InputError(
                f"A category has {len(levels):,} values; the limit is {MOST_CATEGORIES}. Give another kind."
            )
        return Category(levels=tuple(levels.tolist()))
    if asked in ("positive", "intermittent") and levels[0] < 0:
        raise InputError(f"A variable that is {levels[0]:g} in places is not {asked}. Give it another kind.")
    if len(levels) < 2:
        return Number()

    lines = {line: sampled(values, line) for line in lines_of(axes, values.shape)}
    steps = {line: falls(rows) for line, rows in lines.items()}
    if asked == "angle" or (not asked and any(crosses_a_seam(levels, own) for own in steps.values())):
        turn = turn_of(levels)
        return Angle(start=-turn / 2 * bool(levels[0] < 0), turn=turn)
    base = bounded(levels, counts)
    rising = [line for line, own in steps.items() if never_falls(own, levels[-1] - levels[0])]
    if asked == "cumulative" or (rising and not asked):
        if not (rising or lines):
            raise InputError("A cumulative variable needs an ordered axis. Name one with axes= (--axes).")
        return Cumulative(line=(rising or list(lines))[0])
    if asked == "intermittent" or (not asked and levels[0] == 0 and counts[0] >= DRY * len(observed)):
        # Two values are a switch, of which the likelier is the best fill.
        return base if len(levels) == 2 and not asked else Intermittent(**vars(replace(base, low=0.0)))
    if asked == "positive" or (not base.levels and levels[0] >= 0 and is_skewed(observed)):
        return warped(base, levels, observed, list(lines.values()), insist=bool(asked))
    return base


def are_few(labels: int, cells: int) -> bool:
    """Whether so many labels in so many cells are a category unasked, and not names or notes."""
    return labels <= min(FEW_LABELS, max(2, cells / REPEATS))


def lines_of(axes: Sequence[Axis], shape: tuple[int, ...]) -> list[Space]:
    """The ways in which neighbours may be alike, with time first."""
    pair = fold_of(axes)
    free = [
        a
        for a, axis in enumerate(axes)
        if axis.kind != "unordered" and shape[a] > 3 and a not in (pair or ())
    ]
    return [Space((), pair)] * bool(pair) + [Space((axis,)) for axis in free]


def sampled(values: np.ndarray, line: Space) -> np.ndarray:
    rows = line.stacked(values)
    return rows[:: 1 + rows.size // SAMPLE]


def bounded(levels: np.ndarray, counts: np.ndarray) -> Number:
    """With its levels if they are a few whole ones, or else with any limit that it piles up at."""
    whole, total = np.array_equal(levels, np.rint(levels)), counts.sum()
    if whole and len(levels) <= min(FEW_LEVELS, total / 5):
        return Number(levels=tuple(levels.tolist()))

    def piled(counts: np.ndarray) -> bool:
        return counts[0] >= max(5, 0.005 * total, 3 * counts[1:4].mean())

    return Number(
        low=float(levels[0]) if piled(counts) else None,
        high=float(levels[-1]) if piled(counts[::-1]) else None,
    )


def turn_of(levels: np.ndarray) -> float:
    """Radians reach well round their circle, and not past it."""
    in_radians = np.pi < levels[-1] - levels[0] <= 2 * np.pi + 0.01 and levels[-1] <= 2 * np.pi + 0.01
    return 2 * np.pi if in_radians else 360.0


def crosses_a_seam(levels: np.ndarray, steps: np.ndarray) -> bool:
    """Whether it leaps from one end of a turn to the other, and only when it comes to that end."""
    turn = turn_of(levels)
    start = -turn / 2 * bool(levels[0] < 0)
    first, last = (levels[[0, -1]] - start) / turn
    if len(levels) < 8 or not (-0.002 < first < 0.07 and 0.93 < last < 1.002):
        return False
    sizes = np.abs(steps) / turn
    leaps, halves, others = (
        sizes[sizes > 0.75],
        np.count_nonzero(np.abs(sizes - 0.5) < 0.125),
        sizes[sizes < 0.25],
    )
    # Round the circle, a leap is a step like any other.
    return bool(len(others) > len(leaps) > 1.5 * halves and np.median(1 - leaps) < 10 * others.mean())


def never_falls(steps: np.ndarray, extent: float) -> bool:
    """But for a rare reset, which is a long fall."""
    resets = steps[steps > 0]
    rises = np.count_nonzero(steps < 0)
    return bool(rises >= FEWEST and len(resets) <= rises / 15 and (resets > extent / 20).all())


def is_skewed(observed: np.ndarray) -> bool:
    low, middle, high = np.quantile(observed[:: 1 + len(observed) // SAMPLE], [0.025, 0.5, 0.975])
    return high - middle > SKEWED * (middle - low) and high > 4 * low


def warped(
    base: Number, levels: np.ndarray, observed: np.ndarray, lines: list[np.ndarray], insist: bool
) -> Number:
    """The power under which a cell is likeliest given its neighbour, counting the Jacobian."""
    observed = observed[:: 1 + len(observed) // SAMPLE].astype(float)
    positive = observed[observed > 0]
    # Zeros need a shift, and are fair fills. Without them, no fill may be rounded to one.
    shift = blunt(np.quantile(positive, 0.05)) if levels[0] == 0 and len(positive) else 0.0
    floor = 0.6 * min(float(levels[0]), float(np.diff(levels).min()))

    def at(power: float) -> Positive:
        low = base.low if base.low is not None else blunt(floor if power < 1 else levels[0] / 2)
        kind = Positive(low=low, high=base.high, power=power, shift=shift * (power == 0), spread=1.0, top=0.0)
        spread = float(kind.warp(observed).std())
        return replace(kind, spread=spread, top=blunt(kind.warp(levels)[-1], spread))

    def gain(kind: Positive) -> float:
        """In log likelihood for each cell: the mean of that of its value and that given its neighbour."""
        slopes = np.mean((kind.power - 1) * np.log(observed + shift)) + np.log(kind.power or 1)
        ratios = [kind.spread / (observed.std() + 1e-300)]
        if steps := [falls(rows) for rows in lines if np.count_nonzero(falls(rows)) >= FEWEST]:
            warped = (falls(kind.warp(rows)) for rows in lines if np.count_nonzero(falls(rows)) >= FEWEST)
            ratios.append(min(map(_size, warped)) / min(map(_size, steps)))
        return float(slopes - np.log(np.add(ratios, 1e-300)).mean())

    logarithm, root = at(0.0), at(0.5)
    centred = logarithm.warp(observed) - logarithm.warp(observed).mean()
    lognormal = abs(np.mean(centred**3)) < 0.3 * logarithm.spread**3
    if gain(logarithm) > max(gain(root), WARP_GAIN / 2 if lognormal else WARP_GAIN * (not insist)):
        return logarithm
    return root if insist or gain(root) > WARP_GAIN else at(1.0)


def blunt(value: float, size: float | None = None) -> float:
    """Rounded up by at most a quarter of the size, so that a saved model gives no cell away."""
    unit = math.ldexp(1, math.frexp(value if size is None else size)[1] - 3)
    return math.ceil(float(value) / unit) * unit


def _size(steps: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(steps, dtype=float))))
