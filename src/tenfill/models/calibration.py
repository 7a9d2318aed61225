"""Each cell's expected error: the variance that a covariance gives it, corrected by its surroundings."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tenfill.arrays import Array, at_least, beside, namespace
from tenfill.models.signs import LOCAL, signs_of_error
from tenfill.models.texture import Texture
from tenfill.numerics.fitted import Fitted
from tenfill.numerics.knots import by_depth, clamp, deepness, for_variables
from tenfill.problem import variable_of
from tenfill.solver.block import Block, Stage

SLACK = 0.5  # by which a region's roughness may pass that of the exam's by chance


def fading(depth: Array) -> Array:
    """How much of what the surroundings say still holds at this depth."""
    return 1 / (1 + (depth / 4.5) ** 4)


@dataclass(frozen=True)
class Calibration:
    """All in logarithms of the variance. The first sign is the anchor's variance, the second the region's.

    Attributes:
        centres: Of each sign, for each variable.
        ranges: Of each sign about its centre, over the held-out cells. Its slope is not trusted beyond.
        curve: Knots of a correction by the sum of the signs.
        tilts: For each variable, how much faster than the signs say its error grows.
        offsets: For each variable, at each knot of depth.
        reached: For each variable, the least and greatest variance that the anchor gave a held-out cell.
        deep: For each variable in the deepest gaps, the share of the variance that is simply a multiple of
            the anchor's, and that multiple.
        others: The share of the fill that is not the anchor's.
        texture: How the errors go together, and their shape, which draws and intervals follow.
    """

    anchor: Stage
    centres: Fitted
    slopes: tuple[float, ...]
    ranges: tuple[tuple[float, float], ...]
    curve: tuple[tuple[float, float], ...]
    tilts: Fitted
    offsets: Fitted
    reached: Fitted
    deep: Fitted
    others: float
    texture: Texture

    def std(self, block: Block, filled: Array) -> Array:
        xp, variables = namespace(filled), variable_of(block.data.axes, block.shape)
        signs, fade = signs_of_error(block, filled, self.anchor), fading(block.depth)

        def own(table: np.ndarray) -> Array:
            return beside(for_variables(table, variables)[variables], fade, fade.dtype)

        prior, (least, most) = signs[0], map(own, self.reached.array.T)
        signs = [sign - own(centre) for sign, centre in zip(signs, self.centres.array.T, strict=False)]
        terms = [
            slope * clamp(sign, *ends) if slope else 0.0
            for sign, slope, ends in zip(signs, self.slopes, self.ranges, strict=False)
        ]
        score = terms[0] + fade * sum(terms[LOCAL]) + sum(terms[LOCAL.stop :])
        logarithm = signs[0] + score + self.curve[0][1]
        logarithm += own(self.tilts.array) * (
            score + signs[0] + xp.minimum(xp.maximum(prior, least), most) - prior
        )
        for (left, low), (right, high) in pairwise(self.curve):
            logarithm += (high - low) / max(right - left, 1e-6) * (clamp(score, left, right) - left)
        # Nearer to the data than any held-out cell, other stages need not gain as fast as the anchor.
        logarithm += self.others / 2 * at_least(least - prior, 0.0)
        logarithm += by_depth(for_variables(self.offsets.array, variables), variables, block.depth)
        # Data that is rougher or smoother than any in the exam errs in proportion.
        low, high = self.ranges[1]
        beyond = signs[1] - clamp(signs[1], low - SLACK, high + SLACK)
        logarithm += fade * (beyond + clamp(beyond, 0.0, high * max(1 - self.slopes[1], 0) + SLACK))
        variance, anchors = xp.exp(clamp(logarithm, -60.0, 30.0)), xp.exp(prior)
        trust, gain = map(own, self.deep.array.T)
        variance += trust * deepness(block.depth) * (gain * anchors - variance)
        # What a gap costs beyond the depth of the exam, no model is known to save.
        return xp.sqrt(at_least(xp.maximum(variance, anchors - xp.exp(most)), 0.0))
