"""Tell measurements from flags, masks and codes, for which a value in between means nothing."""

import re
from collections.abc import Hashable

import numpy as np

_LABEL_WORDS = frozenset(
    "category class code flag flags id landmask lsm mask qa qc quality status type".split()  # noqa: SIM905
)


def words(name: Hashable) -> list[str]:
    """The lower-case words of a name such as "qualityFlag" or "land_mask"."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", str(name))]


def is_label(name: Hashable, values: np.ndarray) -> bool:
    """Whether these are not numbers, or just zeros and ones, or whole numbers under a name like "qc"."""
    if values.dtype.kind not in "iuf" or not values.size:
        return values.dtype.kind not in "iufc"
    binary = np.fmin.reduce(values, axis=None) == 0 and np.fmax.reduce(values, axis=None) == 1
    if not binary and _LABEL_WORDS.isdisjoint(words(name)):
        return False
    return np.array_equal(values, np.rint(values), equal_nan=True)
