"""The paper's Algorithm 1: choose the weights of the norm by their error on held-out cells."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from tenfill.bayes.optimiser import Policy, minimise, simplex
from tenfill.errors import InputError
from tenfill.kinds.coding import Coding
from tenfill.measure.exam import Exam, crops, exam_of
from tenfill.measure.holdout import scattered
from tenfill.measure.study import Study
from tenfill.methods.anchor import anchor_for
from tenfill.methods.method import Method
from tenfill.methods.presets import Preset
from tenfill.models.model import Model, Trial
from tenfill.numerics.tiles import shrunk_to
from tenfill.solver.block import Stage
from tenfill.solver.layout import Layout
from tenfill.stages.solve import Solve
from tenfill.terms import Term


@dataclass(frozen=True)
class Search(Method):
    """A search for the weights of a model's terms.

    Attributes:
        model: Whose terms are weighed, or with none, the stages that it blends. None means the paper's
            norm, with a term for each pair of axes.
        candidates: How many points of the simplex the search chooses among.
        trials: How many of them it tries, equal weights first. None means 8, 14 or 30 by the effort.
        kept: The share of observed cells kept for fitting: the paper's m.
        cells: The size of the sample that trials are run on. None means a size at which the whole search
            costs less than the final solve, but at least 20,000.
        policy: "knowledge-gradient", or "random" to measure that against.
    """

    model: Model | None = None
    candidates: int = 300
    trials: int | None = None
    kept: float = 0.5
    cells: int | None = None
    policy: Policy = "knowledge-gradient"

    searches = True

    def __post_init__(self) -> None:
        if not 0 < self.kept < 1:
            raise InputError(f"kept is {self.kept}. Give a share between 0 and 1, such as 0.5.")
        if min(count for count in (self.candidates, self.trials, self.cells) if count is not None) < 1:
            raise InputError("candidates, trials and cells are counts. Give 1 or more.")
        if self.policy not in ("knowledge-gradient", "random"):
            raise InputError(f"Unknown policy {self.policy!r}. Use 'knowledge-gradient' or 'random'.")
        if self.model and not (self.model.terms or self.model.start):
            raise InputError("The model is the mean, so it has nothing to weigh. Give one with terms.")

    @property
    def layout(self) -> Layout:
        return self.model.layout if self.model else Layout()

    @property
    def coding(self) -> Coding | None:
        return self.model.coding if self.model else None

    def choose(self, study: Study) -> tuple[Model, Exam | None]:
        model = self.model or Preset("trbo-equal").choose(study)[0]
        if study.units.constant:
            return model, None
        model, exam = search_weights(self, model, study)
        audit = exam_of(study, exam.cells, after=[exam])
        audit.anchor = anchor_for(study, audit, study.problem.fold)
        return model, audit


class Trbo(Search):
    """The search with its usual settings, by its name."""


TRIALS = {"quick": 8, "normal": 14, "best": 30}


def try_settings(
    family: str,
    build: Callable[[np.ndarray], Stage],
    exam: Exam,
    record: list[Trial],
) -> Callable[[np.ndarray], float]:
    """The loss that the optimiser sees: the logarithm of the held-out error. Each call is recorded."""

    def loss(settings: np.ndarray) -> float:
        error = float(np.nan_to_num(exam.error(build(settings)), nan=1e30, posinf=1e30))
        record.append(Trial(family, tuple(settings.tolist()), error))
        return float(np.log(error + 1e-30))

    return loss


def search_weights(search: Search, model: Model, study: Study) -> tuple[Model, Exam]:
    problem, rng = study.problem, study.rng
    shape, trials = problem.values.shape, search.trials or TRIALS[study.effort]
    budget = search.cells or max(prod(shape) // (4 * TRIALS["normal"]), 20_000)
    fixed = tuple(range(len(shape))) if has_matrix(model) else study.layout.scaled * (not model.terms)
    exam = Exam(
        study, crops(problem, shrunk_to(study.tile, budget, fixed), 1, rng), scattered(1 - search.kept)
    )

    def weighted(weights: np.ndarray) -> Model:
        if not model.terms:
            return replace(
                model, start=tuple(zip(weights.tolist(), (x for _, x in model.start), strict=True))
            )
        terms = (replace(term, weight=float(w)) for term, w in zip(model.terms, weights, strict=True))
        return replace(model, terms=tuple(terms))

    # A norm pulls harder on each cell of a smaller slice, so the sample's weights are corrected for that.
    correction = pulls(model, problem.values) / pulls(model, exam.sheets[0].block.data.values)
    record: list[Trial] = []
    marked = try_settings("weights", lambda weights: weighted(weights * correction).stage, exam, record)

    def loss(weights: np.ndarray) -> float:
        exam.keep_only(model.stage.inputs)
        study.progress(len(record) / trials)
        return marked(weights)

    candidates = simplex(len(model.terms or model.start), search.candidates, rng)
    best, _ = minimise(loss, candidates, [candidates[0]], trials, rng, search.policy)
    return replace(weighted(best), trials=tuple(record)), exam


def pulls(model: Model, like: np.ndarray) -> np.ndarray:
    """Each term's mu at a weight and level of 1."""
    return np.array(
        [t.penalty.mu(1.0, t.view.shrinker(like).size) if isinstance(t, Term) else 1.0 for t in model.terms]
        or [1.0]
    )


def has_matrix(model: Model) -> bool:
    """A given matrix fits only its own axis length, so such a model is tried on the whole array."""
    solves = (stage for stage in model.stage.chain() if isinstance(stage, Solve))
    views = [term.view for solve in solves for term in solve.terms if isinstance(term, Term)]
    named = [
        t for view in views if not isinstance(given := getattr(view, "transform", ""), str) for _, t in given
    ]
    return not all(
        isinstance(t, str) for t in named + [t for view in views for t in getattr(view, "transforms", ())]
    )
