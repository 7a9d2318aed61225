"""A figure of the filled data with its error, from its value in each draw."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

import numpy as np

from tenfill.arrays import to_host
from tenfill.errors import InputError
from tenfill.numerics.normal import score_at

Statistic = Callable[[np.ndarray], np.ndarray]  # over a first axis of draws


@dataclass(frozen=True)
class Estimate:
    """Each of its figures has the type and labels of what the function returned.

    Attributes:
        value: The mean over the draws.
        std: The error that comes of the gaps. That of the observed values is not in it.
        low, high: The true figure lies between them with the chance `level`.
    """

    value: Any
    std: Any
    low: Any
    high: Any
    level: float = field(repr=False)

    @staticmethod
    def of(figures: Sequence[Any], level: float) -> "Estimate":
        def quantile(chance: float) -> Statistic:
            # The truth is as one more draw, so the k-th of n is above it with the chance k / (n + 1).
            def of_real(x: np.ndarray) -> np.ndarray:
                return np.quantile(x, chance, axis=0, method="weibull")

            return lambda x: of_real(x.real) + 1j * of_real(x.imag) if np.iscomplexobj(x) else of_real(x)

        statistics: list[Statistic] = [
            lambda x: x[0] + (x - x[0]).mean(axis=0),  # exact for a figure that no gap touches
            lambda x: (x - x[0]).std(axis=0, ddof=1),
            quantile((1 - level) / 2),
            quantile((1 + level) / 2),
        ]
        value, std, low, high = (over(figures, statistic) for statistic in statistics)
        return Estimate(value, std, low, high, level)

    def __str__(self) -> str:
        if not isinstance(self.value, float):
            return "\n".join(f"{name}:\n{getattr(self, name)}" for name in ("value", "std", "low", "high"))
        # As many digits as leave two of the error.
        known = 0 < self.std < np.inf and 0 < abs(self.value) < np.inf
        digits = int(np.log10(max(abs(self.value) / self.std, 1))) + 3 if known else 6
        value, low, high = (_rounded(x, digits) for x in (self.value, self.low, self.high))
        return f"{value} +- {_rounded(self.std, 2)} ({100 * self.level:g}% between {low} and {high})"


def _rounded(number: float, digits: int) -> str:
    return f"{float(f'{number:.{digits}g}'):,.12g}"


def detached(figure: Any) -> Any:
    """A view would keep its whole draw in memory."""
    if type(figure) is dict:
        return {key: detached(part) for key, part in figure.items()}
    if type(figure) is tuple:
        return tuple(map(detached, figure))
    copy = getattr(figure, "copy", None) or getattr(figure, "clone", None)
    return copy() if callable(copy) else figure


def over(figures: Sequence[Any], statistic: Statistic) -> Any:
    """The statistic of figures that are alike, in their own form."""
    first = figures[0]
    if hasattr(first, "data_vars"):
        return first.assign({name: over([each[name] for each in figures], statistic) for name in first})
    if isinstance(first, Mapping):
        if any(each.keys() != first.keys() for each in figures):
            raise _unlike()
        return {key: over([each[key] for each in figures], statistic) for key in first}
    if isinstance(first, tuple):
        if any(len(each) != len(first) for each in figures):
            raise _unlike()
        parts = [over(own, statistic) for own in zip(*figures, strict=True)]
        return first._make(parts) if hasattr(first, "_make") else tuple(parts)  # type: ignore[attr-defined]
    if hasattr(first, "iloc"):
        figures = _aligned(figures)
        return type(first)(statistic(_stacked(figures)), *figures[0].axes, **_name(first))
    answer = statistic(_stacked(figures))
    if hasattr(first, "dims"):
        return first.copy(data=answer)
    return answer if answer.ndim else answer.item()


def _name(table: Any) -> dict[str, Any]:
    return {"name": table.name} if table.ndim == 1 else {}


def _aligned(tables: Sequence[Any]) -> Sequence[Any]:
    """By label, since counts of categories come in any order. A label that a draw lacks is NaN there."""
    whole = tables[0]
    if all(a.equals(b) for table in tables for a, b in zip(table.axes, whole.axes, strict=True)):
        return tables
    for table in tables:
        whole = whole.align(table)[0]
    return [table.reindex_like(whole) for table in tables]


def _stacked(figures: Sequence[Any]) -> np.ndarray:
    try:
        arrays = [_numbers(figure) for figure in figures]
    except (TypeError, ValueError):
        raise InputError(
            f"The function returned {type(figures[0]).__name__} that is not all numbers. "
            "Have it return numbers, arrays, or pandas or xarray objects of numbers."
        ) from None
    if len({array.shape for array in arrays}) > 1:
        raise _unlike()
    return np.stack(arrays)


def _numbers(figure: Any) -> np.ndarray:
    if np.ma.isMaskedArray(figure):
        return np.where(np.ma.getmaskarray(figure), np.nan, _numbers(figure.data))
    array = figure.to_numpy(na_value=np.nan) if hasattr(figure, "iloc") else to_host(figure)
    if figure is None or array.dtype.kind in "USmM":
        raise TypeError
    return array.astype(complex if array.dtype.kind == "c" else float)


def _unlike() -> InputError:
    return InputError(
        "The function's answers differ in shape from draw to draw. Have it return the same each time."
    )


def check_count(name: str, count: int, least: int) -> None:
    if not isinstance(count, Integral) or count < least:
        raise InputError(f"The {name} cannot be {count!r}. Give a whole number from {least} up.")


def score_of(level: float) -> float:
    """How many standard deviations of a normal hold that share of it."""
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"The level cannot be {level!r}. Give a chance between 0 and 1, such as 0.9.")
    return float(score_at((1 + level) / 2))
