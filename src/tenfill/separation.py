"""Tensor robust PCA on the one engine: data = low rank + sparse."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tenfill.arrays import Array, at_least, beside, namespace, real_dtype, with_precision
from tenfill.block import Block
from tenfill.differences import blur
from tenfill.errors import InputError
from tenfill.filling import stitched, ticker
from tenfill.layout import Units, arrange, moments, restore
from tenfill.learning import on_the_host
from tenfill.model import Model
from tenfill.problem import Effort, Problem, Progress
from tenfill.recovery import recover, trusted
from tenfill.survey import Survey, survey
from tenfill.threads import each, workers
from tenfill.tiles import Tile, tiles
from tenfill.tuning.balance import BUDGETS, Balancer, Choice
from tenfill.tuning.planning import lay_out
from tenfill.tuning.scene import median, typical

FEWEST = 12  # observed cells; among fewer, none can be said to stand out
STANDS_OUT = 5.0  # held-out standard deviations
FARTHEST = 1e7  # times the bulk's reach. An outlier pulls alike from any distance, so it is moved in to here


@dataclass(frozen=True)
class Separation:
    low_rank: Array
    sparse: Array  # the data less the low-rank part, and 0 in the gaps
    flagged: Array
    model: Model


@dataclass(frozen=True)
class Bulk:
    """Where most cells lie, whatever the outliers: three in four of those off the centre are within reach."""

    centre: np.ndarray
    reach: np.ndarray

    @staticmethod
    def of(values: np.ndarray, scaled: Sequence[int]) -> "Bulk":
        over = tuple(axis for axis in range(values.ndim) if axis not in scaled)
        centre = median(values, over)
        distances = np.abs(values - centre)
        distances[distances == 0] = np.nan
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of constant slices
            reach = np.nanquantile(distances, 0.75, over, keepdims=True)
        return Bulk(np.nan_to_num(centre), np.nan_to_num(reach, nan=1.0))

    def within(self, x: Array, reaches: float) -> Array:
        """x with every cell that lies further out moved in."""
        xp, centre = namespace(x), beside(self.centre, x, x.dtype)
        reach = beside(self.reach, x, real_dtype(x))
        # Dividing the distance, not multiplying the reach, cannot overflow.
        return centre + (x - centre) * (reach / xp.maximum(xp.abs(x - centre) / reaches, reach))


def separate(
    problem: Problem, *, effort: Effort = "normal", seed: int = 0, progress: Progress | None = None
) -> Separation:
    if effort not in BUDGETS:
        raise InputError(f"Unknown effort {effort!r}. Use one of {', '.join(BUDGETS)}.")
    xp, values, report = namespace(problem.values), problem.values, progress or (lambda _: None)
    gaps, any_wanted = xp.isnan(values), bool(xp.any(problem.wanted))
    share = 0.6 if any_wanted else 1.0
    with workers():
        low_rank, flagged, model = split(problem, effort, seed, lambda done: report(share * done))
        if any_wanted and not any(stage.tolerance for stage in model.stages()):
            # The balance was tuned on scattered cells; real gaps deserve a search of their own.
            cleaned = replace(problem, values=xp.where(gaps, values, low_rank))
            filling = recover(
                cleaned, effort=effort, seed=seed, progress=lambda done: report(share + (1 - share) * done)
            )
            low_rank = xp.where(gaps, filling.values, low_rank)
    report(1.0)
    return Separation(low_rank, xp.where(gaps, xp.zeros_like(values), values - low_rank), flagged, model)


def split(problem: Problem, effort: Effort, seed: int, progress: Progress) -> tuple[Array, Array, Model]:
    """The low-rank part, the flagged cells and the model."""
    xp, host = namespace(problem.values), on_the_host(problem)
    tame = trusted(host, "auto")[0]
    layout = replace(lay_out(tame), robust=False)
    host = arrange(host, layout)
    bulk = Bulk.of(host.values, layout.scaled)
    bounded = bulk.within(host.values, 4)
    units = Units.of(bounded, layout.scaled, centred=False)
    layout = replace(layout, centred=abs(units.mean) > 3)
    units = Units.of(bounded, layout.scaled, centred=True) if layout.centred else units
    if units.constant or np.count_nonzero(bounded == bounded) < FEWEST:
        return problem.values + 0, xp.zeros_like(problem.wanted), layout

    def standard(laid_out: Problem, exact: bool = False) -> Problem:
        """In double precision if the answer is to be exact, or if outliers would swamp single."""
        values = with_precision(laid_out.values, True) if exact else laid_out.values
        values = units.standard(bulk.within(values, FARTHEST))
        far = namespace(values).any(abs(values) > 1e3)
        return replace(laid_out, values=with_precision(values, exact or bool(far)))

    found = survey(units.standard(bulk.within(host.values, 1.5)), host.axes)
    height = max(1.0, moments(standard(arrange(tame, layout)).values)[1].item())
    height = height if found.smooth else min(height, 10.0)  # what rises further is no peak, but outliers
    balancer = Balancer(
        standard(host), layout, found, units.mean, height, effort, np.random.default_rng(seed)
    )
    del host, tame, bounded
    choice = balancer.choose(lambda done: progress(0.6 * done))
    model, data = choice.model, standard(arrange(problem, layout), choice.exact)
    grid = tiles(data.values.shape, model.tile)
    steps = sum(80 if stage.tolerance else stage.schedule.steps for stage in model.stages())
    tick = ticker(len(grid) * steps, lambda done: progress(0.6 + 0.4 * done))

    def solve(tile: Tile) -> Array:
        part = data[tile.block]
        return Block(part.values, part.axes, units.mean, tick).estimate(model)

    low_rank = stitched(each(solve, grid), grid, data.values.shape)
    flagged = xp.abs(data.values - low_rank) > STANDS_OUT * expected_error(low_rank, choice, found)
    low_rank = xp.astype(units.natural(low_rank), problem.values.dtype, copy=False)
    return (
        restore(low_rank, model, problem.values.shape),
        restore(flagged, model, problem.values.shape),
        model,
    )


def detail(x: Array, axes: Sequence[int]) -> Array:
    """How far x is from smooth along those axes, around each cell."""
    xp = namespace(x)
    busy = sum((xp.abs(x - blur(x, axis)) for axis in axes), xp.zeros_like(x, dtype=real_dtype(x)))
    for axis in axes:
        busy = blur(busy, axis)
    return busy


def expected_error(low_rank: Array, choice: Choice, found: Survey) -> Array:
    """A line through the held-out errors of the calmest and the busiest cells: edges are hard to predict."""
    exam, model = choice.exam, choice.marked
    errors = exam.residuals(model)
    busy = np.concatenate(
        [detail(sheet.block.estimate(model), found.smooth).take(sheet.held) for sheet in exam.sheets]
    )
    (calm, calm_error), (most, most_error) = (
        (float(np.median(busy[cells])), typical(errors[cells]))
        for cells in (busy <= np.median(busy), busy >= np.quantile(busy, 0.9))
    )
    slope = max(most_error - calm_error, 0.0) / (most - calm) if most > calm and len(errors) >= 200 else 0.0
    floor = max(calm_error if slope else typical(errors), 1e-4)
    return floor + slope * at_least(detail(low_rank, found.smooth) - calm, 0.0)
