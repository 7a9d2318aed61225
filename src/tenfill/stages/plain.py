"""The fills that assume least."""

from dataclasses import dataclass

from tenfill.arrays import Array, namespace
from tenfill.solver.block import Block, Stage


@dataclass(frozen=True)
class Mean(Stage):
    def estimate(self, block: Block) -> Array:
        return namespace(block.data.values).full_like(block.data.values, block.mean)


MEAN = Mean()
