"""How the threshold falls from step to step: the paper's growing mu."""

from dataclasses import dataclass

from tenfill.errors import InputError, check_range

MOST_STEPS = 100_000


@dataclass(frozen=True)
class Schedule:
    """Levels fall geometrically from `start` to `end` over `steps`, in units of the data's scale.

    Under a tolerance they fall instead by the factor `growth` at each step, for at most `cap` steps.
    Roughness alone has no threshold: it takes at most `steps`, and stops once it moves by less than `end`.
    """

    start: float = 1.0
    end: float = 0.003
    steps: int = 30
    haste: float = 1.0  # the multipliers' stride on observed cells; 2 speeds up sparse sampling
    proximal: float = 0.0  # the paper's xi over its mu, at the first step
    proximal_growth: float = 1.0  # the factor by which that ratio grows at each step
    growth: float = 1.05
    cap: int = 1000

    def __post_init__(self) -> None:
        if not (
            self.start > 0
            and self.end > 0
            and min(self.steps, self.cap, self.growth) >= 1
            and self.proximal >= 0
        ):
            raise InputError("A schedule needs positive levels, and steps, cap and growth of at least 1.")
        check_range("number of steps", self.steps, self.cap, low=1, high=MOST_STEPS)
        check_range("level", self.start, self.end, low=1e-30)
        check_range("haste or growth", self.haste, self.growth, self.proximal_growth, high=100)

    def level(self, step: int, to_tolerance: bool) -> float:
        if to_tolerance:
            return max(self.start * self.growth**-step, 1e-12)
        return self.start * (self.end / self.start) ** (step / max(self.steps - 1, 1))

    def inertia(self, step: int) -> float:
        return self.proximal and min(self.proximal * self.proximal_growth**step, 1e12)
