"""Which slice of a variable is drawn, and which part of that is seen close up."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter

from tenfill.containers.cube import Cube
from tenfill.measure.survey import differences, ranks
from tenfill.numerics.tiles import Box
from tenfill.results.plotting.subject import Cut, Index, Subject, loaded, on_host_or_lazy

_NARROWEST_MAP = 8
_ALIKE = 0.35  # the most that neighbours may differ, over any two cells, to be joined by a line


@dataclass(frozen=True)
class Viewpoint:
    place: Mapping[int, int]  # the position on each axis that is not drawn
    free: tuple[int, ...]  # the axes that are drawn: one, two, or two and one of colours
    record: int | None  # the axis that the whole record runs along; None if the slice is all of it

    def index(self, box: Box, along: int | None = None) -> Index:
        """Of the slice within a box, or of all the slices `along` an axis."""
        return tuple(self.place[a] if a in self.place and a != along else part for a, part in enumerate(box))


def choose_view(subject: Subject, at: Mapping[int, int], box: Box) -> Viewpoint:
    """The slice in the box that shows most: one with many fills and many observed cells."""
    cube, cells = subject.cube, subject.entry.cells
    others = [axis for axis in range(len(cube.shape)) if axis not in at]
    apart = {*(subject.audit.unlike if subject.audit else ())}
    apart |= {a for a, axis in enumerate(cube.axes) if axis.kind in ("variables", "unordered")}
    free = _drawn_axes(subject, others, apart)

    index, summed = tuple(at.get(a, part) for a, part in enumerate(box)), tuple(map(others.index, free))
    wanted, observed = loaded(
        *(on_host_or_lazy(x[index]).sum(summed) for x in (cells.wanted, cells.observed))
    )
    best = np.unravel_index(np.argmax((wanted + 0.1) * (observed + 0.1)), np.shape(wanted))
    fixed = (axis for axis in others if axis not in free)
    place = {**at, **{axis: box[axis].start + int(own) for axis, own in zip(fixed, best, strict=True)}}
    if len(free) == 1:
        return Viewpoint(place, free, free[0])
    long = (axis for axis in place if cube.shape[axis] > 1 and axis not in apart)
    return Viewpoint(place, free, max(long, key=lambda a: (a == cube.time, cube.shape[a]), default=None))


def _drawn_axes(subject: Subject, others: Sequence[int], apart: Collection[int]) -> tuple[int, ...]:
    cube, shape = subject.cube, subject.cube.shape
    wide = [axis for axis in others if shape[axis] >= _NARROWEST_MAP and axis not in apart]
    dated = cube.time if cube.time in wide and cube.times is not None else None
    if len(flat := [axis for axis in wide if axis != dated]) < 2:  # such as stations by date
        return (max(others, key=lambda a: (a == dated, a in wide, shape[a])),)
    pair = tuple(sorted(sorted(flat, key=lambda a: (a != cube.time, a in cube.coordinates, shape[a]))[-2:]))
    colours, entry = pair[1] + 1, subject.entry
    if entry.variable.name is None and colours in others and colours not in apart and shape[colours] == 3:
        return (*pair, colours) if loaded(entry.limits)[0].low >= 0 else pair
    return pair


def is_ordered(cube: Cube, axis: int, values: np.ndarray) -> bool:
    """Whether a line may join these values: the labels say so, or else neighbours are much alike.

    Rows that were sorted by some column are alike too, so a table must have a key that orders it.
    """
    if cube.axes[axis].kind != "unknown" or (cube.names == ("row",) and len(cube.variables) > 1):
        return cube.axes[axis].kind == "ordered"
    found = differences(ranks(values[None]))
    return found is not None and found[0] < _ALIKE * found[2]


def close_up(cut: Cut, sides: Sequence[int]) -> Box:
    """The box of this size, on the first axes, with the most doubtful fills amid the most observed cells."""
    sides = np.minimum(sides, cut.wanted.shape[: len(sides)]).tolist()
    rest = tuple(range(len(sides), cut.wanted.ndim))
    doubt = cut.wanted if cut.error is None or not np.any(cut.error > 0) else np.nan_to_num(cut.error)
    doubt, seen = (x.mean(rest, np.float64) for x in (doubt, ~np.isnan(cut.given)))
    interest = uniform_filter(doubt, [max(side // 2, 1) for side in sides], mode="constant")
    interest *= uniform_filter(seen, sides, mode="constant") ** 2 + 1e-6
    middle = np.unravel_index(np.argmax(interest), interest.shape)
    starts = np.clip(np.subtract(middle, np.floor_divide(sides, 2)), 0, np.subtract(interest.shape, sides))
    return tuple(slice(start, start + side) for start, side in zip(starts.tolist(), sides, strict=True))
