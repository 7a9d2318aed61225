"""Which files are meant by the names, folders and patterns on a command line."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from glob import glob
from pathlib import Path

from tenfill.errors import InputError
from tenfill.io.formats import FOLDER, NETCDF, TIFF, Format, format_of, is_image, natural_order


@dataclass(frozen=True)
class FileSeries:
    files: tuple[Path, ...]  # that are filled and written
    history: tuple[Path, ...] = ()  # that only inform them
    folder: Path | None = None  # if the files were given as that

    @cached_property
    def all(self) -> tuple[Path, ...]:
        return (*self.history, *self.files)

    @property
    def format(self) -> Format:
        return format_of(self.files[0])

    @property
    def name(self) -> str:
        return str(self)

    def __str__(self) -> str:
        first, *others = self.files
        return str(self.folder or (f"{first} to {others[-1]}" if others else first))


def locate(paths: Sequence[Path], history: Sequence[Path] = ()) -> Path | FileSeries:
    """One path stays as it is, unless it is a folder of NetCDF files or of dated maps."""
    paths = [match for path in paths for match in _matches(path)]
    alone = len(paths) == 1 and not history
    if alone and not _is_series(paths[0]):
        return paths[0]
    files = _files(paths)
    # So a whole archive can be the history of its newest file.
    earlier = {place: file for place, file in _files(history).items() if place not in files}
    series = FileSeries(tuple(files.values()), tuple(earlier.values()), paths[0] if alone else None)
    for file in series.all:
        if format_of(file) not in (NETCDF, TIFF):
            raise InputError(
                f"Only NetCDF and TIFF files are joined along time, and {file} is neither. "
                "Fill it by itself, or put pictures in a folder."
            )
        if format_of(file) is not series.format:
            raise InputError(f"{file} and {series.files[0]} differ in format. Give files of one format.")
    return series


def _matches(path: Path) -> list[Path]:
    """A pattern may be quoted, as it must be where the files are too many for one command line."""
    found = [] if path.exists() else glob(str(path), recursive=True)  # noqa: PTH207
    return [Path(each) for each in found] or [path]


def _files(paths: Iterable[Path]) -> dict[Path, Path]:
    """In natural order and once each, by where they really are."""
    files = []
    for path in (match for each in paths for match in _matches(each)):
        inside = _within(path) if format_of(path) is FOLDER else [path]
        if not inside:
            raise InputError(f"{path} holds no NetCDF or TIFF files. Check the name.")
        files += inside
    return {file.resolve(): file for file in sorted(files, key=natural_order)}


def _within(folder: Path) -> list[Path]:
    files = [file for file in folder.iterdir() if file.is_file() and not file.name.startswith(".")]
    return max((list(filter(kind.suffix_of, files)) for kind in (NETCDF, TIFF)), key=len)


def _is_series(path: Path) -> bool:
    if format_of(path) is not FOLDER or not (files := _within(path)):
        return False
    images = sum(map(is_image, path.iterdir()))
    if format_of(files[0]) is NETCDF:
        return len(files) >= images  # each may have a preview
    # Other folders may hold bands or slices. Whatever goes wrong here is told when they are read as such.
    with suppress(Exception):
        from tenfill.io.many.rasters import are_dated_maps

        return len(files) == images and are_dated_maps(files)
    return False
