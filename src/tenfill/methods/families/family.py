"""A family: where a kind of model applies, its knobs, and how it is built."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from tenfill.gaussian.space import Space
from tenfill.measure.study import Study
from tenfill.measure.survey import Survey
from tenfill.numerics.joining import Pair
from tenfill.solver.block import Stage
from tenfill.stages.plain import MEAN

Values = Mapping[str, Any]  # of the knobs, by name


@dataclass(frozen=True)
class Knob:
    """A number from usual / reach to usual * reach. A share lies within `reach` of the usual, in [0, 1]."""

    name: str
    usual: float
    reach: float
    share: bool = False

    def at(self, setting: float) -> float:
        if self.share:
            return float(np.clip(self.usual + self.reach * (2 * setting - 1), 0, 1))
        return float(self.usual * self.reach ** (2 * setting - 1))


@dataclass(frozen=True)
class Switch:
    """The usual option, but for a high or a low setting."""

    name: str
    usual: Any
    high: Any
    low: Any

    def at(self, setting: float) -> Any:
        return self.high if setting > 0.8 else self.low if setting <= 0.25 else self.usual


@dataclass(frozen=True)
class Brief:
    """What a family is told."""

    study: Study
    pace: float = 1.0  # multiplies the steps of each solve
    chained: Pair | None = None  # an outer and an inner axis that run on, as days and hours do
    joined: Pair | None = None  # the same, if the stage is to see them as one
    depth: float = 1.0  # the mean of the held-out cells', in doublings of distance from the data
    start: Stage = MEAN  # a fill to build on
    error: float = 1.0  # the start's, on held-out cells
    least: float = 1.0  # the error of the best stage so far
    standing: Mapping[str, float] = field(default_factory=dict)  # each family's error over the least

    @property
    def quick(self) -> bool:
        return self.study.effort == "quick"

    @cached_property
    def large(self) -> bool:
        """Whether the gaps are so many that kriging them all would take longer than the rest."""
        return int(np.count_nonzero(np.isnan(self.study.problem.values))) > (20_000 if self.quick else 40_000)

    @property
    def survey(self) -> Survey:
        """Of a tile, as the stage sees it."""
        survey = replace(self.study.survey, shape=self.study.tile)
        return survey.joined(self.joined) if self.joined else survey

    @property
    def time(self) -> Space:
        """The one axis that series run along, if any. Beside a finer chained one, others are stations."""
        survey, pair = self.survey, self.chained
        if pair and all(survey.steps[pair[1]] <= survey.steps[axis] for axis in survey.smooth):
            return Space((), pair)
        space = survey.space(pair, shortest=8)
        return space if space.dimensions == 1 else Space(())

    @property
    def spatial(self) -> tuple[int, ...]:
        """The longest smooth axes. The data gives the covariance of the shorter ones."""
        return self.survey.smooth[-1 if self.joined else -2 :]

    @property
    def pictorial(self) -> bool:
        steps = [self.survey.steps[axis] for axis in self.spatial]
        return self.spatial == tuple(self.survey.axes[-2:]) and max(steps, default=1) < 0.3


@dataclass(frozen=True)
class Family:
    name: str
    build: Callable[[Brief, Values], Stage]
    knobs: Callable[[Brief], Sequence[Knob | Switch]] = lambda brief: ()
    applies: Callable[[Brief], bool] = lambda brief: True
    trials: Callable[[Brief], float] = lambda brief: 0.5  # its share of the effort's number
    follows: str | None = None  # the family whose fill it starts from, if not the leader
    races: bool = True  # whether a small sample shows what it can do; if not, it waits for the large one
    repeats: bool = False  # whether it gains by starting again from a better fill
    plain: bool = False  # whether it assumes so little that it suits a handful of cells
    price: float = 1.0  # the cost of its solve, which multiplies the gain that is asked of it

    def stage(self, brief: Brief, settings: Sequence[float] | np.ndarray | None = None) -> Stage:
        """With each knob at a setting from 0 to 1. By default they are at 0.5, which is the usual."""
        knobs = self.knobs(brief)
        places = [0.5] * len(knobs) if settings is None else settings
        return self.build(brief, {knob.name: knob.at(at) for knob, at in zip(knobs, places, strict=True)})
