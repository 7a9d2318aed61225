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
)
from tenfill.containers.table.zones import by_repeats
from tenfill.errors import InputError

Columns = Mapping[Hashable, pd.Series]

_SPREADSHEET_EPOCH = pd.Timestamp("1899-12-30")
_DIGITS = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


@dataclass(frozen=True)
class Timestamps:
    columns: tuple[Hashable, ...]
    times: pd.DatetimeIndex  # of each row; NaT where it has none
    spell: Callable[[pd.DatetimeIndex], dict[Hashable, Any]]  # what those columns hold for other times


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
                return _with_ends(stamps, columns)
    if dates := _from_parts(columns):
        return _with_time_of_day(dates, columns)
    clocks = (_clock(name, column) for name, column in columns.items() if suggests_dates(name))
    return next((clock for clock in clocks if clock and clock.times.is_monotonic_increasing), None)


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
    def found(times: Any, spell: Speller) -> Timestamps:
        return Timestamps((name,), pd.DatetimeIndex(times), lambda new: {name: spell(new)})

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
    names = _parts(columns)
    if "year" not in names:
        return None
    years = _numbers(columns[names["year"]])
    is_short = 0 <= pd.Series(years).min() <= pd.Series(years).max() < 100
    numbers = pd.DataFrame({"year": full_years(years) if is_short else years, "month": 1, "day": 1})
    counter = names.get("day of year")
    if "month" in names and ("day" in names or counter is None):
        parts = {part: names[part] for part in ("year", "month", "day") if part in names}
        numbers = numbers.assign(**{part: _numbers(columns[parts[part]]) for part in list(parts)[1:]})
        days = np.zeros(len(years))
    elif (counter := names.get("day") if counter is None else counter) is not None:
        parts, days = {"year": names["year"]}, _numbers(columns[counter]) - 1
        days[(days < -1) | (days > 366)] = np.nan
    else:
        return None
    times = pd.DatetimeIndex(pd.to_datetime(numbers, errors="coerce")) + pd.to_timedelta(
        np.round(86400 * days), "s"
    )
    if times.isna().mean() >= 0.5:
        return None

    def spell(new: pd.DatetimeIndex) -> dict[Hashable, Any]:
        cells = {name: getattr(new, part) for part, name in parts.items()}
        cells[names["year"]] = new.year % 100 if is_short else new.year
        if counter is not None:
            cells[counter] = new.day_of_year + (new - new.normalize()) / pd.Timedelta(days=1)
        return cells

    return Timestamps((*parts.values(), *[counter] * (counter is not None)), times, spell)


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

    return Timestamps(dates.columns + clock.columns, dates.times + of_day, spell)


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
        text = new.strftime(clock_format(read[0]) + (read[0]["zone"] or ""))
        return {name: text.where(new.day == 1, "24" + text.str[2:])}

    return Timestamps((name,), spread(times, rows), spell)


def _clock_from_parts(columns: Columns) -> Timestamps | None:
    names = _parts(columns)
    # HR is as often a heart rate or humidity, and mm rain, so each part must lie in its range.
    ranges = {"hour": 2400, "minute": 59, "second": 60}
    numbers = {part: _numbers(columns[names[part]]) for part in ranges if part in names}
    numbers = {
        part: own
        for part, own in numbers.items()
        if 0 <= pd.Series(own).min() <= pd.Series(own).max() <= ranges[part]
    }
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
