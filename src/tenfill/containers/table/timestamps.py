"""The time of each row of a table, however its columns spell it."""

import re
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta, timezone
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from tenfill.containers.names import suggests_dates
from tenfill.errors import InputError

Columns = Mapping[Hashable, pd.Series]

_YEAR_FIRST = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m", "%Y/%m")
_SHORT_YEAR_FIRST = ("%y-%m-%d", "%y/%m/%d", "%y.%m.%d")
_DAY_FIRST = tuple(f"%d{mark}%m{mark}{year}" for mark in "/.-" for year in ("%Y", "%y"))
_MONTH_FIRST = tuple(f"%m{mark}%d{mark}{year}" for mark in "/.-" for year in ("%Y", "%y"))
_NAMED = ("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%d %b %y", "%d%b%Y", "%b %d, %Y", "%b %d %Y", "%b %Y", "%b-%y")
_DATE_FORMATS = (
    *_YEAR_FIRST,
    *_DAY_FIRST,
    *_MONTH_FIRST,
    *_SHORT_YEAR_FIRST,
    *_NAMED,
    *(spelling.replace("%b", "%B") for spelling in _NAMED),
)
_CLOCK = re.compile(
    r"(?P<hour>\d{1,2})(?P<mark>[:.])(?P<minute>\d\d)(?:[:.](?P<second>\d\d(?P<fraction>[.,]\d+)?))?"
    r"(?P<half> ?[AaPp][Mm])?(?P<zone> ?(?:Z|(?P<sign>[+-])(?P<ahead>\d\d):?(?P<minutes>\d\d)?|[A-Z]{3,4}))?"
)
_CLOCK_AFTER_DATE = r"(?:T|,? +)\d{1,2}[:.]\d\d.*$"
_SPREADSHEET_EPOCH = pd.Timestamp("1899-12-30")


@dataclass(frozen=True)
class Timestamps:
    columns: tuple[Hashable, ...]
    times: pd.DatetimeIndex  # of each row; NaT where it has none
    spell: Callable[[pd.DatetimeIndex], dict[Hashable, Any]]  # what those columns hold for other times


def find_timestamps(columns: Columns, day_first: bool | None) -> Timestamps | None:
    """From the first column of dates, or year, month and day; with times of day, or from those alone."""
    for name, column in columns.items():
        dates = _dates(name, column, day_first)
        # Dates that many rows lack, or that all share, describe the rows, and do not place them.
        if dates and dates.times.isna().mean() < 0.5:
            stamps = _with_time_of_day(dates, columns)
            if stamps.times.min() < stamps.times.max():
                return stamps
    if dates := _from_parts(columns):
        return _with_time_of_day(dates, columns)
    clocks = (_clock(name, column) for name, column in columns.items() if suggests_dates(name))
    return next((clock for clock in clocks if clock and clock.times.is_monotonic_increasing), None)


def through_clock_changes(stamps: Timestamps, series: np.ndarray) -> Timestamps:
    """Tell apart the two passes of an hour that local clocks repeat, if some time zone repeats it.

    `series` numbers the series of each row. Which zone it is does not matter: only steps do.
    """
    wall = stamps.times
    repeats = pd.DataFrame({"series": series, "time": wall}).duplicated().to_numpy()
    repeated = wall[repeats].unique()
    if wall.tz is not None or not repeats.any():
        return stamps
    for zone in map(ZoneInfo, sorted(available_timezones())):
        if all(_is_ambiguous(moment.to_pydatetime(warn=False), zone) for moment in repeated):
            newest_first = (wall[1:] < wall[:-1]).sum() > (wall[1:] > wall[:-1]).sum()
            with suppress(ValueError):  # the table has a time that this zone skips
                times = wall.tz_localize(zone, ambiguous=repeats == newest_first)
                return replace(stamps, times=times, spell=lambda new: stamps.spell(new.tz_localize(None)))
    return stamps


def _is_ambiguous(moment: datetime, zone: ZoneInfo) -> bool:
    first, second = (zone.utcoffset(moment.replace(fold=fold)) or timedelta() for fold in (0, 1))
    return first > second


def _dates(name: Hashable, column: pd.Series, day_first: bool | None) -> Timestamps | None:
    def found(times: Any, spell: Callable[[pd.DatetimeIndex], Any]) -> Timestamps:
        return Timestamps((name,), pd.DatetimeIndex(times), lambda new: {name: spell(new)})

    if isinstance(column.dtype, pd.PeriodDtype):
        return found(column.dt.to_timestamp(), lambda new: new.to_period(column.dtype.freq))
    if isinstance(column.dtype, np.dtype | pd.DatetimeTZDtype) and column.dtype.kind == "M":
        return found(column, lambda new: new)
    if column.dtype.kind in "iuf":
        counted = _counted_dates(column) if suggests_dates(name) else None
        return counted and found(*counted)
    sample = _sample(column)
    if all(isinstance(cell, datetime) for cell in sample) and sample:
        return found(pd.to_datetime(column.astype(object), utc=bool(sample[0].tzinfo)), lambda new: new)
    if all(isinstance(cell, date) for cell in sample) and sample:
        return found(pd.to_datetime(column.astype(object)), lambda new: new.date)
    formats = [_date_formats(re.sub(_CLOCK_AFTER_DATE, "", str(cell).strip())) for cell in sample]
    if 2 * sum(map(bool, formats)) <= len(sample):
        return None
    candidates = [spelling for spelling in _DATE_FORMATS if any(spelling in some for some in formats)]
    return found(*_written_dates(name, column, candidates, day_first))


