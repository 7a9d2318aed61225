"""The paper's search on a crop of some images: its sweep of m, and the knowledge gradient against chance."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from measuring import images, psnr, sampled

from tenfill import Search, fill

KEPT = (0.1, 0.3, 0.5, 0.7, 0.9)
POLICIES = ("knowledge-gradient", "random")


def sweep(truth: np.ndarray, options: argparse.Namespace) -> None:
    tasks = [sampled(truth, seed=seed) for seed in range(options.seeds or 3)]
    equal = np.mean([psnr(fill(given, method="trbo-equal").filled, truth) for given in tasks])
    print(f"equal weights: {equal:.2f} dB", flush=True)
    scores = []
    for kept in KEPT:
        search = Search(kept=kept, trials=options.trials)
        scores.append([psnr(fill(x, method=search, seed=seed).filled, truth) for seed, x in enumerate(tasks)])
        print(f"m = {kept}: {np.mean(scores[-1]):.2f} dB, seeds {np.round(scores[-1], 2)}", flush=True)
    figure = Figure((5, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.plot(KEPT, np.mean(scores, axis=1), "o-", label="searched weights")
    axes.fill_between(
        KEPT, np.min(scores, axis=1), np.max(scores, axis=1), alpha=0.2, label="range over seeds"
    )
    axes.axhline(equal, color="grey", linestyle="--", label="equal weights")
    axes.set(xlabel="m, the share of observed cells kept for fitting", ylabel="PSNR (dB)", xticks=KEPT)
    axes.legend()
    figure.savefig(options.picture, dpi=120)


def policies(truth: np.ndarray, options: argparse.Namespace) -> None:
    """One seed gives both policies the same sample, held-out cells and candidates."""
    print(f"{'seed':>4}" + "".join(f"{policy + ': held out, dB':>36}" for policy in POLICIES))
    rows = []
    for seed in range(options.seeds or 8):
        given = sampled(truth, seed=seed)
        results = [fill(given, method=Search(policy=p, trials=options.trials), seed=seed) for p in POLICIES]
        rows.append([(min(t.error for t in r.model.trials), psnr(r.filled, truth)) for r in results])
        print(f"{seed:4}" + "".join(f"{error:29.4f}{score:7.2f}" for error, score in rows[-1]), flush=True)
    errors, scores = (np.array(rows)[:, 0] - np.array(rows)[:, 1]).T
    print(
        f"The knowledge gradient finds the lower held-out error in {np.sum(errors < 0)} of {len(rows)} seeds"
        f" and the better fill in {np.sum(scores > 0)}, by {scores.mean():+.2f} dB on average."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=["sweep", "policies"])
    parser.add_argument("folder", type=Path, help="images of one size")
    parser.add_argument("--side", type=int, default=64, help="of the crop at their centre")
    parser.add_argument("--images", type=int, default=12)
    parser.add_argument("--seeds", type=int, help="3 for the sweep and 8 for the policies")
    parser.add_argument("--trials", type=int)
    parser.add_argument("--picture", type=Path, default=Path(__file__).parents[1] / "docs/images/kept.png")
    options = parser.parse_args()
    stack = images(options.folder, options.images)
    crop = stack[tuple(slice((n - options.side) // 2, (n + options.side) // 2) for n in stack.shape[:2])]
    print(f"{crop.shape}, 30% observed")
    {"sweep": sweep, "policies": policies}[options.experiment](crop, options)
