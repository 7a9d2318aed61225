"""TIFF stacks, through tifffile. The file is copied and its pixels replaced, so every tag survives."""

import re
import shutil
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

import numpy as np
from scipy.cluster.vq import vq
from tifffile import COMPRESSION, EXTRASAMPLE, FILLORDER, PHOTOMETRIC, TiffFile, TiffPage, imwrite

from tenfill.containers.cube import Storage, range_of
from tenfill.containers.hints import Hints
from tenfill.errors import InputError
from tenfill.io.patching import as_numbers
from tenfill.io.pictures.alpha import colours, repaint
from tenfill.io.pictures.sidecars import sidecars
from tenfill.io.source import ReadOptions, Source, Update

_GDAL_TAGS = (
    "GeoKeyDirectoryTag",
    "ModelTiepointTag",
    "ModelTransformationTag",
    "GDAL_METADATA",
    "GDAL_NODATA",
)
_FILE_NAME = re.compile(r"""(<(?:\w+:)?UUID\s+FileName=)(["']).*?\2""")
_RAMP_STEP = 16  # of 255: the most that neighbours in a ramp of colours differ by
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_LOSSLESS = {
    COMPRESSION[name]
    for name in ("NONE", "LZW", "ADOBE_DEFLATE", "DEFLATE", "PACKBITS", "LZMA", "ZSTD", "PNG")
}


def read(path: Path, options: ReadOptions) -> Source:
    with TiffFile(path) as file:
        first = file.pages.first
        stacks = _stacks(file)
        is_palette = first.photometric == PHOTOMETRIC.PALETTE
        is_map = any(tag in first.tags for tag in _GDAL_TAGS) or (_has_gdal_files(path) and not is_palette)
        if is_map and len(stacks) == len(stacks[0]) == 1:  # GDAL sees only one page
            from tenfill.io.pictures import geotiff

            return geotiff.read(path, options)
        if len({(stack.shape, stack.dtype) for stack in stacks}) > 1:
            raise InputError(f"{path} holds images of different sizes or types. Save one stack to a file.")
        if any(
            page is None or page.parent is not file
            for stack in stacks
            if not stack.is_truncated
            for page in stack
        ):
            raise InputError(
                f"{path} is one of several files that make up a stack. Save the stack as one file."
            )
        stored = np.stack([stack.asarray() for stack in stacks]) if len(stacks) > 1 else stacks[0].asarray()
        axes, page = stacks[0].axes, stacks[0].keyframe
        markers = _nodata(page, stored.dtype)
        # In microscopy, a palette only colours measurements for display.
        palette = _palette(page) if is_palette and not (file.is_imagej or file.is_ome) else None
        orientation = int(page.tags.valueof("Orientation", 1)) if axes.startswith("YX") else 1
    has_alpha = "S" in axes and bool(page.extrasamples) and page.extrasamples[-1] in _ALPHAS
    samples = axes.find("S") - len(axes)
    pixels = np.moveaxis(stored, samples, -1) if has_alpha else stored[..., None]

    def check(target: Path) -> None:
        if page.bitspersample != 8 * stored.itemsize or (
            page.is_subsampled and page.compression in _LOSSLESS
        ):
            raise InputError(
                f"{path} packs its samples in a way that cannot be written. Name the output .npy."
            )

    def write(target: Path, updates: Mapping[str, Update]) -> None:
        if palette is None:
            painted = repaint(pixels, has_alpha, updates[""].values)
            new = np.moveaxis(painted, -1, samples) if has_alpha else painted
        else:
            new = _nearest_entries(stored, palette, updates[""].values, options.missing)
        shutil.copyfile(path, target)
        with TiffFile(target, mode="r+") as copy:
            stacks = _stacks(copy)
            for stack, values in zip(stacks, new.reshape(len(stacks), -1), strict=True):
                _replace_stack(copy, stack, values)
            if copy.is_ome:
                _point_at_itself(copy, target.name)

    def write_companion(target: Path, array: np.ndarray) -> None:
        imwrite(target, as_numbers(array), photometric="minisblack")

    if palette is not None:
        rgb = palette[stored]
        return Source(
            {"": rgb}, write, write_companion, check, rounding=(stored.ndim,), orientation=orientation
        )
    values = colours(pixels, has_alpha)
    values = np.ma.masked_equal(values, *markers) if markers else values
    hints = {"": Hints.bare(Storage(markers=markers))}
    return Source({"": values}, write, write_companion, check, hints, orientation=orientation)


def _has_gdal_files(path: Path) -> bool:
    return bool(sidecars(path, path)) or any(
        file.exists() for file in (Path(f"{path}.msk"), path.with_suffix(".tab"), path.with_suffix(".RPB"))
    )


