"""The model for `separate`: its terms, and their balance against the misfit, chosen on held-out cells.

A balance b lets an observed cell pull on the low-rank part with at most b times the level. At 1, noise
just fails to show in any term; the fewer the outliers, the higher it may go.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from math import ceil, log, prod

import numpy as np

from tenfill.arrays import Shape
from tenfill.measure.exam import Exam, crops
from tenfill.measure.study import Study
from tenfill.methods.families import Brief
from tenfill.methods.families.norms import LOW_RANK, PATCHES, SPECTRUM, usual_terms
from tenfill.models.model import Model, Trial
from tenfill.numerics.tiles import shrunk_to
from tenfill.numerics.transforms import LONGEST_MATRIX
from tenfill.penalties import Fit, Garrote, Nuclear, Penalty
from tenfill.problem import Progress
from tenfill.schedule import Schedule
from tenfill.separation.bulk import typical
from tenfill.separation.scene import still_axis
from tenfill.separation.tubal import NARROWEST, Tubal, tightest
from tenfill.solver.block import Stage
from tenfill.stages.solve import Solve
from tenfill.terms import Slices, Spectrum, Term, Unfolding
from tenfill.threads import each

Terms = tuple[Term, ...]

HELD = 0.08  # of the observed cells
RUNG = 1.35  # the factor between one balance and the next
EXACT = 1e-3  # held-out errors mostly below this, in units of the data's scale, mean exactly low rank


@dataclass(frozen=True)
class Thoroughness:
    cells: int
    fall: float  # the factor by which the level falls at each step
    rounds: int  # of refinement
    promise: float  # learned transforms are tried if the unfoldings' error is within this factor of the least


THOROUGHNESS = {
    "quick": Thoroughness(100_000, 1.28, 1, 1.001),
    "normal": Thoroughness(230_000, 1.2, 1, 1.15),
    "best": Thoroughness(700_000, 1.12, 2, 2.0),
}


def robust(
    terms: Terms, misfit: Penalty, balance: float, schedule: Schedule, start: Solve | None = None
) -> Solve:
    return Solve(terms, schedule, fit=Fit(misfit, balance * sum(term.weight for term in terms)), start=start)


def some_cells(observed: np.ndarray, _: np.ndarray, rng: np.random.Generator, *__: object) -> np.ndarray:
    """Scattered cells, and at least one."""
    draws = np.where(observed, rng.random(observed.shape), 2)
    return draws <= max(HELD, draws.min())


class Judge(Exam):
    """Marks by absolute error: a held-out outlier, however wild, counts only for which model is nearer."""

    def __init__(self, study: Study, sides: Shape, cells: int) -> None:
        size = study.problem.values.size
        count = max(1, min(round(cells / prod(sides)), 6, max(size, 8_000) // prod(sides)))
        super().__init__(study, crops(study.problem, sides, count, study.rng), some_cells)

    def losses(self, stage: Stage) -> np.ndarray:
        # Uncapped, the rounding of a huge error would outweigh the rest.
        return np.minimum(np.abs(self.residuals(stage)), 10.0, dtype=float) / len(self.truth)

    def loss(self, stage: Stage) -> float:
        return float(self.losses(stage).sum())

    def noise(self, stage: Stage) -> float:
        return typical(self.residuals(stage))


def kinds_of_term(study: Study, tubal: Tubal | None) -> dict[str, Terms]:
    """The sums of terms that may suit the data. The garrote leaves what is clearly there unshrunk."""
    brief, tile = Brief(study), study.tile
    if len(axes := brief.survey.axes) < 2:
        return {"spectrum": (Term(Spectrum(("dct",) * len(tile), tuple(axes)), Garrote()),)}
    kinds = {"unfoldings": usual_terms(LOW_RANK, brief, Garrote())}
    if brief.spatial:
        kinds["spectrum"] = usual_terms(SPECTRUM, brief, Garrote(0.1))
        kinds["patches"] = usual_terms(PATCHES, brief, Garrote(0.2))
    if tubal:
        wide = [axis for axis in np.argsort(tile)[-3:].tolist() if tile[axis] >= NARROWEST]
        kinds["slices"] = (Term(tubal.view, Garrote()),)
        kinds["learned"] = tuple(Term(Slices(pair), Garrote()) for pair in combinations(sorted(wide), 2))
    return kinds


@dataclass(frozen=True)
class Choice:
    model: Model
    exam: Exam
    marked: Solve  # the model as the exam solved it
    exact: bool  # whether the data is exactly low rank, so that the model solves to a tolerance


class Balancer:
    def __init__(self, study: Study, height: float) -> None:
        """`height` is how far above the data's scale its true peaks may rise."""
        self.study, self.budget, self.trials = study, THOROUGHNESS[study.effort], dict[Solve, Trial]()
        self.first = 4 * height  # the low-rank part starts flat, and a step moves it by about the level
        self.tubal = tightest(study.problem, study.tile, study.units.mean, study.rng)
        self.kinds = kinds_of_term(study, self.tubal)
        cells, scaled = self.budget.cells, study.layout.scaled
        self.sides = self.tubal.block(cells) if self.tubal else shrunk_to(study.tile, cells, scaled)
        self.judge = Judge(study, self.sides, cells)
        # Gaps do not pull, so observed cells may pull the harder.
        gaps = np.mean([sheet.block.data.gaps.mean() for sheet in self.judge.sheets])
        self.usual = max(1 - float(gaps), 0.01) ** -0.5

    def choose(self, progress: Progress) -> Choice:
        """The best rough model decides what follows: a still scene, exact low rank, or refinement."""
        ranked = self.ranked()
        progress(0.3)
        kind = ranked[0]
        best = self.climb(kind, partial(self.rough, kind), self.usual)
        progress(0.5)
        if still := self.background(best):
            return self.choice(still, self.judge_of_tile(self.study.tile))
        if exact := self.exact(next((k for k in ranked if k in ("slices", "unfoldings")), None), best):
            return exact
        for done in range(self.budget.rounds):
            progress(0.6 + 0.4 * done / self.budget.rounds)
            kinds = [kind] + ["patches"] * (kind == "spectrum" and "patches" in self.kinds)
            refined = min((self.refined(one, best) for one in kinds), key=self.judge.loss)
            best = refined if self.judge.better(refined, best, 2) else best
            self.judge.keep_only([best])
        return self.choice(best, self.judge)

    def choice(self, marked: Solve, judge: Judge, exact: bool = False) -> Choice:
        final, layout = marked, self.study.layout
        if exact:
            final = replace(marked, schedule=Schedule(self.first, growth=1.2), tolerance=1e-6)
        if self.tubal and marked.terms == self.kinds["slices"]:
            shape = self.study.problem.values.shape
            sides = zip(self.tubal.tile, shape, strict=True)
            layout = replace(layout, tile=tuple(side if side < n else LONGEST_MATRIX for side, n in sides))
        model = Model.of(final, tuple(self.trials.values())).laid_out(layout)
        return Choice(model, judge, marked, exact)

    def judge_of_tile(self, tile: Shape) -> Judge:
        return self.judge if tile == self.sides else Judge(self.study, tile, 1)

    def falling(self, first: float, last: float) -> Schedule:
        return Schedule(first, last, ceil(log(first / last, self.budget.fall)))

    def rough(self, kind: str, balance: float, last: float = 0.1) -> Solve:
        """Under an absolute misfit, which needs no good start."""
        return robust(self.kinds[kind], Nuclear(), balance, self.falling(self.first, last))

    def refined(self, kind: str, start: Solve) -> Solve:
        """Under a misfit that lets go of the cells that are far from the start, so that they bias nothing."""
        noise = max(self.judge.noise(start), EXACT)
        schedule = self.falling(4 * noise, 0.7 * noise)
        return self.climb(
            kind, lambda b: robust(self.kinds[kind], Garrote(), b, schedule, start), 2.2 * self.usual
        )

    def tried(self, kind: str, build: Callable[[float], Solve], balance: float) -> Solve:
        model = build(balance)
        self.trials[model] = Trial(kind, (balance,), self.judge.loss(model))
        return model

    def ranked(self) -> list[str]:
        """The kinds of term, the best first."""
        # Patches are grouped by texture, which outliers hide; learning costs more than the rest together.
        kinds = [kind for kind in self.kinds if kind not in ("patches", "learned")]
        noises = each(self.judge.noise, [self.rough(kind, self.usual) for kind in kinds])
        if "learned" in self.kinds and noises[kinds.index("unfoldings")] < self.budget.promise * min(noises):
            kinds.append("learned")
        return sorted(kinds, key=lambda k: self.judge.loss(self.tried(k, partial(self.rough, k), self.usual)))

    def climb(self, kind: str, build: Callable[[float], Solve], usual: float) -> Solve:
        """Move the balance up, or else down, for as long as that surely helps."""
        each(self.judge.loss, [build(usual), build(usual * RUNG)])  # both are always needed
        best = first = self.tried(kind, build, usual)
        for factor in (RUNG, 1 / RUNG):
            for rung in (1, 2, 3):
                if not self.judge.better(model := self.tried(kind, build, usual * factor**rung), best):
                    break
                best = model
            if best is not first:
                break
        return best

    def background(self, rival: Solve) -> Solve | None:
        """A model of the still scene, if there is one: its balance is so low that nothing else gets in."""
        study = self.study
        sample = study.problem.values[crops(study.problem, study.tile, 1, study.rng)[0]]
        if (axis := still_axis(sample, study.survey, self.judge.noise(rival))) is None:
            return None
        balance = self.usual * max(0.35, 2 / sample.shape[axis] ** 0.5)
        terms = (Term(Unfolding(axis), Garrote()),)
        schedule = self.falling(self.first, 0.05)
        # So weak a pull needs more steps to get there.
        return robust(terms, Nuclear(), balance, replace(schedule, steps=2 * schedule.steps))

    def exact(self, kind: str | None, rival: Solve) -> Choice | None:
        """A model of that kind that goes on to a tolerance, if it predicts most held-out cells exactly."""
        if kind is None:
            return None
        judge = self.judge
        noise = judge.noise(rival if rival.terms == self.kinds[kind] else self.rough(kind, self.usual))
        if noise > max(2 * judge.noise(rival), 0.1):
            return None
        if self.tubal and rival.terms == self.kinds["slices"] and noise > 0.05:
            # A rank that is too high for a sample may be low for a whole tile.
            judge = self.judge_of_tile(self.tubal.tile)
        for balance in (1.5, 2.0):
            model = self.rough(kind, balance * self.usual, 2 * EXACT)
            # Where most cells are alike, a poor model has them exact too; the rival then beats it.
            if judge.noise(model) < EXACT and not (judge is self.judge and judge.better(rival, model, 2)):
                return self.choice(model, judge, exact=True)
            if judge.noise(model) > noise / 2:
                break
        return None
