"""The time of each row of a table, however its columns spell it."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from typing import Any

import numpy as np
import pandas as pd

from tenfill.containers.names import promises_dates, suggests_dates, time_part
from tenfill.containers.table.dates import (
    CLOCK,
    Speller,
    clock_format,
    formats_of,
    full_years,
    read_dates,
    since_midnight,
    spread,
    zones_of,
)
from tenfill.containers.table.zones import by_labels, by_repeats
from tenfill.errors import InputError

Columns = Mapping[Hashable, pd.Series]

_SPREADSHEET_EPOCH = pd.Timestamp("1899-12-30")
_DIGITS = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


@dataclass(frozen=True)
class Timestamps:
    columns: tuple[Hashable, ...]
    times: pd.DatetimeIndex  # of each row; NaT where it has none
    spell: Callable[[pd.DatetimeIndex], dict[Hashable, Any]]  # what those columns hold for other times
    zones: np.ndarray | None = (
        None  # what follows each time in the last column, such as " CET"; not in `spell`
    )


def find_timestamps(columns: Columns, day_first: bool | None) -> Timestamps | None:
    """From the first column of dates, or year, month and day; with times of day, or from those alone."""
    doubtful = [
        name for name, column in columns.items() if column.dtype.kind in "iuf" and not promises_dates(name)
    ]
    for name in sorted(columns, key=doubtful.__contains__):
        dates = _dates(name, columns[name], day_first)
        # Dates that many rows lack, or that all share, describe the rows, and do not place them.
        if dates and dates.times.isna().mean() < 0.5:
            stamps = _with_time_of_day(dates, columns)
            if stamps.times.min() < stamps.times.max():
                return _with_ends(_in_zone(stamps, columns), columns)
    if dates := _from_parts(columns):
        return _in_zone(_with_time_of_day(dates, columns), columns)
    clocks = (_clock(name, column) for name, column in columns.items() if suggests_dates(name))
    clock = next((clock for clock in clocks if clock and clock.times.is_monotonic_increasing), None)
    return clock and _in_zone(clock, columns)


def through_clock_changes(stamps: Timestamps, series: np.ndarray) -> Timestamps:
    """Tell apart the two passes of an hour that local clocks repeat. `series` numbers each row's series."""
    repeats = pd.DataFrame({"series": series, "time": stamps.times}).duplicated().to_numpy()
    if stamps.times.tz is not None or not repeats.any():
        return stamps
    if (times := by_repeats(stamps.times, repeats)) is None:
        return stamps
    return replace(stamps, times=times, spell=lambda new: stamps.spell(new.tz_localize(None)))


def runs_on(numbers: np.ndarray) -> bool:
    """Whether these mostly rise or mostly fall, as the times of rows do and measurements do not."""
    steps = np.sign(np.diff(numbers))
    return bool(np.abs(steps.sum()) > 0.8 * np.count_nonzero(steps))


def _dates(name: Hashable, column: pd.Series, day_first: bool | None) -> Timestamps | None:
    def found(times: Any, spell: Speller, zones: np.ndarray | None = None) -> Timestamps:
        return Timestamps((name,), pd.DatetimeIndex(times), lambda new: {name: spell(new)}, zones)

    if isinstance(column.dtype, pd.PeriodDtype):
        return found(column.dt.to_timestamp(), lambda new: new.to_period(column.dtype.freq))
    if isinstance(column.dtype, np.dtype | pd.DatetimeTZDtype) and column.dtype.kind == "M":
        return found(column, lambda new: new)
    if column.dtype.kind in "iuf":
        counted = _counted_dates(name, _numbers(column)) if suggests_dates(name) else None
        return counted and found(*counted)
    sample = _sample(column)
    if sample and all(isinstance(cell, date) for cell in sample):
        cells = column.astype(object)
        if getattr(sample[0], "tzinfo", None):
            return found(pd.to_datetime(cells, utc=True), lambda new: new)
        # In microseconds, since pandas 2 takes nanoseconds, which end in the year 2262.
        times = cells.where(cells.notna(), None).to_numpy().astype("datetime64[us]")
        return found(times, lambda new: new if isinstance(sample[0], datetime) else new.date)
    formats = [formats_of(str(cell)) for cell in sample]
    if 2 * sum(map(bool, formats)) <= len(sample):
        return None
    return found(*read_dates(name, column, (each for some in formats for each in some), day_first))


