"""The three calls: fill, compare and separate."""

import time
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any

from tenfill import threads
from tenfill.arrays import Array, to_host
from tenfill.containers.axes import Axes
from tenfill.containers.lazy import is_lazy
from tenfill.core.apply import Recovery
from tenfill.core.devices import mover, solve_on
from tenfill.core.learn import Settings
from tenfill.core.recovery import recover
from tenfill.errors import InputError
from tenfill.methods.catalogue import METHODS
from tenfill.methods.method import Method
from tenfill.methods.presets import Preset
from tenfill.methods.resolving import Asked, for_grid, resolve
from tenfill.methods.saved import Saved
from tenfill.plan.covariates import informed
from tenfill.plan.jobs import Job, Plan, make_plan
from tenfill.plan.options import Bounds, Kinds, MaxGap, Options
from tenfill.problem import Effort, Progress, portions, quiet
from tenfill.results.comparison import Comparison, Filler, compare_methods
from tenfill.results.result import Result
from tenfill.results.separated import Separated

if TYPE_CHECKING:
    from tenfill.tiled.running import Run


def fill(
    data: Any,
    *,
    missing: Any = None,
    skip: Any = None,
    only: Any = None,
    method: Asked = "auto",
    effort: Effort = "normal",
    bounds: Bounds | None = None,
    max_gap: MaxGap | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    variables: Hashable | Sequence[Hashable] = None,
    ignore: Hashable | Sequence[Hashable] = None,
    axes: Axes | None = None,
    keys: Hashable | Sequence[Hashable] = None,
    add_rows: bool = False,
    day_first: bool | None = None,
    kinds: Kinds | None = None,
    trust: bool = False,
    denoise: bool = False,
    workers: int | None = None,
    device: Any = None,
    run: "Run | None" = None,
) -> Result:
    """Fill the gaps in an array, a masked array, a DataArray, a Dataset or a DataFrame.

    NaN and masked cells are gaps. `result.filled` has the type, shape, dtype and labels of `data`,
    with its observed cells bit for bit, and `result.std` is the expected error of each fill. Data that Dask
    holds gives lazy arrays, which are solved tile by tile when they are computed.

    Args:
        missing: A value that marks a gap, booleans that are True at gaps, or a list of those.
            "none" declares that a value which looks like a marker is data. A dictionary gives each
            variable its own, and "flags=cloud,shadow" names meanings of a variable of flags.
        skip: True where nothing is to be filled or learned from, or the name of such a variable.
        only: The reverse of `skip`. With either, series that were never observed are filled too.
        method: "auto", the name of a published method, a `Model` or a `Search`. A model that
            `auto` learned checks itself on this data, and `auto` runs again if it no longer suits.
        effort: The budget of the search: "quick", "normal" or "best".
        bounds: (low, high) for the fills, or a mapping of those by variable. By default, data that
            is never negative gets no negative fills.
        max_gap: Longer outages along time (or else the first axis) stay empty: steps, or "6h".
        seed: One seed gives one answer.
        progress: Called with the share of the work that is done.
        variables: The variables or columns to fill. By default, every continuous one; text, booleans
            and flags are filled only if they are named. `auto` learns from the others too.
        ignore: Variables or columns that are neither filled nor learned from.
        axes: A name or kind ("ordered", "unordered", "variables") for each axis, or a mapping of some.
        keys: The key columns of a long table.
        add_rows: Add and fill the rows that a table lacks.
        day_first: Whether 01/02/2020 in a table is in February, where the dates do not settle it.
        kinds: The kind of value of some variables by name, or of all: "number", "positive", "angle",
            "intermittent", "cumulative" or "category". By default, `auto` finds them.
        trust: Learn from every observed cell, however wild.
        denoise: Also clean the observed cells, in `result.denoised`.
        workers: The number of threads. By default, one for each core.
        device: Where to compute, such as "cuda". By default, where the data is.
        run: For data that Dask holds: solve the tiles now, and keep them in a folder to resume from.

    Raises:
        InputError: The input cannot be used. The message names the cause and the cure.
    """
    start, report = time.perf_counter(), progress or quiet
    chosen, settings = resolve(method, Saved), _settings(effort, seed, device, denoise, trust)
    options = Options(
        missing, skip, only, bounds, max_gap, variables, axes, keys, add_rows, day_first, kinds, ignore
    )
    told = {"method": chosen.title, "effort": effort, "seed": settings.seed}
    if run is not None and not is_lazy(data):
        raise InputError("run= is for data that Dask holds. Chunk the data, or leave it out.")
    with threads.workers(workers):
        if is_lazy(data):
            from tenfill.tiled.lazy_result import LazyResult
            from tenfill.tiled.pipeline import fill_lazily

            plan, solved = fill_lazily(data, options, chosen, settings, device, run, workers, report)
            result: Result = LazyResult(
                plan, solved, denoise, told | chosen.facts, start, on_disk=run is not None
            )
        else:
            plan, solved = make_plan(data, options), []
            jobs = [job for job in plan.jobs if denoise or job.has_gaps]
            for job, step in zip(jobs, portions(report, [job.size for job in jobs]), strict=True):
                solved.append(_recover(job, plan, chosen, settings, device, step))
            result = Result(plan, solved, denoise, told | chosen.facts, start)
    report(1.0)
    return result


