"""`auto`, limited to the models that fill each row of a table without looking at the rest of its batch."""

from dataclasses import dataclass, replace

from tenfill.methods.auto import Auto
from tenfill.methods.families import FAMILIES, Family
from tenfill.methods.families.tabular import GAUSSIAN
from tenfill.problem import Problem
from tenfill.solver.layout import Layout

WIDEST = 1024  # columns, whose cube a Gaussian costs


@dataclass(frozen=True)
class RowWise(Auto):
    """For rows x variables. Once its stage is frozen, a row is informed only by the block's donors."""

    families: tuple[Family, ...] = (
        # With no low-rank model to turn to, a wide table gets the Gaussian too.
        replace(GAUSSIAN, applies=lambda brief: brief.survey.shape[1] > 1),
        *(family for family in FAMILIES if family.name in ("mixture", "nearest rows")),
    )

    corrects = False  # the corrector finds each column's partners in the block
    detects = False  # some kinds of value are decoded by what the block holds

    @property
    def layout(self) -> Layout:
        return Layout(scaled=(1,))

    def lay_out(self, problem: Problem) -> Layout:
        return self.layout
