"""Text, booleans and flags, as categories whose labels the core sees as numbers."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tenfill.errors import InputError
from tenfill.measure.detection import are_few


@dataclass(frozen=True)
class Labels:
    codes: np.ndarray  # for each cell, the rank of its label; -1 at gaps
    examples: np.ndarray  # for each label, a cell that holds it

    @staticmethod
    def of(cells: Any, gaps: np.ndarray) -> "Labels | None":
        """Of cells along one axis. None for dates, and for what cannot be compared, such as lists."""
        if cells.dtype.kind in "mM":
            return None
        known = np.flatnonzero(~gaps)
        try:
            found, labels = pd.factorize(cells[known])
        except (TypeError, NotImplementedError):
            return None
        # A saved model meets the same labels in another order.
        order = np.argsort(np.array(list(map(str, labels)), object))
        codes = np.full(len(gaps), -1, np.promote_types(np.int16, np.min_scalar_type(-len(labels) - 1)))
        codes[known] = np.argsort(order)[found]
        return Labels(codes, known[np.unique(found, return_index=True)[1]][order])

    @property
    def are_few(self) -> bool:
        return are_few(len(self.examples), int(np.count_nonzero(self.codes >= 0)))


def refusal(name: Hashable, labels: Labels | None) -> InputError:
    """Of a variable that holds neither numbers nor a category."""
    title = "The data" if name is None else repr(name)
    if labels is None:
        return InputError(
            f"{title} holds dates or lists, which cannot be filled. Name numbers or a category."
        )
    return InputError(
        f"{title} has {len(labels.examples):,} labels, too many to be a category. Leave it out, "
        f"or insist with kinds={{{name!r}: 'category'}} (--kind NAME=category)."
    )
