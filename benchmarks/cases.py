"""Thirteen bare arrays, beside the recorded errors of low-rank methods and interpolation."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import scorecard
from judging import Job
from measuring import images, sampled


def array(folder: Path, name: str, key: str = "truth") -> np.ndarray:
    with np.load(folder / "arrays" / f"{name}.npz") as archive:
        return archive[key]


def case(truth: np.ndarray, hidden: np.ndarray) -> Job:
    return Job(truth.astype(np.float32, order="C"), np.broadcast_to(hidden, truth.shape))


def scattered(truth: np.ndarray, seen: float) -> Job:
    return case(truth, np.isnan(sampled(truth, seen)))


def with_its_mask(folder: Path, name: str) -> Job:
    return case(array(folder, name), ~array(folder, name, "observed"))


def stripes(folder: Path) -> Job:
    """Each detector, which is a column of a band, is dead by the toss of a coin. So are three inner bands."""
    scene, rng = array(folder, "samson"), np.random.default_rng(0)
    dead = rng.random(scene.shape[1:]) >= 0.5
    dead[:, 2 + rng.choice(scene.shape[2] - 4, 3, replace=False)] = True
    return case(scene, dead)


def transdim(*shape: int) -> np.ndarray:
    """The draws that transdim's experiments hide cells by."""
    return np.random.RandomState(1000).random_sample(shape)


def counted(counts: np.ndarray, hidden: np.ndarray) -> Job:
    """A count of zero is no reading."""
    return case(np.where(counts > 0, counts, np.nan), hidden)


def metro(folder: Path, hidden: np.ndarray) -> Job:
    """Station, time of day, day."""
    return counted(array(folder, "hangzhou").swapaxes(1, 2), hidden)


def clouds(folder: Path) -> Job:
    """The three clearest days also get the clouds of the fifth to the seventh clearest."""
    sea = array(folder, "alboran")
    covered = np.isnan(sea)
    days, hidden = np.argsort(covered.sum(axis=(1, 2))), np.zeros_like(covered)
    hidden[days[:3]] = covered[days[4:7]]
    return replace(case(sea, hidden), options={"skip": covered.all(axis=0)})


CASES: scorecard.Jobs = {
    "photos": lambda folder: scattered(images(folder / "bsd50")[96:224, 144:336, :, ::4], 0.3),
    "airplane": lambda folder: with_its_mask(folder, "airplane"),
    "video": lambda folder: scattered(array(folder, "carphone"), 0.1),
    "multispectral": lambda folder: scattered(array(folder, "multispectral"), 0.1),
    "stripes": stripes,
    "mri": lambda folder: scattered(array(folder, "mri"), 0.3),
    "metro-random": lambda folder: metro(folder, transdim(80, 108, 25) <= 0.7),
    "metro-days": lambda folder: metro(folder, transdim(80, 1, 25) <= 0.3),
    "metro-blackout": lambda folder: metro(folder, transdim(25, 18).repeat(6, axis=1).T <= 0.3),
    "parking": lambda folder: counted(array(folder, "birmingham"), transdim(30, 77, 18) <= 0.4),
    "clouds": clouds,
    "air": lambda folder: with_its_mask(folder, "beijing_pm25"),
    "fluorescence": lambda folder: scattered(array(folder, "amino"), 0.1),
}

if __name__ == "__main__":
    scorecard.main(__doc__, CASES)