def _sample(column: pd.Series) -> list[Any]:
    return column.iloc[:: max(len(column) // 8, 1)].dropna().tolist()


def _counted_dates(name: Hashable, numbers: np.ndarray) -> tuple[Any, Speller] | None:
    """Dates as 202401311230, as a spreadsheet's serial days, or as seconds or milliseconds since 1970."""
    low, high = pd.Series(numbers).agg(["min", "max"])
    for digits, spelling in _DIGITS.items():
        if 18 * 10 ** (digits - 2) < low <= high < 22 * 10 ** (digits - 2):
            days, clock = np.divmod(numbers * 10 ** (14 - digits), 10**6)
            codes, distinct = pd.factorize(days)
            midnights = pd.to_datetime(
                distinct.astype(np.int64).astype(str), format="%Y%m%d", errors="coerce"
            )
            hours, minutes, seconds = clock // 10**4, clock // 100 % 100, clock % 100
            if not (midnights.hasnans or (clock > 240000).any() or (np.maximum(minutes, seconds) > 59).any()):
                times = spread(midnights, codes) + pd.to_timedelta(3600 * hours + 60 * minutes + seconds, "s")
                return times, lambda new, spelling=spelling: new.strftime(spelling).astype(np.int64)  # type: ignore[misc]
    # Any number in a wide range passes for the other kinds, so they need more than a hint in the name.
    if not (promises_dates(name) or runs_on(numbers)):
        return None
    if low > 20000 and high < 60000:
        times = _SPREADSHEET_EPOCH + pd.to_timedelta(np.round(numbers * 86400), "s")
        return times, lambda new: (new - _SPREADSHEET_EPOCH) / pd.Timedelta(days=1)
    for unit, per_second in (("s", 1), ("ms", 1000)):
        if low > 3e8 * per_second and high < 3e9 * per_second:
            tick = pd.Timedelta(1, unit)
            return pd.to_datetime(numbers, unit=unit), lambda new, tick=tick: (new - pd.Timestamp(0)) / tick  # type: ignore[misc]
    return None


def _in_zone(stamps: Timestamps, columns: Columns) -> Timestamps:
    if (labels := stamps.zones) is None:
        return stamps
    name, known = stamps.columns[-1], stamps.times.notna()
    if not (zoned := by_labels(stamps.times[known], labels[known])):
        row = (known & (labels != labels[known][0])).argmax()
        raise InputError(
            f"{columns[name].iloc[row]!r} in row {columns[name].index[row]} of {name!r} is in another zone "
            "than the rows before it. Write offsets such as +01:00, or convert the times to one zone."
        )
    times, label_of = zoned

    def spell(new: pd.DatetimeIndex) -> dict[Hashable, Any]:
        cells = stamps.spell(new.tz_localize(None))
        own = [label_of.get(moment.utcoffset()) or moment.strftime("%z") for moment in new]
        return cells | {name: cells[name] + pd.Index(own, dtype=object)}

    return Timestamps(stamps.columns, spread(times, np.where(known, np.cumsum(known) - 1, -1)), spell)


def _with_ends(stamps: Timestamps, columns: Columns) -> Timestamps:
    """Take in a number that gives the end of each row's interval, as TIMESTAMP_END does."""
    for name, column in columns.items():
        if name not in stamps.columns and column.dtype.kind in "iuf" and stamps.times.tz is None:
            ends = _dates(name, column, None)
            if ends and len(lengths := (ends.times - stamps.times).unique()) == 1:
                break
    else:
        return stamps

    def spell(new: pd.DatetimeIndex) -> dict[Hashable, Any]:
        return stamps.spell(new) | ends.spell(new + lengths[0])

    return Timestamps((*stamps.columns, name), stamps.times, spell)


def _parts(columns: Columns) -> dict[str, Hashable]:
    """The first column that holds each part of a timestamp."""
    return {part: name for name in reversed(list(columns)) if (part := time_part(name))}


def _from_parts(columns: Columns) -> Timestamps | None:
    """A year with a month and perhaps a day, or with the day of the year."""
    names = _parts(columns)
    if "year" not in names:
        return None
    numbers = {part: _numbers(columns[name]) for part, name in names.items()}
    if "month" not in names and (numbers.get("day", np.zeros(1)) > 31).any():
        names["day of year"], numbers["day of year"] = names.pop("day"), numbers.pop("day")
    by_count = "day of year" in names and not {"month", "day"} <= names.keys()
    parts = [
        part for part in (("year", "day of year") if by_count else ("year", "month", "day")) if part in names
    ]
    if not by_count and "month" not in parts:
        return None
    if is_short := _within(numbers["year"], 99):
        numbers["year"] = full_years(numbers["year"])
    fields = {"month": 1, "day": 1} | {part: numbers[part] for part in parts if part != "day of year"}
    times = pd.DatetimeIndex(pd.to_datetime(pd.DataFrame(fields), errors="coerce"))
    if by_count:
        # The day on which something happened is a measurement: it has gaps, or is in no order.
        days = numbers["day of year"]
        if np.isnan(days).any() or not _within(days, 367) or not runs_on(366 * numbers["year"] + days):
            return None
        times += pd.to_timedelta(np.round(86400 * (days - 1)), "s")
    if times.isna().mean() >= 0.5:
        return None

    def spell(new: pd.DatetimeIndex) -> dict[Hashable, Any]:
        cells = {"year": new.year % 100 if is_short else new.year, "month": new.month, "day": new.day}
        cells["day of year"] = new.day_of_year + (new - new.normalize()) / pd.Timedelta(days=1)
        return {names[part]: cells[part] for part in parts}

    return Timestamps(tuple(names[part] for part in parts), times, spell)


def _within(numbers: np.ndarray, most: float) -> bool:
    return bool(0 <= np.fmin.reduce(numbers) <= np.fmax.reduce(numbers) <= most)


def _numbers(column: pd.Series) -> np.ndarray:
    return pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)


def _with_time_of_day(dates: Timestamps, columns: Columns) -> Timestamps:
    days = dates.times.dropna()
    if not days.equals(days.normalize()) or days.is_unique:
        return dates
    others = {name: column for name, column in columns.items() if name not in dates.columns}
    clock = next(filter(None, (_clock(name, column) for name, column in others.items())), None)
    clock = clock or _clock_from_parts(others)
    if clock is None:
        return dates
    # Times of day are held as timestamps on the first day of 1970. Hour 24 belongs to the day before.
    of_day = clock.times - pd.Timestamp(0)
    late = of_day.max() >= pd.Timedelta(days=1)

    def spell(new: pd.DatetimeIndex) -> dict[Hashable, Any]:
        midnights = (new - pd.Timedelta(seconds=int(late))).normalize()
        return dates.spell(midnights) | clock.spell(pd.Timestamp(0) + (new - midnights))

    return Timestamps(dates.columns + clock.columns, dates.times + of_day, spell, clock.zones)


def _clock(name: Hashable, column: pd.Series) -> Timestamps | None:
    sample = _sample(column) if column.dtype.kind == "O" else []
    if 2 * sum(bool(CLOCK.fullmatch(str(cell).strip())) for cell in sample) <= len(sample):
        return None
    rows, cells = pd.factorize(column)
    matches = [CLOCK.fullmatch(str(cell).strip()) for cell in cells]
    if None in matches:
        row = (rows == matches.index(None)).argmax()
        raise InputError(
            f"{column.iloc[row]!r} in row {column.index[row]} of {name!r} is not a time of day. "
            "Correct it, or drop the row."
        )
    read = list(filter(None, matches))
    times = pd.Timestamp(0) + pd.to_timedelta([since_midnight(match) for match in read])

    def spell(new: pd.DatetimeIndex) -> dict[Hashable, Any]:
        if isinstance(sample[0], time):
            return {name: new.time}
        text = new.strftime(clock_format(read[0]))
        return {name: text.where(new.day == 1, "24" + text.str[2:])}

    return Timestamps((name,), spread(times, rows), spell, zones_of(read, rows))


def _clock_from_parts(columns: Columns) -> Timestamps | None:
    names = _parts(columns)
    ranges = {"hour": 2400, "minute": 59, "second": 60}
    numbers = {part: _numbers(columns[names[part]]) for part in ranges if part in names}
    numbers = {part: own for part, own in numbers.items() if _within(own, ranges[part])}
    # Alone, mm is rain.
    if "minute" not in numbers or (names["minute"] == "mm" and names.get("hour") != "hh"):
        numbers = {part: own for part, own in numbers.items() if part == "hour"}
    if (hours := numbers.get("hour")) is None:
        return None
    if is_compact := np.nanmax(hours) > 24:  # 1230 is half past twelve
        if np.nanmax(hours) < 300 or np.nanmax(hours % 100) > 59:
            return None
        hours = hours // 100 + hours % 100 / 60
    seconds = 3600 * hours + 60 * numbers.get("minute", 0) + numbers.get("second", 0)
    parts = tuple(names[part] for part in numbers)

    def spell(new: pd.DatetimeIndex) -> dict[Hashable, Any]:
        hours = (new - pd.Timestamp(0)) / pd.Timedelta(hours=1)
        if is_compact or len(parts) > 1:
            hours = 100 * np.floor(hours) + new.minute if is_compact else np.floor(hours)
        return dict(zip(parts, (hours, new.minute, new.second), strict=False))

    return Timestamps(parts, pd.to_datetime(np.round(seconds), unit="s"), spell)
