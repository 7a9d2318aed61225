"""Values along one axis, as given and as filled."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.ndimage import binary_dilation

from tenfill.plan.limits import Limits
from tenfill.results.plotting.rulers import Ruler
from tenfill.results.plotting.scales import Scale
from tenfill.results.plotting.style import FILLED, GIVEN, legend_above
from tenfill.results.plotting.subject import Cut

_MOST_POINTS = 20_000
_COLUMNS = 1500  # about as many as a panel has pixels
_CLOSE_ROWS, _CLOSE_STEPS = 80, (200, 1500)


@dataclass(frozen=True)
class Series:
    cut: Cut
    along: Ruler
    scale: Scale
    limits: Limits
    joined: bool  # whether neighbours are next to each other in fact, so that a line may join them

    def __getitem__(self, part: slice) -> "Series":
        return replace(self, cut=self.cut[part], along=self.along[part])

    @property
    def close_length(self) -> int:
        """Enough to show the gap that the typical fill lies in, with as much again on each side."""
        runs = np.diff(np.flatnonzero(np.diff(self.cut.wanted, prepend=False, append=False)))[::2]
        usual = np.median(np.repeat(runs, runs)) if len(runs) else 0
        return int(np.clip(3 * usual, *_CLOSE_STEPS)) if self.joined else _CLOSE_ROWS

    def draw(self, panel: Axes, title: str, marked: "Series | None" = None) -> None:
        cut, scale, steps = self.cut, self.scale, self.along.positions
        given, fills = scale.placed(cut.given), scale.placed(cut.fills)
        scale.mark(panel.yaxis)
        draw = _draw_dots
        if self.joined and scale.is_line:
            draw = _draw_ranges if len(steps) > 2 * _COLUMNS else _draw_line
        if draw is _draw_line:  # the line of the fills runs on to the cells on either side
            fills = np.where(binary_dilation(~np.isnan(fills)), cut.filled, np.nan)
        draw(panel, steps, given, color=GIVEN, label="given")
        draw(panel, steps, fills, color=FILLED, label="filled")
        if cut.error is not None and scale.is_line and marked is None:
            low, high = np.clip(scale.band(cut.filled, cut.error), self.limits.low, self.limits.high)
            band: Any = {"color": FILLED, "label": "2 std", "zorder": 1}
            if self.joined:
                panel.fill_between(steps, low, high, alpha=0.25, linewidth=0, **band)
            else:
                panel.vlines(steps[cut.wanted], low[cut.wanted], high[cut.wanted], alpha=0.4, **band)
        if marked:
            panel.axvspan(*marked.along.edges[[0, -1]], color="0.5", alpha=0.25, zorder=0)
        self.along.mark(panel.xaxis)
        panel.set(title=title, xlim=self.along.edges[[0, -1]])
        legend_above(panel)


def draw_means(
    panel: Axes, given: np.ndarray, filled: np.ndarray, along: Ruler, scale: Scale, joined: bool
) -> None:
    """Of each slice. Where they part, the fill has changed what a user would have reported."""
    scale.mark(panel.yaxis)
    for values, colour, label in ((given, GIVEN, "mean as given"), (filled, FILLED, "mean as filled")):
        if not np.isnan(values).all():
            (_draw_line if joined else _draw_dots)(panel, along.positions, values, color=colour, label=label)
    legend_above(panel)


def bins(length: int) -> np.ndarray:
    """The first step of each column of pixels."""
    return np.unique(np.linspace(0, length, min(length, _COLUMNS), endpoint=False).astype(int))


def _draw_line(panel: Axes, steps: np.ndarray, values: np.ndarray, **style: Any) -> None:
    known = np.pad(~np.isnan(values), 1)
    alone = known[1:-1] & ~known[:-2] & ~known[2:]  # which no line reaches
    alone[1:] |= (steps[1:] == steps[:-1]) & (values[1:] == values[:-1])  # strokes of no length
    width = 1.2 if len(steps) < 600 else 0.7
    panel.plot(steps, values, ".-", markevery=alone, markersize=2.5 * width, linewidth=width, **style)


def _draw_dots(panel: Axes, steps: np.ndarray, values: np.ndarray, **style: Any) -> None:
    some, size = slice(None, None, 1 + len(steps) // _MOST_POINTS), np.clip(120 / len(steps) ** 0.5, 2, 8)
    style |= {"markersize": size, "markeredgewidth": 0, "rasterized": len(steps) > _COLUMNS}
    panel.plot(steps[some], values[some], ".", **style)


def _draw_ranges(panel: Axes, steps: np.ndarray, values: np.ndarray, **style: Any) -> None:
    """A stroke from the least to the greatest value in each column of pixels."""
    starts = bins(len(steps))
    low, high = (extreme.reduceat(values, starts) for extreme in (np.fmin, np.fmax))
    _draw_line(panel, steps[starts].repeat(2), np.column_stack([low, high]).ravel(), **style)
