"""TIFF files of one grid: the axes of one file, and then time, as in any folder of images."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import rasterio

from tenfill.errors import InputError
from tenfill.io import formats
from tenfill.io.many.files import FileSeries
from tenfill.io.many.stamps import account, stamps_of
from tenfill.io.pictures.folder import stacked
from tenfill.io.source import Member, ReadOptions, Source, Update


def read(series: FileSeries, options: ReadOptions) -> Source:
    sources = {file: formats.read(file, options) for file in series.all}
    _check_grids(series.all)
    stamps = stamps_of(series.all, _tags, options.day_first)
    order = np.argsort(stamps.values)
    files, written = [series.all[at] for at in order], set(series.files)
    whole = stacked({file: sources[file] for file in files})
    hints = replace(
        whole.hints[""],
        times=stamps.values[order],
        unasked={None: np.array([file not in written for file in files])},
        facts=account(stamps, len(series.files), len(series.history)),
    )

    def share(at: int, updates: Mapping[str, Update]) -> dict[str, Update]:
        update = updates[""]
        return {"": Update(update.values[..., at], {k: x[..., at] for k, x in update.companions.items()})}

    members = {file: Member(sources[file], partial(share, at)) for at, file in enumerate(files)}
    return replace(whole, hints={"": hints}, members=members)


def are_dated_maps(files: Sequence[Path]) -> bool:
    with _opened(files[0]) as first:
        is_map = first.crs or not first.transform.is_identity
    return bool(is_map) and len(files) > 1 and stamps_of(files, _tags).are_dates


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    quietly = warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning)
    with quietly, rasterio.open(path) as file:
        yield file


def _tags(path: Path) -> dict[str, str]:
    with _opened(path) as file:
        return file.tags(ns="IMAGERY") | file.tags() | file.tags(1)


def _check_grids(files: Sequence[Path]) -> None:
    with _opened(files[0]) as first:
        for path in files[1:]:
            with _opened(path) as other:
                # From the pixels of one to those of the other.
                moved = np.subtract(~first.transform * other.transform * other.shape[::-1], other.shape[::-1])
                shifted = ~first.transform * other.transform * (0, 0)
                if other.crs != first.crs or np.abs([*moved, *shifted]).max() > 0.01:
                    raise InputError(
                        f"{path} lies on another grid than {files[0]}. Warp them to one, as gdalwarp does."
                    )
                if other.count == first.count and (other.scales, other.offsets) != (
                    first.scales,
                    first.offsets,
                ):
                    raise InputError(
                        f"{path} has another scale or offset than {files[0]}. "
                        "Unscale them, as gdal_translate -unscale does."
                    )
