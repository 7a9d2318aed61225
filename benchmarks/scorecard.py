"""Fill jobs, and set each error beside the best peer's in a Markdown table."""

import argparse
import time
import tomllib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
from judging import Job, mislabelled, rms, round_the_compass

import tenfill
from tenfill.methods.catalogue import EFFORTS

WORST = 3.0  # caps a part's ratio, so that one left unfilled still gives a mean
COLUMNS = "Job|Part|Error|Best peer|Ratio|Told|Within 2 std|Sharp|Seconds|Peers' errors".split("|")  # noqa: SIM905

Errors = Mapping[str, Mapping[str, float]]  # by part, and then by peer
Jobs = Mapping[str, Callable[[Path], Job]]


class Honesty(NamedTuple):
    told: float  # the reported error over the true one
    within: float  # the share of the errors that are within 2 std
    sharp: float  # the error in the third of the cells that is trusted least, over that trusted most

    @staticmethod
    def of(job: Job, result: Any, part: str) -> "Honesty | None":
        """None for a part that is not on a number line."""
        if result.std is None or job.parts[part] in (mislabelled, round_the_compass):
            return None
        fills, true, std = (job.marked(x, part) for x in (result.filled, job.truth, result.std))
        errors, shuffled = np.abs(fills - true), np.argsort(np.random.default_rng(0).random(len(std)))
        thirds = np.array_split(errors[shuffled[np.argsort(std[shuffled], kind="stable")]], 3)
        sharp = rms(thirds[2]) / rms(thirds[0]) if thirds[0].any() else np.inf  # as where it never rains
        return Honesty(rms(std) / rms(errors), np.mean(errors <= 2 * std), sharp)


def recorded(name: str, job: Job) -> Errors:
    return tomllib.loads(Path(__file__).with_name("recorded.toml").read_text())[name]


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def lines(jobs: Jobs, folder: Path, peers: Callable[[str, Job], Errors], **options: Any) -> Iterator[str]:
    yield row(*COLUMNS)
    yield "|---" * len(COLUMNS) + "|"
    ratios, told, times = {}, [], []
    for name, make in jobs.items():
        job = make(folder)
        given, theirs, start = job.given, peers(name, job), time.perf_counter()
        result = tenfill.fill(given, **job.options, **options)
        times.append(time.perf_counter() - start)
        seen = job.known & ~job.hidden
        if not np.array_equal(np.asarray(result.filled)[seen], np.asarray(given)[seen]):
            raise SystemExit(f"The fill of {name} changed observed cells.")
        own = []
        for part in job.parts:
            ranked = sorted(theirs[part].items(), key=lambda pair: pair[1])
            error, (best, least) = job.error(result.filled, part), ranked[0]
            own.append(min(error / least, WORST))
            trust = ["", "", ""]
            if np.isfinite(error) and (honesty := Honesty.of(job, result, part)):
                told.append(honesty.told)
                trust = [f"{honesty.told:.2f}", f"{honesty.within:.1%}", f"{honesty.sharp:.1f}"]
            others = ", ".join(f"{peer} {figure:.4g}" for peer, figure in ranked)
            yield row(name, part, f"{error:.4g}", best, f"{own[-1]:.3f}", *trust, f"{times[-1]:.1f}", others)
        ratios[name] = geometric_mean(own)
    worst, fair = max(ratios, key=ratios.__getitem__), sum(0.8 <= each <= 1.25 for each in told)
    yield (
        f"\nThe jobs' ratios have a geometric mean of {geometric_mean(ratios.values()):.3f}. The worst is "
        f"{ratios[worst]:.3f} ({worst}).\nTold is from 0.8 to 1.25 in {fair} of {len(told)} parts. "
        f"The fills took {sum(times):.0f} s, and the longest {max(times):.0f} s."
    )


def main(description: str, jobs: Jobs, peers: Callable[[str, Job], Errors] = recorded) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="of the data, laid out as benchmarks/README.md says")
    parser.add_argument("jobs", nargs="*", help=f"by default, all of: {', '.join(jobs)}")
    parser.add_argument("--effort", choices=EFFORTS, default="normal")
    parser.add_argument("--seed", type=int, default=0, help="of the fill; the hidden cells stay the same")
    parser.add_argument("--save", type=Path, help="by default, build/SCRIPT-EFFORT-SEED.md")
    asked = parser.parse_intermixed_args()
    if unknown := [name for name in asked.jobs if name not in jobs]:
        raise SystemExit(f"There is no job {unknown[0]!r}. Choose among: {', '.join(jobs)}.")
    chosen = {name: jobs[name] for name in asked.jobs or jobs}
    path = asked.save or Path("build", f"{Path(parser.prog).stem}-{asked.effort}-{asked.seed}.md")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as saved:
        try:
            for line in lines(chosen, asked.folder, peers, effort=asked.effort, seed=asked.seed):
                print(line, flush=True)
                print(line, file=saved, flush=True)
        except FileNotFoundError as error:
            raise SystemExit(f"{error.filename} is missing. See benchmarks/README.md for the data.") from None
