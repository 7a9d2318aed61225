"""A weighted sum of the fills of other stages."""

from collections import Counter
from dataclasses import dataclass

from tenfill.arrays import Array
from tenfill.errors import check_range
from tenfill.solver.block import Block, Stage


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
        return dict(weights)

    def to_tolerance(self, tolerance: float) -> Stage:
        return Blend(tuple((share, stage.to_tolerance(tolerance)) for share, stage in self.shares))
