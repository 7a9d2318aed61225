"""The fills that assume least."""

from dataclasses import dataclass

from tenfill.arrays import Array, beside, namespace
from tenfill.gaussian.space import Space
from tenfill.numerics.baselines import linear_fill
from tenfill.solver.block import Block, Stage


@dataclass(frozen=True)
class Mean(Stage):
    def estimate(self, block: Block) -> Array:
        return namespace(block.data.values).full_like(block.data.values, block.mean)


MEAN = Mean()


@dataclass(frozen=True)
class Linear(Stage):
    """Along the one axis of a space, and level beyond the ends. It runs on the host."""

    space: Space

    def estimate(self, block: Block) -> Array:
        positions = block.data.axes[self.space.axes[0]].positions if self.space.axes else None
        lines = linear_fill(self.space.stacked(block.given()), 1, positions)
        lines = beside(self.space.unstacked(lines, block.shape), block.data.values)
        xp = namespace(lines)
        return xp.where(xp.isnan(lines), block.interpolation(block.roughness)[0], lines)
