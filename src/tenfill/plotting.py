"""A picture of a fill: one slice as given and as filled, its expected error, and the learned weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tenfill.arrays import Array, is_complex, to_host
from tenfill.containers.base import Cube
from tenfill.containers.plan import Entry
from tenfill.errors import InputError

_NARROWEST_IMAGE = 8
_LONGEST_SERIES = 600
_MOST_WEIGHTS = 12
_GAP_COLOUR = "0.85"


@dataclass(frozen=True)
class _Slice:
    index: tuple[int | slice, ...]
    free: tuple[int, ...]  # the axes that are drawn: one, two, or two and one of colours

    def of(self, array: Array) -> np.ndarray:
        part = to_host(array[self.index])
        return np.abs(part) if is_complex(part) else part


def plot_fill(
    entry: Entry, filled: Array, std: Array | None, weights: Mapping[str, float], at: Mapping[int | str, int]
) -> Figure:
    cube, variable, cells = entry.cube, entry.variable, entry.cells
    view = _choose_slice(entry, at)
    values = view.of(filled).astype(float)
    values = variable.storage.unpack(values) if variable.storage.packed else values
    observed, wanted = view.of(cells.observed), view.of(cells.wanted)
    given, values = np.where(observed, values, np.nan), np.where(observed | wanted, values, np.nan)
    error = None if std is None else np.where(observed | wanted, view.of(std), np.nan)
    units = f"magnitude {variable.units}" if is_complex(entry.floats) else variable.units

    with mpl.rc_context({"text.parse_math": False, "text.usetex": False}):  # names are the user's text
        figure = Figure(layout="constrained")
        pictures = 1 if len(view.free) == 1 else 2 + (error is not None)
        bars = 0.6 + 0.2 * min(len(weights), _MOST_WEIGHTS) if weights else 0
        figure.set_size_inches(12, 3.8 + bars)
        rows = figure.subfigures(
            1 + bool(weights), squeeze=False, height_ratios=[3.8, bars][: 1 + bool(weights)]
        )
        panels = rows[0, 0].subplots(1, pictures, squeeze=False, sharex=True, sharey=True)[0]
        if len(view.free) == 1:
            _draw_series(panels[0], entry, view, given, values, error, units)
        else:
            _draw_images(panels, entry, view, [given, values, error], units)
        if weights:
            _draw_weights(rows[1, 0].subplots(), weights)
        place = [_place(cube, axis, at) for axis, at in enumerate(view.index) if isinstance(at, int)]
        figure.suptitle(", ".join([str(variable.name)] * (variable.name is not None) + place))
    return figure


def _is_dated(cube: Cube, axis: int) -> bool:
    return axis == cube.time and cube.times is not None and cube.times.dtype.kind == "M"


def _place(cube: Cube, axis: int, index: int) -> str:
    name = cube.names[axis]
    labels = cube.times if _is_dated(cube, axis) else cube.coordinates.get(name)
    if labels is None:
        return f"{name}: index {index}"
    label = labels[index]
    return f"{name} = {np.datetime_as_string(label, 'auto') if isinstance(label, np.datetime64) else label!s}"


def _choose_slice(entry: Entry, at: Mapping[int | str, int]) -> _Slice:
    cube, shape = entry.cube, entry.cube.shape
    index: list[int | slice] = [slice(None)] * len(shape)
    for key, position in at.items():
        axis = cube.names.index(key) if key in cube.names else key
        if not (isinstance(axis, int) and -len(shape) <= axis < len(shape) and 0 <= position < shape[axis]):
            sizes = ", ".join(f"{name}: {length}" for name, length in zip(cube.names, shape, strict=True))
            raise InputError(f"There is no slice at {key!r} = {position}. The axes and lengths are {sizes}.")
        index[axis] = int(position)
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


def _draw_series(
    panel: Axes,
    entry: Entry,
    view: _Slice,
    given: np.ndarray,
    filled: np.ndarray,
    error: np.ndarray | None,
    units: str,
) -> None:
    cube, (axis,) = entry.cube, view.free
    steps: Any = cube.times if _is_dated(cube, axis) else _places(cube, axis)
    steps = steps[view.index[axis]]
    if error is not None:
        band = np.clip([filled - 2 * error, filled + 2 * error], entry.limits.low, entry.limits.high)
        panel.fill_between(steps, *band, color="C1", alpha=0.25, linewidth=0, label="2 std")
    panel.plot(steps, filled, color="C1", linewidth=1, label="filled")
    panel.plot(steps, given, ".-", color="C0", linewidth=1.2, markersize=2, label="given")
    panel.set(xlabel=cube.names[axis], ylabel=units)
    panel.legend()


def _draw_images(
    panels: Sequence[Axes], entry: Entry, view: _Slice, images: Sequence[np.ndarray | None], units: str
) -> None:
    cube, (down, across, *colours) = entry.cube, view.free
    rows, columns = _places(cube, down), _places(cube, across)
    finite = np.asarray(images[1])[np.isfinite(np.asarray(images[1]))]
    low, high = np.percentile(finite, [0.5, 99.5]) if finite.size else (0, 1)
    style: dict[str, Any] = {
        "extent": (*_edges(columns), *_edges(rows)[::-1]),
        "aspect": "equal" if 1 / 4 < np.ptp(rows) / np.ptp(columns) < 4 else "auto",
    }
    for panel, title, image in zip(panels, ("Given", "Filled", "Expected error"), images, strict=False):
        assert image is not None
        is_error = image is images[2]
        if colours and not is_error:
            white = 1 if high <= 1 else 255 if 16 < high <= 255 else high
            panel.imshow(np.nan_to_num(image / white).clip(0, 1), **style)
        else:
            image = np.sqrt(np.mean(image**2, axis=-1)) if colours else image
            palette = mpl.colormaps["magma" if is_error else "viridis"].with_extremes(bad=_GAP_COLOUR)
            limits = {"vmin": 0} if is_error else {"vmin": low, "vmax": high}
            drawn = panel.imshow(image, cmap=palette, **limits, **style)
            if title != "Given":
                panel.figure.colorbar(drawn, cax=panel.inset_axes((1.03, 0, 0.04, 1)), label=units)
        panel.set(title=title, xlabel=cube.names[across])
    panels[0].set_ylabel(cube.names[down])
    if cube.names[down] in cube.coordinates and cube.names[down].lower() in ("y", "lat", "latitude"):
        panels[0].set_ylim(*sorted(_edges(rows)))  # north is up


def _places(cube: Cube, axis: int) -> np.ndarray:
    """The axis's coordinates if they are even numbers, or else its indices."""
    places, even = cube.coordinates.get(cube.names[axis]), cube.axes[axis].positions is None
    if places is not None and places.dtype.kind in "iuf" and even and cube.axes[axis].kind == "ordered":
        return places.astype(float)
    return np.arange(cube.shape[axis])


def _edges(places: np.ndarray) -> tuple[float, float]:
    half = (places[-1] - places[0]) / (len(places) - 1) / 2
    return places[0] - half, places[-1] + half


def _draw_weights(panel: Axes, weights: Mapping[str, float]) -> None:
    heaviest = sorted(weights.items(), key=lambda item: item[1])[-_MOST_WEIGHTS:]
    panel.barh(range(len(heaviest)), [weight for _, weight in heaviest])
    panel.set_yticks(range(len(heaviest)), [label for label, _ in heaviest], fontsize="small")
    panel.set_title("Learned weights")
