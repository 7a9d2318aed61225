"""Dates and times of day that are written as text. pandas finds the form of the dates, and reads them."""

import re
import warnings
from collections.abc import Callable, Hashable, Iterable
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from tenfill.errors import InputError

Speller = Callable[[pd.DatetimeIndex], Any]  # writes other times as a column writes its own

# pandas reads neither 24:00 nor 18.30.00, nor the names of most zones.
CLOCK = re.compile(
    r"(?P<hour>\d{1,2})(?P<mark>[:.])(?P<minute>\d\d)(?:[:.](?P<second>\d\d(?P<fraction>[.,]\d+)?))?"
    r"(?P<half> ?[AaPp][Mm])?(?P<zone> ?(?:Z|[+-]\d\d:?(?:\d\d)?|[A-Z]{3,5}))?"
)
_CLOCK_AFTER_DATE = r"(?:T|,? +)\d{1,2}[:.]\d\d.*$"
_MONTH = re.compile(r"\d{4}[-/]\d\d?|\d\d[-/](?:19|20)\d\d|[A-Z][a-z]+(?:[- ]\d{4}|-\d\d)")
_WHOLE_DATE = re.compile(r"(?=.*%d)(?=.*%[mbB])(?=.*%Y)(?!%Y.%d)(?:%[dmbBYaA]|[-/., ])+")


def formats_of(cell: str) -> list[str]:
    """Each form that the date in this cell may have."""
    text = re.sub(_CLOCK_AFTER_DATE, "", cell.strip()).title()
    if not re.search(r"\d\d", text) or re.fullmatch(r"[\d ]+|\d*[.,]\d*", text):  # numbers
        return []
    # pandas knows a date only by a day and a year of four digits, so it is lent those.
    years = {text: "%Y"}
    if not re.search(r"\d{4}", text):
        years = {re.sub(place, r"20\g<0>", text): "%y" for place in (r"(?<!\d)\d\d$", r"^\d\d(?=\W\d+\W)")}
    found = []
    for full, year in years.items():
        spellings = _guesses(full)
        if not spellings and (mark := _MONTH.fullmatch(text) and re.search(r"[-/ ]", text)):
            with_day = f"{full}{mark[0]}28" if full[:4].isdigit() else f"28{mark[0]}{full}"
            spellings = [re.sub(r"^%d.|.%d$", "", each) for each in _guesses(with_day)]
        found += [each.replace("%Y", year) for each in spellings]
    return found


def _guesses(text: str) -> list[str]:
    with warnings.catch_warnings(action="ignore"):  # that the day comes first after all
        guesses = [guess_datetime_format(text, dayfirst=first) for first in (True, False)]
    return [guess for guess in guesses if guess and _WHOLE_DATE.fullmatch(guess)]


def read_dates(
    name: Hashable, column: pd.Series, formats: Iterable[str], day_first: bool | None
) -> tuple[pd.DatetimeIndex, Speller, np.ndarray | None]:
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

    readings = _readings(days, list(dict.fromkeys(formats)), day_first)
    spelling, midnights = next(iter(readings.items()))
    matches = [CLOCK.fullmatch(clock.lstrip("T, ") or "0:00") for clock in clocks]
    unread = midnights.isna()[day_of] | np.array([match is None for match in matches])[clock_of]
    if unread.any():
        raise InputError(
            f"{place(unread)} is not a date of the form {spelling}. Correct it, or drop the row."
        )
    for other in readings.values():
        if not other.equals(midnights):
            raise InputError(
                f"{place((other != midnights)[day_of])} may have its day or its month first. "
                "Say which with day_first= (--day-first or --month-first)."
            )

    read = list(filter(None, matches))
    times = midnights[day_of] + pd.to_timedelta([since_midnight(match) for match in read])[clock_of]
    example = int(clocks.str.len().argmax())
    if clocks[example]:
        spelling += clocks[example].removesuffix(read[example][0]) + clock_format(read[example])
    return (
        spread(times, rows),
        lambda new: new.strftime(spelling),
        zones_of(read, np.append(clock_of, -1)[rows]),
    )


def zones_of(clocks: list[re.Match[str]], rows: np.ndarray) -> np.ndarray | None:
    """The zone in the clock of each row, if any has one. A bare date takes that of the others."""
    usual = next(filter(None, (clock["zone"] for clock in clocks)), None)
    return np.array([clock["zone"] or usual for clock in clocks], object)[rows] if usual else None


def _readings(days: pd.Index, formats: list[str], day_first: bool | None) -> dict[str, pd.DatetimeIndex]:
    """The days under each of the formats that read most of them."""
    if day_first is not None:
        # If the dates contradict the user, the format that fails names one of them.
        first, second = ("%d", "%m") if day_first else ("%m", "%d")
        said = [re.sub(rf"^{second}(.){first}", rf"{first}\1{second}", each) for each in formats]
        formats = [each for each in said if not each.startswith("%y")] or said
    readings = {spelling: _parsed(days, spelling) for spelling in formats}
    fewest = min(times.isna().sum() for times in readings.values())
    readings = {spelling: times for spelling, times in readings.items() if times.isna().sum() == fewest}
    # 24/03/05 starts with its year only if that brings the dates closest together.
    spans = {spelling: times.max() - times.min() for spelling, times in readings.items()}
    tightest = min(readings, key=lambda spelling: (spans[spelling], spelling.startswith("%y")))
    if tightest.startswith("%y"):
        return {tightest: readings[tightest]}
    return {spelling: times for spelling, times in readings.items() if not spelling.startswith("%y")}


def _parsed(days: pd.Index, spelling: str) -> pd.DatetimeIndex:
    times = pd.to_datetime(days, format=spelling, errors="coerce")
    if "%y" not in spelling or times.hasnans:
        return times
    late = times.year.to_numpy() > full_years(times.year.to_numpy() % 100)
    return times.where(~late, times - pd.DateOffset(years=100))


def full_years(short: np.ndarray) -> np.ndarray:
    """Years of two digits, in the centuries that bring them closest together."""
    known = np.unique(short[np.isfinite(short)])
    room = np.diff(known, append=known[0] + 100) + 0.5 * (known == short[-1])  # a tie goes to the last row
    last = known[room.argmax()]
    return short + (1900 if last >= 69 else 2000) - 100 * (short > last)  # POSIX's rule for the last


def since_midnight(clock: re.Match[str]) -> timedelta:
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + 12 * ("p" in clock["half"].lower())
    seconds = float((clock["second"] or "0").replace(",", "."))
    return timedelta(hours=hour, minutes=int(clock["minute"]), seconds=seconds)


def clock_format(clock: re.Match[str]) -> str:
    """Without its zone."""
    parts = ["%I" if clock["half"] else "%H", "%M"] + ["%S"] * bool(clock["second"])
    half = clock["half"][:-2] + "%p" if clock["half"] else ""
    return clock["mark"].join(parts) + ".%f" * bool(clock["fraction"]) + half


def spread(values: pd.Index, codes: np.ndarray) -> pd.Index:
    return values.take(codes, allow_fill=True, fill_value=pd.NaT)
