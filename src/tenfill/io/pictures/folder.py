"""A folder of images of one size: the axes of one image, then an axis of images."""

import shutil
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from tenfill.containers.cube import Storage
from tenfill.containers.hints import Hints
from tenfill.errors import InputError
from tenfill.io import formats
from tenfill.io.pictures.sidecars import copy_sidecar, sidecars
from tenfill.io.source import ReadOptions, Source, Update


def read(path: Path, options: ReadOptions) -> Source:
    files = sorted((file for file in path.iterdir() if file.is_file()), key=formats.natural_order)
    images = [file for file in files if formats.is_image(file)]
    if not images:
        raise InputError(f"{path} holds no images and is not a Zarr store. Name the file or folder to fill.")
    with ThreadPoolExecutor() as pool:
        sources = list(pool.map(lambda image: formats.read(image, options), images))
    whole = stacked(dict(zip(images, sources, strict=True)))
    names = [_lossless_name(image) for image in images]

    def check(target: Path) -> None:
        for source, name in zip(sources, names, strict=True):
            if source.check:
                source.check(target / name)

    def write(target: Path, updates: Mapping[str, Update]) -> None:
        def write_image(index: int) -> None:
            write = sources[index].write
            assert write
            write(target / names[index], {"": Update(updates[""].values[..., index])})

        target.mkdir()
        for file in set(files) - set(images):
            shutil.copyfile(file, target / file.name)
        for image, name in zip(images, names, strict=True):
            for sidecar, copy in sidecars(image, target / name).items():
                copy_sidecar(sidecar, copy)
        with ThreadPoolExecutor() as pool:
            list(pool.map(write_image, range(len(images))))

    def reopen(target: Path, updates: Mapping[str, Update]) -> Source:
        def reopen_image(source: Source, name: str) -> Source:
            assert source.reopen
            return source.reopen(target / name, updates)

        with ThreadPoolExecutor() as pool:
            return stacked(dict(zip(images, pool.map(reopen_image, sources, names), strict=True)))

    return replace(whole, write=write, check=check, reopen=reopen)


def stacked(images: Mapping[Path, Source]) -> Source:
    """Along a last axis."""
    sources, first = list(images.values()), next(iter(images))
    arrays = [source.parts[""] for source in sources]
    for image, array in zip(images, arrays, strict=True):
        if (array.shape, array.dtype) != (arrays[0].shape, arrays[0].dtype):
            raise InputError(
                f"{image.name} is {_describe(array)}, but {first.name} is {_describe(arrays[0])}."
                " Give images of one size and kind."
            )
    stack = np.ma.stack if any(map(np.ma.isMaskedArray, arrays)) else np.stack
    coordinates = sources[0].hints.get("", Hints()).coordinates
    return Source(
        {"": stack(arrays, axis=-1)},
        hints={"": Hints({None: _strictest(sources)}, coordinates=coordinates)},
        rounding=next((source.rounding for source in sources if source.rounding), None),
        orientation=sources[0].orientation,
    )


def _strictest(sources: list[Source]) -> Storage:
    """What every one of the images can hold."""
    declared = [source.hinted("").hints.storage.get(None, Storage()) for source in sources]
    lows, highs = zip(*(storage.valid for storage in declared), strict=True)
    markers = {marker for storage in declared for marker in storage.markers}
    return Storage(markers=tuple(markers), valid=(max(lows), min(highs)))


def _lossless_name(image: Path) -> str:
    if image.suffix.lower() not in formats.IMAGE.lossy:
        return image.name
    has_namesake = any(
        image.with_suffix(suffix).exists()
        for suffix in {".png", *formats.IMAGE.lossy} - {image.suffix.lower()}
    )
    return f"{image.name if has_namesake else image.stem}.png"


def _describe(array: np.ndarray) -> str:
    return f"{' x '.join(map(str, array.shape))} {array.dtype}"
