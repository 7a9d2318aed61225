"""The view of an array as groups of similar patches, each group a matrix."""

from dataclasses import dataclass
from functools import partial
from itertools import combinations_with_replacement
from math import log2, prod, sqrt

import numpy as np

from tenfill.arrays import Array, Shape, adjoint, along, beside, cells, inverse_order, namespace, permute
from tenfill.errors import check_range
from tenfill.numerics.linalg import in_chunks, scale_singular_values, spectrum
from tenfill.terms.term import Gain, Shrinker, View, check_axes, check_order
from tenfill.threads import each


@dataclass(frozen=True)
class Patches(View):
    """Patches of one shape, in groups of at least `group` that have like texture along the `guides` axes.

    Each step cuts the array into patches `cuts` times, at new offsets.
    """

    shape: tuple[int, ...]
    guides: tuple[int, ...]
    group: int = 300
    cuts: int = 2

    def __post_init__(self) -> None:
        check_range("size of a patch or group", *self.shape, self.group, low=1)
        check_range("number of cuts", self.cuts, low=1, high=1000)

    @property
    def label(self) -> str:
        return "patches " + " x ".join(map(str, self.shape))

    def shrinker(self, like: Array) -> Shrinker:
        check_order(len(self.shape), like)
        check_axes(self.guides, like)
        return Groups(self, like)


class Groups(Shrinker):
    def __init__(self, view: Patches, like: Array) -> None:
        self.whole: Shape = tuple(like.shape)
        self.patch = tuple(min(side, length) for side, length in zip(view.shape, self.whole, strict=True))
        # Room for any offset, so that every step has the same number of patches.
        self.counts = tuple(
            1 if side == length else (length + 2 * side - 2) // side
            for side, length in zip(self.patch, self.whole, strict=True)
        )
        self.cuts, self.step = view.cuts, 0
        self.guides = [axis for axis in view.guides if self.patch[axis] > 1]
        total = self.cuts * prod(self.counts)
        self.splits = max(0, int(log2(total / view.group))) if self.guides else 0
        members = -(-total // 2**self.splits)
        # Indices are sent to a device once, and not at every step.
        self.numbers = beside(np.arange(members * 2**self.splits), like)
        self.members = self.numbers % total
        self.mirrored = [
            beside(np.pad(np.arange(length), (side, count * side - length), "symmetric"), like)
            for length, side, count in zip(self.whole, self.patch, self.counts, strict=True)
        ]
        self.size = sqrt(prod(self.patch)) + sqrt(members)
        self.interleaved = [axis + half * like.ndim for axis in range(like.ndim) for half in (0, 1)]

    def shrink(self, x: Array, gain: Gain, inertia: float) -> Array:
        xp = namespace(x)
        offsets = [self.offsets(cut) for cut in range(self.cuts)]
        patches = xp.concat(each(partial(self.cut, x), offsets))
        order, (count, size) = self.grouped(patches), patches.shape
        members = xp.reshape(xp.take(self.members, order), (2**self.splits, -1))
        self.step += 1

        def shrunk(part: slice) -> Array:
            own = xp.take(patches, xp.reshape(members[part, :], (-1,)), axis=0)
            groups = xp.reshape(own, (-1, members.shape[1], size))
            centres = xp.mean(groups, axis=1, keepdims=True)
            groups -= centres
            groups = scale_singular_values(groups, gain)
            groups += centres
            return xp.reshape(groups, (-1, size))

        rows = in_chunks(shrunk, members, size)
        homes = xp.reshape(xp.argsort(order, stable=False)[:count], (self.cuts, -1))
        cuts = each(lambda at: self.join(xp.take(rows, homes[at, :], axis=0), offsets[at]), range(self.cuts))
        return sum(cuts) / self.cuts

    def offsets(self, cut: int) -> list[int]:
        """A step's cuts are spread evenly over a patch; irrational strides keep the steps from repeating."""
        strides = [sqrt(prime) for prime in (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)]
        return [
            0
            if count == 1
            else int(side * (self.step * stride + cut * (1 + 2 * (axis % 2)) / self.cuts)) % side
            for axis, (side, count, stride) in enumerate(zip(self.patch, self.counts, strides, strict=False))
        ]

    def cut(self, x: Array, offsets: list[int]) -> Array:
        xp = namespace(x)
        for axis, (offset, count, side) in enumerate(zip(offsets, self.counts, self.patch, strict=True)):
            if count * side > self.whole[axis]:
                x = xp.take(x, self.mirrored[axis][side - offset : (count + 1) * side - offset], axis=axis)
        x = xp.reshape(x, tuple((*self.counts, *self.patch)[axis] for axis in self.interleaved))
        return xp.reshape(permute(x, inverse_order(self.interleaved)), (-1, prod(self.patch)))

    def join(self, patches: Array, offsets: list[int]) -> Array:
        xp = namespace(patches)
        x = permute(xp.reshape(patches, (*self.counts, *self.patch)), self.interleaved)
        x = xp.reshape(x, tuple(count * side for count, side in zip(self.counts, self.patch, strict=True)))
        return x[
            tuple(slice(offset, offset + length) for offset, length in zip(offsets, self.whole, strict=True))
        ]

    def texture(self, patches: Array) -> Array:
        """Each patch's contrast and orientation, from its structure tensor."""
        xp = namespace(patches)
        # With the patches along the last axis, every pass runs over long rows.
        blocks = xp.reshape(permute(patches, (1, 0)), (*self.patch, -1))
        slopes = []
        for axis in self.guides:
            slope = blocks[along(axis, slice(1, None))] - blocks[along(axis, slice(0, -1))]
            for other in set(self.guides) - {axis}:
                slope = slope[along(other, slice(1, None))] + slope[along(other, slice(0, -1))]
            slopes.append(xp.reshape(slope, (-1, patches.shape[0])))
        moments = {
            (i, j): xp.real(xp.sum(xp.conj(slopes[i]) * slopes[j], axis=0))
            for i, j in combinations_with_replacement(range(len(slopes)), 2)
        }
        contrast = sum(moments[i, i] for i in range(len(slopes))) + 1e-6 * cells(slopes[0][:, 0])
        directions = [moment / contrast * (1 if i == j else sqrt(2)) for (i, j), moment in moments.items()]
        return xp.stack([0.15 * xp.log(contrast), *directions], axis=1)

    def grouped(self, patches: Array) -> Array:
        """An order that puts like members together: each group is halved across its widest spread."""
        xp, order = namespace(patches), self.numbers
        if self.splits:
            features = in_chunks(lambda part: self.texture(patches[part, :]), patches)
            features = xp.take(features, self.members, axis=0)
        for split in range(self.splits):
            groups = xp.reshape(xp.take(features, order, axis=0), (2**split, -1, features.shape[1]))
            groups = groups - xp.ones_like(adjoint(groups[:1, :, :1])) @ groups / groups.shape[1]
            widest = spectrum(adjoint(groups) @ groups)[1][..., -1:]
            ranks = xp.argsort((groups @ widest)[..., 0], axis=1, stable=False)
            order = xp.reshape(xp.take_along_axis(xp.reshape(order, ranks.shape), ranks, axis=1), (-1,))
        return order
