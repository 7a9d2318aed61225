"""The quadratic term: squared differences. It needs no prox, so it enters the update of X directly."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

from tenfill.arrays import Array, namespace
from tenfill.errors import check_range
from tenfill.numerics.differences import add_laplacian, free_ends, spacing
from tenfill.numerics.multilevel import Operator, multilevel
from tenfill.problem import Axis
from tenfill.terms.term import check_order


@dataclass(frozen=True)
class Roughness:
    """Half of <x, (1 - bending) L x + bending L L x>, for the Laplacian L with a coupling for each axis.

    No bending gives a membrane (Laplace interpolation) and full bending a thin plate, whose edges are free,
    so that a slope runs on to them. Along an `unordered` axis every cell neighbours every other.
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

    def preconditioner(self, gaps: Array) -> Operator:
        def stiffness(laplacian: float) -> float:
            return self.weight * laplacian * (1 - self.bending + 1.3 * self.bending * laplacian)

        return multilevel(gaps, self.couplings, self.unordered, stiffness)

    def gradient(self, like: Array, axes: Sequence[Axis]) -> Operator:
        self.check(like)
        xp = namespace(like)
        coupled = {axis: c for axis, c in enumerate(self.couplings) if like.shape[axis] > 1 and c}
        spacings = {a: spacing(axes[a].positions, like, a) for a in coupled if a not in self.unordered}
        ties = {axis: coupled[axis] / steps for axis, (steps, _) in spacings.items()}
        uneven = {axis: widths for axis, (_, widths) in spacings.items() if not isinstance(widths, float)}
        volumes = prod(uneven.values())

        def laplacian(x: Array) -> Array:
            total = xp.zeros_like(x)
            for axis, coupling in coupled.items():
                if axis in self.unordered:
                    total += 2 * coupling * (x - xp.mean(x, axis=axis, keepdims=True))
                elif axis in uneven:
                    add_laplacian(part := xp.zeros_like(x), x, axis, ties[axis])
                    total += part / uneven[axis]
                else:
                    add_laplacian(total, x, axis, ties[axis])
            return total

        def gradient(x: Array) -> Array:
            total = laplacian(x)
            if self.bending:
                twice = laplacian(total)
                for axis in (a for a in ties if like.shape[a] > 2):
                    free_ends(twice, x, axis, ties[axis], uneven.get(axis, 1.0))
                total = (1 - self.bending) * total + self.bending * twice
            total *= self.weight * volumes
            return total

        return gradient
