"""The kinds of model that `auto` proposes. Each maps settings in [0, 1] to a model; 0.5 is the usual choice."""

from dataclasses import replace
from math import prod

import numpy as np

from tenfill.arrays import Shape
from tenfill.model import Model
from tenfill.penalties import Garrote, Nuclear
from tenfill.schedule import Schedule
from tenfill.survey import Survey
from tenfill.terms import Patches, Spectrum, Term, Unfolding


def scaled(setting: float, usual: float, reach: float) -> float:
    """From usual / reach at 0 to usual * reach at 1."""
    return float(usual * reach ** (2 * setting - 1))


class Families:
    def __init__(self, survey: Survey, tile: Shape, pace: float) -> None:
        """`pace` multiplies every schedule's steps."""
        survey = replace(survey, shape=tuple(map(min, survey.shape, tile or survey.shape)))
        self.survey, self.pace = survey, pace
        self.axes = [axis for axis, length in enumerate(survey.shape) if length > 1]
        # The data gives the covariance of a short axis; along the two longest, the DCT and patches do better.
        self.spatial = survey.smooth[-2:]

    def steps(self, usual: int) -> int:
        return max(2, round(usual * self.pace))

    def smooth(self, settings: np.ndarray, start: Model) -> Model:
        """Settings: the bending, then each axis's coupling."""
        usual = self.survey.roughness(float(np.clip(2 * settings[0] - 0.1, 0, 1)))
        couplings = list(usual.couplings)
        for axis, setting in zip(self.axes, settings[1:], strict=False):
            couplings[axis] = scaled(setting, couplings[axis], 12)
        term = replace(usual, couplings=tuple(c / max(couplings) for c in couplings))
        return Model((term,), Schedule(steps=self.steps(20) if self.pace >= 1 else 3))

    def low_rank(self, settings: np.ndarray, start: Model) -> Model:
        """Settings: where to stop, then each unfolding's weight."""
        schedule = Schedule(2.0, scaled(settings[0], 0.03, 5), self.steps(24), haste=2.0)
        return Model(self.unfoldings(Garrote(), settings[1:]), schedule, start=((1.0, start),))

    def truncated(self, settings: np.ndarray, start: Model) -> Model:
        """Settings: the share of singular values spared, where to stop, then each unfolding's weight."""
        schedule = Schedule(1.5, scaled(settings[1], 0.04, 3), self.steps(36))
        penalty = Nuclear(scaled(settings[0], 0.12, 2.5))
        return Model(self.unfoldings(penalty, settings[2:]), schedule, start=((1.0, start),))

    def unfoldings(self, penalty: Garrote | Nuclear, settings: np.ndarray) -> tuple[Term, ...]:
        axes = self.axes if len(self.axes) > 2 else self.axes[:1]  # a matrix has one
        return tuple(
            Term(Unfolding(a), penalty, scaled(s, 1, 4)) for a, s in zip(axes, settings, strict=False)
        )

    def spectrum(self, settings: np.ndarray, start: Model) -> Model:
        """Settings: the first level, the last, the leak, the bands' width, then whether to swap each axis's basis."""
        first, last, leak, width = settings[:4]
        transforms, pooled = ["identity"] * len(self.survey.shape), []
        for axis, setting in zip(self.axes, settings[4:], strict=False):
            length, smooth = self.survey.shape[axis], axis in self.survey.smooth
            cosine = smooth and (axis in self.spatial) != (setting > 0.75)
            transforms[axis] = "dct" if cosine else "principal"
            if cosine or (length >= 8 and setting > 0.25) or axis == self.axes[-1]:
                pooled.append(axis)
        view = Spectrum(tuple(transforms), tuple(pooled), scaled(width, 0.18, 2.5))  # type: ignore[arg-type]
        level = scaled(first, 0.7, 3.5)
        schedule = Schedule(level, level * scaled(last, 0.05, 3), self.steps(16), haste=2.0)
        penalty = Garrote(float(np.clip(2 * leak - 0.7, 0, 1)))
        return Model((Term(view, penalty),), schedule, start=((1.0, start),))

    def patches(self, settings: np.ndarray, start: Model) -> Model:
        """Settings: the first level, the last, the leak, the patches' side, their depth, the groups' size."""
        first, last, leak, side, depth, group = settings[:6]
        shape = [1] * len(self.survey.shape)
        for axis in set(self.axes) - set(self.spatial):
            length = self.survey.shape[axis]
            if length <= 4:
                shape[axis] = length
            elif axis in self.survey.smooth and prod(shape) < 8:
                shape[axis] = min(length, round(scaled(depth, 4, 2.5)))
        area = min(scaled(side, 110, 1.8) / prod(shape), 64)
        for axis in self.spatial:
            shape[axis] = max(2, round(area ** (1 / len(self.spatial))))
        view = Patches(
            tuple(shape), self.survey.smooth[-3:], round(scaled(group, 300, 2)), 2 if self.pace <= 1 else 4
        )
        level = scaled(first, 0.15, 3)
        schedule = Schedule(level, level * scaled(last, 0.12, 2.5), self.steps(16), haste=1.5)
        penalty = Garrote(float(np.clip(2 * leak - 0.7, 0, 1)))
        return Model((Term(view, penalty),), schedule, start=((1.0, start),))
