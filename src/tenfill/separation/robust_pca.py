"""Tensor robust PCA on the one engine: data = low rank + sparse."""

from dataclasses import dataclass, replace

import numpy as np

from tenfill.arrays import Array, namespace, with_precision
from tenfill.core.apply import stitched, ticker
from tenfill.core.learn import on_the_host
from tenfill.core.recovery import recover, trusted
from tenfill.errors import InputError
from tenfill.measure.lay_out import lay_out
from tenfill.measure.survey import survey
from tenfill.numerics.tiles import Tile, tiles
from tenfill.problem import Effort, Problem, Progress
from tenfill.separation.balance import THOROUGHNESS, Balancer
from tenfill.separation.bulk import Bulk
from tenfill.separation.flags import standing_out
from tenfill.solver.block import Block
from tenfill.solver.layout import Units, arrange, moments, restore
from tenfill.solver.model import Model
from tenfill.threads import each, workers

FEWEST = 12  # observed cells; among fewer, none can be said to stand out
EXACT_STEPS = 80  # about how many a solve to a tolerance takes, for the progress bar
FARTHEST = 1e7  # times the bulk's reach. An outlier pulls alike from any distance, so it is moved in to here


@dataclass(frozen=True)
class Separation:
    low_rank: Array
    flagged: Array
    model: Model


def separate(
    problem: Problem, *, effort: Effort = "normal", seed: int = 0, progress: Progress | None = None
) -> Separation:
    if effort not in THOROUGHNESS:
        raise InputError(f"Unknown effort {effort!r}. Use one of {', '.join(THOROUGHNESS)}.")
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
    return Separation(low_rank, flagged, model)


def split(problem: Problem, effort: Effort, seed: int, progress: Progress) -> tuple[Array, Array, Model]:
    """The low-rank part, the flagged cells and the model."""
    xp, host = namespace(problem.values), on_the_host(problem)
    tame = trusted(host, "auto")[0]  # lone wild cells would pass for other units, or for peaks
    layout = replace(lay_out(tame), robust=False)
    host = arrange(host, layout)
    bulk = Bulk.of(host.values, layout.scaled)
    bounded = bulk.within(host.values, 4)
    units = Units.of(bounded, layout.scaled, centred=False)
    layout = replace(layout, centred=abs(units.mean) > 3)  # outliers may have misled `lay_out` on this
    units = Units.of(bounded, layout.scaled, centred=True) if layout.centred else units
    if units.constant or np.count_nonzero(bounded == bounded) < FEWEST:
        return xp.asarray(problem.values, copy=True), xp.zeros_like(problem.wanted), layout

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
    steps = sum(EXACT_STEPS if stage.tolerance else stage.schedule.steps for stage in model.stages())
    tick = ticker(len(grid) * steps, lambda done: progress(0.6 + 0.4 * done))

    def solve(tile: Tile) -> Array:
        part = data[tile.block]
        return Block(part.values, part.axes, units.mean, tick).estimate(model)

    low_rank = stitched(each(solve, grid), grid, data.values.shape)
    flagged = standing_out(data.values, low_rank, choice, found, bulk.grain / units.scale)
    low_rank = units.natural(xp.astype(low_rank, problem.values.dtype, copy=False))
    low_rank, flagged = (restore(x, model, problem.values.shape) for x in (low_rank, flagged))
    return low_rank, flagged, model
