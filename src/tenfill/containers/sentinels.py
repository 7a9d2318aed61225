"""Refuse observed values that cannot be measurements: infinities, and markers that nobody declared."""

import math
import re

import numpy as np

from tenfill.arrays import Array, is_complex, namespace
from tenfill.containers.base import Variable
from tenfill.containers.gaps import count
from tenfill.errors import InputError

_WIDE = 3.0  # the empty range beside a marker, over the range of all other values
_FEWEST_OTHERS = 20  # below this, a wide empty range is chance
_INTEGER_ENDS = {-(2**15), 1 - 2**15, 2**15 - 1, 2**16 - 1, -(2**31), 1 - 2**31, 2**31 - 1, 2**32 - 1}


def extremes(floats: Array) -> tuple[float, float]:
    """The least and greatest value (or real part) that is not NaN."""
    xp = namespace(floats)
    floats = _real(floats)
    if xp is np:
        return float(np.fmin.reduce(floats, axis=None)), float(np.fmax.reduce(floats, axis=None))
    gaps = xp.isnan(floats)
    return float(xp.min(xp.where(gaps, xp.inf, floats))), float(xp.max(xp.where(gaps, -xp.inf, floats)))


def refuse_infinities(variable: Variable, floats: Array) -> None:
    if infinite := count(namespace(floats).isinf(floats)):
        sign = "-" if extremes(floats)[0] == -math.inf else ""
        raise InputError(
            f"{variable.title} is infinite in {infinite:,} of its cells. "
            f"If they are gaps, pass missing={sign}numpy.inf (--missing {sign}inf)."
        )


def refuse_sentinels(variable: Variable, floats: Array, low: float, high: float) -> None:
    """Stop at an extreme value that is repeated exactly, with a wide empty range between it and the rest."""
    real = _real(floats)
    for suspect, far in ((low, high), (high, low)):
        if suspect not in (0, far) and _is_sentinel(real, suspect, far):
            xp = namespace(real)
            shown = str(np.float32(suspect) if real.dtype == xp.float32 else suspect).removesuffix(".0")
            raise InputError(
                f"{variable.title} is exactly {shown} in {count(real == suspect):,} of its cells, far from "
                f"all other values. If that marks a gap, pass missing={shown} (--missing {shown}); "
                'if it is data, pass missing="none" (--missing none).'
            )


def _is_sentinel(real: Array, suspect: float, far: float) -> bool:
    xp = namespace(real)
    customary = _is_customary(suspect)
    # Customary markers, and large negative numbers in data that has no others, need less room.
    lone_negative = suspect <= -99 and suspect.is_integer() and count(real < 0) == count(real == suspect)
    width = 0.1 if lone_negative else 1.0 if customary else _WIDE
    edge = suspect / (1 + width) + far * (width / (1 + width))
    near = real <= edge if suspect < far else real >= edge
    repeats = count(real == suspect)
    if repeats < (1 if customary and abs(suspect) >= 999 else 2) or count(near) > repeats:
        return False
    if customary or lone_negative:
        return True
    others = count(~xp.isnan(real)) - repeats
    return others >= _FEWEST_OTHERS and count(real == far) < others  # two levels alone are a pattern


def _is_customary(number: float) -> bool:
    """Nines, such as -9999 and 999.9; the end of an integer type; or a number too large to be measured."""
    nines = re.fullmatch(r"-9+\.?9*|99+\.?9*", f"{number:.7g}") and abs(number) >= 99
    return bool(nines) or number in _INTEGER_ENDS or abs(number) >= 1e18


def _real(floats: Array) -> Array:
    return namespace(floats).real(floats) if is_complex(floats) else floats
