"""Tensor robust PCA on the one engine: data = low rank + sparse."""

from dataclasses import dataclass, replace

import numpy as np

from tenfill.arrays import Array, namespace, with_precision
from tenfill.core.apply import over_blocks
from tenfill.core.learn import Settings
from tenfill.core.recovery import check_fillable, recover
from tenfill.core.trusting import trusted
from tenfill.measure.lay_out import lay_out
from tenfill.measure.study import Study
from tenfill.measure.survey import survey
from tenfill.methods.auto import Auto
from tenfill.models.model import Model
from tenfill.problem import Problem, Progress, portions, quiet
from tenfill.separation.balance import Balancer
from tenfill.separation.bulk import Bulk
from tenfill.separation.flags import standing_out
from tenfill.solver.layout import Units, moments
from tenfill.threads import workers

FEWEST = 12  # observed cells; among fewer, none can be said to stand out
FARTHEST = 1e7  # times the bulk's reach. An outlier pulls alike from any distance, so it is moved in to here


@dataclass(frozen=True)
class Separation:
    low_rank: Array
    flagged: Array
    model: Model


def separate(problem: Problem, settings: Settings, progress: Progress = quiet) -> Separation:
    check_fillable(problem)
    xp, values = namespace(problem.values), problem.values
    gaps, any_wanted = xp.isnan(values), bool(xp.any(problem.wanted))
    splitting, filling = portions(progress, [3, 2 * any_wanted])
    with workers():
        low_rank, flagged, model = split(problem, settings, splitting)
        if any_wanted and not any(stage.exact for stage in model.stage.chain()):
            # The balance was tuned on scattered cells; real gaps deserve a search of their own.
            cleaned = replace(problem, values=xp.where(gaps, values, low_rank))
            low_rank = xp.where(gaps, recover(cleaned, Auto(), settings, filling).values, low_rank)
    progress(1.0)
    return Separation(low_rank, flagged, model)


def split(problem: Problem, settings: Settings, progress: Progress) -> tuple[Array, Array, Model]:
    """The low-rank part, the flagged cells and the model."""
    xp, host = namespace(problem.values), problem.on_the_host()
    tame = trusted(host, None, robust=True)[0]  # lone wild cells would pass for other units, or for peaks
    layout = replace(lay_out(tame), robust=False)
    host = layout.arrange(host)
    bulk = Bulk.of(host.values, layout.scaled)
    bounded = bulk.within(host.values, 4)
    units = Units.of(bounded, layout.scaled, centred=False)
    layout = replace(layout, centred=abs(units.mean) > 3)  # outliers may have misled `lay_out` on this
    units = Units.of(bounded, layout.scaled, centred=True) if layout.centred else units
    if units.constant or np.count_nonzero(bounded == bounded) < FEWEST:
        return xp.asarray(problem.values, copy=True), xp.zeros_like(problem.wanted), Model().laid_out(layout)

    def standard(laid_out: Problem, exact: bool = False) -> Problem:
        """In double precision if the answer is to be exact, or if outliers would swamp single."""
        values = with_precision(laid_out.values, True) if exact else laid_out.values
        values = units.standard(bulk.within(values, FARTHEST))
        far = namespace(values).any(abs(values) > 1e3)
        return replace(laid_out, values=with_precision(values, exact or bool(far)))

    found = survey(units.standard(bulk.within(host.values, 1.5)), host.axes)
    height = max(1.0, moments(standard(layout.arrange(tame)).values)[1].item())
    height = height if found.smooth else min(height, 10.0)  # what rises further is no peak, but outliers
    study = Study(standard(host), layout, units, found, settings.effort, np.random.default_rng(settings.seed))
    del host, tame, bounded
    choosing, solving = portions(progress, [3, 2])
    choice = Balancer(study, height).choose(choosing)
    model, data = choice.model, standard(layout.arrange(problem), choice.exact)
    (low_rank,) = over_blocks(
        lambda block, _: [block.estimate(model.stage)], data, model, units.mean, found.roughness(), solving
    )
    flagged = standing_out(data.values, low_rank, choice, found, bulk.grain / units.scale)
    low_rank = units.natural(xp.astype(low_rank, problem.values.dtype, copy=False))
    low_rank, flagged = (layout.restore(x, problem.values.shape) for x in (low_rank, flagged))
    return low_rank, flagged, model
