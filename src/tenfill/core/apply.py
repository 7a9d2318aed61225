"""Fill an array with what was learned, tile by tile, on the array's own device."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from operator import call
from typing import NamedTuple, TypeVar

from tenfill.arrays import Array, at_least, beside, namespace, on_host, real_dtype, to_host
from tenfill.core.held_out import HeldOut
from tenfill.core.learn import Learned
from tenfill.errors import InputError
from tenfill.measure.study import standardised
from tenfill.models.model import Model
from tenfill.numerics.device import on_device_of
from tenfill.numerics.tiles import Grid, Tile
from tenfill.problem import Problem, Progress, ticker
from tenfill.solver.block import Block, Stage
from tenfill.solver.engine import Report
from tenfill.solver.layout import Units
from tenfill.stages.plain import MEAN
from tenfill.terms import Roughness
from tenfill.threads import alone, each

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Recovery:
    values: Array  # finite at every cell; observed cells only to rounding, or cleaned if denoised
    std: Array | None  # 0 except at wanted cells; None if nothing was held out
    uninformed: Array  # wanted cells that nothing informs
    outliers: Array  # observed cells that were not trusted
    reports: tuple[Report, ...]  # one for each solve
    nothing_to_learn: bool  # no model beat the mean on held-out cells
    model: Model
    tame: Array | None = None  # `std` without the chance that a gap hides a wild value
    expected: tuple[Array, ...] = ()  # see `Coding.expected`
    held_out: HeldOut | None = None  # for the report


class Piece(NamedTuple):
    values: Array
    std: Array | None
    reports: Mapping[Stage, Report]


def over_blocks(
    work: Callable[[Block, Tile], Answer],
    standard: Problem,
    model: Model,
    mean: complex,
    roughness: Roughness,
    progress: Progress,
) -> tuple[Grid, list[Answer]]:
    """The work on each of the model's tiles of an arranged array at unit scale."""
    shape = standard.values.shape
    grid = Grid.of(shape, model.layout.sides(shape))
    tiles = grid.tiles()
    tick = ticker(len(tiles) * sum(stage.ticks for stage in model.stage.chain()), progress)

    def on(tile: Tile) -> Answer:
        part = standard[tile.block]
        return work(Block(part.values, part.axes, mean, roughness, tick, to_host(part.wanted)), tile)

    with on_device_of(standard.values), alone(not on_host(standard.values)):
        return grid, each(on, tiles)


def apply(learned: Learned, problem: Problem, progress: Progress) -> Recovery:
    """To plain numbers, none of them wild. `std` is what the calibration says, measured here or not."""
    model, units, calibration = learned.model, learned.units, learned.model.calibration
    layout, stage, xp = model.layout, model.stage, namespace(problem.values)
    arranged = layout.arrange(problem)
    if any(arranged.axes[axis].cut for axis in layout.scaled):  # other blocks had other slices
        units = Units.of(to_host(arranged.values), layout.scaled, layout.centred)
    if units.constant or (not learned.measured and (not model.coding or model.coding.plain)):
        calibration = None
    exact = any(earlier.exact for earlier in stage.chain())
    standard = standardised(arranged, units, learned.survey, exact)
    seen, roughness = ~xp.isnan(standard.values), learned.survey.roughness()

    apart = tuple(axis for axis in learned.survey.unordered if not standard.axes[axis].fold)

    @cache
    def from_afar() -> Array:
        if not xp.any(seen):
            return xp.full_like(standard.values, units.mean)
        return Block(standard.values, standard.axes, units.mean, roughness).interpolation(roughness)[0]

    def fill(block: Block, tile: Tile) -> Piece:
        blind, gaps = uninformed(seen[tile.block], apart), block.data.gaps
        if xp.all(blind):
            return Piece(from_afar()[tile.block], xp.ones_like(gaps), {})
        idle = units.constant or not (learned.cleaner or xp.any(standard.wanted[tile.block]))
        jobs = [partial(block.fill, MEAN if idle else stage)]
        if calibration:  # it needs no fill, so an idle core can find it meanwhile
            jobs.append(partial(block.variance, calibration.anchor))
        filled = each(call, jobs)[0]
        if not xp.all(xp.isfinite(filled)):
            raise InputError("The model's fill is not finite. Check its settings, or learn a new one.")
        std = calibration.std(block, filled) if calibration else None
        if learned.cleaner:
            filled = block.estimate(learned.cleaner) * (1 - gaps) + filled * gaps
        if xp.any(blind):
            if gaps.shape != seen.shape:  # other tiles may know a slice that this one never sees
                filled = xp.where(blind, from_afar()[tile.block], filled)
            std = None if std is None else xp.where(blind, at_least(std, 1.0), std)
        return Piece(filled, std, block.reports)

    grid, pieces = over_blocks(fill, standard, model, units.mean, roughness, progress)
    reports, wanted = furthest(piece.reports for piece in pieces), standard.wanted
    fills, errors = [piece.values for piece in pieces], [piece.std for piece in pieces]
    del pieces  # each array is freed as soon as it is stitched, since memory peaks here
    filled = xp.astype(grid.stitched(fills), problem.values.dtype, copy=False)
    del fills
    filled, std = layout.restore(units.natural(filled), problem.values.shape), None
    if calibration:
        std = xp.astype(grid.stitched(errors), real_dtype(filled), copy=False)
        std *= beside(units.scale, std, std.dtype)
    elif learned.measured:  # constant data
        std = xp.zeros_like(seen, dtype=real_dtype(filled))
    del errors
    if std is not None:
        std += beside(learned.unknown, std, std.dtype)
        std = xp.where(wanted, std, 0.0)
        std = layout.restore(std, problem.values.shape)
    blind = layout.restore(uninformed(seen, apart) & wanted, problem.values.shape)
    return Recovery(filled, std, blind, xp.zeros_like(blind), reports, learned.nothing_to_learn, model)


def furthest(by_tile: Iterable[Mapping[Stage, Report]]) -> tuple[Report, ...]:
    """For each solve, the report of the tile that ended furthest from converging. Not all need every one."""
    worst: dict[Stage, Report] = {}
    for stage, report in (pair for reports in by_tile for pair in reports.items()):
        worst[stage] = max(worst.get(stage, report), report, key=lambda own: own.residual)
    return tuple(worst.values())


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
