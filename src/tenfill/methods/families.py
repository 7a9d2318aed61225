"""The kinds of model that `auto` proposes.

Each maps settings in [0, 1] to a model, and 0.5 is the usual choice.
"""

from dataclasses import dataclass, replace
from math import prod

import numpy as np

from tenfill.arrays import Shape
from tenfill.measure.survey import Survey
from tenfill.numerics.transforms import Transform
from tenfill.penalties import Garrote, Nuclear
from tenfill.schedule import Schedule
from tenfill.solver.model import Model
from tenfill.terms import Patches, Spectrum, Term, Unfolding


def scaled(setting: float, usual: float, reach: float) -> float:
    """From usual / reach at 0 to usual * reach at 1."""
    return float(usual * reach ** (2 * setting - 1))


def share(setting: float, usual: float) -> float:
    return float(np.clip(usual + 2 * setting - 1, 0, 1))


@dataclass(frozen=True)
class Start:
    """A model to start from. Its held-out error says how high a threshold is needed to undo its mistakes."""

    model: Model
    error: float


class Families:
    def __init__(
        self, survey: Survey, tile: Shape, pace: float, joined: tuple[int, int] | None = None
    ) -> None:
        """`pace` multiplies every schedule's steps."""
        survey = replace(survey, shape=tuple(map(min, survey.shape, tile or survey.shape)))
        self.survey, self.pace, self.joined = survey.joined(joined) if joined else survey, pace, joined
        self.axes = [axis for axis, length in enumerate(self.survey.shape) if length > 1]
        # The data gives the covariance of a short axis; along the longest, the DCT and patches do better.
        self.spatial = self.survey.smooth[-1 if joined else -2 :]
        steps = [self.survey.steps[axis] for axis in self.spatial]
        self.pictorial = self.spatial == tuple(self.axes[-2:]) and max(steps, default=1) < 0.3

    def stage(self, terms: list[Term], schedule: Schedule, start: Start, temper: float = 0.0) -> Model:
        schedule = replace(schedule, steps=round(schedule.steps * self.pace))
        return Model(tuple(terms), schedule, start=((1.0, start.model),), joined=self.joined, temper=temper)

    def smooth(self, settings: np.ndarray, start: Start) -> Model:
        """Settings: the bending, then each axis's coupling."""
        usual = self.survey.roughness(share(settings[0], 0.9))
        couplings = list(usual.couplings)
        for axis, setting in zip(self.axes, settings[1:], strict=False):
            couplings[axis] = scaled(setting, couplings[axis], 8)
        term = replace(usual, couplings=tuple(c / max(couplings) for c in couplings))
        steps = (
            round(20 * self.pace)
            if self.pace >= 1 or len(self.spatial) != 2 or len(self.survey.smooth) > 2
            else 1
        )
        return Model(
            (term,),
            Schedule(steps=steps),
            start=((1.0, start.model),) * bool(start.model.terms),
            joined=self.joined,
        )

    def low_rank(self, settings: np.ndarray, start: Start) -> Model:
        """Settings: where to stop, then each unfolding's weight."""
        schedule = Schedule(2.0, scaled(settings[0], 0.02, 4), 24, haste=1.5)
        return self.stage(self.unfoldings(Garrote(), settings[1:]), schedule, start)

    def truncated(self, settings: np.ndarray, start: Start) -> Model:
        """Settings: the share of singular values spared, the temper, then each unfolding's weight."""
        terms = self.unfoldings(Nuclear(scaled(settings[0], 0.12, 2)), settings[2:])
        return self.stage(terms, Schedule(1.5, 0.04, 32), start, share(settings[1] / 2 + 0.25, 0.3))

    def unfoldings(self, penalty: Garrote | Nuclear, settings: np.ndarray) -> list[Term]:
        axes = self.axes if len(self.axes) > 2 else self.axes[:1]  # a matrix has one
        return [Term(Unfolding(a), penalty, scaled(s, 1, 3)) for a, s in zip(axes, settings, strict=False)]

    def spectrum(self, settings: np.ndarray, start: Start) -> Model:
        """Settings: the first level, the last, the leak, the bands' width, the lag, each basis."""
        first, last, leak, width, detail = settings[:5]
        transforms: list[Transform] = ["identity"] * len(self.survey.shape)
        pooled = []
        for axis, setting in zip(self.axes, settings[5:], strict=False):
            cosine = axis in self.survey.smooth and (axis in self.spatial) != (setting > 0.8)
            transforms[axis] = "dct" if cosine else "principal"
            if cosine or (self.survey.shape[axis] >= 8 and setting > 0.25) or axis == self.axes[-1]:
                pooled.append(axis)
        view = Spectrum(
            tuple(transforms), tuple(pooled), scaled(width, 0.22, 2.5), 3 * (self.pictorial != (detail > 0.8))
        )
        level = scaled(first, 2 * start.error**0.7, 3)
        schedule = Schedule(level, level * scaled(last, 0.075 / min(self.pace, 1), 3), 16, haste=2.0)
        return self.stage([Term(view, Garrote(share(leak, 0.1 if self.pictorial else 0.6)))], schedule, start)

    def patches(self, settings: np.ndarray, start: Start) -> Model:
        """Settings: the first level, the last, the leak, the patches' side, their depth, the groups' size."""
        first, last, leak, side, depth, group = settings[:6]
        shape = [1] * len(self.survey.shape)
        for axis in set(self.axes) - set(self.spatial):
            length = self.survey.shape[axis]
            if length <= 4:
                shape[axis] = length
            elif axis in self.survey.smooth and prod(shape) < 8:
                shape[axis] = min(length, round(scaled(depth, 4, 2.5)))
        area = min(scaled(side, 110, 1.6) / prod(shape), 64 if len(self.spatial) > 1 else 16)
        for axis in self.spatial:
            shape[axis] = max(2, round(area ** (1 / len(self.spatial))))
        view = Patches(tuple(shape), self.survey.smooth[-3:], round(scaled(group, 260, 2)))
        level = scaled(first, 0.25 * start.error**0.5, 3)
        schedule = Schedule(level, level * scaled(last, 0.15, 2.5), 16, haste=1.5)
        return self.stage([Term(view, Garrote(share(leak, 0.2)))], schedule, start)
