"""A model: a stage to solve, and how the array is laid out for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from os import PathLike
from pathlib import Path

from tenfill.atomic import atomic
from tenfill.errors import InputError, check_range
from tenfill.kinds.coding import Coding
from tenfill.models.calibration import Calibration
from tenfill.penalties import Fit
from tenfill.schedule import Schedule
from tenfill.solver.block import Stage
from tenfill.solver.layout import Layout
from tenfill.stages.blend import Blend
from tenfill.stages.plain import MEAN
from tenfill.stages.recalled import Memory
from tenfill.stages.solve import Solve
from tenfill.terms import Roughness, Term


@dataclass(frozen=True)
class Trial:
    """One try of a search: its settings, and its error on held-out cells in units of the data's scale."""

    family: str
    settings: tuple[float, ...]
    error: float


@dataclass(frozen=True)
class Record:
    """A model's error on held-out cells, and a quick interpolation's, in units of the data's scale."""

    error: float
    plain: float

    def __post_init__(self) -> None:
        check_range("recorded error", self.error, self.plain, low=1e-30)

    @property
    def share(self) -> float:
        return self.error / self.plain


@dataclass(frozen=True)
class Model:
    """A recipe for a fill. It holds no cell of the data, so it serves any array with the same axes.

    Attributes:
        terms: What is minimised. With none, the model's fill is its start.
        schedule: How the threshold falls.
        tolerance: Solve until change and residual are below this, instead of for the schedule's steps.
            With no terms, it holds for the solves that the model blends.
        fit: A penalty on the misfit of observed cells. None matches them exactly.
        start: (share, model or stage) pairs whose fills are summed to start from. With none, the start is
            the mean, or a smooth interpolation if there is a Roughness term.
        joined: An outer and an inner axis, such as day and hour, that the terms see as one last axis.
        temper: The terms see the data divided by this power of its slices' sizes, so that large slices
            do not drown out small ones.
        periods, order, scaled, centred, tile, robust: See `Layout`.
        coding: The kind of value that each variable holds. None takes the values as they come.
        calibration: Of the error, from which `std` and draws come.
        record: How it did where it was learned. With None, it is solved as given and never checked.
        memory: The mean of each place of a long record, and the patterns in which places vary.
        trials: The search that found this model.
        parts: The models of a Dataset's other grids, by their dimensions.
    """

    terms: tuple[Term | Roughness, ...] = ()
    schedule: Schedule = field(default_factory=Schedule)
    tolerance: float | None = None
    fit: Fit | None = None
    start: tuple[tuple[float, "Model | Stage"], ...] = field(default=(), repr=False)
    joined: tuple[int, int] | None = None
    temper: float = 0.0
    periods: Mapping[int, int] = field(default_factory=dict, hash=False)
    order: tuple[int, ...] = ()
    scaled: tuple[int, ...] = ()
    centred: bool = False
    tile: tuple[int, ...] = ()
    robust: bool = False
    coding: Coding | None = field(default=None, repr=False, kw_only=True)
    calibration: Calibration | None = field(default=None, repr=False, kw_only=True)
    record: Record | None = field(default=None, repr=False, kw_only=True)
    memory: Memory | None = field(default=None, repr=False, kw_only=True)
    trials: tuple[Trial, ...] = field(default=(), repr=False, hash=False)
    parts: Mapping[str, "Model"] = field(default_factory=dict, repr=False, hash=False)

    def __post_init__(self) -> None:
        vars(self).update(
            terms=tuple(self.terms), start=tuple(map(tuple, self.start)), periods=dict(self.periods)
        )
        if self.tolerance is not None and not self.tolerance > 0:
            raise InputError(f"The tolerance is {self.tolerance}. Give a positive number, or None.")
        _ = self.stage, self.layout  # each refuses what makes no sense

    @staticmethod
    def of(stage: Stage, trials: tuple[Trial, ...] = ()) -> "Model":
        return Model(start=stage.shares if type(stage) is Blend else ((1.0, stage),), trials=trials)

    @property
    def stage(self) -> Stage:
        """What is solved."""
        shares = tuple((share, x.stage if isinstance(x, Model) else x) for share, x in self.start)
        start = Blend(shares) if shares else None
        if self.terms:
            return Solve(self.terms, self.schedule, self.tolerance, self.fit, start, self.joined, self.temper)
        return start.to_tolerance(self.tolerance) if start and self.tolerance else start or MEAN

    @property
    def layout(self) -> Layout:
        return Layout(**{each.name: getattr(self, each.name) for each in fields(Layout)})

    def laid_out(self, layout: Layout) -> "Model":
        return replace(self, **vars(layout))

    @property
    def weights(self) -> dict[str, float]:
        """Each term's share of the fill, by its label."""
        return self.stage.weights

    def to_json(self) -> str:
        from tenfill.models import codec  # most fills are never saved

        return codec.dumps(self)

    @staticmethod
    def from_json(text: str | bytes) -> "Model":
        from tenfill.models import codec

        return codec.loads(text, Model)

    def save(self, path: str | PathLike[str]) -> None:
        with atomic(Path(path)) as draft:
            draft.write_text(self.to_json(), encoding="utf-8")

    @staticmethod
    def load(path: str | PathLike[str]) -> "Model":
        try:
            return Model.from_json(Path(path).read_bytes())
        except OSError as error:
            raise InputError(f"Cannot read the model {path}: {error.strerror}. Check the path.") from error
