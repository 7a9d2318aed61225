"""One block of standardised data, and what a stage is: anything that turns a block into a fill."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from tenfill.arrays import Array, namespace, permute, real_dtype, to_host
from tenfill.numerics.pyramid import spread
from tenfill.problem import Axis
from tenfill.solver.engine import Observations, Report
from tenfill.terms import Roughness

Kept = TypeVar("Kept")


class Stage(ABC):
    """A frozen dataclass of settings. It asks the block for the fills of the stages that it builds on."""

    local = False  # whether `at` costs less than the whole estimate

    @abstractmethod
    def estimate(self, block: "Block") -> Array:
        """A value for every cell, observed ones included."""

    def at(self, block: "Block", cells: np.ndarray) -> np.ndarray:
        """The estimate at these flat indices of gaps, on the host."""
        return to_host(block.estimate(self)).take(cells)

    def variance(self, block: "Block") -> Array | None:
        """That of the estimate's error at each cell, if the stage knows it."""
        return None

    @property
    def inputs(self) -> tuple["Stage", ...]:
        """The stages whose fills it asks for."""
        return ()

    @property
    def weights(self) -> dict[str, float]:
        """The share of the fill that each of its parts has, by label."""
        return {type(self).__name__.lower(): 1.0}

    @property
    def ticks(self) -> int:
        """How often it calls `block.tick`."""
        return 0

    @property
    def exact(self) -> bool:
        """Whether it needs double precision."""
        return False

    def to_tolerance(self, tolerance: float) -> "Stage":
        """The same, solved to a tolerance if it iterates."""
        return self

    def frozen(self, block: "Block") -> "Stage":
        """With whatever it would fit to each block fitted to this one, once and for all."""
        return self

    def counts_in(self, blend: "Stage") -> bool:
        """Whether its whole estimate is at hand once that of the blend is."""
        return self in blend.inputs and not self.local

    def chain(self) -> list["Stage"]:
        """Every stage on the way to this one, once each and in order."""
        return list(dict.fromkeys([*(stage for each in self.inputs for stage in each.chain()), self]))


class Block:
    """Stages that share an input share its solve."""

    def __init__(
        self,
        values: Array,
        axes: tuple[Axis, ...],
        mean: complex,
        roughness: Roughness,
        tick: Callable[[], None] = lambda: None,
        wanted: np.ndarray | None = None,
        donors: int | None = None,
        rehearsal: bool = False,
    ) -> None:
        """`roughness` says how tightly each axis ties its cells, and so what depth in a gap means.

        A stage may fill only roughly the gaps that are not `wanted`. With `donors`, that many first rows of a
        table only inform the others. In a `rehearsal`, a stage that averages random passes may make fewer.
        """
        xp, values = namespace(values), permute(values, range(values.ndim))
        missing = xp.isnan(values)
        known = xp.where(missing, xp.zeros_like(values), values)
        self.data = Observations(known, xp.astype(missing, real_dtype(values)), axes)
        self.shape, self.mean, self.roughness, self.tick = tuple(values.shape), mean, roughness, tick
        self.wanted, self.donors = to_host(missing) if wanted is None else wanted, donors
        self.rehearsal = rehearsal
        self.reports: dict[Stage, Report] = {}
        self.estimates: dict[Stage, Array] = {}
        self.memory: dict[Hashable, Any] = {}

    def given(self) -> np.ndarray:
        """On the host, with NaN in the gaps."""
        return np.where(to_host(self.data.gaps) > 0, np.nan, to_host(self.data.values))

    def estimate(self, stage: Stage) -> Array:
        if stage not in self.estimates:
            self.estimates[stage] = stage.estimate(self)
        return self.estimates[stage]

    def variance(self, stage: Stage) -> Array | None:
        return self.remembered(("variance", stage), lambda: stage.variance(self))

    def fill(self, stage: Stage) -> Array:
        """The observed values, and the stage's in the gaps."""
        return self.data.values + self.data.gaps * self.estimate(stage)

    @cached_property
    def incomplete(self) -> dict[int, np.ndarray]:
        """For each axis that has a slice with no observed cell, which of its slices have one."""
        gaps, axes = self.data.gaps, range(self.data.gaps.ndim)
        seen = (to_host(namespace(gaps).min(gaps, axis=tuple(b for b in axes if b != a))) == 0 for a in axes)
        return {
            axis: some for axis, some in enumerate(seen) if some.any() and not some.all() and gaps.ndim > 1
        }

    def interpolation(self, roughness: Roughness) -> tuple[Array, Array]:
        """A quick smooth fill, and how many doublings of distance each cell lies from the data."""
        roughness.check(self.data.values)
        key = roughness.couplings, roughness.unordered
        return self.remembered(key, lambda: spread(self.data.values, 1 - self.data.gaps, *key))

    @property
    def depth(self) -> Array:
        return self.interpolation(self.roughness)[1]

    def remembered(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        """For work that several calls share."""
        if key not in self.memory:
            self.memory[key] = make()
        return self.memory[key]
