"""A model: what to minimise, from where, and how the array is laid out for it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from tenfill.atomic import atomic
from tenfill.errors import InputError
from tenfill.penalties import Fit, Garrote, LogSum, Nuclear, Squared
from tenfill.schedule import Schedule
from tenfill.solver import codec
from tenfill.terms import Patches, Roughness, Slices, Spectrum, Term, Unfolding


@dataclass(frozen=True)
class Trial:
    """One try of a search: its settings, and its error on held-out cells in units of the data's scale."""

    family: str
    settings: tuple[float, ...]
    error: float


@dataclass(frozen=True)
class Model:
    """A recipe for a fill. It holds no data, so it serves any array with the same axes.

    Attributes:
        terms: What is minimised. With none, the model's fill is its start.
        schedule: How the threshold falls.
        tolerance: Solve until change and residual are below this, instead of for the schedule's steps.
        fit: A penalty on the misfit of observed cells. None matches them exactly.
        start: (share, model) pairs whose fills are summed to start from. With none, the start is the mean,
            or a smooth interpolation if there is a Roughness term.
        joined: An outer and an inner axis, such as day and hour, that the terms see as one last axis.
        temper: The terms see the data divided by this power of its slices' sizes, so that large slices
            do not drown out small ones.
        periods: Axis to period. Each such axis is first folded into two: cycle, and place in the cycle.
        order: The order in which the axes are then put. Terms, `scaled` and `tile` count axes after both.
        scaled: Axes whose slices each get their own origin and scale.
        centred: Whether the mean is taken off. That changes a norm's optimum, so published methods do not.
        tile: The longest block that is solved as one, for each axis. Empty means the whole array.
        robust: Whether wild observed cells are left out.
        trials: The search that found this model.
        parts: The models of a Dataset's other grids, by their dimensions.
    """

    terms: tuple[Term | Roughness, ...] = ()
    schedule: Schedule = field(default_factory=Schedule)
    tolerance: float | None = None
    fit: Fit | None = None
    start: tuple[tuple[float, "Model"], ...] = field(default=(), repr=False)
    joined: tuple[int, int] | None = None
    temper: float = 0.0
    periods: Mapping[int, int] = field(default_factory=dict, hash=False)
    order: tuple[int, ...] = ()
    scaled: tuple[int, ...] = ()
    centred: bool = False
    tile: tuple[int, ...] = ()
    robust: bool = False
    trials: tuple[Trial, ...] = field(default=(), repr=False, hash=False)
    parts: Mapping[str, "Model"] = field(default_factory=dict, repr=False, hash=False)

    def __post_init__(self) -> None:
        vars(self).update(
            terms=tuple(self.terms), start=tuple(map(tuple, self.start)), periods=dict(self.periods)
        )
        if not all(isinstance(term, Term | Roughness) for term in self.terms):
            raise InputError("A model's terms are Term or Roughness objects. Wrap a view in Term(...).")
        if self.terms and not any(term.weight for term in self.terms):
            raise InputError("Every term of the model has weight 0. Give at least one a positive weight.")
        if self.fit and any(
            isinstance(term, Roughness) or term.difference is not None for term in self.terms
        ):
            raise InputError("A fit cannot be combined with differences or roughness. Leave one of them out.")
        if self.tolerance is not None and not self.tolerance > 0:
            raise InputError(f"The tolerance is {self.tolerance}. Give a positive number, or None.")
        if min((*self.periods.values(), *self.tile), default=1) < 1:
            raise InputError("Periods and tile lengths count cells. Give whole numbers of 1 or more.")

    def stages(self) -> list["Model"]:
        """Every model with terms that is solved on the way to this one, once each and in order."""

        def walk(model: Model) -> Iterator[Model]:
            for _, earlier in model.start:
                yield from walk(earlier)
            if model.terms:
                yield model

        return list(dict.fromkeys(walk(self)))

    @property
    def weights(self) -> dict[str, float]:
        """Each term's share of the fill, by its label."""
        weights: dict[str, float] = {}
        if self.terms:
            whole = sum(term.weight for term in self.terms)
            shares = [(term.label, term.weight / whole) for term in self.terms]
        else:
            shares = [(label, share * w) for share, part in self.start for label, w in part.weights.items()]
        for label, share in shares:
            weights[label] = weights.get(label, 0.0) + share
        return weights or {"mean": 1.0}

    def to_json(self) -> str:
        return codec.dumps(self)

    @staticmethod
    def from_json(text: str | bytes) -> "Model":
        kinds = (Term, Roughness, Slices, Unfolding, Spectrum, Patches, Nuclear, Squared, LogSum, Garrote)
        return codec.loads(text, Model, (Model, Trial, Schedule, Fit, *kinds))

    def save(self, path: str | PathLike[str]) -> None:
        with atomic(Path(path)) as draft:
            draft.write_text(self.to_json(), encoding="utf-8")

    @staticmethod
    def load(path: str | PathLike[str]) -> "Model":
        try:
            return Model.from_json(Path(path).read_bytes())
        except OSError as error:
            raise InputError(f"Cannot read the model {path}: {error.strerror}. Check the path.") from error
