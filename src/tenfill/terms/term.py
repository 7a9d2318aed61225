"""A term, and what it asks of a view."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

from tenfill.arrays import Array
from tenfill.errors import InputError, check_range
from tenfill.numerics.transforms import Basis
from tenfill.penalties import Nuclear, Penalty

Gain = Callable[[Array], Array]


class Shrinker(ABC):
    """A view at work on arrays of one shape. It keeps what it learns from step to step."""

    size: float  # the largest magnitude that noise of unit variance would show
    basis: Basis | None = None
    turn: Array = 0.0  # how far the learned transforms moved in the last step

    @abstractmethod
    def shrink(self, x: Array, gain: Gain, inertia: float) -> Array:
        """x with each magnitude multiplied by its gain. `inertia` holds learned transforms back."""


class View(ABC):
    """A way of seeing an array as magnitudes that a penalty can shrink."""

    @property
    @abstractmethod
    def label(self) -> str: ...

    @abstractmethod
    def shrinker(self, like: Array) -> Shrinker: ...

    def bridges(self, axis: int) -> bool:
        """Whether it ties a slice along the axis to its neighbours. Low rank does not."""
        return False


@dataclass(frozen=True)
class Term:
    """weight * penalty(view(x)), or the same of x's differences along one axis."""

    view: View
    penalty: Penalty = field(default_factory=Nuclear)
    weight: float = 1.0
    difference: int | None = None
    product: bool = False  # terms so marked are multiplied together, not added, as in KBR

    def __post_init__(self) -> None:
        check_range("weight", self.weight)

    @property
    def label(self) -> str:
        return self.view.label + ("" if self.difference is None else f" of differences on {self.difference}")

    def bridges(self, axis: int) -> bool:
        return axis == self.difference or self.view.bridges(axis)


def check_axes(axes: tuple[int, ...], like: Array) -> None:
    if len(set(axes)) < len(axes) or not all(0 <= axis < like.ndim for axis in axes):
        raise InputError(
            f"The model names axes {axes} of data with {like.ndim}. Use a model made for this number of axes."
        )


def check_order(count: int, like: Array) -> None:
    if count != like.ndim:
        raise InputError(
            f"The model is for {count} axes and the data has {like.ndim}."
            " Use a model made for this number of axes."
        )
