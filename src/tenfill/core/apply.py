"""Fill an array with what was learned, tile by tile, on the array's own device."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from operator import call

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
from tenfill.threads import alone, each, in_turn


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


def over_blocks(
    work: Callable[[Block, Tile], Sequence[Array]],
    standard: Problem,
    model: Model,
    mean: complex,
    roughness: Roughness,
    progress: Progress,
) -> list[Array]:
    """The arrays that the work gives on the model's tiles of an arranged array at unit scale, stitched."""
    shape = standard.values.shape
    grid = Grid.of(shape, model.layout.sides(shape))
    tiles = grid.tiles()
    tick = ticker(len(tiles) * sum(stage.ticks for stage in model.stage.chain()), progress)

    def on(tile: Tile) -> Sequence[Array]:
        part = standard[tile.block]
        return work(Block(part.values, part.axes, mean, roughness, tick, to_host(part.wanted)), tile)

    with on_device_of(standard.values), alone(not on_host(standard.values)):
        return grid.stitched(in_turn(on, tiles))


def apply(learned: Learned, problem: Problem, progress: Progress) -> Recovery:
    """To plain numbers, none of them wild. `std` is what the calibration says, measured here or not."""
    model, units = learned.model, learned.units
    layout, xp, shape = model.layout, namespace(problem.values), problem.values.shape
    arranged = layout.arrange(problem)
    if any(arranged.axes[axis].cut for axis in layout.scaled):  # other blocks had other slices
        units = Units.of(to_host(arranged.values), layout.scaled, layout.centred)
    filled, std, blind, reports = _at_unit_scale(replace(learned, units=units), arranged, progress)
    # One array at a time, since memory peaks here.
    filled = units.natural(xp.astype(filled, problem.values.dtype, copy=False))
    filled = layout.restore(filled, shape)
    if std is not None:
        std = xp.astype(std, real_dtype(filled), copy=False)
        std *= beside(units.scale, std, std.dtype)
    elif learned.measured:  # constant data
        std = xp.zeros_like(arranged.wanted, dtype=real_dtype(filled))
    if std is not None:
        std += beside(learned.unknown, std, std.dtype)
        std = xp.where(arranged.wanted, std, 0.0)
        std = layout.restore(std, shape)
    blind = layout.restore(blind & arranged.wanted, shape)
    return Recovery(filled, std, blind, xp.zeros_like(blind), reports, learned.nothing_to_learn, model)


def _at_unit_scale(
    learned: Learned, arranged: Problem, progress: Progress
) -> tuple[Array, Array | None, Array, tuple[Report, ...]]:
    """The fill, its expected error, a mask of what nothing informs, and the reports of the solves."""
    model, units, calibration = learned.model, learned.units, learned.model.calibration
    stage, xp = model.stage, namespace(arranged.values)
    if units.constant or (not learned.measured and (not model.coding or model.coding.plain)):
        calibration = None
    exact = any(earlier.exact for earlier in stage.chain())
    standard = standardised(arranged, units, learned.survey, exact)
    seen, roughness = ~xp.isnan(standard.values), learned.survey.roughness()
    apart = tuple(axis for axis in learned.survey.unordered if not standard.axes[axis].fold)
    reports: dict[tuple[int, ...], Mapping[Stage, Report]] = {}  # by each tile's corner

    @cache
    def from_afar() -> Array:
        if not xp.any(seen):
            return xp.full_like(standard.values, units.mean)
        return Block(standard.values, standard.axes, units.mean, roughness).interpolation(roughness)[0]

    def fill(block: Block, tile: Tile) -> list[Array]:
        blind, gaps = uninformed(seen[tile.block], apart), block.data.gaps
        if xp.all(blind):
            return [from_afar()[tile.block], *[xp.ones_like(gaps)] * bool(calibration)]
        idle = units.constant or not (learned.cleaner or xp.any(standard.wanted[tile.block]))
        jobs = [partial(block.fill, MEAN if idle else stage)]
        if calibration:  # it needs no fill, so an idle core can find it meanwhile
            jobs.append(partial(block.variance, calibration.anchor))
        filled = each(call, jobs)[0]
        if not xp.all(xp.isfinite(filled)):
            raise InputError("The model's fill is not finite. Check its settings, or learn a new one.")
        errors = [calibration.std(block, filled)] if calibration else []
        if learned.cleaner:
            filled = block.estimate(learned.cleaner) * (1 - gaps) + filled * gaps
        if xp.any(blind):
            if gaps.shape != seen.shape:  # other tiles may know a slice that this one never sees
                filled = xp.where(blind, from_afar()[tile.block], filled)
            errors = [xp.where(blind, at_least(std, 1.0), std) for std in errors]
        reports[tuple(span.start for span in tile.block)] = block.reports
        return [filled, *errors]

    filled, *errors = over_blocks(fill, standard, model, units.mean, roughness, progress)
    worst = furthest(reports[corner] for corner in sorted(reports))
    return filled, errors[0] if errors else None, uninformed(seen, apart), worst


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
