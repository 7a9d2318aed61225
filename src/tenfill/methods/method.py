"""What the core asks of a method, and the method that is just a given model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from tenfill.errors import InputError
from tenfill.kinds.coding import Coding
from tenfill.measure.exam import Exam
from tenfill.measure.study import Study
from tenfill.models.model import Model
from tenfill.problem import Problem
from tenfill.solver.layout import Layout

Answer = TypeVar("Answer")


class Method(ABC):
    """A way to come by a model."""

    searches = False  # whether it holds cells out
    detects = False  # whether it finds what kind of value each variable holds

    @property
    def title(self) -> str:
        return type(self).__name__.lower()

    @property
    def layout(self) -> Layout:
        """As far as it is known before the data is."""
        return Layout()

    @property
    def coding(self) -> Coding | None:
        """The kinds of value that it knows already."""
        return None

    @property
    def facts(self) -> dict[str, Any]:
        """For the summary, once its work is done."""
        return {}

    @property
    def confirmed(self) -> bool:
        """Whether the exam that it last gave only bore out the calibration that its model had."""
        return False

    def attempt(self, work: Callable[["Method"], Answer]) -> Answer:
        """The work, done with this method, or with another if this one finds that it does not suit."""
        return work(self)

    def admit(self, problem: Problem) -> None:  # noqa: B027
        """A look at the values as they came, before they are encoded."""

    def lay_out(self, problem: Problem) -> Layout:
        return self.layout

    @abstractmethod
    def choose(self, study: Study) -> tuple[Model, Exam | None]:
        """The model, and if it searched, an exam of fresh cells that had no say in choosing it."""


@dataclass(frozen=True)
class Given(Method):
    model: Model

    title = "model"

    def __post_init__(self) -> None:
        model, usual = self.model, Model()
        idle = [f for f in ("schedule", "fit", "joined", "temper") if getattr(model, f) != getattr(usual, f)]
        if idle and not model.terms:
            raise InputError(
                f"The model has no terms of its own, so its {idle[0]} would do nothing. "
                "Set that on the stages in its start."
            )

    @property
    def layout(self) -> Layout:
        return self.model.layout

    @property
    def coding(self) -> Coding | None:
        return self.model.coding

    def choose(self, study: Study) -> tuple[Model, Exam | None]:
        return self.model, None
