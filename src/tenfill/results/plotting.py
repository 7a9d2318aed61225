"""A picture of a fill: one slice as given and as filled, its expected error, and the learned weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tenfill.arrays import Array, is_complex, to_host
from tenfill.containers.cube import Cube
from tenfill.errors import InputError
from tenfill.plan.jobs import Entry

_NARROWEST_IMAGE = 8
_LONGEST_SERIES = 600
_MOST_WEIGHTS = 12
_GAP_COLOUR = "0.85"
# Names and units are the user's text, and must not be read as mathematics.
_STYLE: Any = {"text.parse_math": False, "text.usetex": False, "date.converter": "concise"}


@dataclass(frozen=True)
class _Slice:
    index: tuple[int | slice, ...]
    free: tuple[int, ...]  # the axes that are drawn: one, two, or two and one of colours

    def of(self, array: Array) -> np.ndarray:
        part = to_host(array[self.index])
        return np.abs(part) if is_complex(part) else part


@dataclass(frozen=True)
class _Shown:
    """A slice in the user's units, with NaN where there is nothing to draw."""

    given: np.ndarray
    filled: np.ndarray
    error: np.ndarray | None
    units: str


def plot_fill(
    entry: Entry, filled: Array, std: Array | None, weights: Mapping[str, float], at: Mapping[int | str, int]
) -> Figure:
    view = _choose_slice(entry, at)
    shown = _cut(entry, view, filled, std)
    heights = [3.8, 0.6 + 0.2 * min(len(weights), _MOST_WEIGHTS)] if weights else [3.8]
    with mpl.rc_context(_STYLE):
        figure = Figure((12, sum(heights)), layout="constrained")
        top, *bottom = figure.subfigures(len(heights), squeeze=False, height_ratios=heights).flat
        if len(view.free) == 1:
            _draw_series(top.subplots(), entry, view, shown)
        else:
            _draw_images(top.subplots(1, 2 + (std is not None), sharex=True, sharey=True), entry, view, shown)
        if weights:
            _draw_weights(bottom[0].subplots(), weights)
        figure.suptitle(_title(entry, view))
    return figure


def _cut(entry: Entry, view: _Slice, filled: Array, std: Array | None) -> _Shown:
    variable = entry.variable
    values = view.of(filled).astype(float)
    values = variable.storage.unpack(values) if variable.storage.packed else values
    observed = view.of(entry.cells.observed)
    known = observed | view.of(entry.cells.wanted)
    return _Shown(
        given=np.where(observed, values, np.nan),
        filled=np.where(known, values, np.nan),
        error=None if std is None else np.where(known, view.of(std), np.nan),
        units=f"magnitude {variable.units}" if is_complex(entry.floats) else variable.units,
    )


def _title(entry: Entry, view: _Slice) -> str:
    places = [_place(entry.cube, axis, at) for axis, at in enumerate(view.index) if isinstance(at, int)]
    return ", ".join(places if entry.variable.name is None else [str(entry.variable.name), *places])


def _is_dated(cube: Cube, axis: int) -> bool:
    return axis == cube.time and cube.times is not None and cube.times.dtype.kind == "M"


def _place(cube: Cube, axis: int, index: int) -> str:
    name = cube.names[axis]
    labels = cube.times if _is_dated(cube, axis) else cube.coordinates.get(name)
    if labels is None:
        return f"{name}: index {index}"
    label = labels[index]
    return f"{name} = {np.datetime_as_string(label, 'auto') if isinstance(label, np.datetime64) else label!s}"


def by_axis(cube: Cube, at: Mapping[int | str, int]) -> dict[int, int]:
    shape, positions = cube.shape, {}
    for key, position in at.items():
        axis = cube.names.index(key) if key in cube.names else key
        if not (isinstance(axis, int) and -len(shape) <= axis < len(shape) and 0 <= position < shape[axis]):
            sizes = ", ".join(f"{name}: {length}" for name, length in zip(cube.names, shape, strict=True))
            raise InputError(f"There is no slice at {key!r} = {position}. The axes and lengths are {sizes}.")
        positions[axis % len(shape)] = int(position)
    return positions


def _choose_slice(entry: Entry, at: Mapping[int | str, int]) -> _Slice:
    cube, shape = entry.cube, entry.cube.shape
    index: list[int | slice] = [slice(None)] * len(shape)
    for axis, position in by_axis(cube, at).items():
        index[axis] = position
    others = [axis for axis, part in enumerate(index) if isinstance(part, slice)]
    if not others:
        raise InputError("That is one cell, which cannot be drawn. Leave an axis free.")
    free = _drawn_axes(entry, others)

    # The slice that shows most has many fills and many observed cells.
    fixed = [axis for axis in others if axis not in free]
    summed = tuple(others.index(axis) for axis in free)
    wanted, observed = (to_host(flags[tuple(index)]) for flags in (entry.cells.wanted, entry.cells.observed))
    interest = (wanted.sum(axis=summed) + 0.1) * (observed.sum(axis=summed) + 0.1)
    for axis, place in zip(fixed, np.unravel_index(np.argmax(interest), np.shape(interest)), strict=True):
        index[axis] = int(place)
    if len(free) == 1 and shape[free[0]] > _LONGEST_SERIES:
        index[free[0]] = _busiest_stretch(to_host(entry.cells.wanted[tuple(index)]))
    return _Slice(tuple(index), free)


