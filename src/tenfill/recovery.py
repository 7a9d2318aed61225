"""The numerical core's one call: learn from the observed cells, then fill tile by tile."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from tenfill.arrays import Array, at_least, beside, namespace, real_dtype, to_host, zeros
from tenfill.block import Block
from tenfill.engine import Report
from tenfill.errors import InputError
from tenfill.layout import arrange, restore
from tenfill.learning import METHODS, Learned, learn_from_trusted, on_the_host, standardised
from tenfill.model import Model
from tenfill.outliers import wild_cells
from tenfill.problem import MAX_AXES, Effort, Problem, Progress
from tenfill.pyramid import spread
from tenfill.terms import Roughness
from tenfill.threads import each, workers
from tenfill.tiles import Tile, tiles
from tenfill.tuning.search import Search

__all__ = ["METHODS", "Learned", "Recovery", "learn", "recover"]


@dataclass(frozen=True)
class Recovery:
    values: Array  # finite at every cell; observed cells only to rounding, or cleaned if denoised
    std: Array | None  # 0 except at wanted cells; None if nothing was held out
    uninformed: Array  # wanted cells that nothing informs
    outliers: Array  # observed cells that were not trusted
    nothing_to_learn: bool  # no model beat the mean on held-out cells
    model: Model
    reports: tuple[Report, ...]


def learn(
    problem: Problem,
    method: str | Model | Search = "auto",
    *,
    effort: Effort = "normal",
    seed: int = 0,
    denoise: bool = False,
) -> Learned:
    """Learn from a sample, to pass to `recover` as the method for each block of a larger array."""
    with workers():
        return learn_from_trusted(
            on_the_host(trusted(problem, method)[0]), method, effort, seed, denoise, lambda _: None
        )


def recover(
    problem: Problem,
    method: str | Model | Search | Learned = "auto",
    *,
    effort: Effort = "normal",
    seed: int = 0,
    denoise: bool = False,
    progress: Progress | None = None,
) -> Recovery:
    report = progress or (lambda _: None)
    searching = 0.5 * (method in ("auto", "trbo") if isinstance(method, str) else isinstance(method, Search))
    with workers():
        problem, outliers = trusted(problem, method)
        if not isinstance(method, Learned):
            method = learn_from_trusted(
                on_the_host(problem), method, effort, seed, denoise, lambda done: report(searching * done)
            )
        recovery = apply(method, problem, lambda done: report(searching + (1 - searching) * done))
    report(1.0)
    return replace(recovery, outliers=outliers)


def trusted(problem: Problem, method: str | Model | Search | Learned) -> tuple[Problem, Array]:
    """The problem without its wild cells, if the method resists them, and where those were."""
    xp, values = namespace(problem.values), problem.values
    if values.ndim > MAX_AXES:
        raise InputError(
            f"The data has {values.ndim} axes and the limit is {MAX_AXES}. Merge some, or fill it in parts."
        )
    if not isinstance(method, Learned) and xp.all(xp.isnan(values)):
        raise InputError("No cell is observed, so there is nothing to learn from. Check what marks the gaps.")
    model = method.model if isinstance(method, Learned) else method
    if not (model.robust if isinstance(model, Model) else model == "auto"):
        return problem, xp.zeros_like(problem.wanted)
    wild = wild_cells(to_host(values), problem.variables)
    if wild.any():
        values = xp.where(beside(wild, values), beside(np.nan, values, values.dtype), values)
    return replace(problem, values=values), beside(wild, values)


def ticker(total: int, progress: Progress) -> Callable[[], None]:
    lock, done = threading.Lock(), 0

    def tick() -> None:
        nonlocal done
        with lock:
            done += 1
            progress(min(done / total, 1.0))

    return tick


def apply(learned: Learned, problem: Problem, progress: Progress) -> Recovery:
    model, units, plain = learned.model, learned.units, learned.survey.roughness()
    standard = standardised(arrange(problem, model), units, model)
    xp, values = namespace(problem.values), standard.values
    seen = ~xp.isnan(values)
    grid = tiles(values.shape, model.tile or values.shape)
    steps = sum(
        stage.schedule.steps if any(not isinstance(t, Roughness) for t in stage.terms) else 1
        for stage in model.stages()
    )
    tick = ticker(max(steps * len(grid), 1), progress)

    @cache
    def from_afar() -> Array:
        if not xp.any(seen):
            return xp.full_like(values, units.mean)
        return Block(values, standard.axes, units.mean).interpolation(plain)[0]

    def fill(tile: Tile) -> tuple[Array, Array | None, list[Report]]:
        if not xp.any(seen[tile.block]):
            return from_afar()[tile.block], xp.ones_like(seen[tile.block], dtype=real_dtype(values)), []
        part = standard[tile.block]
        block = Block(part.values, part.axes, units.mean, tick)
        needed = not units.constant and (learned.cleaner or xp.any(part.wanted))
        filled = block.fill(model if needed else Model())
        std = learned.calibration.std(block, filled) if learned.calibration else None
        if learned.cleaner:
            filled = block.estimate(learned.cleaner) * (1 - block.data.gaps) + filled * block.data.gaps
        return filled, std, block.reports

    answers = each(fill, grid)
    filled = joined([answer[0] for answer in answers], grid, values.shape)
    std = joined([answer[1] for answer in answers], grid, values.shape) if learned.calibration else None
    # One report for each stage: that of the tile which ended furthest from converging.
    reports = tuple(
        max(stage, key=lambda r: r.residual) for stage in zip(*(a[2] for a in answers if a[2]), strict=True)
    )
    del answers

    empty, uninformed = empty_slices(seen, learned.survey.ordered)
    if model.terms and xp.any(empty) and not any(isinstance(t, Roughness) for t in model.terms):
        # Low rank says nothing of a slice with no observed cell, so it is filled from its neighbours.
        counts = xp.broadcast_to(xp.astype(~empty, real_dtype(filled)), filled.shape)
        filled = spread(filled * counts, counts, plain.couplings, plain.unordered)[0]
    uninformed = uninformed & standard.wanted
    if std is not None:
        std = xp.where(uninformed, at_least(std, 1.0), std) if xp.any(uninformed) else std
        std = xp.astype(std * xp.astype(standard.wanted, std.dtype), real_dtype(problem.values), copy=False)
        std = restore(std * beside(units.scale, std, std.dtype), model, problem.values.shape)
    filled = units.natural(xp.astype(filled, problem.values.dtype, copy=False))
    filled, uninformed = (restore(x, model, problem.values.shape) for x in (filled, uninformed))
    return Recovery(filled, std, uninformed, None, learned.nothing_to_learn, model, reports)


def joined(parts: list[Array], grid: list[Tile], shape: tuple[int, ...]) -> Array:
    if len(parts) == 1:
        return parts[0]
    whole = zeros(shape, parts[0])
    for part, tile in zip(parts, grid, strict=True):
        whole[tile.block] += part * beside(tile.weights, part, real_dtype(part))
    return whole


def empty_slices(seen: Array, ordered: tuple[bool, ...]) -> tuple[Array, Array]:
    """Masks, which broadcast, of slices with no observed cell: all of them, and those with no neighbours either."""
    xp = namespace(seen)
    empty = alone = ~xp.any(seen, keepdims=True)
    for axis in range(seen.ndim):
        here = ~xp.any(seen, axis=tuple(a for a in range(seen.ndim) if a != axis), keepdims=True)
        if xp.any(here):
            empty, alone = empty | here, alone if ordered[axis] else alone | here
    return empty, alone
