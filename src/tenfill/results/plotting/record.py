"""Where along the whole record the gaps lie."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from tenfill.arrays import Array
from tenfill.results.plotting.rulers import Ruler
from tenfill.results.plotting.series import bins
from tenfill.results.plotting.style import FILLED, LEFT, legend_above, short
from tenfill.results.plotting.subject import Cut, Subject, on_host_or_lazy

MOST_NAMES = 16


class Gaps(NamedTuple):
    names: list[str]
    shown: int  # which of those variables the report is about
    counts: np.ndarray  # of cells that were observed, filled and left: x variables x steps along an axis

    @staticmethod
    def of(subjects: Sequence[Subject], shown: Subject, axis: int) -> "Gaps":
        others = tuple(a for a in range(len(shown.cube.shape)) if a != axis)
        masks = (x for c in (each.entry.cells for each in subjects) for x in (c.observed, c.wanted, c.left))
        counts = np.stack([on_host_or_lazy(x).sum(others) for x in masks]).reshape(len(subjects), 3, -1)
        names = [str(subject.entry.variable.name) for subject in subjects]
        return Gaps(names, [each is shown for each in subjects].index(True), counts.swapaxes(0, 1))

    @property
    def totals(self) -> list[int]:
        return self.counts[:, self.shown].sum(axis=1).tolist()

    @property
    def height(self) -> float:
        """Of its panel, in inches."""
        return max(0.6, 0.13 * len(self.names)) if len(self.names) <= MOST_NAMES else 1.2


def means(cut: Cut, axis: int) -> tuple[Array, Array]:
    """Of each slice along the axis, as given and as filled. NaN where it has no such cell."""
    others, seen = tuple(a for a in range(cut.given.ndim) if a != axis), ~np.isnan(cut.given)

    def mean(values: Array, known: Array) -> Array:
        counts = known.sum(others)
        return np.where(known, values, 0).sum(others, dtype=float) / np.where(counts > 0, counts, np.nan)

    return mean(cut.given, seen), np.where(
        cut.wanted.any(others), mean(cut.filled, seen | cut.wanted), np.nan
    )


def draw_gaps(panel: Axes, gaps: Gaps, along: Ruler) -> None:
    """The share of one variable's cells that were gaps, or else a row for each variable."""
    starts = bins(len(along.positions))
    observed, filled, left = np.add.reduceat(gaps.counts, starts, axis=2)
    filled, left = (x / np.maximum(observed + filled + left, 1) for x in (filled, left))
    edges, count = along.edges[[*starts, -1]], len(gaps.names)
    if count == 1:
        panel.stairs(filled[0], edges, fill=True, color=FILLED, label="filled")
        if left.any():
            panel.stairs(
                filled[0] + left[0], edges, baseline=filled[0], fill=True, color=LEFT, label="left empty"
            )
        panel.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
        panel.set(title="Gaps, as a share of the cells", ylim=(0, 1.05 * (filled + left).max() or 1))
    else:
        image = 1 - sum(
            x[..., None] * (1 - np.array(to_rgb(c))) for x, c in ((filled, FILLED), (left, "0.6"))
        )
        panel.pcolorfast(edges, np.arange(count + 1) - 0.5, image)
        panel.fill([], [], color=FILLED, label="filled")
        if left.any():
            panel.fill([], [], color="0.6", label="left empty")
        rows = range(count) if count <= MOST_NAMES else [gaps.shown]
        panel.set_yticks(rows, [short(gaps.names[row]) for row in rows], fontsize=8)
        panel.set(title=f"Gaps in each of {count:,} variables", ylim=(count - 0.5, -0.5))
    along.mark(panel.xaxis)
    panel.set_xlim(edges[0], edges[-1])
    legend_above(panel)
