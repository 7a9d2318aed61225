"""Are the error bars true? Those of sums and of cells on whole jobs, and of a regression coefficient."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jobs import JOBS
from judging import Job, mislabelled, rms, round_the_compass
from scipy import special, stats
from scorecard import row
from unseen_jobs import UNSEEN

import tenfill
from tenfill.methods.catalogue import EFFORTS

DRAWS, STRETCHES = 30, 40
COLUMNS = "Job|Part|Naive|Spread|Sums covered|Texture|Inside|Strictly|Fill, s|Draws, s".split("|")  # noqa: SIM905
TABLES, ROWS, IMPUTATIONS = 100, 500, 20
# For each regression of y on x and z: the columns that have gaps, and the one that those depend on.
PATTERNS = {"outcome": (["y"], "z"), "predictor": (["x"], "y"), "both": (["x", "y"], "z")}


def sums(cells: np.ndarray) -> np.ndarray:
    return np.array([stretch.sum() for stretch in np.array_split(cells.astype(float), STRETCHES)])


def scores(errors: np.ndarray, told: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(errors == 0, 0, errors / told)


def totals(jobs: dict[str, Job], **options: Any) -> Iterator[str]:
    yield row(*COLUMNS)
    yield "|---" * len(COLUMNS) + "|"
    true_sums, true_intervals = [], []
    for name, job in jobs.items():
        given, start = job.given, time.process_time()
        result = tenfill.fill(given, **job.options, **options)
        filled = time.process_time()
        draws = list(result.draws(DRAWS))
        seconds, ends = (f"{filled - start:.1f}", f"{time.process_time() - filled:.1f}"), result.interval(0.9)
        for part in (part for part, by in job.parts.items() if by not in (mislabelled, round_the_compass)):
            fills, true, std, low, high, *drawn = (
                job.marked(x, part) for x in (result.filled, job.truth, result.std, *ends, *draws)
            )
            naive = scores(sums(fills - true), np.sqrt(sums(std**2)))
            told = scores(sums(fills - true), np.std([sums(draw) for draw in drawn], axis=0, ddof=1))
            covered, texture = np.mean(np.abs(told) <= 2), rms(np.array(drawn) - fills) / rms(true - fills)
            inside, strictly = np.mean((low <= true) & (true <= high)), np.mean((low < true) & (true < high))
            true_sums.append(0.7 <= rms(told) <= 1.4 and covered >= 0.85 and 0.7 <= texture <= 1.4)
            true_intervals.append(inside >= 0.86 and strictly <= 0.94)
            figures = f"{rms(naive):.2f}", f"{rms(told):.2f}", f"{covered:.0%}", f"{texture:.2f}"
            yield row(name, part, *figures, f"{inside:.1%}", f"{strictly:.1%}", *seconds)
    yield f"\nSums are true in {sum(true_sums)} of {len(true_sums)} parts."
    yield f"Intervals are true in {sum(true_intervals)}."


def table(pattern: str, seed: int) -> pd.DataFrame:
    """The coefficient of x is 1. A column with gaps loses about a third of its cells."""
    rng, (lacking, cause) = np.random.default_rng(seed), PATTERNS[pattern]
    z, own, noise = rng.standard_normal((3, ROWS))
    x = 0.6 * z + 0.8 * own
    whole = pd.DataFrame({"x": x, "z": z, "y": x + 0.5 * z + noise})
    chance = special.expit(1.2 * whole[cause] / whole[cause].std() - 0.8)
    return whole.assign(**{name: whole[name].mask(rng.random(ROWS) < chance) for name in lacking})


def slope(rows: pd.DataFrame) -> tuple[float, float]:
    """The coefficient of x by least squares, and its variance."""
    design = np.column_stack([rows.x, rows.z, np.ones(len(rows))])
    coefficients, (squares,) = np.linalg.lstsq(design, rows.y)[:2]
    return coefficients[0], np.linalg.inv(design.T @ design)[0, 0] * squares / (len(rows) - design.shape[1])


def regressions(**options: Any) -> Iterator[str]:
    yield row("Gaps in", "Covered", "Bias", "True error", "Told error")
    yield "|---" * 5 + "|"
    for pattern in PATTERNS:
        pooled = []
        for seed in range(TABLES):
            draws = tenfill.fill(table(pattern, seed), **options).draws(IMPUTATIONS)
            slopes, within = np.transpose([slope(draw) for draw in draws])
            between = (1 + 1 / IMPUTATIONS) * slopes.var(ddof=1)
            variance = within.mean() + between  # Rubin's rules
            reach = stats.t.ppf(0.975, (IMPUTATIONS - 1) * (variance / between) ** 2)
            pooled.append((slopes.mean() - 1, np.sqrt(variance), reach))
        errors, told, reaches = np.transpose(pooled)
        covered = np.mean(np.abs(errors) <= reaches * told)
        yield row(
            pattern, f"{covered:.0%}", f"{errors.mean():+.3f}", f"{rms(errors):.3f}", f"{rms(told):.3f}"
        )


if __name__ == "__main__":
    known = {**JOBS, **UNSEEN}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of the data, laid out as benchmarks/README.md says")
    parser.add_argument("jobs", nargs="*", help=f"by default, all of: {', '.join(known)}, regression")
    parser.add_argument("--effort", choices=EFFORTS, default="normal")
    asked = parser.parse_intermixed_args()
    names = asked.jobs or [*known, "regression"]
    if unknown := [name for name in names if name not in (*known, "regression")]:
        raise SystemExit(f"There is no job {unknown[0]!r}. Choose among: {', '.join(known)}, regression.")
    try:
        chosen = {name: known[name](asked.folder) for name in names if name in known}
    except FileNotFoundError as error:
        raise SystemExit(f"{error.filename} is missing. See benchmarks/README.md for the data.") from None
    for line in totals(chosen, effort=asked.effort) if chosen else ():
        print(line, flush=True)
    for line in regressions(effort=asked.effort) if "regression" in names else ():
        print(line, flush=True)
