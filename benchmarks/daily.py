"""Learn once, then fill each new month with two years of history, beside a fresh fill of the whole record."""

import argparse
import time
from pathlib import Path

import numpy as np
from jobs import chlorophyll
from judging import in_decades, rms

import tenfill

LEARNED, HISTORY = 288, 24


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds jobs/chlorophyll.nc")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    job = chlorophyll(options.data)
    truth, given = job.truth.to_numpy(), job.truth.where(~job.hidden)
    model = tenfill.Model.from_json(tenfill.fill(given[:LEARNED], workers=options.workers).model.to_json())

    filled, std, seconds = np.full_like(truth, np.nan), np.full_like(truth, np.nan), []
    for month in range(LEARNED, len(truth)):
        start = time.perf_counter(), time.process_time()
        result = tenfill.fill(given[month - HISTORY : month + 1], method=model, workers=options.workers)
        filled[month], std[month] = result.filled[-1], result.std[-1]
        seconds.append((time.perf_counter() - start[0], time.process_time() - start[1]))
        print(f"month {month + 1}: {seconds[-1][0]:.2f} s, {result.summary()['saved_model']['verdict']}")

    fresh = tenfill.fill(given, workers=options.workers).filled.to_numpy()
    cells = job.hidden & np.isfinite(truth + filled)
    own, theirs = (in_decades(x[cells], truth[cells]) for x in (filled, fresh))
    wall, cpu = np.max(seconds, axis=0)
    print(f"slowest month: {wall:.2f} s ({cpu:.2f} s of CPU)")
    print(f"error in decades: {own:.4f}, fresh {theirs:.4f}, ratio {own / theirs:.3f}")
    told, true = std[cells], (filled - truth)[cells]
    print(f"told/true: {rms(told) / rms(true):.2f}, and cell by cell {1 / rms(true / told):.2f}")


if __name__ == "__main__":
    main()
