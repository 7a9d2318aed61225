"""All that is read from the name of an axis, a variable or a column."""

import re
from collections.abc import Hashable

import numpy as np

from tenfill.problem import Axis

KINDS = ("unknown", "ordered", "unordered", "variables")

# The whole name of an axis.
_TIMES = {"t", "time", "times", "date", "datetime", "timestamp"}
_PLACES = {"x", "y", "z", "lat", "latitude", "lon", "longitude", "depth", "height", "level", "altitude"}
_STEPS = {"row", "column", "frame", "wavelength", "frequency", "year", "month", "week", "day", "hour"}

# Words in a column's name that say what it is.
TIME = {"time", "timestamp", "date", "datetime", "t", "year", "day", "week", "step", "timestep", "frame"}
POSITION = {"lat", "latitude", "lon", "lng", "longitude", "x", "y", "z", "depth", "level", "wavelength"}
QUANTITY = {"variable", "parameter", "pollutant", "indicator", "metric", "measure", "quantity", "analyte"}
SERIES = {"station", "sensor", "site", "city", "country", "location", "device", "series", "channel", "id"}
_WHERE_OR_WHEN = {
    "lat",
    "latitude",
    "lon",
    "lng",
    "longitude",
    "year",
    "month",
    "week",
    "day",
    "hour",
    "date",
}

_DATE_WORDS = {"date", "dates", "datum", "fecha", "datetime", "timestamp", "unixtime", "epoch"}
_TIME_PARTS = {
    spelling: part
    for part, spellings in {
        "year": "year yr yyyy yy",
        "month": "month mo",
        "day": "day dd dy",
        "day of year": "doy dayofyear julianday jday yday",
        "hour": "hour hr hh hhmm hourminute",
        "minute": "minute mn",
        "second": "second",
    }.items()
    for spelling in spellings.split()
}
_BY_CASE = {"MM": "month", "mm": "minute", "HR": None}  # which is a heart rate, or humidity

# Flags, masks and codes, for which a value in between means nothing.
_LABEL_WORDS = frozenset(
    "category class code dq flag flags id landmask lsm mask qa qc quality status type".split()  # noqa: SIM905
)


def words(name: Hashable) -> list[str]:
    """The lower-case words of a name such as "qualityFlag" or "land_mask"."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", str(name))]


def is_time(name: Hashable) -> bool:
    parts = words(name)
    return "time" in parts or "".join(parts) in _TIMES


def named(name: Hashable) -> Axis:
    """The axis that a kind, or a customary name, stands for."""
    word = str(name).lower()
    if word in KINDS:
        return Axis(word)  # type: ignore[arg-type]
    if word == "variable":
        return Axis("variables")
    return Axis("ordered" if is_time(name) or word in _PLACES | _STEPS else "unknown")


def is_named(name: Hashable, among: set[str]) -> bool:
    """Whether the name is one of these words, apart from a unit or such as "id": "Time (s)", "site_name"."""
    own = set(words(re.sub(r"[(\[].*", "", str(name))))
    numbered = re.search(r"\d", str(name))  # sensor_1 and sensor_2 hold readings
    return not numbered and bool(own & among) and own <= among | {"name", "code", "no", "s", "ms", "m", "nm"}


def places_rows(name: Hashable) -> bool:
    """Whether a column that is not a key still says where or when, or counts the rows."""
    counter = re.fullmatch(r"unnamed: \d+|index|row|#|level_\d+", str(name).lower())
    return bool(counter) or name in ("No", "Nr", "RECORD") or is_named(name, _WHERE_OR_WHEN)


def time_part(name: Hashable) -> str | None:
    """Which part of a timestamp a column holds, if it is named as loggers name those."""
    letters = re.sub(r"[\W_]", "", re.sub(r"[(\[].*", "", str(name)))
    return _BY_CASE.get(letters, _TIME_PARTS.get(letters.lower()))


def suggests_dates(name: Hashable) -> bool:
    """Whether numbers or times of day under this name may be timestamps."""
    return bool(re.search(r"date|datum|fecha|time|epoch", str(name), re.IGNORECASE))


def promises_dates(name: Hashable) -> bool:
    """Whether the name could not as well be that of a duration or a count: "response_time", "candidates"."""
    return is_named(name, {"time", "stamp", "unix", "utc", "local"}) or not _DATE_WORDS.isdisjoint(
        words(name)
    )


def is_label(name: Hashable, values: np.ndarray) -> bool:
    """Whether these are not numbers, or just zeros and ones, or whole numbers under a name like "qc"."""
    if values.dtype.kind not in "iuf" or not values.size:
        return values.dtype.kind not in "iufc"
    binary = np.fmin.reduce(values, axis=None) == 0 and np.fmax.reduce(values, axis=None) == 1
    if not binary and _LABEL_WORDS.isdisjoint(words(name)):
        return False
    return np.array_equal(values, np.rint(values), equal_nan=True)
