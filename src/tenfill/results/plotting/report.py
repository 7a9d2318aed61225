"""Which panels a report has, and their order down the page."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from tenfill.arrays import Array, is_complex
from tenfill.numerics.tiles import Box
from tenfill.results.plotting.makeup import draw_models
from tenfill.results.plotting.maps import Map, white_of
from tenfill.results.plotting.record import Gaps, draw_gaps, means
from tenfill.results.plotting.rulers import ruler
from tenfill.results.plotting.scales import Scale
from tenfill.results.plotting.series import Series, draw_means
from tenfill.results.plotting.style import STYLE, short
from tenfill.results.plotting.subject import Cut, Subject, loaded, real
from tenfill.results.plotting.verdict import Errors, draw_errors, draw_held_out, marks_of
from tenfill.results.plotting.viewpoint import choose_view, close_up, is_ordered

Subjects = Mapping[Hashable, Subject]

_WIDTH = 12  # inches, as the heights are
_MOST_VARIABLES = 500  # that a panel has rows of pixels for
_UNMEASURED = "Nothing was held out, so the error was not measured.\nauto does that, given enough cells."


class Row(NamedTuple):
    height: float
    draw: Callable[[SubFigure], None]


def plot_fill(
    subjects: Subjects, name: Hashable, at: Mapping[int, int], tile: Box | None, solved: bool
) -> Figure:
    """Of lazy data, fills are drawn from one `tile`, and over the whole record only if all are `solved`."""
    with mpl.rc_context(STYLE):
        report = _Report(subjects, name, at, tile, solved)
        rows = [*(report.series() if len(report.view.free) == 1 else report.maps()), *report.verdict()]
        heights = [row.height for row in rows]
        figure = Figure((_WIDTH, sum(heights) + 0.4), layout=ConstrainedLayoutEngine(h_pad=0.06, w_pad=0.1))
        parts = figure.subfigures(len(rows), squeeze=False, height_ratios=heights)
        for row, part in zip(rows, parts.flat, strict=True):
            row.draw(part)
        figure.suptitle(report.title(), fontsize="x-large")
    return figure


class _Report:
    def __init__(
        self, subjects: Subjects, name: Hashable, at: Mapping[int, int], tile: Box | None, solved: bool
    ) -> None:
        subject, some = subjects[name], {name, *islice(subjects, _MOST_VARIABLES)}
        cube, names = subject.cube, [own for own in subjects if own in some]
        self.rulers = [ruler(cube, axis) for axis in range(len(cube.shape))]
        self.everything = tuple(slice(0, length) for length in cube.shape)
        self.view = view = choose_view(subject, at, tile or self.everything)
        self.box = self.everything if tile is None or (solved and len(view.free) == 1) else tile
        fellows = [subjects[own] for own in names if subjects[own].cube is cube]
        self.cut, self.record, self.gaps, limits = loaded(
            subject.cut(view.index(self.box)),
            self._whole_record(subject if solved else subject.without_fills()),
            Gaps.of(fellows, subject, view.record or 0),
            [subjects[own].entry.limits for own in names],
        )
        self.subjects = [subjects[own].limited(each) for own, each in zip(names, limits, strict=True)]
        self.subject = subject = self.subjects[names.index(name)]
        self.marks = marks_of(subject, view.place)
        # The held-out cells come from all over the record, and so show its range better than one slice does.
        known = np.append(self.cut.filled, real(self.marks.truth) if self.marks else [])
        self.scale = Scale.of(known, subject.units, subject.kind(view.place), subject.entry.variable.labels)

    def title(self) -> str:
        _, filled, left = self.gaps.totals
        counts = f"{filled:,} cell{'s' * (filled != 1)} filled" + f", {left:,} left empty" * bool(left)
        counts += " (magnitudes are drawn)" * is_complex(self.subject.entry.floats)
        name = self.subject.entry.variable.name
        return counts if name is None else f"{short(str(name), 60)}: {counts}"

    def series(self) -> Iterator[Row]:
        (axis,) = self.view.free
        known, is_part = self.box[axis], self.box[axis] != self.everything[axis]
        record = self.record.holding(known, self.cut)
        joined = is_ordered(self.subject.cube, axis, record.given)
        whole = Series(record, self.rulers[axis], self.scale, self.subject.entry.limits, joined)
        length = whole.close_length
        close = whole[known][close_up(self.cut, [length])[0]] if len(record.given) > 1.5 * length else None
        title = self._heading("The whole record") + ", with the fills of one tile" * is_part
        yield self._record(axis, partial(whole.draw, title=title, marked=close))
        if close:
            yield Row(2.5, lambda part: close.draw(part.subplots(), "Close-up of the shaded part"))

    def maps(self) -> Iterator[Row]:
        view = self.view
        if view.record is not None:
            yield self._record(view.record, partial(self._means, view.record) if self.scale.is_line else None)
        down, across = (self.rulers[axis][self.box[axis]] for axis in view.free[:2])
        whole = Map(self.cut, down, across, self.scale, white_of(self.cut.given)).upright()
        close = whole[close_up(whole.cut, sides)] if (sides := whole.close_sides) else None
        is_part = any(self.box[axis] != self.everything[axis] for axis in view.free)
        title = self._heading("One tile" if is_part else "One slice" if view.place else "As a whole")
        yield Row(whole.height, partial(whole.draw, title=title, marked=close))
        if close:
            yield Row(close.height, partial(close.draw, title="Close-up of the marked part"))

    def verdict(self) -> Iterator[Row]:
        if (audit := self.subject.audit) is None:
            return
        errors = list(islice(self._errors(), _MOST_VARIABLES + 1))

        def draw(part: SubFigure) -> None:
            first, second, third = part.subplots(1, 3, width_ratios=[1, 1.15, 0.6])
            if self.marks:
                draw_held_out(first, self.marks, self.scale)
            else:
                first.text(0, 0.5, "None of its cells were held out." if errors else _UNMEASURED)
                first.set_axis_off()
            if errors:
                draw_errors(second, errors, self.subject.name_at(self.view.place))
            else:
                second.set_axis_off()
            draw_models(third, audit.model)

        yield Row(3.7 if errors else 2.0, draw)

    def _whole_record(self, subject: Subject) -> Cut | tuple[Array, Array] | None:
        """All of a series, or the mean of each map."""
        if (axis := self.view.record) is None:
            return None
        cut = subject.cut(self.view.index(self.everything, axis))
        return cut if self.view.free == (axis,) else means(cut, sum(free < axis for free in self.view.free))

    def _record(self, axis: int, values: Callable[[Axes], None] | None) -> Row:
        """The gaps along an axis, under a panel of values."""
        heights = [1.9] * bool(values) + [self.gaps.height]

        def draw(part: SubFigure) -> None:
            panels = part.subplots(len(heights), squeeze=False, sharex=True, height_ratios=heights)[:, 0]
            if values:
                values(panels[0])
                panels[0].set_xlabel("")
            draw_gaps(panels[-1], self.gaps, self.rulers[axis])
            for panel in panels if axis in self.view.place else ():
                panel.axvline(self.rulers[axis].positions[self.view.place[axis]], color="k", linewidth=0.8)

        return Row(sum(heights) + 0.3 * len(heights) + 0.5, draw)

    def _means(self, axis: int, panel: Axes) -> None:
        given, filled = self.record
        draw_means(
            panel, given, filled, self.rulers[axis], self.scale, is_ordered(self.subject.cube, axis, given)
        )
        panel.set_title("The whole record, with a line at the slice below")

    def _errors(self) -> Iterator[Errors]:
        for subject in self.subjects:
            for place in subject.audit.places() if subject.audit else ():
                if marks := marks_of(subject, place):
                    yield Errors.of(subject.name_at(place), subject.units, marks, subject.kind(place))

    def _heading(self, what: str) -> str:
        places = [self.rulers[axis].name_of(at) for axis, at in sorted(self.view.place.items())]
        return short(what + f", at {', '.join(places)}" * bool(places), 90)
