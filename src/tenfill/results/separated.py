"""What `separate` returns."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tenfill.arrays import namespace
from tenfill.plan.gaps import as_floats
from tenfill.plan.jobs import Job, Plan
from tenfill.results.outcome import Outcome, by_variable, counts_of, nowhere
from tenfill.results.wording import describe_separation

if TYPE_CHECKING:
    from tenfill.separation.robust_pca import Separation


class Separated(Outcome):
    """The outcome of `separate`. Print it for a summary.

    Attributes:
        low_rank: The regular part, in the data's own type, shape, dtype and labels, with gaps filled.
        model: What was learned.
    """

    def __init__(
        self,
        plan: Plan,
        solved: Sequence[tuple[Job, "Separation"]],
        settings: Mapping[str, Any],
        start: float,
    ) -> None:
        super().__init__(plan, solved, settings)
        estimates = by_variable(solved, "low_rank")
        self._changes = {
            name: e.change(estimates.get(name), everywhere=True) for name, e in plan.entries.items()
        }
        self.low_rank: Any = plan.container.replace(self._changes)
        self._flagged = by_variable(solved, "flagged")
        self._settings["seconds"] = time.perf_counter() - start

    @cached_property
    def sparse(self) -> Any:
        """The data less `low_rank` as it was rounded, in floating numbers, and 0 at gaps."""
        parts = {}
        for name, entry in self._entries.items():
            xp, observed = namespace(entry.floats), entry.cells.observed
            rest = entry.floats - as_floats(
                replace(entry.variable, values=self._changes[name].values), observed
            )
            parts[name] = xp.where(observed, rest, xp.zeros_like(rest))
        return self._container.label(parts)

    @cached_property
    def flagged(self) -> Any:
        """True at the cells that stand out from the low-rank part."""
        return self._label(self._flagged, nowhere)

    def summary(self) -> dict[str, Any]:
        """Counts, in all and for each variable, fit for JSON."""
        return self._summary(counts_of(self._masks({"flagged": self._flagged})))

    def __str__(self) -> str:
        return describe_separation(self.summary())
