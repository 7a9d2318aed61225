"""Measurements of an array's axes: which are smooth, periodic, unordered, or in different units."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from math import prod

import numpy as np

from tenfill.arrays import along, energy, is_complex
from tenfill.gaussian.space import Space
from tenfill.numerics.pyramid import halve
from tenfill.numerics.tiles import shrunk_to
from tenfill.problem import Axis
from tenfill.solver.layout import Units, moments
from tenfill.terms import Roughness

SAMPLE = 1 << 16  # cells looked at for each axis
SPARSE = 0.04  # the share of observed cells below which boxes of them are looked at
MOST_UNITS = 4096  # slices that may each get a scale


@dataclass(frozen=True)
class Survey:
    shape: tuple[int, ...]
    steps: tuple[float, ...]  # mean square difference between neighbours, over that between any two cells
    ordered: tuple[bool, ...]  # whether neighbours are more alike than other cells of their fibre
    variables: tuple[int, ...] = ()  # the axes whose slices are unlike quantities

    @property
    def unordered(self) -> tuple[int, ...]:
        return tuple(axis for axis, ordered in enumerate(self.ordered) if not ordered)

    @property
    def smooth(self) -> tuple[int, ...]:
        return tuple(axis for axis, ordered in enumerate(self.ordered) if ordered and self.shape[axis] >= 8)

    @property
    def axes(self) -> list[int]:
        return [axis for axis, length in enumerate(self.shape) if length > 1]

    def joined(self, pair: tuple[int, int]) -> "Survey":
        """The same, once an outer and an inner axis are made one last axis."""
        kept = [axis for axis in range(len(self.shape)) if axis not in pair] + [pair[1]]
        shape = (*(self.shape[axis] for axis in kept[:-1]), self.shape[pair[0]] * self.shape[pair[1]])
        steps, ordered = tuple(self.steps[a] for a in kept), tuple(self.ordered[a] for a in kept)
        return Survey(shape, steps, ordered, tuple(map(kept.index, self.variables)))

    def roughness(self, bending: float = 0.0) -> Roughness:
        """Couples each axis by how smooth the data is along it, and variables not at all."""
        steps = [np.inf if axis in self.variables else step for axis, step in enumerate(self.steps)]
        couplings = (float(min(*steps, 1e3) / step) ** 1.5 for step in steps)
        return Roughness(tuple(couplings), self.unordered, bending)

    def space(self, joined: tuple[int, int] | None, shortest: int = 4) -> Space:
        """Its smoothest ordered axes, up to three."""
        long = (
            a for a in self.axes if self.ordered[a] and self.shape[a] >= shortest and a not in (joined or ())
        )
        return Space(tuple(sorted(sorted(long, key=self.steps.__getitem__)[: 3 - bool(joined)])), joined)

    def stretch(self, space: Space) -> tuple[float, ...]:
        """How far apart a step along each of its axes takes two cells."""
        steps = [self.steps[axis] for axis in (*space.axes, *(space.joined or ())[1:])]
        return tuple(min((step / min(steps)) ** 0.5, 12.0) for step in steps)


def fibres(values: np.ndarray, axis: int, scaled: Sequence[int] = (), least: int = 8) -> np.ndarray:
    """A sample of whole fibres, one to a row, at about unit scale: slice by slice on `scaled` axes.

    It does not depend on the order of the axes."""
    sides = shrunk_to(values.shape, max(SAMPLE, least * values.shape[axis]), whole=(axis,))
    picks = [
        np.sort(np.random.default_rng(length).choice(length, side, replace=False))
        if side < length
        else np.arange(side)
        for length, side in zip(values.shape, sides, strict=True)
    ]
    sample = values
    for other in sorted(range(values.ndim), key=lambda a: sides[a] / values.shape[a]):  # the sparsest first
        sample = sample[along(other, picks[other])] if sides[other] < values.shape[other] else sample
    sample = sample.astype(np.result_type(values, float))
    sample /= np.abs(sample[sample == sample]).max(initial=1e-300)
    if scaled and (sample == sample).any():
        sample = Units.of(sample, scaled, True).standard(sample)
    return np.moveaxis(sample, axis, -1).reshape(-1, values.shape[axis])


def pooled(values: np.ndarray, axes: Sequence[int]) -> tuple[np.ndarray, list[int]]:
    """Means of boxes of cells, if the data is so sparse that a fibre has no near pair; and their sides."""
    sides, seen = [1] * values.ndim, ~np.isnan(values)
    if len(axes) < 2 or seen.mean() >= SPARSE:
        return values, sides
    sums, counts = np.where(seen, values, 0), seen.astype(np.float32)
    while np.mean(counts > 0) < 4 * SPARSE and (long := [axis for axis in axes if sums.shape[axis] >= 32]):
        for axis in long:
            sums, counts, sides[axis] = halve(sums, axis), halve(counts, axis), 2 * sides[axis]
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan), sides


def differences(rows: np.ndarray) -> tuple[float, float, float] | None:
    """The mean square difference of near cells of a row, their lag, and that of any two of a row.

    Both are over that of any two cells at all.
    """
    row, place = np.nonzero(~np.isnan(rows))
    seen, same = rows[row, place], row[1:] == row[:-1]
    if not same.any() or not (whole := 2 * seen.var()):
        return None
    jumps, lags = energy(np.diff(seen))[same], np.diff(place)[same]
    # Where cells are few, the nearest pairs are not neighbours; take the data for a random walk.
    nearest = lags <= np.searchsorted(np.cumsum(np.bincount(lags)), min(30, len(lags)))
    counts = np.bincount(row)[row]
    means = np.nansum(rows, axis=1)[row] / counts
    far = 2 * (energy(seen - means) / np.maximum(counts - 1, 1) * counts)[counts > 1].mean()
    return float(jumps[nearest].mean() / whole), float(lags[nearest].mean()), float(far / whole)


def ranks(rows: np.ndarray) -> np.ndarray:
    seen, ranked = ~np.isnan(rows), np.full(rows.shape, np.nan)
    ranked[seen] = np.sort(rows.real[seen]).searchsorted(rows.real[seen])
    return ranked


def has_order(rows: np.ndarray, bar: float = 0.85) -> bool:
    """By ranks, since a few wild cells, such as cosmic rays, hide the order from squares."""
    found = differences(ranks(rows))
    return found is not None and found[0] < bar * found[2]


def survey(values: np.ndarray, axes: Sequence[Axis], scaled: Sequence[int] = ()) -> Survey:
    steps, ordered, faint = [], [], {}
    dense, wider = pooled(
        values, [a for a, axis in enumerate(axes) if a not in scaled and axis.kind != "unordered"]
    )
    for axis, known in enumerate(axes):
        if known.kind == "unknown" and values.shape[axis] == values.size:  # a vector has only its order
            known = Axis("ordered")
        rows = fibres(dense, axis, scaled)
        if not (found := differences(rows)):
            steps.append(1e3 if values.shape[axis] == 1 else 1.0)
            ordered.append(known.kind == "ordered")
            continue
        near, lag, far = found
        alike = known.kind == "ordered"
        if known.kind == "unknown" and dense.shape[axis] > 3:
            # On a short axis, neighbours are often somewhat alike by chance.
            bar = min(0.85, 1 - 1.2 / np.sqrt(dense.shape[axis]))
            alike = near < bar * far or has_order(rows, bar)
        ordered.append(bool(alike))
        if known.kind == "unknown" and near < far * min(
            0.98, 1 - 10 / np.sqrt(np.count_nonzero(rows == rows))
        ):
            faint[axis] = near / lag / wider[axis]
        steps.append(max(near / lag / wider[axis] if alike else far, 1e-6))
    # Under heavy noise, neighbours are only a little alike. Beside a clear order, that is not worth using.
    for axis, step in faint.items() if not any(ordered) and not scaled else ():
        steps[axis], ordered[axis] = step, True
    variables = tuple(axis for axis, known in enumerate(axes) if known.kind == "variables")
    return Survey(values.shape, tuple(steps), tuple(ordered), variables)


def units_differ(
    values: np.ndarray, axis: int, scaled: Sequence[int] = (), known: Axis | None = None, leap: float = 0.7
) -> bool:
    """Whether the slices along an axis are too unlike in size or origin to be one quantity."""
    length, named = values.shape[axis], known is not None and known.kind == "unordered"
    if not 2 <= length <= min(MOST_UNITS, values.size // (10 * prod(values.shape[a] for a in scaled))):
        return False
    if scaled:  # the first variable speaks for all
        values = values[tuple(slice(1) if a in scaled else slice(None) for a in range(values.ndim))]
    rows = fibres(values, axis, least=48)
    ranked, counts = np.sort(rows.real, axis=0), (~np.isnan(rows)).sum(axis=0)
    # By quantiles, since a spike would make its slice look large.
    low, mean, high = (ranked[(q * (counts - 1)).astype(int), np.arange(length)] for q in (0.1, 0.5, 0.9))
    deviation = (high - low) / 2.56
    usable = (counts >= 8) & (deviation > 0)
    if usable.sum() < max(2, length / 2):
        return False
    mean, sizes = mean[usable], np.log(deviation[usable])
    if named and np.ptp(np.quantile(sizes, [0.1, 0.9])) > np.log(50):
        return True
    # Along a spectrum or a fading signal, size drifts far but by small steps.
    leaps = np.abs(np.diff(sizes)).mean() > leap and np.ptp(sizes) > np.log(50)
    shifts = np.abs(np.diff(mean)) / np.exp(np.median(sizes))
    # Among many slices, one that stands out is a feature of the quantity.
    return bool(leaps or (shifts.mean() if length <= 16 or leap < 1 else np.median(shifts)) > 10)


def period(values: np.ndarray, axis: int, scaled: Sequence[int] = ()) -> int | None:
    """The lag at which the changes along an axis clearly repeat, at least four times over."""
    length = values.shape[axis]
    if length < 48:
        return None
    rows = fibres(values, axis, scaled)
    rows = rows - np.nan_to_num(moments(rows, [0])[0])
    seen = rows == rows
    filled, size = np.where(seen, rows, 0), 1 << (length + length // 2).bit_length()
    # A few huge cells would make troughs by chance.
    filled /= np.maximum(1, np.abs(filled) / (3 * np.abs(filled).sum() / max(seen.sum(), 1) + 1e-300))

    def waves(x: np.ndarray) -> np.ndarray:
        return np.fft.rfft(x, size)

    marks, squared = waves(seen), waves(energy(filled))
    own = sum(
        energy(waves(part)) for part in ([filled.real, filled.imag] if is_complex(filled) else [filled])
    )
    powers = energy(marks), 2 * (marks.conj() * squared).real - 2 * own
    pairs, squares = (np.fft.irfft(power.sum(axis=0))[: length // 2 + 2] for power in powers)
    lags = np.flatnonzero(pairs > 30)[1:]
    if len(lags) < 8:
        return None
    variogram = squares[lags] / pairs[lags]
    # At a period, cells are far more alike than they are at the shorter lags.
    dip = variogram / np.maximum(np.cumsum(variogram) / np.arange(1, len(lags) + 1), 1e-30)
    troughs = np.flatnonzero((variogram[1:-1] < variogram[:-2]) & (variogram[1:-1] <= variogram[2:])) + 1
    troughs = troughs[(lags[troughs] >= 4) & (lags[troughs] <= length // 4)]
    again = dip[np.minimum(np.searchsorted(lags, 2 * lags[troughs]), len(lags) - 1)]
    troughs = troughs[(dip[troughs] < 0.75 - 4 / np.sqrt(pairs[lags[troughs]])) & (again < 0.8)]
    if not len(troughs):
        return None
    return int(lags[troughs[np.argmax(dip[troughs] <= dip[troughs].min() + 0.1)]])


def unrelated(values: np.ndarray, axis: int, detail_axis: int) -> bool:
    """Whether large slices along an axis share no detail, as with separate photographs."""
    length = values.shape[axis]
    if length < 2 or length > 512 or values.size < 8192 * length:
        return False
    others = [slice(None)] * values.ndim
    sides = shrunk_to(values.shape, 12288 * length, whole=(axis,))
    for other, side in enumerate(sides):
        others[other] = slice((values.shape[other] - side) // 2, (values.shape[other] + side) // 2)
    block = np.moveaxis(values[tuple(others)], (axis, detail_axis), (0, -1))
    run = block.shape[-1] // 8 * 8
    if not run:
        return False
    # Means of short runs are seldom missing, even where single cells mostly are.
    runs = block[..., :run].reshape(length, -1, 2, 4)
    with np.errstate(invalid="ignore"):
        means = np.nansum(runs, axis=-1) / (runs == runs).sum(axis=-1)
    detail = means[..., 1] - means[..., 0]
    seen, detail = (detail == detail).astype(np.float32), np.nan_to_num(detail)
    detail /= np.abs(detail).max() or 1
    power, pairs = energy(detail) @ seen.T, seen @ seen.T
    correlation = np.abs(detail @ detail.conj().T) / np.sqrt(np.maximum(power * power.T, 1e-30))
    np.fill_diagonal(correlation, 0)
    return bool(np.median(pairs) > 100 and np.median(correlation.max(axis=1)) < 0.2)


def chain(values: np.ndarray, found: Survey) -> tuple[int, int] | None:
    """An outer and an inner axis such that the inner runs on across the outer, as hours do across days."""
    seams = {}
    for outer, inner in permutations(range(values.ndim), 2):
        if (
            found.ordered[inner]
            and outer not in found.variables
            and min(values.shape[outer], values.shape[inner]) > 2
        ):
            x = np.moveaxis(values, (outer, inner), (0, 1))
            end, onward, own = x[:-1, -1], x[1:, 0], x[:-1, 0]
            seen = np.isfinite(end + onward + own)
            step = np.ma.masked_invalid(energy(x[:, -1] - x[:, -2]))
            # One seam is no evidence, however long: its cells go together.
            if seen.sum() >= 10 and seen.reshape(len(seen), -1).any(axis=1).sum() >= min(3, len(seen)):
                seam = energy(end - onward)[seen].mean()
                if step.count() and seam < 20 * step.mean():
                    seams[outer, inner] = seam / (energy(end - own)[seen].mean() + 1e-30)
    return min(seams, key=seams.__getitem__) if seams and min(seams.values()) < 0.6 else None
