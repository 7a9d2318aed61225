"""How the values of a quantity are laid along an axis or a colour bar: evenly, by ratios, or by label."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps, colors, ticker
from matplotlib.axis import Axis

from tenfill.kinds.circular import Angle, Category
from tenfill.kinds.number import Number
from tenfill.results.plotting.style import LEFT, short

_SAMPLE = 200_000
_MOST_LABELS = 30


@dataclass(frozen=True)
class Scale:
    units: str
    kind: Number
    logarithmic: bool = False
    floor: float = 0.0  # below this, a logarithmic scale is even, so that zero has a place on it
    levels: Sequence[float] = ()  # of a category
    names: Sequence[str] = ()

    @staticmethod
    def of(given: np.ndarray, units: str, kind: Number, labels: Sequence[Any]) -> "Scale":
        """By ratios if the values span orders of magnitude, and most would else be crowded at the bottom."""
        values = _sample(given)
        if isinstance(kind, Category):
            levels = np.union1d(kind.levels, given[~np.isnan(given)]).tolist()
            names = [short(str(labels[int(level)])) if labels else f"{level:g}" for level in levels]
            return Scale(units, kind, levels=levels, names=names)
        positive = values[values > 0]
        if isinstance(kind, Angle) or len(positive) < max(len(values) / 2, 20) or values.min() < 0:
            return Scale(units, kind)
        low, middle, high, top = np.quantile(positive, [0.01, 0.5, 0.99, 0.9999])
        crowded = high - middle > 5 * (middle - low) and top > 20 * low
        return Scale(
            units, kind, bool(crowded), float(max(low, middle / 100)) * (len(positive) < len(values))
        )

    @property
    def is_line(self) -> bool:
        """Whether its values lie on a number line, so that they have means and lines between them."""
        return not isinstance(self.kind, Angle | Category)

    def placed(self, values: np.ndarray) -> np.ndarray:
        """Labels go by their ranks."""
        if not self.levels:
            return values
        return np.where(np.isnan(values), np.nan, np.searchsorted(self.levels, values))

    def band(self, fills: np.ndarray, error: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Two standard deviations each way: on a scale of ratios, those of a lognormal with this error."""
        if not self.logarithmic:
            return fills - 2 * error, fills + 2 * error
        with np.errstate(all="ignore"):
            spread = np.sqrt(np.log1p((error / fills) ** 2))
            low, high = (fills * np.exp(side * spread - spread**2 / 2) for side in (-2, 2))
        return np.where(fills > 0, low, 0), np.where(fills > 0, high, 2 * error)

    def mark(self, axis: Axis, title: str = "") -> None:
        """Lay the values along the axis of a panel."""
        if self.logarithmic:
            set_scale = getattr(axis.axes, f"set_{axis.axis_name}scale")  # type: ignore[attr-defined]
            set_scale("symlog", linthresh=self.floor, linscale=0.7) if self.floor else set_scale("log")
        self.tick(axis, title)

    def tick(self, axis: Axis, title: str = "") -> None:
        notes = ", ".join(filter(None, [self.units, "log scale" * self.logarithmic]))
        axis.set_label_text(f"{title} ({notes})" if title and notes else title or notes)
        if self.levels:
            step = -(-len(self.levels) // _MOST_LABELS)
            size = 6 if len(self.levels) > 12 else 9
            axis.set_ticks(range(len(self.levels))[::step], self.names[::step], fontsize=size)
        elif self.logarithmic:
            plain_ticks(axis, self.floor)

    def colours(self, values: np.ndarray) -> dict[str, Any]:
        """The `cmap` and `norm` of a map of these values."""
        if self.levels:
            count = len(self.levels)
            palette = (
                colormaps["tab10"](range(count))
                if count <= 10
                else colormaps["turbo"](np.linspace(0, 1, count))
            )
            return _colours(colors.ListedColormap(palette), colors.Normalize(-0.5, count - 0.5))
        if isinstance(self.kind, Angle):
            turn = colors.Normalize(self.kind.start, self.kind.start + self.kind.turn)
            return _colours(colormaps["hsv"], turn)
        sample = _sample(values)
        sample = sample[sample > 0] if self.logarithmic and not self.floor else sample
        low, high = np.percentile(sample, [0.1, 99.9]) if len(sample) else (1, 10)
        if not self.logarithmic or low == high:
            return _colours(colormaps["viridis"], colors.Normalize(low, high))
        ratios = (
            colors.SymLogNorm(self.floor, 0.7, low, high) if self.floor else colors.LogNorm(low, high, True)
        )
        return _colours(colormaps["viridis"], ratios)


def plain_ticks(axis: Axis, floor: float = 0.0) -> None:
    """For a logarithmic axis. Matplotlib would write its powers as mathematics, which is switched off."""
    axis.set_major_locator(_Ratios(floor))
    axis.set_major_formatter(lambda x, _: f"{x:,.0f}" if 1 <= abs(x) < 1e7 and x % 1 == 0 else f"{x:.3g}")
    axis.set_minor_locator(ticker.NullLocator())


class _Ratios(ticker.Locator):
    """Round numbers at about even ratios, and zero if the scale has a floor."""

    def __init__(self, floor: float) -> None:
        self.floor = floor

    def __call__(self) -> list[float]:
        assert self.axis is not None
        low, high = sorted(self.axis.get_view_interval())
        low = max(low, self.floor, high * 1e-30)
        decades = np.log10(high / low) if high > low > 0 else 0
        if decades < 0.7:
            return list(ticker.MaxNLocator(4).tick_values(*sorted(self.axis.get_view_interval())))
        steps = (1, 2, 5) if decades < 2 else (1, 3) if decades < 3.5 else (1,)
        powers = np.arange(np.floor(np.log10(low)), np.log10(high), max(1, decades // 5))
        return [0.0] * (self.floor > 0) + [x for x in np.outer(10**powers, steps).flat if x >= low]


def _colours(palette: colors.Colormap, norm: colors.Normalize) -> dict[str, Any]:
    return {"cmap": palette.with_extremes(bad=LEFT), "norm": norm}


def _sample(values: np.ndarray) -> np.ndarray:
    finite = values[np.isfinite(values)]
    return finite[:: 1 + len(finite) // _SAMPLE]
