"""How an axis of the data is laid along an axis of a panel: dates, degrees, numbers or names."""

from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from typing import Any

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axis import Axis

from tenfill.containers.cube import Coordinate, Cube
from tenfill.containers.names import words
from tenfill.results.plotting.style import short

_MOST_NAMES = 6
_DRAWABLE = dates.date2num(np.array(["0100", "9900"], "datetime64[D]"))  # Matplotlib's years, with margins


@dataclass(frozen=True)
class Ruler:
    title: str
    positions: np.ndarray  # of each slice: numbers that only rise or only fall
    labels: np.ndarray | None = None  # what each slice is called, if not by its index
    units: str = ""
    dated: bool = False
    named: bool = False  # the positions are only indices, and the labels go on the ticks

    def __getitem__(self, part: slice) -> "Ruler":
        labels = None if self.labels is None else self.labels[part]
        return replace(self, positions=self.positions[part], labels=labels)

    @property
    def edges(self) -> np.ndarray:
        if len(self.positions) == 1:
            return self.positions + np.array([-0.5, 0.5])
        extended = np.pad(self.positions, 1, "reflect", reflect_type="odd")
        return (extended[:-1] + extended[1:]) / 2

    @property
    def compass(self) -> str:
        """The letters of its two directions, if it is a latitude or a longitude."""
        said = {*words(self.title), *words(self.units)}
        if self.labels is None or self.named or self.dated or not self.units.startswith("deg"):
            return ""
        return (
            "NS"
            if said & {"lat", "latitude", "north"}
            else "EW"
            if said & {"lon", "longitude", "east"}
            else ""
        )

    @property
    def points_north(self) -> bool:
        placed = self.labels is not None and not self.named
        return self.compass == "NS" or (placed and self.title.lower() in ("y", "northing"))

    @property
    def has_long_ticks(self) -> bool:
        """As the metres of a projection and the fractions of a degree are."""
        return bool(np.abs(self.positions).max() > 1e5 or (self.compass and np.ptp(self.positions) < 4))

    def name_of(self, index: int) -> str:
        if self.labels is None:
            return f"index {index} of {self.title}"
        label = _degrees(self.positions[index], self.compass) if self.compass else _text(self.labels[index])
        return f"{self.title} {label} {'' if self.compass else self.units}".strip()

    def mark(self, axis: Axis, ticks: int = 8) -> None:
        """Give the axis of a panel this title and about so many ticks."""
        title = short(self.title, 60)
        axis.set_label_text(f"{title} ({short(self.units)})" if self.units and not self.compass else title)
        if self.dated:
            # The ticks leave the year or the month out, and Matplotlib would give only those of the last.
            days = dict.fromkeys(
                f"{day:%Y-%m-%d}" for day in dates.num2date(self.positions[[0, -1]], self._zone)
            )
            axis.set_label_text(f"{title}, {' to '.join(days)}" + f" ({self._zone})" * bool(self._zone))
            locator = dates.AutoDateLocator(self._zone, minticks=ticks // 2, maxticks=ticks + 4)
            axis.set_major_locator(locator)
            axis.set_major_formatter(
                dates.ConciseDateFormatter(locator, self._zone, show_offset=False, usetex=False)
            )
        elif self.named and self.labels is not None:
            shown = slice(None, None, -(-len(self.labels) // min(ticks, _MOST_NAMES)))
            axis.set_ticks(self.positions[shown], [short(_text(label)) for label in self.labels[shown]])
        else:
            whole = bool((self.positions % 1 == 0).all())
            steps = (
                [1, 1.5, 3, 6, 9, 10] if self.compass and np.ptp(self.positions) > 60 else [1, 2, 2.5, 5, 10]
            )
            axis.set_major_locator(ticker.MaxNLocator(ticks, steps=steps, integer=whole))
            axis.set_major_formatter(lambda x, _: _degrees(x, self.compass) if self.compass else f"{x:.10g}")

    @property
    def _zone(self) -> tzinfo | None:
        return None if self.labels is None else getattr(self.labels[0], "tzinfo", None)


def ruler(cube: Cube, axis: int) -> Ruler:
    steps, known = np.arange(cube.shape[axis], dtype=float), cube.coordinates.get(axis)
    if known is None:
        return Ruler(cube.names[axis], steps)
    title, labels = known.title or cube.names[axis], known.values
    if labels.dtype.kind == "M" or isinstance(labels[0], datetime):
        moments = cube.times if axis == cube.time and cube.times is not None else labels
        title = "time" if title == "the index" else title  # a table's, which had no name
        found = Ruler(title, dates.date2num(moments), labels, dated=True)
    elif labels.dtype.kind == "m":
        found = _durations(title, labels)
    elif labels.dtype.kind in "iuf" and cube.axes[axis].kind not in ("unordered", "variables"):
        found = Ruler(title, labels.astype(float), labels, _units(title, known))
    else:
        return Ruler(title, steps, labels, named=True)
    if found.dated and not _DRAWABLE[0] < found.positions.min() <= found.positions.max() < _DRAWABLE[1]:
        return Ruler(title, steps, labels, named=True)
    rises = np.diff(found.positions)
    return (
        found
        if (rises > 0).all() or (rises < 0).all()
        else Ruler(title, steps, labels, known.units, named=True)
    )


def _durations(title: str, labels: np.ndarray) -> Ruler:
    seconds = labels / np.timedelta64(1, "s")
    sizes = {"days": 86400, "hours": 3600, "minutes": 60}
    units = next((units for units, size in sizes.items() if np.ptp(seconds) >= 3 * size), "seconds")
    positions = seconds / sizes.get(units, 1)
    return Ruler(title, positions, positions, units)


def _units(title: str, known: Coordinate) -> str:
    """A latitude or a longitude that names no units is in degrees."""
    on_globe = title.lower() in ("lat", "latitude", "lon", "longitude") and np.abs(known.values).max() <= 360
    return known.units or "degrees" * bool(on_globe)


def _degrees(angle: float, compass: str) -> str:
    angle = round((angle + 180) % 360 - 180, 5)
    return f"{abs(angle):.8g}°{compass[int(angle < 0)] * (abs(angle) not in (0, 180))}"


def _text(label: Any) -> str:
    if isinstance(label, np.datetime64):
        return str(np.datetime_as_string(label, "auto")).replace("T", " ")
    return f"{label:.6g}" if isinstance(label, float | np.floating) else str(label).removesuffix(" 00:00:00")
