"""The quadratic term: squared differences. It needs no prox, so it enters the update of X directly."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tenfill.arrays import Array, namespace
from tenfill.errors import check_range
from tenfill.numerics.differences import add_laplacian, conductance
from tenfill.problem import Axis
from tenfill.terms.term import check_order


@dataclass(frozen=True)
class Roughness:
    """Half of <x, (1 - bending) L x + bending L L x>, for the Laplacian L with a coupling for each axis.

    No bending gives a membrane (Laplace interpolation) and full bending a thin plate. Along an
    `unordered` axis every cell neighbours every other.
    """

    couplings: tuple[float, ...]
    unordered: tuple[int, ...] = ()
    bending: float = 0.0
    weight: float = 1.0

    label = "roughness"

    def __post_init__(self) -> None:
        check_range("coupling or weight", *self.couplings, self.weight)
        check_range("bending", self.bending, high=1)

    def bridges(self, axis: int) -> bool:
        return True

    def check(self, like: Array) -> None:
        check_order(len(self.couplings), like)

    def gradient(self, like: Array, axes: Sequence[Axis]) -> Callable[[Array], Array]:
        self.check(like)
        xp = namespace(like)
        ties = {
            axis: coupling * conductance(axes[axis].positions, like, axis)
            for axis, coupling in enumerate(self.couplings)
            if like.shape[axis] > 1
        }

        def laplacian(x: Array) -> Array:
            total = xp.zeros_like(x)
            for axis, tie in ties.items():
                if axis in self.unordered:
                    total += 2 * self.couplings[axis] * (x - xp.mean(x, axis=axis, keepdims=True))
                else:
                    add_laplacian(total, x, axis, tie)
            return total

        def gradient(x: Array) -> Array:
            once = laplacian(x)
            if not self.bending:
                return self.weight * once
            return self.weight * (1 - self.bending) * once + self.weight * self.bending * laplacian(once)

        return gradient
