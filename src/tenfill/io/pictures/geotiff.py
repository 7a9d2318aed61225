"""GeoTIFF, through rasterio: [band x] height x width."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import rasterio.shutil
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.io import MemoryFile

from tenfill.containers.cube import Coordinate, Storage
from tenfill.containers.hints import Hints
from tenfill.errors import InputError
from tenfill.io.patching import as_numbers, patch
from tenfill.io.source import ReadOptions, Source, Update

_LOSSY = ("jpeg", "ycbcr jpeg", "webp", "jxl")
# What is stored, by the type that it is read as and any number of bits.
_NARROWER = {("complex_int16", None): np.dtype(np.int16), ("float32", "16"): np.dtype(np.float16)}


def read(path: Path, options: ReadOptions) -> Source:
    with rasterio.open(path) as original:
        roles = dict(zip(original.indexes, original.colorinterp, strict=True))
        if ColorInterp.palette in roles.values():
            raise InputError(
                f"{path} holds classes with a colour table, not measurements. Fill those instead."
            )
        bands = [band for band, role in roles.items() if role != ColorInterp.alpha]
        alphas = [band for band in roles if band not in bands]
        values = original.read(bands, masked=True)
        for alpha in alphas:  # GDAL applies alpha by itself only to grey and RGB without nodata
            values[:, original.read(alpha) == 0] = np.ma.masked
        bits = original.tags(1, "IMAGE_STRUCTURE").get("NBITS")
        storage = Storage(
            _NARROWER.get((original.dtypes[0], bits)),
            markers=() if original.nodata is None else (original.nodata,),
            valid=(0, 2 ** int(bits) - 1) if bits and values.dtype.kind == "u" else (-np.inf, np.inf),
        )
        has_mask_band = original.mask_flag_enums[0] == [MaskFlags.per_dataset]
        overviews, layout = original.overviews(1), _layout(original)
        points, their_crs = original.gcps
        place = {"crs": original.crs, "transform": original.transform, "rpcs": original.rpcs}
        place |= {"crs": their_crs, "transform": None, "gcps": points} if points else {}
        has_statistics = any(key.startswith("STATISTICS_") for band in bands for key in original.tags(band))
        scales, coordinates = [original.scales[band - 1] for band in bands], _coordinates(original)

    def write(target: Path, updates: Mapping[str, Update]) -> None:
        stored = values.data.copy()
        changed = patch(stored, values, updates[""].values.reshape(values.shape))
        revealed = (changed & np.ma.getmaskarray(values)).all(axis=0)
        # GDAL patches only a plain copy well: compressed files swell, and a COG loses its layout.
        with MemoryFile() as plain, MemoryFile() as final:
            rasterio.shutil.copy(path, plain.name, driver="GTiff")
            with rasterio.open(plain.name, "r+") as draft:
                draft.write(stored, bands)
                for alpha in alphas:
                    opacity = draft.read(alpha)
                    opacity[revealed & (opacity == 0)] = (
                        255 if opacity.dtype.kind == "f" else np.iinfo(opacity.dtype).max
                    )
                    draft.write(opacity, alpha)
                if has_mask_band:
                    draft.write_mask(revealed | (draft.read_masks(1) > 0))
                if has_statistics:
                    draft.update_stats()
                if overviews:
                    draft.build_overviews(overviews, Resampling.average)
            rasterio.shutil.copy(plain.name, final.name, **layout)
            target.write_bytes(final.getbuffer())  # GDAL may only log a full disk

    def write_companion(target: Path, companion: np.ndarray) -> None:
        array = as_numbers(companion).reshape(values.shape)
        shape = dict(zip(("count", "height", "width"), array.shape, strict=True))
        with MemoryFile() as memory:
            with memory.open(driver="GTiff", dtype=array.dtype, compress="deflate", **shape, **place) as file:
                file.write(array)
                if companion.dtype != bool:
                    file.scales = scales
            target.write_bytes(memory.getbuffer())

    hints = {"": Hints({None: storage}, coordinates=dict(enumerate(coordinates, int(len(bands) > 1))))}
    return Source({"": values[0] if len(bands) == 1 else values}, write, write_companion, hints=hints)


def _coordinates(original: Any) -> tuple[Coordinate, ...]:
    """Of the middles of the rows and of the columns, unless the grid is turned or lies nowhere."""
    grid, crs = original.transform, original.crs
    if not crs or grid.b or grid.d or grid.is_identity:
        return ()
    rows, columns = (np.arange(length) + 0.5 for length in original.shape)
    down, across = ("latitude", "longitude") if crs.is_geographic else ("northing", "easting")
    units = "degrees" if crs.is_geographic else crs.linear_units
    return Coordinate(grid.f + grid.e * rows, units, down), Coordinate(
        grid.c + grid.a * columns, units, across
    )


def _layout(original: Any) -> dict[str, Any]:
    """Creation options that give a copy the same structure, and never a lossy compression."""
    structure = original.tags(ns="IMAGE_STRUCTURE")
    compression = structure.get("COMPRESSION", "none").lower()
    layout = {
        "compress": "deflate" if compression in _LOSSY else compression,
        "bigtiff": "if_safer",
        "num_threads": "all_cpus",
    }
    predictor = structure.get("PREDICTOR", "1")
    height, width = original.block_shapes[0]
    if structure.get("LAYOUT") == "COG":
        return layout | {
            "driver": "COG",
            "blocksize": width,
            "predictor": {"1": "no", "2": "standard", "3": "floating_point"}[predictor],
            "overviews": "force_use_existing",
        }
    if original.profile.get("tiled"):
        layout |= {"tiled": "yes", "blockxsize": width}
    return layout | {
        "driver": "GTiff",
        "blockysize": height,
        "predictor": predictor,
        "interleave": structure.get("INTERLEAVE", "band"),
        "copy_src_overviews": bool(original.overviews(1)),
    }
