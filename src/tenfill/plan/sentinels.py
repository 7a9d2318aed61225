"""Refuse observed values that cannot be measurements: infinities, and markers that nobody declared."""

import math
import re
import shlex
from dataclasses import dataclass

import numpy as np

from tenfill.arrays import Array, is_complex, namespace
from tenfill.containers.cube import Variable
from tenfill.errors import InputError
from tenfill.plan.gaps import count, float_dtype

_WIDE = 3.0  # the empty range beside a marker, over the range of all other values
_FEWEST_OTHERS = 20  # below this, a wide empty range is chance
_INTEGER_ENDS = {-(2**15), 1 - 2**15, 2**15 - 1, 2**16 - 1, -(2**31), 1 - 2**31, 2**31 - 1, 2**32 - 1}


@dataclass(frozen=True)
class _End:
    """The least of some values, how often it occurs, and the next above it."""

    value: float = math.inf
    repeats: int = 0
    following: float = math.inf

    @staticmethod
    def of(real: Array, least: float) -> "_End":
        xp = namespace(real)
        return _End(least, count(real == least), float(xp.min(xp.where(real > least, real, xp.inf))))

    def __add__(self, other: "_End") -> "_End":
        least = min(self.value, other.value)
        repeats = sum(end.repeats for end in (self, other) if end.value == least)
        following = min(end.following if end.value == least else end.value for end in (self, other))
        return _End(least, repeats, following)


@dataclass(frozen=True)
class Tally:
    """What must be known of all the observed values of a variable. Those of its blocks add up to it."""

    observed: int = 0
    negative: int = 0
    infinite: int = 0
    skipped: int = 0  # observed too, but left out, and counted in nothing else
    bottom: _End = _End()
    top: _End = _End()  # of the values with their sign turned

    @staticmethod
    def of(floats: Array, skipped: Array = None) -> "Tally":
        xp, real, out = namespace(floats), _real(floats), count(skipped)
        if not (observed := count(~xp.isnan(real))):
            return Tally(skipped=out)
        low, high = extremes(real)
        ends = _End.of(real, low), _End.of(-real, -high)
        return Tally(observed, count(real < 0), count(xp.isinf(floats)), out, *ends)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(**{name: own + getattr(other, name) for name, own in vars(self).items()})

    @property
    def extremes(self) -> tuple[float, float]:
        return self.bottom.value, -self.top.value


def extremes(floats: Array) -> tuple[float, float]:
    """The least and greatest value (or real part) that is not NaN."""
    xp = namespace(floats)
    floats = _real(floats)
    if xp is np:
        return float(np.fmin.reduce(floats, axis=None)), float(np.fmax.reduce(floats, axis=None))
    gaps = xp.isnan(floats)
    return float(xp.min(xp.where(gaps, xp.inf, floats))), float(xp.max(xp.where(gaps, -xp.inf, floats)))


def refuse_infinities(variable: Variable, tally: Tally) -> None:
    if tally.infinite:
        sign = "-" if tally.bottom.value == -math.inf else ""
        raise InputError(
            f"{variable.title} is infinite in {tally.infinite:,} of its cells. "
            f"If they are gaps, pass missing={sign}numpy.inf (--missing {sign}inf)."
        )


def refuse_sentinels(variable: Variable, tally: Tally) -> None:
    """Stop at an extreme value that is repeated exactly, with a wide empty range between it and the rest."""
    for sign, end, other in ((1, tally.bottom, tally.top), (-1, tally.top, tally.bottom)):
        suspect = sign * end.value
        if end.value not in (0, -other.value) and _is_sentinel(suspect, end, other, tally):
            xp = namespace(variable.values)
            single = float_dtype(variable) in (xp.float32, xp.complex64)
            shown = str(np.float32(suspect) if single else suspect).removesuffix(".0")
            cure = f"missing={shown} (--missing {shown})"
            if (name := variable.name) is not None:  # the same number may be data in another
                own = f"missing={{{name!r}: {shown}}} (--missing {shlex.quote(f'{name}={shown}')})"
                cure = f"{own}, or {cure} for every variable"
            raise InputError(
                f"{variable.title} is exactly {shown} in {end.repeats:,} of its cells, far from all other "
                f"values. If that marks a gap, pass {cure}; "
                'if it is data, pass missing="none" (--missing none).'
            )


def _is_sentinel(suspect: float, end: _End, other: _End, tally: Tally) -> bool:
    customary = _is_customary(suspect)
    # Customary markers, and large negative numbers in data that has no others, need less room.
    lone_negative = suspect <= -99 and suspect.is_integer() and tally.negative == end.repeats
    width = 0.1 if lone_negative else 1.0 if customary else _WIDE
    edge = end.value / (1 + width) - other.value * (width / (1 + width))
    if end.repeats < (1 if customary and abs(suspect) >= 999 else 2) or end.following <= edge:
        return False
    if customary or lone_negative:
        return True
    others = tally.observed - end.repeats
    return others >= _FEWEST_OTHERS and other.repeats < others  # two levels alone are a pattern


def _is_customary(number: float) -> bool:
    """Nines, such as -9999 and 999.9; the end of an integer type; or a number too large to be measured."""
    nines = re.fullmatch(r"-9+\.?9*|99+\.?9*", f"{number:.7g}") and abs(number) >= 99
    return bool(nines) or number in _INTEGER_ENDS or abs(number) >= 1e18


def _real(floats: Array) -> Array:
    return namespace(floats).real(floats) if is_complex(floats) else floats