def _drawn_axes(entry: Entry, others: Sequence[int]) -> tuple[int, ...]:
    cube, shape = entry.cube, entry.cube.shape
    ranked = sorted(
        others, key=lambda axis: (shape[axis] >= _NARROWEST_IMAGE, axis != cube.time, shape[axis])
    )
    if len(ranked) == 1 or shape[ranked[-2]] < _NARROWEST_IMAGE:
        return (ranked[-1],)
    if cube.time in ranked[-2:] and cube.times is not None:  # such as stations by date
        return (cube.time,)
    pair = tuple(sorted(ranked[-2:]))
    colours = pair[1] + 1
    if entry.variable.name is None and colours in others and shape[colours] == 3 and entry.limits.low >= 0:
        return (*pair, colours)
    return pair


def _busiest_stretch(wanted: np.ndarray) -> slice:
    """The stretch that holds the most separate gaps."""
    starts = np.cumsum(np.diff(wanted, prepend=False) & wanted)
    start = int(np.argmax(starts[_LONGEST_SERIES:] - starts[:-_LONGEST_SERIES]))
    first = start + int(np.argmax(wanted[start:]))
    start = min(max(start, first - _LONGEST_SERIES // 20), len(wanted) - _LONGEST_SERIES)
    return slice(start, start + _LONGEST_SERIES)


def _draw_series(panel: Axes, entry: Entry, view: _Slice, shown: _Shown) -> None:
    cube, (axis,) = entry.cube, view.free
    steps: Any = cube.times if _is_dated(cube, axis) else _places(cube, axis)
    steps = steps[view.index[axis]]
    if shown.error is not None:
        band = [shown.filled - 2 * shown.error, shown.filled + 2 * shown.error]
        lower, upper = np.clip(band, entry.limits.low, entry.limits.high)
        panel.fill_between(steps, lower, upper, color="C1", alpha=0.25, linewidth=0, label="2 std")
    panel.plot(steps, shown.filled, color="C1", linewidth=1, label="filled")
    panel.plot(steps, shown.given, ".-", color="C0", linewidth=1.2, markersize=2, label="given")
    panel.set(xlabel=cube.names[axis], ylabel=shown.units)
    panel.legend()


def _draw_images(panels: Sequence[Axes], entry: Entry, view: _Slice, shown: _Shown) -> None:
    cube, (down, across, *colours) = entry.cube, view.free
    rows, columns = _edges(_places(cube, down)), _edges(_places(cube, across))
    finite = shown.filled[np.isfinite(shown.filled)]
    low, high = np.percentile(finite, [0.5, 99.5]) if finite.size else (0, 1)

    def draw(panel: Axes, title: str, image: np.ndarray, palette: str, bar: bool, **limits: Any) -> None:
        colour_map = mpl.colormaps[palette].with_extremes(bad=_GAP_COLOUR)
        drawn = panel.pcolorfast(columns, rows, image, cmap=colour_map, **limits)
        if bar:
            panel.figure.colorbar(drawn, cax=panel.inset_axes((1.03, 0, 0.04, 1)), label=shown.units)
        panel.set(title=title, xlabel=cube.names[across])
        if 1 / 4 < (aspect := image.shape[0] / image.shape[1]) < 4:
            panel.set_box_aspect(aspect)  # by cells, since the two axes may be in unlike units

    given, filled, error = shown.given, shown.filled, shown.error
    if colours:
        white = 1 if high <= 1 else 255 if 16 < high <= 255 else high
        given, filled = (np.nan_to_num(image / white).clip(0, 1) for image in (given, filled))
    draw(panels[0], "Given", given, "viridis", bar=False, vmin=low, vmax=high)
    draw(panels[1], "Filled", filled, "viridis", bar=not colours, vmin=low, vmax=high)
    if error is not None:
        error = np.sqrt(np.mean(error**2, axis=-1)) if colours else error
        draw(panels[2], "Expected error", error, "magma", bar=True, vmin=0)

    name = cube.names[down]
    north_is_up = name in cube.coordinates and name.lower() in ("y", "lat", "latitude")
    bottom_to_top = (rows.min(), rows.max()) if north_is_up else (rows[-1], rows[0])
    panels[0].set(ylabel=name, xlim=(columns[0], columns[-1]), ylim=bottom_to_top)


def _places(cube: Cube, axis: int) -> np.ndarray:
    """The axis's coordinates if they are numbers that only rise or only fall, or else its indices."""
    places = cube.coordinates.get(cube.names[axis])
    if places is not None and places.dtype.kind in "iuf" and cube.axes[axis].kind == "ordered":
        steps = np.diff(places.astype(float))
        if (steps > 0).all() or (steps < 0).all():
            return places.astype(float)
    return np.arange(cube.shape[axis])


def _edges(places: np.ndarray) -> np.ndarray:
    extended = np.pad(places, 1, "reflect", reflect_type="odd")
    return (extended[:-1] + extended[1:]) / 2


def _draw_weights(panel: Axes, weights: Mapping[str, float]) -> None:
    heaviest = sorted(weights.items(), key=lambda item: item[1])[-_MOST_WEIGHTS:]
    panel.barh(range(len(heaviest)), [weight for _, weight in heaviest])
    panel.set_yticks(range(len(heaviest)), [label for label, _ in heaviest], fontsize="small")
    panel.set_title("Learned weights")
