"""Whether an array is a still scene that things pass in front of, as a fixed camera's video is."""

import numpy as np

from tenfill.arrays import along
from tenfill.measure.survey import Survey
from tenfill.separation.bulk import median, typical


def still_axis(values: np.ndarray, found: Survey, least_noise: float) -> int | None:
    """The axis along which the scene stays still, if there are things to take off it.

    Held-out cells cannot tell: a thing's own cells predict one another, so a model gains by keeping it.
    `values` are at unit scale, and `least_noise` is the typical error of the best model that is known.
    """
    smooth = [axis for axis in found.smooth if values.shape[axis] >= 8]
    if len(smooth) < 2:
        return None
    steps = {axis: np.diff(values, axis=axis).ravel()[::7] for axis in smooth}
    axis, *others = sorted(smooth, key=lambda axis: median(np.abs(steps[axis]), 0).item())
    scene = median(values, axis)
    rest = values - scene
    rest -= median(rest, tuple(a for a in range(values.ndim) if a != axis))  # the light may change
    scene, seen = scene[scene == scene], rest == rest
    noise, contrast = typical(rest[seen]), typical(scene - median(scene, 0))
    rest = np.where(seen, rest, 0)
    rest /= np.maximum(np.abs(rest) / 5, 1)
    # A thing covers neighbouring cells at one moment and not at another. Scattered outliers do not.
    here, beside = rest[along(others[0], slice(1, None))], rest[along(others[0], slice(0, -1))]
    shared = (here.conj() * (beside - np.roll(beside, values.shape[axis] // 2, axis))).real
    power = (shared.mean() - 4 * shared.std() / np.sqrt(shared.size)) / seen.mean() ** 2
    size = np.sqrt(max(power, 0.0))
    # The scene must predict the rest closely, or about as well as any model; more so for small things.
    share, factor = (0.11, 3.5) if size > 0.3 * contrast else (0.05, 1.5)
    close = noise < max(share * contrast, factor * least_noise)
    return axis if close and noise < contrast / 5 and max(4 * noise, 0.03) < size < 2 * contrast else None