def _sample(column: pd.Series) -> list[Any]:
    return column.iloc[:: max(len(column) // 8, 1)].dropna().tolist()


def _date_formats(text: str) -> list[str]:
    formats = []
    for spelling in _DATE_FORMATS if re.search(r"\d\d", text) else ():
        with suppress(ValueError):
            datetime.strptime(text, spelling)
            formats.append(spelling)
    return formats


def _counted_dates(column: pd.Series) -> tuple[Any, Callable[[pd.DatetimeIndex], Any]] | None:
    """Dates as 20240131, as a spreadsheet's serial days, or as seconds or milliseconds since 1970."""
    numbers = column.to_numpy(float, na_value=np.nan)
    low, high = pd.Series(numbers).agg(["min", "max"])
    if low > 18000000 and high < 22000000:
        codes, days = pd.factorize(numbers)
        times = pd.to_datetime(days.astype(np.int64).astype(str), format="%Y%m%d", errors="coerce")
        if not times.hasnans:
            return _spread(times, codes), lambda new: new.strftime("%Y%m%d").astype(np.int64)
    if low > 20000 and high < 60000:
        times = _SPREADSHEET_EPOCH + pd.to_timedelta(np.round(numbers * 86400), "s")
        return times, lambda new: (new - _SPREADSHEET_EPOCH) / pd.Timedelta(days=1)
    for unit, per_second in (("s", 1), ("ms", 1000)):
        if low > 3e8 * per_second and high < 3e9 * per_second:
            tick = pd.Timedelta(1, unit)
            return pd.to_datetime(numbers, unit=unit), lambda new, tick=tick: (new - pd.Timestamp(0)) / tick  # type: ignore[misc]
    return None


def _written_dates(
    name: Hashable, column: pd.Series, formats: list[str], day_first: bool | None
) -> tuple[Any, Callable[[pd.DatetimeIndex], Any]]:
    """Days and times of day are read apart: each has few distinct spellings, however long the table."""
    rows, cells = pd.factorize(column)
    text = pd.Series(cells).astype(str).str.strip()
    day_of, days = pd.factorize(text.str.replace(_CLOCK_AFTER_DATE, "", regex=True))
    lengths = days.str.len().to_numpy()[day_of]
    after = pd.concat([part.str[length:] for length, part in text.groupby(lengths)])
    clock_of, clocks = pd.factorize(after.sort_index())

    def place(bad: np.ndarray) -> str:
        cell = int(bad.argmax())
        return f"{text[cell]!r} in row {column.index[(rows == cell).argmax()]} of {name!r}"

    readings = _readings(days, formats, day_first)
    spelling, midnights = next(iter(readings.items()))
    matches = [_CLOCK.fullmatch(clock.lstrip("T, ") or "0:00") for clock in clocks]
    unread = midnights.isna()[day_of] | np.array([match is None for match in matches])[clock_of]
    if unread.any():
        raise InputError(
            f"{place(unread)} is not a date of the form {spelling}. Correct it, or drop the row."
        )
    for other in readings.values():
        if not other.equals(midnights):
            raise InputError(
                f"{place((other != midnights)[day_of])} may have its day or its month first. "
                "Say which with --day-first or --month-first; in Python, convert it with pandas.to_datetime."
            )

    read = list(filter(None, matches))
    times = midnights[day_of] + pd.to_timedelta([_since_midnight(match) for match in read])[clock_of]
    example = int(clocks.str.len().argmax())
    if clocks[example]:
        spelling += clocks[example].removesuffix(read[example][0]) + _clock_format(read[example])
    if any(match["sign"] for match in read):
        offsets = pd.to_timedelta([_offset(match) for match in read])
        times = (times - offsets[clock_of]).tz_localize("UTC").tz_convert(timezone(offsets[example]))
    return _spread(times, rows), lambda new: new.strftime(spelling)


def _readings(days: pd.Index, formats: list[str], day_first: bool | None) -> dict[str, pd.DatetimeIndex]:
    """The days under each of the formats that read most of them."""
    if day_first is not None:
        ruled_out = _SHORT_YEAR_FIRST + (_MONTH_FIRST if day_first else _DAY_FIRST)
        if all(spelling in ruled_out for spelling in formats):
            # A format that fails names a date that contradicts the user.
            formats = [
                spelling.replace("%d", "%x").replace("%m", "%d").replace("%x", "%m") for spelling in formats
            ]
        else:
            formats = [spelling for spelling in formats if spelling not in ruled_out]
    readings = {spelling: pd.to_datetime(days, format=spelling, errors="coerce") for spelling in formats}
    fewest = min(times.isna().sum() for times in readings.values())
    readings = {spelling: times for spelling, times in readings.items() if times.isna().sum() == fewest}
    # 24/03/05 starts with its year only if that brings the dates closest together.
    tightest = min(readings, key=lambda spelling: readings[spelling].max() - readings[spelling].min())
    if tightest in _SHORT_YEAR_FIRST:
        return {tightest: readings[tightest]}
    return {spelling: times for spelling, times in readings.items() if spelling not in _SHORT_YEAR_FIRST}


def _since_midnight(clock: re.Match[str]) -> timedelta:
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + 12 * ("p" in clock["half"].lower())
    seconds = float((clock["second"] or "0").replace(",", "."))
    return timedelta(hours=hour, minutes=int(clock["minute"]), seconds=seconds)


def _offset(clock: re.Match[str]) -> timedelta:
    offset = timedelta(hours=int(clock["ahead"] or 0), minutes=int(clock["minutes"] or 0))
    return -offset if clock["sign"] == "-" else offset


def _clock_format(clock: re.Match[str]) -> str:
    parts = ["%I" if clock["half"] else "%H", "%M"] + ["%S"] * bool(clock["second"])
    half = clock["half"][:-2] + "%p" if clock["half"] else ""
    return clock["mark"].join(parts) + ".%f" * bool(clock["fraction"]) + half + (clock["zone"] or "")


def _spread(values: pd.Index, codes: np.ndarray) -> pd.Index:
    return values.take(codes, allow_fill=True, fill_value=pd.NaT)


def _from_parts(columns: Columns) -> Timestamps | None:
    names = {str(name).strip().lower(): name for name in columns}
    parts = {part: names[part] for part in ("year", "month", "day") if part in names}
    if "year" not in parts or "month" not in parts:
        return None
    numbers = pd.DataFrame({part: _numbers(columns[name]) for part, name in parts.items()})
    times = pd.DatetimeIndex(
        pd.to_datetime(numbers.reindex(columns=["year", "month", "day"], fill_value=1), errors="coerce")
    )
    if times.isna().mean() >= 0.5:
        return None
    return Timestamps(
        tuple(parts.values()), times, lambda new: {name: getattr(new, part) for part, name in parts.items()}
    )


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
    since_midnight = clock.times - pd.Timestamp(0)
    late = since_midnight.max() >= pd.Timedelta(days=1)

    def spell(new: pd.DatetimeIndex) -> dict[Hashable, Any]:
        midnights = (new - pd.Timedelta(seconds=int(late))).normalize()
        return dates.spell(midnights) | clock.spell(pd.Timestamp(0) + (new - midnights))

    return Timestamps(dates.columns + clock.columns, dates.times + since_midnight, spell)


def _clock(name: Hashable, column: pd.Series) -> Timestamps | None:
    sample = _sample(column) if column.dtype.kind == "O" else []
    if 2 * sum(bool(_CLOCK.fullmatch(str(cell).strip())) for cell in sample) <= len(sample):
        return None
    rows, cells = pd.factorize(column)
    matches = [_CLOCK.fullmatch(str(cell).strip()) for cell in cells]
    if None in matches:
        row = (rows == matches.index(None)).argmax()
        raise InputError(
            f"{column.iloc[row]!r} in row {column.index[row]} of {name!r} is not a time of day. "
            "Correct it, or drop the row."
        )
    read = list(filter(None, matches))
    times = pd.Timestamp(0) + pd.to_timedelta([_since_midnight(match) for match in read])

    def spell(new: pd.DatetimeIndex) -> dict[Hashable, Any]:
        if isinstance(sample[0], time):
            return {name: new.time}
        text = new.strftime(_clock_format(read[0]))
        return {name: text.where(new.day == 1, "24" + text.str[2:])}

    return Timestamps((name,), _spread(times, rows), spell)


def _clock_from_parts(columns: Columns) -> Timestamps | None:
    names = {str(name).strip().lower(): name for name in columns}
    if "hour" not in names or not np.isfinite(hours := _numbers(columns[names["hour"]])).any():
        return None
    minutes = _numbers(columns[names["minute"]]) if "minute" in names else 0
    times = pd.to_datetime(np.round(3600 * hours + 60 * minutes), unit="s")
    parts = tuple(names[part] for part in ("hour", "minute") if part in names)

    def spell(new: pd.DatetimeIndex) -> dict[Hashable, Any]:
        hours = (new - pd.Timestamp(0)) / pd.Timedelta(hours=1)
        return dict(zip(parts, (np.floor(hours), new.minute) if len(parts) == 2 else (hours,), strict=True))

    return Timestamps(parts, times, spell)
