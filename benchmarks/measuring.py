"""What the benchmarks share: data to fill, and the time and memory that a call takes."""

import ctypes
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
from PIL import Image
from scipy.ndimage import gaussian_filter


def images(folder: Path, count: int | None = None) -> np.ndarray:
    """Row, column, colour, image, in [0, 1]."""
    paths = sorted(path for path in folder.iterdir() if path.suffix.lower() in (".jpg", ".jpeg", ".png"))
    return np.stack([np.asarray(Image.open(p).convert("RGB")) for p in paths[:count]], axis=-1) / np.float32(
        255
    )


def field(shape: tuple[int, ...]) -> np.ndarray:
    """Smooth along every axis, with a little noise. Its spread is 1."""
    coarse, fine = np.random.default_rng(0).standard_normal((2, *shape), np.float32)
    smooth = gaussian_filter(coarse, 2)
    return smooth / smooth.std() + 0.05 * fine


def sampled(truth: np.ndarray, share: float = 0.3, seed: int = 0) -> np.ndarray:
    """That share of the cells, and NaN elsewhere."""
    return np.where(np.random.default_rng(seed).random(truth.shape) < share, truth, np.float32("nan"))


def psnr(guess: np.ndarray, truth: np.ndarray) -> float:
    """Clipped to the truth's range and pooled over the whole array, as in the paper's Table 1."""
    return float(
        10 * np.log10(truth.max() ** 2 / np.mean((guess.clip(0, truth.max()) - truth) ** 2, dtype=float))
    )


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # the peak, above what the process held before the call
    answer: np.ndarray | None


def _measured(call: Callable[[], np.ndarray | None]) -> Cost:
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)  # or memory that the parent freed would be used again, uncounted
    held, start = psutil.Process().memory_info().rss, time.perf_counter()
    answer = call()
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, (peak - held) / 1e6, answer)


def cost(call: Callable[[], np.ndarray | None]) -> Cost:
    """Each call gets a fork of this process, so that its peak is its own and its imports are done."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(_measured(call)))
    child.start()
    sender.close()
    measured = receiver.recv()
    child.join()
    return measured
