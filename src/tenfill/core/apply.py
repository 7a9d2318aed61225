"""Fill an array with what was learned, tile by tile, on the array's own device."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from tenfill.arrays import Array, Shape, at_least, beside, namespace, real_dtype, zeros
from tenfill.core.learn import Learned, standardised
from tenfill.numerics.tiles import Tile, tiles
from tenfill.problem import Problem, Progress
from tenfill.solver.block import Block
from tenfill.solver.engine import Report, steps_of
from tenfill.solver.layout import arrange, restore
from tenfill.solver.model import Model
from tenfill.threads import each


@dataclass(frozen=True)
class Filling:
    values: Array  # finite at every cell; observed cells only to rounding, or cleaned if denoised
    std: Array | None  # 0 except at wanted cells; None if nothing was held out
    uninformed: Array  # wanted cells that nothing informs
    reports: tuple[Report, ...]  # one for each solve


def fill_tiles(learned: Learned, problem: Problem, progress: Progress) -> Filling:
    model, units, calibration = learned.model, learned.units, learned.calibration
    standard = standardised(arrange(problem, model), units, model, learned.survey)
    xp, shape = namespace(problem.values), standard.values.shape
    seen, grid = ~xp.isnan(standard.values), tiles(shape, model.tile or shape)
    tick = ticker(
        len(grid) * sum(steps_of(stage.terms, stage.schedule) for stage in model.stages()), progress
    )

    @cache
    def from_afar() -> Array:
        if not xp.any(seen):
            return xp.full_like(standard.values, units.mean)
        return Block(standard.values, standard.axes, units.mean).interpolation(learned.survey.roughness())[0]

    def fill(tile: Tile) -> Filling:
        part, blind = standard[tile.block], uninformed(seen[tile.block], learned.survey.unordered)
        if xp.all(blind):
            return Filling(
                from_afar()[tile.block], xp.ones_like(part.wanted, dtype=real_dtype(part.values)), blind, ()
            )
        block = Block(part.values, part.axes, units.mean, tick)
        filled = block.fill(
            Model() if units.constant or not (learned.cleaner or xp.any(part.wanted)) else model
        )
        std = calibration.std(block, filled) if calibration else None
        if learned.cleaner:
            filled = block.estimate(learned.cleaner) * (1 - block.data.gaps) + filled * block.data.gaps
        if xp.any(blind):  # other tiles may know a slice that this one never sees
            filled = xp.where(blind, from_afar()[tile.block], filled) if len(grid) > 1 else filled
            std = None if std is None else xp.where(blind, at_least(std, 1.0), std)
        return Filling(filled, std, blind, tuple(block.reports))

    parts, std = each(fill, grid), None
    filled = xp.astype(
        stitched([part.values for part in parts], grid, shape), problem.values.dtype, copy=False
    )
    if calibration:
        std = xp.astype(stitched([part.std for part in parts], grid, shape), real_dtype(filled), copy=False)
        std *= xp.astype(standard.wanted, std.dtype) * beside(units.scale, std, std.dtype)
        std = restore(std, model, problem.values.shape)
    # For each solve, the report of the tile that ended furthest from converging.
    by_solve = zip(*(part.reports for part in parts if part.reports), strict=True)
    reports = tuple(max(solve, key=lambda report: report.residual) for solve in by_solve)
    del parts
    blind = uninformed(seen, learned.survey.unordered) & standard.wanted
    filled, blind = (restore(x, model, problem.values.shape) for x in (units.natural(filled), blind))
    return Filling(filled, std, blind, reports)


def uninformed(seen: Array, unordered: tuple[int, ...]) -> Array:
    """A mask, which broadcasts, of the slices that have no observed cell and no neighbours either."""
    xp = namespace(seen)
    blind = ~xp.any(seen, keepdims=True)
    for axis in unordered:
        if not xp.all(
            some := xp.any(seen, axis=tuple(a for a in range(seen.ndim) if a != axis), keepdims=True)
        ):
            blind = blind | ~some
    return blind


def stitched(parts: list[Array], grid: list[Tile], shape: Shape) -> Array:
    if len(parts) == 1:
        return parts[0]
    whole = zeros(shape, parts[0])
    for part, tile in zip(parts, grid, strict=True):
        whole[tile.block] += part * beside(tile.weights, part, real_dtype(part))
    return whole


def ticker(total: int, progress: Progress) -> Callable[[], None]:
    lock, done = threading.Lock(), 0

    def tick() -> None:
        nonlocal done
        with lock:
            done += 1
            progress(min(done / max(total, 1), 1.0))

    return tick
