"""CPU time and error on the two large tables, beside scikit-learn's IterativeImputer with ExtraTrees."""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
import peers
from jobs import JOBS
from judging import NUMBERS

import tenfill

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of the data, laid out as benchmarks/README.md says")
    folder = parser.parse_args().folder
    for name in ("california", "letter"):
        job = JOBS[name](folder)
        given, start = job.given, time.process_time()
        ours, middle = tenfill.fill(given, **job.options).filled, time.process_time()
        theirs = peers.forest(given.to_numpy(float), np.zeros(given.shape[1], bool))
        seconds = middle - start, time.process_time() - middle
        errors = [job.error(x, NUMBERS) for x in (ours, pd.DataFrame(theirs, columns=given.columns))]
        print(
            f"{name}: {seconds[0]:.1f} s against {seconds[1]:.1f} s, a share of {seconds[0] / seconds[1]:.2f}"
        )
        print(f"  error {errors[0]:.4f} against {errors[1]:.4f}", flush=True)
