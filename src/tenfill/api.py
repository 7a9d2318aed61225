"""The three calls: fill, compare and separate."""

import time
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeAlias, get_args

from tenfill import threads
from tenfill.arrays import Array
from tenfill.containers.axes import Axes
from tenfill.containers.lazy import is_lazy
from tenfill.core.devices import mover, solve_on
from tenfill.core.recovery import METHODS, recover
from tenfill.errors import InputError
from tenfill.methods.trbo import Search
from tenfill.plan.jobs import Job, make_plan
from tenfill.plan.options import Bounds, MaxGap, Options
from tenfill.problem import Effort, Problem, Progress
from tenfill.results.comparison import Comparison, compare_methods
from tenfill.results.result import Result, Separated
from tenfill.separation import robust_pca
from tenfill.solver.model import Model

if TYPE_CHECKING:
    from tenfill.tiled.running import Run

Method: TypeAlias = str | Model | Search


def fill(
    data: Any,
    *,
    missing: Any = None,
    skip: Any = None,
    only: Any = None,
    method: Method = "auto",
    effort: Effort = "normal",
    bounds: Bounds | None = None,
    max_gap: MaxGap | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    variables: Hashable | Sequence[Hashable] = None,
    axes: Axes | None = None,
    keys: Hashable | Sequence[Hashable] = None,
    add_rows: bool = False,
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
            "none" declares that a value which looks like a marker is data.
        skip: True where nothing is to be filled or learned from, or the name of such a variable.
        only: The reverse of `skip`. With either, series that were never observed are filled too.
        method: "auto", the name of a published method, a `Model` or a `Search`.
        effort: The budget of the search: "quick", "normal" or "best".
        bounds: (low, high) for the fills, or a mapping of those by variable. By default, data that
            is never negative gets no negative fills.
        max_gap: Longer outages along time (or else the first axis) stay empty: steps, or "6h".
        seed: One seed gives one answer.
        progress: Called with the share of the work that is done.
        variables: The variables or columns to fill. By default, every continuous one.
        axes: A name or kind ("ordered", "unordered", "variables") for each axis, or a mapping of some.
        keys: The key columns of a long table.
        add_rows: Add and fill the rows that a table lacks.
        denoise: Also clean the observed cells, in `result.denoised`.
        workers: The number of threads. By default, one for each core.
        device: Where to compute, such as "cuda". By default, where the data is.
        run: For data that Dask holds: solve the tiles now, and keep them in a folder to resume from.

    Raises:
        InputError: The input cannot be used. The message names the cause and the cure.
    """
    start = time.perf_counter()
    _check([method], effort, seed)
    mover(device)  # refuses a device that cannot be used
    options = Options(missing, skip, only, bounds, max_gap, variables, axes, keys, add_rows)
    settings: dict[str, Any] = {"effort": effort, "seed": int(seed), "denoise": denoise}
    told = {"method": _title(method), "effort": effort, "seed": int(seed)}
    if is_lazy(data):
        from tenfill.tiled.lazy_result import LazyResult
        from tenfill.tiled.pipeline import fill_lazily

        with threads.workers(workers):
            plan, solved = fill_lazily(
                data,
                options,
                partial(_part_for, method),
                settings,
                device,
                run,
                workers,
                partial(_steps, progress),
            )
        result: Result = LazyResult(plan, solved, denoise, told, start, on_disk=run is not None)
    elif run is not None:
        raise InputError("run= is for data that Dask holds. Chunk the data, or leave it out.")
    else:
        plan, solved = make_plan(data, options), []
        jobs = [job for job in plan.jobs if denoise or job.has_gaps]
        with threads.workers(workers):
            for job, step in zip(jobs, _steps(progress, [job.size for job in jobs]), strict=True):
                solve = partial(recover, method=_part_for(method, job, plan.jobs), progress=step, **settings)
                solved.append((job, solve_on(device, solve, job.problem())))
        result = Result(plan, solved, denoise, told, start)
    if progress:
        progress(1.0)
    return result


def compare(
    data: Any,
    methods: Method | Sequence[Method] | None = None,
    *,
    keep: float | None = None,
    effort: Effort = "normal",
    seed: int = 0,
    progress: Progress | None = None,
    workers: int | None = None,
    device: Any = None,
    **options: Any,
) -> Comparison:
    """Hide observed cells, and measure each method on them beside the mean and linear interpolation.

    Args:
        methods: What to try. By default, every named method.
        keep: Keep this share of the cells, at random, and report PSNR too. By default, the hidden
            cells are shaped like the real gaps.
        options: How to read the data, as in `fill`: `missing`, `skip`, `variables` and so on.
    """
    tried = [methods] if isinstance(methods, str | Model | Search) else list(methods or METHODS)
    _check(tried, effort, seed)
    if keep is not None and not 0 < keep < 1:
        raise InputError(f"keep={keep} is not a share of the cells. Give a number between 0 and 1.")
    mover(device)
    plan = make_plan(data, Options(**options))
    jobs = [job for job in plan.jobs if keep is not None or job.has_gaps]
    if not jobs:
        raise InputError(
            "The data has no gaps to imitate. Pass keep=0.3 (--keep 0.3) to hide cells at random."
        )
    steps = _steps(progress, [job.size for _ in tried for job in jobs])

    def solver(method: Method) -> Any:
        def solve(job: Job, problem: Problem) -> Array:
            chosen = _part_for(method, job, plan.jobs)
            call = partial(recover, method=chosen, effort=effort, seed=seed, progress=next(steps))
            return solve_on(device, call, problem).values

        return solve

    with threads.workers(workers):
        comparison = compare_methods(jobs, [(_title(method), solver(method)) for method in tried], keep, seed)
    if progress:
        progress(1.0)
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
    start = time.perf_counter()
    _check([], effort, seed)
    mover(device)
    plan = make_plan(data, Options(**options))
    solved = []
    with threads.workers(workers):
        for job, step in zip(plan.jobs, _steps(progress, [job.size for job in plan.jobs]), strict=True):
            solve = partial(robust_pca.separate, effort=effort, seed=seed, progress=step)
            solved.append((job, solve_on(device, solve, job.problem())))
    if progress:
        progress(1.0)
    return Separated(plan, solved, {"effort": effort, "seed": int(seed)}, start)


def _check(methods: Sequence[Method], effort: str, seed: int) -> None:
    for method in methods:
        if not (isinstance(method, Model | Search) or (isinstance(method, str) and method in METHODS)):
            raise InputError(f"There is no method {method!r}. Choose one of: {', '.join(METHODS)}.")
    if effort not in get_args(Effort):
        raise InputError(f"There is no effort {effort!r}. Choose one of: {', '.join(get_args(Effort))}.")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed cannot be {seed!r}. Give a whole number from 0 up.")


def _title(method: Method) -> str:
    return method if isinstance(method, str) else type(method).__name__.lower()


def _part_for(method: Method, job: Job, jobs: Sequence[Job]) -> Method:
    """A model of several grids has a part for each. A grid that had no gaps then is searched now."""
    if isinstance(method, Model) and any(other.name in method.parts for other in jobs):
        return method.parts.get(job.name, "auto")
    return method


def _steps(progress: Progress | None, sizes: Sequence[int]) -> Iterator[Progress | None]:
    """For each piece of the work, a callback that reports its progress as a share of the whole."""

    def step(before: int, size: int) -> Progress | None:
        return progress and (lambda share: progress((before + share * size) / sum(sizes)))

    return (step(sum(sizes[:index]), size) for index, size in enumerate(sizes))