def compare(
    data: Any,
    methods: Asked | Sequence[Asked] | None = None,
    *,
    keep: float | None = None,
    effort: Effort = "normal",
    seed: int = 0,
    progress: Progress | None = None,
    workers: int | None = None,
    device: Any = None,
    **options: Any,
) -> Comparison:
    """Hide observed cells, and measure each method on them beside the mean, a line and a thin plate.

    Args:
        methods: What to try. By default, every named method.
        keep: Keep this share of the cells, at random, and report PSNR too. By default, the hidden
            cells are shaped like the real gaps.
        options: How to read the data, as in `fill`: `missing`, `skip`, `variables` and so on.
    """
    asked = [methods] if isinstance(methods, Asked) else methods or METHODS
    tried = [Preset("thin-plate"), *map(resolve, asked)]
    settings, report = _settings(effort, seed, device), progress or quiet
    if keep is not None and not 0 < keep < 1:
        raise InputError(f"keep={keep} is not a share of the cells. Give a number between 0 and 1.")
    plan = make_plan(data, Options(**options))
    jobs = [job for job in plan.jobs if keep is not None or job.has_gaps]
    if not jobs:
        raise InputError(
            "The data has no gaps to imitate. Pass keep=0.3 (--keep 0.3) to hide cells at random."
        )
    steps = portions(report, [job.size for _ in tried for job in jobs])

    def filler(method: Method) -> Filler:
        def estimates(job: Job) -> dict[Hashable, Array]:
            job, recovery = _recover(job, plan, method, settings, device, next(steps))
            return job.split(to_host(recovery.values))

        return estimates

    with threads.workers(workers):
        comparison = compare_methods(jobs, [(method.title, filler(method)) for method in tried], keep, seed)
    report(1.0)
    return comparison


def separate(
    data: Any,
    *,
    effort: Effort = "normal",
    seed: int = 0,
    progress: Progress | None = None,
    workers: int | None = None,
    device: Any = None,
    **options: Any,
) -> Separated:
    """Split data, with or without gaps, into a low-rank part and a sparse part: spikes, or moving things.

    Args:
        options: How to read the data, as in `fill`: `missing`, `skip`, `variables` and so on.
    """
    from tenfill.separation import robust_pca  # which a fill need not wait for

    start, settings, report = time.perf_counter(), _settings(effort, seed, device), progress or quiet
    plan, solved = make_plan(data, replace(Options(**options), kinds="number")), []
    with threads.workers(workers):
        for job, step in zip(plan.jobs, portions(report, [job.size for job in plan.jobs]), strict=True):
            solve = partial(robust_pca.separate, settings=settings, progress=step)
            solved.append((job, solve_on(device, solve, job.problem())))
    report(1.0)
    return Separated(plan, solved, {"effort": effort, "seed": settings.seed}, start)


def _settings(effort: Effort, seed: int, device: Any, denoise: bool = False, trust: bool = False) -> Settings:
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed cannot be {seed!r}. Give a whole number from 0 up.")
    mover(device)  # refuses a device that cannot be used
    return Settings(effort, int(seed), denoise, trust)


def _recover(
    job: Job, plan: Plan, method: Method, settings: Settings, device: Any, step: Progress
) -> tuple[Job, Recovery]:
    def work(method: Method) -> tuple[Job, Recovery]:
        own, solve = (
            informed(job, plan, method),
            partial(recover, method=method, settings=settings, progress=step),
        )
        return own, solve_on(device, solve, own.problem())

    return for_grid(method, job.name, [other.name for other in plan.jobs]).attempt(work)
