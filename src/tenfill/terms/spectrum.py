"""The view of an array as its coefficients in a separable basis."""

from dataclasses import dataclass

from tenfill.arrays import Array, energy, namespace
from tenfill.errors import check_range
from tenfill.numerics.bands import Bands
from tenfill.numerics.transforms import Basis, Transform, checked
from tenfill.terms.term import Gain, Shrinker, View, check_axes


@dataclass(frozen=True)
class Spectrum(View):
    """Every coefficient, after one transform for each axis: a Tucker core.

    Along the `pooled` axes a coefficient's magnitude is that of its neighbours in a band whose width is
    `width` times its index. The gain then estimates a power spectrum, as a Gaussian process would.

    Principal transforms are fitted to the differences `lag` cells apart on the last axis, so that they suit
    the detail and not the large shapes, which are easy anyway. With no lag they are fitted to the values.
    """

    transforms: tuple[Transform, ...]
    pooled: tuple[int, ...] = ()
    width: float = 0.18
    lag: int = 0

    def __post_init__(self) -> None:
        vars(self).update(transforms=tuple(map(checked, self.transforms)))
        check_range("width or lag", self.width, self.lag)

    @property
    def label(self) -> str:
        return "spectrum" if self.pooled else "core"

    def bridges(self, axis: int) -> bool:
        return axis in self.pooled and self.transforms[axis : axis + 1] == ("dct",)

    def shrinker(self, like: Array) -> Shrinker:
        check_axes(tuple(range(len(self.transforms))), like)
        check_axes(self.pooled, like)
        return Coefficients(self, like)


class Coefficients(Shrinker):
    basis: Basis
    size = 1.0

    def __init__(self, view: Spectrum, like: Array) -> None:
        self.basis = Basis(dict(enumerate(view.transforms)), like)
        self.lag = view.lag if like.shape[-1] > view.lag and like.ndim - 1 not in self.basis.principal else 0
        self.bands = [Bands(like.shape[axis], view.width, axis, like) for axis in view.pooled]

    def shrink(self, x: Array, gain: Gain, inertia: float) -> Array:
        if self.basis.principal:
            self.basis.refit(x[..., self.lag :] - x[..., : x.shape[-1] - self.lag] if self.lag else x)
        coefficients = self.basis.forward(x)
        power = energy(coefficients)
        for bands in reversed(self.bands):
            power = bands.means(power)
        gains = gain(namespace(x).sqrt(power))
        for bands in self.bands:
            gains = bands.interpolated(gains)
        shrunk = gains * coefficients
        back = self.basis.backward(shrunk)
        self.turn = self.basis.learn(coefficients, shrunk, inertia)
        return back
