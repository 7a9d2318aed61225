"""The published methods, each as a model for the one engine."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from math import prod

from tenfill.errors import InputError
from tenfill.measure.study import Study
from tenfill.measure.survey import Survey
from tenfill.methods.method import Method
from tenfill.models.model import Model
from tenfill.penalties import LogSum
from tenfill.schedule import Schedule
from tenfill.solver.layout import Layout
from tenfill.terms import Slices, Spectrum, Term, Unfolding

SMOOTHERS = ("smooth", "thin-plate")
CONVEX = Schedule(0.4, 0.01, 24, haste=1.5)


def from_smooth(survey: Survey, terms: Iterable[Term], schedule: Schedule = CONVEX) -> Model:
    """A smooth start lets the schedule skip its high thresholds, and leaves the optimum where it is."""
    return Model(tuple(terms), schedule, start=((1.0, smooth(survey, steps=1)),))


def axis_pairs(survey: Survey) -> list[tuple[int, int]]:
    return list(combinations(range(len(survey.shape)), 2))


def snn(survey: Survey) -> Model:
    """Liu et al. (2013): the nuclear norm of each unfolding."""
    return from_smooth(
        survey,
        (Term(Unfolding(axis)) for axis in range(len(survey.shape))),
        Schedule(1.0, 0.02, 36, haste=1.5),
    )


def tnn_dct(survey: Survey) -> Model:
    """Lu et al. (2019): order 3, with colours as lateral slices; a stack is taken image by image."""
    if len(survey.shape) == 2:
        return htnn_dct(survey)
    colour = 1 < survey.shape[2] <= 4
    return from_smooth(survey, [Term(Slices((0, 2), {1: "dct"}) if colour else Slices((0, 1), {2: "dct"}))])


def htnn_dct(survey: Survey) -> Model:
    """Qin et al. (2022): the first two axes, with the DCT on all others."""
    return from_smooth(survey, [Term(Slices((0, 1), "dct"))])


def wstnn(survey: Survey) -> Model:
    """Zheng et al. (2020): every pair of axes, the others merged and Fourier-transformed."""
    terms = []
    for i, j in axis_pairs(survey):
        # Their tensor nuclear norm is a mean over the slices of a plain DFT, and ours is unitary.
        slices = prod(survey.shape) / (survey.shape[i] * survey.shape[j])
        terms.append(Term(Slices((i, j), "dft", merged=True), weight=slices**-0.5))
    return from_smooth(survey, terms)


def kbr(survey: Survey) -> Model:
    """Xie et al. (2017): a sparse Tucker core, plus the product of the unfoldings' ranks."""
    order = len(survey.shape)
    core = Term(Spectrum(("principal",) * order), LogSum())
    ranks = (Term(Unfolding(axis), LogSum(), product=True) for axis in range(order))
    return from_smooth(survey, (core, *ranks), Schedule(0.7, 0.03, 18, haste=1.5))


def trbo_equal(survey: Survey) -> Model:
    """Zheng and Cao (2024): every pair of axes, equally weighted, with learned transforms."""
    pairs = axis_pairs(survey)
    terms = (Term(Slices(pair, "learned"), weight=1 / len(pairs)) for pair in pairs)
    return from_smooth(survey, terms, Schedule(0.3, 0.035, 14, haste=1.75))


def tctv(survey: Survey) -> Model:
    """Wang et al. (2023): the tensor nuclear norm of the differences along each smooth axis."""
    terms = (Term(Slices((0, 1), "dft"), difference=axis) for axis in survey.smooth or (0, 1))
    return from_smooth(survey, terms, Schedule(0.2, 0.005, 24))


def smooth(survey: Survey, steps: int = 300) -> Model:
    """Laplace interpolation, with each axis weighted by how smooth the data is along it."""
    return Model((survey.roughness(),), Schedule(steps=steps), centred=True)


def thin_plate(survey: Survey) -> Model:
    """Biharmonic interpolation, which `compare` sets every method beside."""
    return Model((survey.roughness(bending=1.0),), Schedule(steps=300), centred=True)


@dataclass(frozen=True)
class Preset(Method):
    """One of the functions above, by its name in the catalogue."""

    name: str

    @property
    def title(self) -> str:
        return self.name

    @property
    def layout(self) -> Layout:
        return Layout(centred=self.name in SMOOTHERS)

    def choose(self, study: Study) -> tuple[Model, None]:
        if study.units.constant:
            return Model(), None
        if self.name not in SMOOTHERS and len(study.survey.axes) < 2:
            raise InputError(
                f"{self.name} needs two axes longer than 1, and this is a vector. Use auto or smooth."
            )
        return globals()[self.name.replace("-", "_")](study.survey), None
