"""The held-out cells: their fills against their values, and the errors beside those of the simple fills."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from tenfill.core.held_out import Marked
from tenfill.kinds.circular import Category
from tenfill.kinds.number import Number
from tenfill.results.plotting.record import MOST_NAMES
from tenfill.results.plotting.scales import Scale
from tenfill.results.plotting.style import FILLED, GIVEN, SIMPLE, short
from tenfill.results.plotting.subject import Subject, real
from tenfill.results.wording import figure

_MOST_POINTS = 5000
_FEW = 50  # held-out cells, below which an error is much a matter of luck


@dataclass(frozen=True)
class Errors:
    """Of one quantity on its held-out cells: the RMSE, or for a category the share that is wrong."""

    name: str
    units: str
    is_category: bool
    cells: int
    fill: float
    mean: float
    line: float | None  # along whichever ordered axis is best

    @staticmethod
    def of(name: str, units: str, marks: Marked, kind: Number) -> "Errors":
        def error(fills: np.ndarray) -> float:
            misses = kind.misses(fills, marks.truth).astype(np.promote_types(fills.dtype, float))
            if isinstance(kind, Category):
                return float(np.average(misses != 0, weights=marks.weights))
            peak = float(np.abs(misses).max()) or 1.0  # dividing by it keeps the squares within range
            return peak * float(np.average(np.abs(misses / peak) ** 2, weights=marks.weights)) ** 0.5

        line = min(map(error, marks.lines), default=None)
        fill, mean = error(marks.fills), error(marks.mean)
        return Errors(name, units, isinstance(kind, Category), marks.cells, fill, mean, line)

    def told(self, error: float) -> str:
        return (
            f"{error:.1%} wrong" if self.is_category else f"{figure(error)} {short(self.units, 14)}".strip()
        )


def marks_of(subject: Subject, place: Mapping[int, int]) -> Marked | None:
    """With the fills kept within the variable's limits, as the real ones are."""
    marks = subject.audit.marks(place) if subject.audit else None
    return marks and marks._replace(fills=subject.entry.limits.apply(marks.fills))


def draw_held_out(panel: Axes, marks: Marked, scale: Scale) -> None:
    truth, fills = (scale.placed(real(x)) for x in (marks.truth, marks.fills))
    scale.mark(panel.xaxis, "held out")
    scale.mark(panel.yaxis, "filled")
    if scale.levels:
        edges = np.arange(len(scale.levels) + 1) - 0.5
        counts = np.histogram2d(fills, truth, [edges, edges])[0]
        panel.pcolorfast(edges, edges, counts, cmap="Blues", norm=PowerNorm(0.5, 0))
        for (row, column), count in np.ndenumerate(counts) if len(counts) <= 8 else ():
            colour = "white" if count > 0.4 * counts.max() else "black"
            panel.text(column, row, f"{count:,.0f}", ha="center", va="center", color=colour, fontsize=8)
        if sum(map(len, scale.names)) > 30:
            panel.tick_params("x", labelrotation=90)
    else:
        some = np.random.default_rng(0).permutation(len(truth))[:_MOST_POINTS]
        size, opacity = np.clip([200 / len(some) ** 0.5, 25 / len(some) ** 0.5], [4, 0.3], [9, 0.8])
        dots = {"markersize": size, "alpha": opacity, "markeredgewidth": 0, "rasterized": len(some) > 500}
        panel.plot(truth[some], fills[some], ".", color=GIVEN, **dots)
        ends = min(panel.get_xlim()[0], panel.get_ylim()[0]), max(panel.get_xlim()[1], panel.get_ylim()[1])
        panel.plot(ends, ends, color=SIMPLE, linewidth=0.8)
        panel.set(xlim=ends, ylim=ends)
        if not scale.logarithmic:
            panel.locator_params(nbins=5)
    panel.set(title=f"{marks.cells:,} held-out values and their fills", box_aspect=1)


def draw_errors(panel: Axes, errors: Sequence[Errors], shown: str) -> None:
    if len(errors) == 1:
        _draw_bars(panel, errors[0])
    else:
        _draw_ratios(panel, errors, shown)


def _draw_bars(panel: Axes, own: Errors) -> None:
    names = ("nearest label", "commonest label") if own.is_category else ("straight line", "mean")
    rows = {"this fill": own.fill, names[0]: own.line, names[1]: own.mean}
    sizes = {name: error for name, error in rows.items() if error is not None}
    bars = panel.barh(list(sizes), list(sizes.values()), 0.55, color=[FILLED, SIMPLE, SIMPLE])
    panel.bar_label(bars, list(map(own.told, sizes.values())), padding=3)
    panel.set(title="Error on those, beside the simple fills'", ylim=(2.6, -0.6))
    panel.set(xlim=(0, 1.35 * max(sizes.values()) or 1), xlabel="share wrong" if own.is_category else "RMSE")
    panel.locator_params("x", nbins=4)


def _draw_ratios(panel: Axes, errors: Sequence[Errors], shown: str) -> None:
    """Each over the mean's error, since their units are unlike. Too many to name are put in order."""
    many = len(errors) > MOST_NAMES
    ratios = np.array([[own.fill, np.nan if own.line is None else own.line, own.mean] for own in errors])
    ratios = ratios[:, :2] / np.where(ratios[:, 2:] > 0, ratios[:, 2:], np.nan)
    order = np.argsort(np.nan_to_num(ratios[:, 0]), kind="stable") if many else np.arange(len(errors))
    errors, (fills, lines), rows = [errors[row] for row in order], ratios[order].T, np.arange(len(errors))
    most = min(1.08 * np.nanmax(ratios, initial=1), 2.5)

    size = np.clip(80 / len(errors), 2.5, 6)
    bars = panel.barh(rows, fills, 1 if many else 0.6, color=FILLED, label="this fill")
    for bar, own in zip(bars, errors, strict=True):
        bar.set_alpha(0.45 if own.cells < _FEW else 1)
    if not np.isnan(lines).all():
        panel.plot(
            np.minimum(lines, most),
            rows,
            "D",
            color="0.2",
            markersize=0.8 * size,
            label="straight line",
            clip_on=False,
        )
    panel.axvline(1, color=SIMPLE, linestyle="--", linewidth=1, label="mean")
    named = [row for row in range(len(errors)) if not many or errors[row].name == shown]
    if many:  # the best and the worst too, where there is room
        named += [
            row for row in (0, len(rows) - 1) if all(abs(row - other) > len(rows) / 16 for other in named)
        ]
    panel.set_yticks(named, [short(errors[row].name) for row in named], fontsize=8)
    figures = panel.secondary_yaxis("right")
    told = [own.told(own.fill) + f" (of {own.cells})" * (own.cells < _FEW) for own in errors]
    figures.set_yticks(named, [told[row] for row in named], fontsize=8)
    figures.tick_params(length=0)
    figures.spines["right"].set_visible(False)
    panel.set(
        title=f"Error of {len(errors):,} variables, over the mean's",
        xlim=(0, most),
        ylim=(len(rows) - 0.4, -0.6),
    )
    panel.legend(loc="upper center", bbox_to_anchor=(0.5, -0.08), ncols=3, columnspacing=1, handletextpad=0.4)
