"""A weighted sum of the fills of other stages."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from tenfill.arrays import Array, beside, namespace, to_host
from tenfill.errors import InputError, check_range
from tenfill.numerics.fitted import Fitted
from tenfill.numerics.knots import DEPTHS, by_depth, for_variables
from tenfill.problem import variable_of
from tenfill.solver.block import Block, Stage

TRACE = 0.12  # a weight for which a stage that solves cell by cell is not worth asking


@dataclass(frozen=True)
class Blend(Stage):
    shares: tuple[tuple[float, Stage], ...]

    def __post_init__(self) -> None:
        check_range("number of stages in a blend", len(self.shares), low=1)
        check_range("share of a stage", *(share for share, _ in self.shares), low=-1e6, high=1e6)

    def estimate(self, block: Block) -> Array:
        return sum(share * block.estimate(stage) for share, stage in self.shares)

    @property
    def inputs(self) -> tuple[Stage, ...]:
        return tuple(stage for _, stage in self.shares)

    @property
    def weights(self) -> dict[str, float]:
        weights = Counter[str]()
        for share, stage in self.shares:
            weights.update({label: share * weight for label, weight in stage.weights.items()})
        return {label: weight for label, weight in weights.items() if weight}

    def to_tolerance(self, tolerance: float) -> Stage:
        return replace(self, shares=tuple((share, x.to_tolerance(tolerance)) for share, x in self.shares))

    def frozen(self, block: Block) -> Stage:
        return replace(self, shares=tuple((share, x.frozen(block)) for share, x in self.shares))


@dataclass(frozen=True)
class LocalBlend(Blend):
    """Its weights vary with the variable and with the depth inside a gap. `shares` are their means."""

    table: Fitted  # variables x knots of depth x stages

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.table.shape[1:] != (len(DEPTHS), len(self.shares)):
            raise InputError("The model's weights do not fit its stages. Save it again from a fill.")

    def estimate(self, block: Block) -> Array:
        xp, variables = namespace(block.data.values), variable_of(block.data.axes, block.shape)
        total, table = xp.zeros_like(block.data.values), for_variables(self.table.array, variables)
        counted = 1.0
        for member, stage in enumerate(self.inputs):
            weights = by_depth(table[..., member], variables, block.depth)
            if not stage.local:
                total += weights * block.estimate(stage) if xp.any(weights > 1e-6) else 0.0
                continue
            needed = to_host(xp.broadcast_to(weights > TRACE, block.shape)) & block.wanted
            some = np.array(to_host(block.interpolation(block.roughness)[0]))
            some[needed] = stage.at(block, np.flatnonzero(needed))
            total += xp.where(weights > TRACE, weights, 0.0) * beside(some, total)
            counted -= xp.where(weights > TRACE, 0.0, weights)
        return total / counted
