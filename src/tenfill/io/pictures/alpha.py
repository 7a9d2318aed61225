"""Pixels whose last channel may be alpha. A wholly transparent pixel is a gap."""

import numpy as np

from tenfill.io.patching import patch


def colours(pixels: np.ndarray, has_alpha: bool) -> np.ndarray:
    """The channels that hold data, masked where transparent. Grey has no axis of channels."""
    values = pixels
    if has_alpha:
        values = pixels[..., :-1]
        values = np.ma.MaskedArray(values, np.broadcast_to(pixels[..., -1:] == 0, values.shape).copy())
    return values[..., 0] if values.shape[-1] == 1 else values


def repaint(pixels: np.ndarray, has_alpha: bool, new: np.ndarray) -> np.ndarray:
    """A copy of `pixels` with new colours, opaque where a gap was filled."""
    painted = pixels.copy()
    stored = np.ma.getdata(colours(painted, has_alpha))
    changed = patch(stored, colours(pixels, has_alpha), new)
    if has_alpha:
        alpha = painted[..., -1]
        filled = (alpha == 0) & changed.reshape(*alpha.shape, -1).all(axis=-1)
        alpha[filled] = 1 if alpha.dtype.kind == "f" else np.iinfo(alpha.dtype).max
    return painted