def _nodata(page: TiffPage, dtype: np.dtype) -> tuple[Any, ...]:
    """tifffile gives 0 for many a valid marker, such as 32767 in 16 bits."""
    if "GDAL_NODATA" not in page.tags:
        return ()
    marker = float(page.tags["GDAL_NODATA"].value.replace(",", "."))
    low, high = range_of(dtype)
    if dtype.kind == "f":
        return (dtype.type(np.clip(marker, low, high)) if np.isfinite(marker) else marker,)
    return (dtype.type(marker),) if low <= marker <= high and marker.is_integer() else ()


def _palette(page: TiffPage) -> np.ndarray | None:
    """The colour of each index. None for a ramp, along which the indices themselves can be filled."""
    if page.colormap is None or page.samplesperpixel > 1 or page.bitspersample == 1:
        return None
    table = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
    steps = np.abs(np.diff(table.astype(int), axis=0)).max(axis=1)
    # A ramp may mark its ends with other colours, and be padded.
    is_ramp = np.count_nonzero(steps > _RAMP_STEP) <= 3 < np.count_nonzero(steps) / 4
    return None if is_ramp else table.astype(np.uint8)


def _nearest_entries(
    indices: np.ndarray, palette: np.ndarray, new: np.ndarray, missing: float | None
) -> np.ndarray:
    filled, chosen = (palette[indices] != new).any(axis=-1), indices.copy()
    if filled.any():
        used = np.unique(indices)
        used = used[(palette[used] != missing).all(axis=1)]
        chosen[filled] = used[vq(new[filled].astype(float), palette[used].astype(float))[0]]
    return chosen


def _point_at_itself(file: TiffFile, name: str) -> None:
    """OME's XML may name the file of each plane, and readers would then fetch the planes from the input."""
    tag = file.pages.first.tags["ImageDescription"]
    xml = _FILE_NAME.sub(lambda match: match[1] + quoteattr(name), tag.value)
    if xml != tag.value:
        tag.overwrite(xml.encode())


def _stacks(file: TiffFile) -> list[Any]:
    """All but thumbnails and masks. A stack that was saved page by page has a series for each."""
    return [stack for stack in file.series if not (stack.keyframe.is_reduced or stack.keyframe.is_mask)]


def _replace_stack(file: TiffFile, stack: Any, values: np.ndarray) -> None:
    if stack.dataoffset is not None:  # one run of plain pixels, perhaps with no entry for each page
        file.filehandle.seek(stack.dataoffset)
        file.filehandle.write(values.astype(values.dtype.newbyteorder(file.byteorder), copy=False).data)
        return
    pages = [page.aspage() for page in stack]
    for page, pixels in zip(pages, values.reshape(len(pages), -1), strict=True):
        _replace_page(file, page, pixels.reshape(page.shape))


def _replace_page(file: TiffFile, page: TiffPage, pixels: np.ndarray) -> None:
    """Encode the page as it was, then put each strip or tile where it fits, or else at the end."""
    lossless = page.compression in _LOSSLESS
    buffer = BytesIO()
    imwrite(
        buffer,
        pixels,
        byteorder=file.byteorder,
        photometric="minisblack",
        planarconfig=page.planarconfig if page.samplesperpixel > 1 else None,
        tile=page.tile,
        rowsperstrip=page.rowsperstrip,
        compression=page.compression if lossless else COMPRESSION.ADOBE_DEFLATE,
        predictor=page.predictor,
        volumetric=page.imagedepth > 1,
    )
    buffer.seek(0)
    with TiffFile(buffer) as encoded:
        starts, sizes = encoded.pages.first.dataoffsets, encoded.pages.first.databytecounts

    content = buffer.getvalue()
    if page.fillorder == FILLORDER.LSB2MSB:
        content = np.packbits(np.unpackbits(np.frombuffer(content, np.uint8)), bitorder="little").tobytes()

    offsets = []
    shared = len(set(page.dataoffsets)) < len(page.dataoffsets)
    for start, size, offset, room in zip(starts, sizes, page.dataoffsets, page.databytecounts, strict=True):
        file.filehandle.seek(*((offset, 0) if size <= room and not shared else (0, 2)))
        offsets.append(file.filehandle.tell())
        file.filehandle.write(content[start : start + size])
    unit, wide = "Tile" if page.is_tiled else "Strip", "Q" if file.is_bigtiff else "I"
    page.tags[f"{unit}Offsets"].overwrite(offsets, dtype=wide)
    page.tags[f"{unit}ByteCounts"].overwrite(sizes, dtype=wide)
    if not lossless:  # compressing again would change the observed pixels
        page.tags["Compression"].overwrite(COMPRESSION.ADOBE_DEFLATE)
        if page.photometric == PHOTOMETRIC.YCBCR:
            page.tags["PhotometricInterpretation"].overwrite(PHOTOMETRIC.RGB)
        if "YCbCrSubSampling" in page.tags:
            page.tags["YCbCrSubSampling"].overwrite((1, 1))
