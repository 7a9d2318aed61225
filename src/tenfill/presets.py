"""The published methods, each as a model for the one engine."""

from collections.abc import Callable, Sequence
from itertools import combinations

from tenfill.errors import InputError
from tenfill.model import Model
from tenfill.penalties import LogSum
from tenfill.schedule import Schedule
from tenfill.survey import Survey
from tenfill.terms import Slices, Spectrum, Term, Unfolding

NUCLEAR = Schedule(1.0, 0.01, 30)


def axis_pairs(survey: Survey) -> list[tuple[int, int]]:
    return list(combinations(range(len(survey.shape)), 2))


def snn(survey: Survey) -> Model:
    """Liu et al. (2013): the nuclear norm of each unfolding."""
    return Model(tuple(Term(Unfolding(axis)) for axis in range(len(survey.shape))), NUCLEAR)


def tnn_dct(survey: Survey) -> Model:
    """Lu et al. (2019): order 3, with colours as lateral slices; a stack is taken image by image."""
    if len(survey.shape) == 2:
        return Model((Term(Slices((0, 1))),), NUCLEAR)
    colour = 1 < survey.shape[2] <= 4
    return Model((Term(Slices((0, 2), {1: "dct"}) if colour else Slices((0, 1), {2: "dct"})),), NUCLEAR)


def htnn_dct(survey: Survey) -> Model:
    """Qin et al. (2022): the first two axes, with the DCT on all others."""
    return Model((Term(Slices((0, 1), "dct")),), NUCLEAR)


def wstnn(survey: Survey) -> Model:
    """Zheng et al. (2020): every pair of axes, the others merged and Fourier-transformed."""
    return Model(tuple(Term(Slices(pair, "dft", merged=True)) for pair in axis_pairs(survey)), NUCLEAR)


def kbr(survey: Survey) -> Model:
    """Xie et al. (2017): a sparse Tucker core, plus the product of the unfoldings' ranks."""
    order = len(survey.shape)
    core = Term(Spectrum(("principal",) * order), LogSum())
    ranks = (Term(Unfolding(axis), LogSum(), product=True) for axis in range(order))
    return Model((core, *ranks), Schedule(1.0, 0.02, 40))


def trbo(survey: Survey, weights: Sequence[float] | None = None) -> Model:
    """Zheng and Cao (2024): every pair of axes, with learned transforms; equally weighted unless told."""
    pairs = axis_pairs(survey)
    weights = [1 / len(pairs)] * len(pairs) if weights is None else weights
    terms = (Term(Slices(pair, "learned"), weight=float(w)) for pair, w in zip(pairs, weights, strict=True))
    return Model(tuple(terms), NUCLEAR)


def tctv(survey: Survey) -> Model:
    """Wang et al. (2023): the tensor nuclear norm of the differences along each smooth axis."""
    terms = (Term(Slices((0, 1), "dft"), difference=axis) for axis in survey.smooth or (0, 1))
    return Model(tuple(terms), Schedule(0.3, 0.005, 30), start=((1.0, smooth(survey, 1)),))


def smooth(survey: Survey, steps: int = 40) -> Model:
    """Laplace interpolation, with each axis weighted by how smooth the data is along it."""
    return Model((survey.roughness(),), Schedule(steps=steps), centred=True)


PRESETS: dict[str, Callable[[Survey], Model]] = {
    "trbo-equal": trbo,
    "tnn-dct": tnn_dct,
    "snn": snn,
    "kbr": kbr,
    "wstnn": wstnn,
    "htnn-dct": htnn_dct,
    "tctv": tctv,
    "smooth": smooth,
}


def preset(name: str, survey: Survey) -> Model:
    if name != "smooth" and sum(length > 1 for length in survey.shape) < 2:
        raise InputError(f"{name} needs two axes longer than 1, and this is a vector. Use auto or smooth.")
    return PRESETS[name](survey)
