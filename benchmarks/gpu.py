"""Time the fill of a stack of photographs, with 30% of its cells kept, on the host and on each device.

    python benchmarks/gpu.py FOLDER cpu cuda cupy

Each time includes the trips to the device and back. A small fill first loads the device's libraries.
"""

import argparse
import time
from pathlib import Path

from measuring import images, psnr, sampled

from tenfill import fill

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("devices", nargs="+")
    parser.add_argument(
        "--runs", nargs="+", default=["trbo-equal", "auto:quick", "auto"], metavar="METHOD[:EFFORT]"
    )
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    truth = images(arguments.folder)
    given = sampled(truth)
    for run in arguments.runs:
        method, _, effort = run.partition(":")
        for device in arguments.devices:
            options = {"method": method, "effort": effort or "normal", "workers": arguments.workers}
            fill(given[:96, :96, :, :2], device=device, **options)
            start = time.perf_counter()
            filled = fill(given, device=device, **options).filled
            seconds = time.perf_counter() - start
            print(f"{run:12}{device:6}{seconds:7.1f} s{psnr(filled, truth):7.2f} dB", flush=True)
