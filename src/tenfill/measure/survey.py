"""Measurements of an array's axes: which are smooth, periodic, unordered, or in different units."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from tenfill.arrays import along, energy, is_complex
from tenfill.numerics.tiles import shrunk_to
from tenfill.problem import Axis
from tenfill.solver.layout import Units, moments
from tenfill.terms import Roughness

SAMPLE = 1 << 16  # cells looked at for each axis


@dataclass(frozen=True)
class Survey:
    shape: tuple[int, ...]
    steps: tuple[float, ...]  # mean square difference between neighbours, over that between any two cells
    ordered: tuple[bool, ...]  # whether neighbours are more alike than other cells of their fibre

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
        return Survey(shape, tuple(self.steps[a] for a in kept), tuple(self.ordered[a] for a in kept))

    def roughness(self, bending: float = 0.0) -> Roughness:
        """Couples each axis by how smooth the data is along it."""
        return Roughness(
            tuple((min(self.steps) / step) ** 1.5 for step in self.steps), self.unordered, bending
        )


def fibres(values: np.ndarray, axis: int, scaled: Sequence[int] = ()) -> np.ndarray:
    """A sample of whole fibres, one to a row, at about unit scale: slice by slice on `scaled` axes.

    It does not depend on the order of the axes."""
    sides = shrunk_to(values.shape, max(SAMPLE, 8 * values.shape[axis]), whole=(axis,))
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


def survey(values: np.ndarray, axes: Sequence[Axis], scaled: Sequence[int] = ()) -> Survey:
    steps, ordered = [], []
    for axis, known in enumerate(axes):
        if (
            known.kind == "unknown" and values.shape[axis] == values.size
        ):  # a vector has nothing but its order
            known = Axis("ordered")
        rows = fibres(values, axis, scaled)
        row, place = np.nonzero(rows == rows)
        seen = rows[row, place]
        same = row[1:] == row[:-1]
        if not same.any() or not seen.var():
            steps.append(1e3 if values.shape[axis] == 1 else 1.0)
            ordered.append(known.kind == "ordered")
            continue
        jumps, lags = energy(np.diff(seen))[same], np.diff(place)[same]
        # Where cells are few, the nearest pairs are not neighbours; take the data for a random walk.
        nearest = lags <= np.searchsorted(np.cumsum(np.bincount(lags)), min(30, len(lags)))
        near = jumps[nearest].mean()
        counts = np.bincount(row)[row]
        means = np.nansum(rows, axis=1)[row] / counts
        far = 2 * (energy(seen - means) / np.maximum(counts - 1, 1) * counts)[counts > 1].mean()
        # On a short axis, neighbours are often somewhat alike by chance.
        alike = near < min(0.85, 1 - 1.2 / np.sqrt(values.shape[axis])) * far and values.shape[axis] > 3
        ordered.append(known.kind == "ordered" or (known.kind == "unknown" and bool(alike)))
        step = near / lags[nearest].mean() if ordered[-1] else far
        steps.append(max(float(step / (2 * seen.var())), 1e-6))
    return Survey(values.shape, tuple(steps), tuple(ordered))


def units_differ(values: np.ndarray, axis: int) -> bool:
    """Whether the slices along an axis are too unlike in size or origin to be one quantity."""
    if not 2 <= values.shape[axis] <= min(512, values.size // 10):
        return False
    rows = fibres(values, axis)
    mean, deviation = (m[0] for m in moments(rows, [1]))
    usable = ((rows == rows).sum(axis=0) >= 10) & (deviation > 0)
    if usable.sum() < 2:
        return False
    mean, sizes = mean[usable], np.log(deviation[usable])
    # Along a spectrum or a fading signal, size drifts far but by small steps.
    leaps = np.abs(np.diff(sizes)).mean() > 0.7 and np.ptp(sizes) > np.log(50)
    return bool(leaps or np.abs(np.diff(mean)).mean() > 10 * np.exp(np.median(sizes)))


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
        if found.ordered[inner] and min(values.shape[outer], values.shape[inner]) > 2:
            x = np.moveaxis(values, (outer, inner), (0, 1))
            end, onward, own = x[:-1, -1], x[1:, 0], x[:-1, 0]
            seen = np.isfinite(end + onward + own)
            step = energy(x[:, -1] - x[:, -2])
            if seen.sum() >= 10 and energy(end - onward)[seen].mean() < 20 * step[step == step].sum() / max(
                (step == step).sum(), 1
            ):
                seams[outer, inner] = energy(end - onward)[seen].mean() / (
                    energy(end - own)[seen].mean() + 1e-30
                )
    return min(seams, key=seams.__getitem__) if seams and min(seams.values()) < 0.6 else None
