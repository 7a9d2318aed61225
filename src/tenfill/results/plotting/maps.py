"""A slice with two axes: as given, as filled, and its expected error."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib import colormaps, colors
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.patches import Rectangle

from tenfill.kinds.number import Number
from tenfill.numerics.tiles import Box
from tenfill.results.plotting.rulers import Ruler
from tenfill.results.plotting.scales import Scale
from tenfill.results.plotting.style import FILLED, LEFT
from tenfill.results.plotting.subject import Cut

_MOST_PIXELS = 2000  # on a side


@dataclass(frozen=True)
class Map:
    cut: Cut  # rows, columns and perhaps three colours
    down: Ruler
    across: Ruler
    scale: Scale
    white: float  # the brightest value, if it is a colour picture

    def __getitem__(self, box: Box) -> "Map":
        return replace(self, cut=self.cut[box], down=self.down[box[0]], across=self.across[box[1]])

    def upright(self) -> "Map":
        """With north along the side, however the axes were stored."""
        if not self.across.points_north or self.down.points_north:
            return self
        cut = Cut(*(x if x is None else x.swapaxes(0, 1) for x in vars(self.cut).values()))
        return replace(self, cut=cut, down=self.across, across=self.down)

    @property
    def aspect(self) -> float:
        """Height over width: on the ground if that is known, and else by cells."""
        height, width = self.cut.given.shape[:2]
        if self.down.units and self.down.units.startswith(self.across.units[:3] or "-"):
            height, width = np.ptp(self.down.edges), np.ptp(self.across.edges)
            if self.down.compass == "NS":
                width *= max(np.cos(np.radians(self.down.positions.mean())), 0.1)
        return float(np.clip(height / width, 1 / 4, 4))

    @property
    def height(self) -> float:
        """Of its row of panels, in inches."""
        return min(3 * self.aspect, 3.6) + 1.05

    @property
    def close_sides(self) -> list[int] | None:
        """Those of a close-up, if the map is too large for its cells to be seen."""
        shape = self.cut.given.shape[:2]
        side = int(np.clip(max(shape) // 5, 48, 160))
        return [min(side, length) for length in shape] if max(shape) > 2 * side else None

    def draw(self, row: SubFigure, title: str, marked: "Map | None" = None) -> None:
        thinned = self[tuple(slice(None, None, 1 + n // _MOST_PIXELS) for n in self.cut.given.shape[:2])]
        cut, scale = thinned.cut, self.scale
        given, filled, error = scale.placed(cut.given), scale.placed(cut.filled), cut.error
        panels = row.subplots(1, 2 + (error is not None), sharex=True, sharey=True)
        if given.ndim == 3:
            thinned._image(panels[0], np.nan_to_num(given / self.white).clip(0, 1))
            thinned._image(panels[1], np.nan_to_num(filled / self.white).clip(0, 1))
            error = None if error is None else np.sqrt(np.mean(error**2, axis=-1))
        else:
            shades = scale.colours(filled)
            thinned._image(panels[0], given, None, shades)
            thinned._image(panels[1], filled, scale, shades)
        if error is not None:
            thinned._image(panels[2], *_doubt(error, scale))
        titles = "Given", "Filled", "Chance of a wrong label" if scale.levels else "Expected error"
        for panel, own in zip(panels, titles, strict=False):
            panel.set(title=own, box_aspect=self.aspect)
            self.across.mark(panel.xaxis, ticks=3 if self.across.has_long_ticks else 4)
            if marked:
                x, y = marked.across.edges, marked.down.edges
                panel.add_patch(Rectangle((x[0], y[0]), x[-1] - x[0], y[-1] - y[0], fill=False, color=FILLED))
        self.down.mark(panels[0].yaxis, ticks=5)
        x, y = self.across.edges[[0, -1]], self.down.edges[[-1, 0]]
        panels[0].set(
            xlim=sorted(x) if self.across.compass else x, ylim=sorted(y) if self.down.points_north else y
        )
        row.suptitle(title, fontsize="large")

    def _image(self, panel: Axes, image: np.ndarray, bar: Scale | None = None, shades: Any = None) -> None:
        drawn = panel.pcolorfast(self.across.edges, self.down.edges, image, **(shades or {}))
        if bar:
            bar.tick(panel.figure.colorbar(drawn, cax=panel.inset_axes((1.03, 0, 0.04, 1))).ax.yaxis)


def white_of(picture: np.ndarray) -> float:
    high = float(np.nanpercentile(picture, 99.5)) if not np.isnan(picture).all() else 1.0
    return 1.0 if high <= 1 else 255.0 if 16 < high <= 255 else high


def _doubt(error: np.ndarray, scale: Scale) -> tuple[np.ndarray, Scale, dict[str, Any]]:
    """The error, the scale of its colour bar, and its colours."""
    some = error[error > 0]
    low, high = np.percentile(some, [1, 99.5]) if len(some) else (0, 1)
    by_ratios = bool(scale.logarithmic and 0 < 10 * low < high)
    norm = colors.LogNorm(low / 2, high, clip=True) if by_ratios else colors.Normalize(0, high)
    bar = replace(scale, kind=Number(), logarithmic=by_ratios, floor=0.0, levels=())
    shades = {"cmap": colormaps["magma"].with_extremes(bad=LEFT), "norm": norm}
    return np.maximum(error, low / 2) if by_ratios else error, bar, shades
