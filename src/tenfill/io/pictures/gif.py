"""Writing GIF, where a frame has 256 colours: those observed, then the best for the fills."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import GifImagePlugin, Image
from scipy.cluster.vq import vq

_COLOURS = 256
_TRANSPARENT = _COLOURS - 1
_KEEP, _CLEAR = 1, 2  # what becomes of a frame before the next is drawn


def can_hold(frames: np.ndarray) -> bool:
    """Frames drawn over one another can show more colours than one palette has."""
    room = _COLOURS - (not _opaque(frames).all())
    return all(len(_distinct(frame[_opaque(frame)])[0]) <= room for frame in frames)


def save(
    path: Path,
    old: np.ndarray,
    new: np.ndarray,
    durations: list[float],
    info: Mapping[Any, Any],
    missing: float | None,
) -> None:
    # Frame by frame, because Image.save merges repeated frames.
    gaps_left = not _opaque(new).all()
    settings: dict[str, Any] = (
        {"transparency": _TRANSPARENT, "disposal": _CLEAR} if gaps_left else {"disposal": _KEEP}
    )
    frames = [_indexed(*pair, _COLOURS - gaps_left, missing) for pair in zip(old, new, strict=True)]
    frames[0].info["version"] = b"89a"
    header, _ = GifImagePlugin.getheader(frames[0], info={key: info.get(key) for key in ("loop", "comment")})
    with path.open("wb") as file:
        file.writelines(header)
        for frame, duration in zip(frames, durations, strict=True):
            file.writelines(
                GifImagePlugin.getdata(frame, duration=duration, include_color_table=True, **settings)
            )
        file.write(b";")


def _indexed(old: np.ndarray, new: np.ndarray, room: int, missing: float | None) -> Image.Image:
    shown = _opaque(new)
    filled = shown & (old != new).any(axis=-1)
    indices = np.full(shown.shape, _TRANSPARENT, np.uint8)
    palette, indices[shown & ~filled] = _distinct(new[shown & ~filled])
    if filled.any():
        fills, which = _distinct(new[filled])
        spare = room - len(palette)
        if spare:
            extra = fills if len(fills) <= spare else _quantise(new[filled][:, :3], spare)
            palette = np.concatenate([palette, extra])
        usable = np.flatnonzero((palette != missing).all(axis=1))
        indices[filled] = usable[vq(fills.astype(float), palette[usable].astype(float))[0]][which]
    image = Image.fromarray(indices)
    image.putpalette(palette.tobytes().ljust(3 * _COLOURS, b"\0"))
    return image


def _quantise(pixels: np.ndarray, count: int) -> np.ndarray:
    palette = Image.fromarray(np.ascontiguousarray(pixels[None])).quantize(count).getpalette()
    return np.array(palette, np.uint8).reshape(-1, 3)[:count]


def _distinct(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The colours of a list of pixels, and which one each has."""
    shifts = np.array([16, 8, 0], np.uint32)
    codes, which = np.unique(pixels[:, :3] @ (1 << shifts), return_inverse=True)
    return (codes[:, None] >> shifts).astype(np.uint8), which


def _opaque(pixels: np.ndarray) -> np.ndarray:
    return pixels[..., -1] > 0 if pixels.shape[-1] == 4 else np.ones(pixels.shape[:-1], bool)
