"""A time axis laid on a regular grid and folded by its period: day x hour, week x day, year x month."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tenfill.containers.cube import Folding
from tenfill.problem import Axis

_DAY = np.timedelta64(1, "D")
_MONDAY = np.datetime64("1970-01-05")
_FEWEST_CYCLES = 4  # fewer cannot show which part of a series repeats
_SPARSEST_GRID = 20  # steps of the grid for each timestamp, past which the times count as uneven
_JITTER = 0.2  # how far from its step a logger's timestamp may lie


@dataclass(frozen=True)
class _Calendar:
    folding: Folding
    times: np.ndarray  # of each slot, flattened


def fold(times: np.ndarray, level: np.ndarray | None = None) -> Folding | None:
    """Lay sorted, distinct datetime64 values on their grid. None if they have no regular step.

    `level` is a typical value of the data at each time, NaN where there is none. Daily data is folded
    by the week only if that shows a weekly rhythm, because a fold parts Sunday from the next Monday.
    """
    grid = _grid(times, level)
    return grid.folding if grid else None


def fold_days(times: np.ndarray) -> Folding | None:
    """Only times that lie less than a day apart, which may be counted from any midnight."""
    if len(times) < 2 or np.median(np.diff(times)) >= _DAY:
        return None
    return fold(times if times.dtype.kind == "M" else times + np.datetime64(0, "s"))


def complete(times: np.ndarray) -> np.ndarray:
    """Sorted, distinct `times` together with those that their regular step says are absent."""
    grid = _grid(times, None)
    if grid is None:
        return times
    slots = grid.folding.slots
    grid.times[slots] = times
    return grid.times[slots[0] : slots[-1] + 1]


def _grid(times: np.ndarray, level: np.ndarray | None) -> _Calendar | None:
    if len(times) < 3:
        return None
    times = times.astype(np.promote_types(times.dtype, "datetime64[s]"))
    return _by_month(times) or _by_step(times, level)


def _by_month(times: np.ndarray) -> _Calendar | None:
    """Months differ in length, so monthly, quarterly and yearly times are counted in months."""
    if np.diff(times).min() < 27 * _DAY:
        return None
    months = times.astype("datetime64[M]")
    since_start, until_end = times - months.astype(times.dtype), (months + 1).astype(times.dtype) - times
    at_end = np.ptp(until_end) < np.ptp(since_start)
    if np.ptp(until_end if at_end else since_start) > 3 * _DAY:
        return None
    numbers = months.astype(np.int64)
    step = int(np.gcd.reduce(np.diff(numbers)))
    if np.ptp(numbers) / step > _SPARSEST_GRID * len(times):
        return None
    folding, ticks = _cycles(numbers // step, 1 if 12 % step else 12 // step, ("year", "month"))
    starts = (ticks * step + numbers[0] % step).astype("datetime64[M]")
    return _Calendar(folding, (starts + 1) - until_end[0] if at_end else starts + since_start[0])


def _by_step(times: np.ndarray, level: np.ndarray | None) -> _Calendar | None:
    step = _usual_step(times)
    if np.ptp(times) / step > _SPARSEST_GRID * len(times):
        return None
    first = times[0]
    monday = first - (first - _MONDAY) % (7 * _DAY)
    # The median passes over a first timestamp that is itself a little off.
    lateness = np.sort((times - first + step // 2) % step)[len(times) // 2] - step // 2
    origin = monday + (first + lateness - monday) % step
    exact = (times - origin) / step
    numbers = np.rint(exact).astype(np.int64)
    if np.abs(exact - numbers).max() > _JITTER or np.diff(numbers).min() == 0:
        return None
    if step == _DAY:
        weekly = level is not None and _is_weekly(numbers, level)
        folding, ticks = _cycles(numbers, 7, ("week", "day"), folded=weekly)
    else:
        folding, ticks = _cycles(numbers, 1 if _DAY % step else int(_DAY // step), ("day", "time of day"))
    return _Calendar(folding, origin + ticks * step)


def _usual_step(times: np.ndarray) -> np.timedelta64:
    steps = np.sort(np.diff(times))
    short = steps[steps <= 1.5 * steps[len(steps) // 4]]  # the others span absent rows
    step = short[len(short) // 2]
    if short[0] != short[-1]:  # a clock that jitters was still set to a round step
        for unit in (np.timedelta64(1, "h"), np.timedelta64(1, "m"), np.timedelta64(1, "s")):
            rounded = np.rint(step / unit).astype(np.int64) * unit
            if abs(rounded - step) <= step / 20:
                return rounded.astype(step.dtype)
    return step


def _cycles(
    numbers: np.ndarray, period: int, names: tuple[str, str], folded: bool = True
) -> tuple[Folding, np.ndarray]:
    """Fold steps that are numbered from the start of a cycle. Also gives the number of each slot."""
    if np.ptp(numbers) + 1 < _FEWEST_CYCLES * period:
        period = 1
    cycles, phases = np.divmod(numbers, period)
    kept = np.flatnonzero(np.bincount(phases))  # nights and weekends that never have a row are not absent
    ticks = (np.arange(cycles[0], cycles[-1] + 1)[:, None] * period + kept).ravel()
    if folded and len(kept) > 1:
        axes = (Axis("ordered", fold="cycle"), replace(ordered_axis(kept), fold="phase"))
        return Folding((len(ticks) // len(kept), len(kept)), ticks.searchsorted(numbers), axes, names), ticks
    ticks = ticks[(ticks >= numbers[0]) & (ticks <= numbers[-1])]
    return Folding(ticks.shape, ticks.searchsorted(numbers), (ordered_axis(ticks),), ("time",)), ticks


def ordered_axis(positions: np.ndarray) -> Axis:
    """An axis at these increasing numbers or times, which it keeps only if they are uneven."""
    offsets = (positions - positions[:1]).astype(float)
    steps = np.diff(offsets)
    return Axis("ordered", None if np.allclose(steps, steps[:1], rtol=0.01, atol=0) else offsets)


def _is_weekly(days: np.ndarray, level: np.ndarray) -> bool:
    """Whether a day is more like the same day of the last week than like three days ago."""
    series = np.full(np.ptp(days) + 1, np.nan)
    series[days - days.min()] = level

    def change(lag: int) -> float:
        changes = np.abs(series[lag:] - series[:-lag])
        return float(np.nanmean(changes)) if np.isfinite(changes).any() else math.nan

    return change(7) < 0.8 * change(3)


def better_clock(folding: Folding | None, wall: np.ndarray, level: np.ndarray) -> Folding | None:
    """The folding of times in UTC, or that of the same times on a local clock if the data keeps to that.

    The sun ignores a change of the clocks, and people do not.
    """
    # An hour that is repeated needs slots of its own. A whole week is left free, to keep weekdays in step.
    repeats = np.cumsum(np.diff(wall, prepend=wall[:1] - _DAY) <= np.timedelta64(0))
    local = fold(wall + 7 * _DAY * repeats, level)
    if folding is None or local is None or len(local.shape) < 2:
        return folding or local
    return min(folding, local, key=lambda each: _misfit(each, level))


def _misfit(folding: Folding, level: np.ndarray) -> float:
    """What the mean cycle leaves unexplained."""
    known = np.isfinite(level)
    phases, level = folding.slots[known] % math.prod(folding.shape[1:]), level[known]
    means = np.bincount(phases, level) / np.bincount(phases).clip(1)
    return round(float(np.sum((level - means[phases]) ** 2)), 9)
