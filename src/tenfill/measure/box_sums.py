"""The mix of kernels under which errors sum as the held-out ones do, in boxes of every shape."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from math import ceil, log, prod
from typing import NamedTuple

import numpy as np

from tenfill.arrays import along
from tenfill.models.texture import RATIO, kernels

SUREST = 50.0  # boxes' worth, beyond which the kernels' own misfit outweighs chance
ROUNDS = 60


class BoxSums(NamedTuple):
    """Each is variables x depths x shapes of box, and is summed over the pairs of cells that share a box."""

    products: np.ndarray
    most: np.ndarray  # the same, if they were fully correlated
    boxes: np.ndarray  # how many it rests on
    by_kernel: np.ndarray  # the same under each kernel, along a last axis

    def pooled(self, axes: tuple[int, ...]) -> "BoxSums":
        return BoxSums(*(x.sum(axes, keepdims=True) for x in self))

    def fitted(self, mix: np.ndarray, evidence: float) -> np.ndarray:
        """By a gamma likelihood, from a mix that is worth so many boxes.

        What the products fall short by is fitted too, since it tells how smooth the errors are.
        """
        means = self.by_kernel / (self.by_kernel[..., -1:] + 1e-30)  # the last kernel is 1 for every pair
        design = np.concatenate([means, 1 - means], axis=-2).clip(0) + 1e-6
        share = (self.products / (self.most + 1e-30)).clip(0, 1)
        seen, boxes = np.concatenate([share, 1 - share], axis=-1) + 1e-6, np.tile(self.boxes, 2)
        seen = (boxes * seen + evidence * (design @ mix[..., None])[..., 0]) / (boxes + evidence)
        trust = 1 / (1 / (boxes + evidence) + 1 / SUREST)
        for _ in range(ROUNDS):
            expected = (design @ mix[..., None])[..., 0]
            up, down = (
                (x[..., None, :] @ design)[..., 0, :] for x in (trust * seen / expected**2, trust / expected)
            )
            mix = mix * up / down
        return mix / mix.sum(axis=-1, keepdims=True)


def box_sides(length: int, ordered: bool) -> list[int]:
    return [*(RATIO**k for k in range(max(ceil(log(length, RATIO) - 0.1) * ordered, 1))), length]


def pyramid(x: np.ndarray, sides: Sequence[Sequence[int]]) -> Iterator[np.ndarray]:
    """Its sums over boxes of each shape, along its last axes."""
    if not sides:
        yield x
        return
    axis = x.ndim - len(sides)
    for level in range(len(sides[0])):
        if level == len(sides[0]) - 1:
            x = x.sum(axis, keepdims=True)
        elif level:
            x, *others = (x[along(axis, slice(first, None, RATIO))] for first in range(RATIO))
            x = x.copy()
            for other in others:
                x[along(axis, slice(0, other.shape[axis]))] += other
        yield from pyramid(x, sides[1:])


def pair_sums(boxes: np.ndarray) -> np.ndarray:
    """Variables x the first three fields of `BoxSums`."""
    weights, firsts, seconds = boxes.reshape(*boxes.shape[:2], -1)
    count = weights.sum(axis=1) ** 2 / (np.vecdot(weights, weights) + 1e-30)
    return np.stack([np.vecdot(firsts, firsts), np.vecdot(weights, seconds), count], axis=1).astype(float)


def product(matrices: Iterable[np.ndarray]) -> np.ndarray:
    return reduce(np.kron, matrices, np.ones((1, 1)))


def crowding(weights: np.ndarray, axis: int) -> np.ndarray:
    """How often two held-out cells lie each lag apart along the axis, judged from a sample of them."""
    length, step = weights.shape[axis], prod(weights.shape[axis + 1 :])
    cells = np.flatnonzero(weights > 0)
    cells = cells[:: 1 + len(cells) // 2000, None]
    lags = np.unique(np.geomspace(1, length, 20).astype(int) - 1)
    inside = cells // step % length + lags < length
    pairs = (weights.take(cells) * weights.take(cells + lags * step * inside) * inside).sum(axis=0)
    return np.interp(np.arange(length), lags, pairs / (length - lags)) + 1e-9 * pairs[0]


class Boxes:
    """Boxes of each shape. A ring is the pairs of cells that share one such box, and no smaller one."""

    def __init__(self, lengths: Sequence[int], ordered: Sequence[bool]) -> None:
        self.sides = sides = list(map(box_sides, lengths, ordered))
        self.counts = [len(own) + (len(own) > 2) for own in sides]  # of kernels
        self.axes = list(zip(sides, self.counts, strict=True))
        self.inside = product(np.tri(len(own)) for own in sides)  # boxes x rings
        self.rings = product(np.eye(len(own)) - np.eye(len(own), k=-1) for own in sides)  # its inverse
        # Until the sums say otherwise, wide kernels are weak.
        widths = product(
            kernels(count, np.arange(max(own[-1], 100))).sum(1)[None] for own, count in self.axes
        )
        self.start = 1 / widths / (1 / widths).sum()

    def sums(self, moments: np.ndarray) -> np.ndarray:
        """Variables x shapes x 3, from each cell's weight times the powers 0, 1 and 2 of its error."""
        return np.stack([pair_sums(boxes) for boxes in pyramid(moments, self.sides)], axis=1)

    def alike(self, weights: np.ndarray) -> np.ndarray:
        """Rings x kernels: each kernel's mean over the pairs of these cells. In gaps, near pairs abound."""

        def along_axis(axis: int, sides: Sequence[int], count: int) -> np.ndarray:
            if count == 2:
                return np.array([[1.0, 1.0], [0.0, 1.0]])
            lags = np.arange(sides[-1])
            pairs = np.diff(np.maximum(1 - lags / np.array(sides)[:, None], 0), axis=0, prepend=0)
            pairs *= crowding(weights, axis)
            return pairs @ kernels(count, lags).T / pairs.sum(axis=1, keepdims=True)

        return product(along_axis(axis, *each) for axis, each in enumerate(self.axes, 2))
