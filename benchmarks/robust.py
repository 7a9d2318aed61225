"""Separation of corrupted data, and what spikes cost a fill."""

import argparse
import time
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from cases import CASES, array
from judging import NUMBERS
from matplotlib.figure import Figure
from measuring import psnr
from scipy import fft
from tensorly.decomposition import robust_pca

from tenfill import fill, separate


def exact(options: argparse.Namespace) -> None:
    """Tubal rank 5, and a tenth of the cells moved by 1 either way."""
    rng, n = np.random.default_rng(0), options.side or 100
    transforms = {"DFT": (fft.rfft, partial(fft.irfft, n=n)), "DCT": (fft.dct, fft.idct)}
    for (name, (forward, backward)), axis in product(transforms.items(), range(3)):
        left, right = forward(rng.standard_normal((2, n, n, 5)) / np.sqrt(n), axis=1)
        truth = np.moveaxis(backward(left @ right.mT, axis=0), 0, axis)
        wrong = rng.random(truth.shape) < 0.1
        start = time.perf_counter()
        parts = separate(truth + wrong * rng.choice([-1, 1], truth.shape))
        seconds, error = time.perf_counter() - start, np.linalg.norm(parts.low_rank - truth)
        print(
            f"tubal rank 5, {name} along axis {axis}: relative error {error / np.linalg.norm(truth):.1e},"
            f" {np.sum(parts.flagged != wrong)} cells wrongly flagged or passed, {seconds:.1f} s",
            flush=True,
        )


def photos(options: argparse.Namespace) -> None:
    rng, truth = np.random.default_rng(0), CASES["photos"](options.data).truth[: options.side, : options.side]
    given = np.where(rng.random(truth.shape) < 0.2, rng.random(truth.shape, np.float32), truth)

    def report(label: str, low_rank) -> None:
        start = time.perf_counter()
        print(
            f"photos, {label}: {psnr(low_rank(), truth):.2f} dB, {time.perf_counter() - start:.1f} s",
            flush=True,
        )

    report("separate", lambda: separate(given).low_rank)
    # A matrix's usual weight is 1 / sqrt(its longer side), and robust_pca sums over the unfoldings.
    usual = sum((given.size / length) ** -0.5 for length in given.shape)
    for weight in usual * np.array(options.weights):
        report(
            f"robust_pca at {weight:.3f}", lambda w=float(weight): robust_pca(given, reg_E=w, verbose=0)[0]
        )


def hall(options: argparse.Namespace) -> None:
    video = array(options.data, "hall")[: options.side, : options.side].astype(np.float32)
    start = time.perf_counter()
    parts = separate(video)
    print(f"hall: {parts.flagged.mean():.1%} flagged, {time.perf_counter() - start:.1f} s")
    figure = Figure((9, 7.4), layout="constrained")
    panels = {"given": video, "low rank": parts.low_rank, "sparse": np.abs(parts.sparse)}
    for row, frame in zip(
        figure.subplots(3, 3), np.linspace(0, video.shape[-1] - 1, 3, dtype=int), strict=True
    ):
        for axes, (title, frames) in zip(row, panels.items(), strict=True):
            axes.imshow(frames[..., frame], cmap="gray", vmin=0, vmax=video.max())
            axes.set(title=f"{title}, frame {frame}", xticks=[], yticks=[])
    figure.savefig(options.picture, dpi=100)
    print(f"  saved {options.picture}", flush=True)


def spikes(options: argparse.Namespace) -> None:
    """A hundredth of the observed cells are moved by 20 standard deviations, either way."""
    for name in options.spiked:
        rng, case = np.random.default_rng(0), CASES[name](options.data)
        wild = ~np.isnan(case.given) & (rng.random(case.truth.shape) < 0.01)
        jumps = wild * rng.choice(np.float32([-20, 20]), wild.shape) * np.nanstd(case.given)
        clean, spiked = (fill(given, **case.options) for given in (case.given, case.given + jumps))
        found, others = np.sum(spiked.outliers & wild), np.sum(spiked.outliers & ~wild)
        before, after = case.error(clean.filled, NUMBERS), case.error(spiked.filled, NUMBERS)
        print(
            f"{name}: rmse {before:.4g}, with spikes {after:.4g} ({after / before - 1:+.1%});"
            f" found {found} of {wild.sum()}, and {others} others",
            flush=True,
        )


EXPERIMENTS = {run.__name__: run for run in (exact, photos, hall, spikes)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that benchmarks/README.md describes")
    parser.add_argument("experiments", nargs="*", default=list(EXPERIMENTS), help=", ".join(EXPERIMENTS))
    parser.add_argument("--side", type=int, help="cut what is separated down to this, for a quick look")
    parser.add_argument(
        "--weights", type=float, nargs="+", default=[1, 1.3, 1.6], help="robust_pca's reg_E, over the usual"
    )
    parser.add_argument("--spiked", nargs="+", default=["photos", "parking", "clouds"], help="cases to spike")
    parser.add_argument("--picture", type=Path, default=Path("hall.png"))
    options = parser.parse_args()
    for experiment in options.experiments:
        EXPERIMENTS[experiment](options)
