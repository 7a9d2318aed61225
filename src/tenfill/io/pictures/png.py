"""What PNG needs beyond Pillow: 16-bit colour, repeated frames, and metadata of every kind."""

import struct
import zlib
from collections.abc import Iterator
from fractions import Fraction
from io import BytesIO
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from tenfill.io.formats import missing_extra

_SIGNATURE = 8  # bytes
_BIT_DEPTH = 24  # its offset in the file
_LONGEST = 65535  # either term of a frame's delay, which is a fraction of seconds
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


def encode(frames: np.ndarray, durations: list[float], plays: int, **settings: Any) -> bytes:
    if frames.dtype == np.uint16 and frames.shape[-1] > 1:
        import imagecodecs

        return bytes(imagecodecs.png_encode(frames[0]))
    first = _still(frames[0], **settings)
    if len(frames) == 1:
        return first
    # Frame by frame, because Image.save merges repeated frames.
    header, *body, end = _chunks(first)
    chunks = [header, *(chunk for chunk in body if chunk[4:8] != b"IDAT")]
    chunks.append(_chunk(b"acTL", struct.pack(">II", len(frames), plays)))
    sequence = count()
    for index, (frame, duration) in enumerate(zip(frames, durations, strict=True)):
        top, left, part = _changed_part(frames[index - 1], frame) if index else (0, 0, frame)
        control = (next(sequence), part.shape[1], part.shape[0], left, top, *_delay(duration))
        # The two zero bytes say that the part replaces what is under it, and stays.
        chunks.append(_chunk(b"fcTL", struct.pack(">5I2H2x", *control)))
        for chunk in _chunks(_still(part)) if index else body:
            if chunk[4:8] == b"IDAT":
                chunks.append(_chunk(b"fdAT", next(sequence).to_bytes(4) + chunk[8:-4]) if index else chunk)
    return b"".join([first[:_SIGNATURE], *chunks, end])


def _still(pixels: np.ndarray, **settings: Any) -> bytes:
    buffer = BytesIO()
    picture(pixels).save(buffer, "PNG", **settings)
    return buffer.getvalue()


def _changed_part(before: np.ndarray, frame: np.ndarray) -> tuple[int, int, np.ndarray]:
    """The top, left and pixels of the box that differs. A frame needs at least one pixel."""
    left, top, right, bottom = Image.fromarray((before != frame).any(axis=-1)).getbbox() or (0, 0, 1, 1)
    return top, left, frame[top:bottom, left:right]


def _delay(milliseconds: float) -> tuple[int, int]:
    seconds = min(milliseconds / 1000, _LONGEST)
    return Fraction(seconds).limit_denominator(int(_LONGEST / max(seconds, 1))).as_integer_ratio()


def _chunk(kind: bytes, content: bytes) -> bytes:
    return len(content).to_bytes(4) + kind + content + zlib.crc32(kind + content).to_bytes(4)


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
