"""What a long record shows of each place, and the stage that fills a short record with it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any

import numpy as np

from tenfill.arrays import Array, beside, to_host
from tenfill.errors import InputError
from tenfill.numerics.fitted import Fitted
from tenfill.numerics.pyramid import spread
from tenfill.problem import Problem
from tenfill.solver.block import Block, Stage
from tenfill.solver.layout import Units

PATTERNS = 16
SUPPORT = 8  # steps that a mean or a pattern rests on at least, so that neither is a copy of one
FEWEST_STEPS, MOST_STEPS = 48, 400
MOST_NUMBERS = 1_000_000  # that a model's file holds for this
GUESSED = 0.03  # what a filled cell counts for, beside an observed one


@dataclass(frozen=True)
class Memory:
    """Each array is shaped like one step of the arranged data.

    Attributes:
        steps: The axes that time runs along. Cells that differ only on those are one place.
        length: The number of steps that it was learned from.
        patterns: Along a first axis, the ways in which places vary together, each at its usual size.
        noise: The size of what they leave. It is 0 at the places of which nothing is kept.
    """

    steps: tuple[int, ...]
    length: int
    mean: Fitted = field(repr=False)
    patterns: Fitted = field(repr=False)
    noise: Fitted = field(repr=False)

    def __post_init__(self) -> None:
        shape = self.mean.shape
        if shape != self.noise.shape or shape != self.patterns.shape[1:] or shape != _one(shape, self.steps):
            raise InputError("The model's patterns are damaged. Save it again from a fill.")

    @staticmethod
    def of(filled: Problem, steps: tuple[int, ...]) -> "Memory | None":
        """What the problem marks as wanted was not observed. None if the record is too short or too wide."""
        shape = _one(filled.values.shape, steps)
        length, places = filled.values.size // prod(shape), prod(shape)
        count = min(PATTERNS, length // SUPPORT, places // 4, MOST_NUMBERS // places - 2)
        if length < FEWEST_STEPS or count < 1 or filled.values.dtype.kind == "c":
            return None
        some = np.random.default_rng(0).permutation(length)[:MOST_STEPS]
        index = np.unravel_index(np.sort(some), [filled.values.shape[axis] for axis in steps])
        rows, gaps = (
            np.moveaxis(x, steps, range(len(steps)))[index].reshape(-1, places)
            for x in (filled.values, filled.wanted)
        )
        seen = ~gaps & np.isfinite(rows)  # a fold pads its last cycle
        low, high = (
            end(rows, axis=0, where=seen, initial=x) for end, x in ((np.min, np.inf), (np.max, -np.inf))
        )
        # The mean of a place that never changes would be the user's own cell.
        if not (known := (seen.sum(axis=0) >= SUPPORT) & (low < high)).any():
            return None
        rows = _calmed(np.where(known, rows, 0.0).astype(float))
        mean, size = rows.mean(axis=0), rows.std(axis=0)
        rows = ((rows - mean) / np.where(size > 0, size, 1)).astype(np.float32)
        scores = np.linalg.eigh(rows @ rows.T)[1][:, -count:]
        patterns = scores[:, (scores**4).sum(axis=0) < 1 / SUPPORT].T @ rows / len(rows) ** 0.5
        noise = np.sqrt(np.maximum((rows**2).mean(axis=0) - (patterns**2).sum(axis=0), 0.01))
        if not np.isfinite(single := (size * np.vstack([noise, patterns])).astype(np.float32)).all():
            return None
        parts = mean.reshape(shape), single[1:].reshape(len(patterns), *shape), single[0].reshape(shape)
        return Memory(steps, length, *map(Fitted.of, parts))

    def adds_to(self, problem: Problem) -> bool:
        """Whether this has the same places, and a record too short to show as much of them."""
        shape = problem.values.shape
        whole = not any(axis.cut for a, axis in enumerate(problem.axes) if a not in self.steps)
        short = 2 * prod(shape) <= self.length * prod(self.mean.shape)
        return whole and short and _one(shape, self.steps) == self.mean.shape

    def at(self, units: Units) -> "Memory":
        """At the unit scale of other data."""
        mean, patterns, noise = (
            Fitted.of((x / units.scale).astype(np.float32))
            for x in (self.mean.array - units.origin, self.patterns.array, self.noise.array)
        )
        return replace(self, mean=mean, patterns=patterns, noise=noise)


@dataclass(frozen=True)
class Recalled(Stage):
    """Each step's likeliest sum of patterns, and what that misses nearby. It runs on the host."""

    start: Stage = field(repr=False)
    memory: Memory

    @property
    def inputs(self) -> tuple[Stage, ...]:
        return (self.start,)

    @property
    def weights(self) -> dict[str, float]:
        return {"remembered patterns": 1.0}

    def estimate(self, block: Block) -> Array:
        filled, seen = to_host(block.fill(self.start)), to_host(block.data.gaps) == 0
        memory, steps = self.memory, self.memory.steps
        sides = zip(block.data.axes, _one(block.shape, steps), memory.mean.shape, strict=True)
        here: tuple[Any, ...] = np.ix_(
            *((axis.start + np.arange(side)) % whole for axis, side, whole in sides)
        )
        mean, noise = memory.mean.array[here], memory.noise.array[here]
        known = noise > 0
        unit = np.where(known, noise, 1)
        patterns = (memory.patterns.array[:, *here] / unit).reshape(-1, mean.size)

        def rows(x: np.ndarray) -> np.ndarray:
            return np.moveaxis(x, steps, range(len(steps))).reshape(-1, mean.size)

        apart, weights = (filled - mean) / unit, rows(np.where(seen, 1, GUESSED) * known).astype(np.float32)
        count = len(patterns)
        products = (patterns[:, None] * patterns).reshape(count**2, mean.size)
        precisions = (weights @ products.T).reshape(len(weights), count, count) + np.eye(count)
        scores = np.linalg.solve(precisions, ((weights * rows(apart)) @ patterns.T)[..., None])[..., 0]
        moved = np.moveaxis(filled, steps, range(len(steps))).shape
        usual = np.moveaxis((scores @ patterns).reshape(moved), range(len(steps)), steps)
        seen, ties = (seen & known).astype(np.float32), block.roughness
        missed = spread(((apart - usual) * seen).astype(np.float32), seen, ties.couplings, ties.unordered)[0]
        guess = np.where(known, mean + unit * (usual + missed), filled)
        return beside(guess, block.data.values, block.data.values.dtype)


def _calmed(rows: np.ndarray) -> np.ndarray:
    """With no row far from the usual one. A storm would show in the mean, and be a pattern by itself."""
    rows = np.where(np.isnan(rows), np.nanmean(rows, axis=0), rows)
    usual = np.median(rows, axis=0)
    apart = np.abs(rows - usual)
    sizes = (apart / (np.median(apart, axis=0) + 0.1 * apart.mean(axis=0) + 1e-300)).mean(
        axis=1, keepdims=True
    )
    return usual + (rows - usual) * np.minimum(1, 1.5 * np.median(sizes) / (sizes + 1e-300))


def _one(shape: Sequence[int], steps: Sequence[int]) -> tuple[int, ...]:
    return tuple(1 if axis in steps else length for axis, length in enumerate(shape))
