"""One block of standardised data, and the fills that models give it."""

from collections.abc import Callable

from tenfill.arrays import Array, namespace, real_dtype
from tenfill.engine import Observations, Report, solve
from tenfill.model import Model
from tenfill.problem import Axis
from tenfill.pyramid import spread
from tenfill.terms import Roughness


class Block:
    """Models that share a stage share its solve."""

    def __init__(
        self,
        values: Array,
        axes: tuple[Axis, ...],
        mean: complex,
        tick: Callable[[], None] = lambda: None,
    ) -> None:
        xp = namespace(values)
        missing = xp.isnan(values)
        known = xp.where(missing, xp.zeros_like(values), values)
        self.data = Observations(known, xp.astype(missing, real_dtype(values)), axes)
        self.mean, self.tick = mean, tick
        self.reports: list[Report] = []
        self.estimates: dict[Model, Array] = {}

    def estimate(self, model: Model) -> Array:
        """The model's value for every cell, observed ones included."""
        if model in self.estimates:
            return self.estimates[model]
        roughness = next((term for term in model.terms if isinstance(term, Roughness)), None)
        if model.start:
            x = sum(share * self.estimate(earlier) for share, earlier in model.start)
        elif roughness:
            x = self.interpolation(roughness)[0]
        else:
            x = namespace(self.data.values).full_like(self.data.values, self.mean)
        if model.terms:
            solution = solve(model.terms, self.data, x, model.schedule, model.tolerance, model.fit, self.tick)
            x = self.estimates[model] = solution.values
            self.reports.append(solution.report)
        return x

    def fill(self, model: Model) -> Array:
        return self.data.values + self.data.gaps * self.estimate(model)

    def interpolation(self, roughness: Roughness) -> tuple[Array, Array]:
        """A quick smooth fill, and how many doublings of distance each cell lies from the data."""
        roughness.check(self.data.values)
        return spread(self.data.values, 1 - self.data.gaps, roughness.couplings, roughness.unordered)
