"""What PNG needs beyond Pillow: 16-bit colour, repeated frames, and metadata of every kind."""

from collections.abc import Iterator
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import Disposal

from tenfill.io.formats import missing_extra

_SIGNATURE = 8  # bytes
_BIT_DEPTH = 24  # its offset in the file
_METADATA = b"cHRM cICP eXIf gAMA iCCP iTXt pHYs sRGB tEXt tIME zTXt".split()


def is_too_deep_for_pillow(path: Path, image: Image.Image) -> bool:
    """Pillow silently cuts all but plain grey to 8 bits."""
    with path.open("rb") as file:
        return file.read(_BIT_DEPTH + 1)[-1] == 16 and (image.mode != "I;16" or image.has_transparency_data)


def decode_deep(path: Path) -> np.ndarray:
    try:
        import imagecodecs
    except ModuleNotFoundError as error:
        raise missing_extra(path, error, "tiff") from error
    return np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))


def picture(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)


def encode(frames: np.ndarray, durations: list[float], **settings: Any) -> bytes:
    if frames.dtype == np.uint16 and frames.shape[-1] > 1:
        import imagecodecs

        return bytes(imagecodecs.png_encode(frames[0]))
    # Pillow merges a repeated frame into the one before, unless their disposals differ.
    disposals = [Disposal.OP_NONE]
    for before, frame in pairwise(frames):
        repeated = disposals[-1] == Disposal.OP_NONE and np.array_equal(before, frame)
        disposals.append(Disposal.OP_PREVIOUS if repeated else Disposal.OP_NONE)
    first, *rest = map(picture, frames)
    buffer = BytesIO()
    first.save(
        buffer,
        "PNG",
        save_all=bool(rest),
        append_images=rest,
        duration=durations,
        disposal=disposals,
        **settings,
    )
    return buffer.getvalue()


def with_metadata(encoded: bytes, original: Path) -> bytes:
    header, *rest = _chunks(encoded)
    metadata = [chunk for chunk in _chunks(original.read_bytes()) if chunk[4:8] in _METADATA]
    return b"".join([encoded[:_SIGNATURE], header, *metadata, *rest])


def _chunks(encoded: bytes) -> Iterator[bytes]:
    start = _SIGNATURE
    while start < len(encoded):
        end = start + 12 + int.from_bytes(encoded[start : start + 4], "big")
        yield encoded[start:end]
        start = end
