"""One picture or an animation, through Pillow: height x width [x colour] [x frame]."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageSequence

from tenfill.containers.cube import Storage
from tenfill.containers.hints import Hints
from tenfill.errors import InputError
from tenfill.io.pictures import gif, png
from tenfill.io.pictures.alpha import colours, repaint
from tenfill.io.source import ReadOptions, Source, Update


def read(path: Path, options: ReadOptions) -> Source:
    with Image.open(path) as image:
        info = dict(image.info)
        frames, durations = _decode(path, image)  # frame x height x width x channel
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    has_alpha = frames.shape[-1] in (2, 4)
    animated = len(frames) > 1
    bilevel = image.mode == "1" and not has_alpha

    def check(target: Path) -> None:
        suffix = target.suffix.lower()
        if suffix in (".png", ".apng"):
            return
        # Pillow drops repeated frames from WebP, and alpha from BMP.
        loses = {".webp": animated, ".bmp": has_alpha}.get(suffix)
        if suffix != path.suffix.lower() or loses or (suffix == ".gif" and not gif.can_hold(frames)):
            raise InputError(f"{suffix} may not keep all of {path.name}. Name the output .png.")

    def write(target: Path, updates: Mapping[str, Update]) -> None:
        new = updates[""].values
        new = new.transpose(-1, *range(new.ndim - 1)) if animated else new[None]
        painted = repaint(frames, has_alpha, new)
        painted = painted.astype(bool) if bilevel else painted
        kept = {key: info[key] for key in ("icc_profile", "exif", "xmp", "dpi") if info.get(key)}
        if target.suffix.lower() == ".gif":
            gif.save(target, frames, painted, durations, info, options.missing)
        elif target.suffix.lower() in (".png", ".apng"):
            # GIF counts repeats, if it has any; PNG and WebP count plays. 0 is for ever in each.
            loop = info.get("loop")
            plays = 1 if loop is None else loop + (image.format == "GIF" and loop > 0)
            encoded = png.encode(painted, durations, plays, **({} if image.format == "PNG" else kept))
            target.write_bytes(png.with_metadata(encoded, path) if image.format == "PNG" else encoded)
        else:
            png.picture(painted[0]).save(target, lossless=True, exact=True, **kept)

    values = colours(frames, has_alpha)
    values = values.transpose(*range(1, values.ndim), 0) if animated else values[0]
    hints = {"": Hints.bare(Storage(valid=(0, 1)))} if bilevel else {}
    rounding = (2,) if image.format == "GIF" else None
    return Source({"": values}, write, check=check, hints=hints, rounding=rounding, orientation=orientation)


def _decode(path: Path, image: Image.Image) -> tuple[np.ndarray, list[float]]:
    if image.format == "PNG" and png.is_too_deep_for_pillow(path, image):
        if getattr(image, "is_animated", False):
            raise InputError(f"{path} is an animation in 16-bit colour. Save its frames in a folder.")
        return png.decode_deep(path)[None], [0]
    if image.mode == "CMYK":
        raise InputError(f"{path} is in CMYK, which PNG cannot hold. Save it as TIFF first.")
    mode = "RGB" if image.mode == "P" or image.format == "GIF" else image.mode
    if image.has_transparency_data:
        mode = "LA" if mode in ("1", "L", "LA") else "RGBA"

    frames, durations = [], []
    # A camera's JPEG may carry a preview as a second frame.
    for frame in [image] if image.format == "MPO" else ImageSequence.Iterator(image):
        frames.append(np.atleast_3d(np.asarray(frame.convert(mode))))
        durations.append(frame.info.get("duration", 0))
    stack = np.stack(frames)
    return stack.astype(np.uint8) if mode == "1" else stack, durations
