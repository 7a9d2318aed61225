"""Where the files of a series go. None is moved into place until all are whole."""

import os
import shutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tenfill.atomic import atomic, check_lasting, check_writable
from tenfill.errors import InputError
from tenfill.io.formats import FORMATS
from tenfill.io.many.files import FileSeries
from tenfill.io.output import Output, check_output, named
from tenfill.io.pictures.sidecars import sidecars
from tenfill.io.source import Source, Update


@dataclass(frozen=True)
class Outputs:
    folder: Path
    outputs: Mapping[Path, Output]  # by input
    # What a folder of images gets besides: its other files, and each companion as one array beside it.
    copies: Mapping[Path, Path] = field(default_factory=dict)
    arrays: Mapping[str, Path] = field(default_factory=dict)

    @property
    def path(self) -> Path:
        """What the work is kept beside. That is within the folder, which may be a disk of its own."""
        return self.folder / next(iter(self.outputs.values())).path.name

    @property
    def files(self) -> list[Path]:
        own = (file for output in self.outputs.values() for file in output.files)
        return [*own, *self.copies.values(), *self.arrays.values()]

    def check(self, source: Source) -> None:
        for file, output in self.outputs.items():
            output.check(source.members[file].source)

    def write(self, source: Source, updates: Mapping[str, Update]) -> None:
        from tenfill.io.cubes import npy

        is_new = not self.folder.exists()
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            with atomic(self.path, merging=True) as draft:
                for file, output in self.outputs.items():
                    member = source.members[file]
                    output.draft(member.source, member.share(updates), self.folder, draft.parent)
                for file, copy in self.copies.items():
                    shutil.copyfile(file, draft.with_name(copy.name))
                for name, file in self.arrays.items():
                    with atomic(file) as array:
                        npy.save(array, updates[""].companions[name])
        finally:
            if is_new:
                with suppress(OSError):  # it is not empty
                    self.folder.rmdir()


def check_outputs(
    series: FileSeries, path: Path, force: bool, companions: Collection[str], version: str
) -> Output | Outputs:
    """`path` is a folder, which may hold other days already. For one file it may be a file."""
    first, kind = series.files[0], series.format
    as_file = partial(check_output, force=force, companions=companions)
    if path.is_dir() or not any(other.suffix_of(path) for other in FORMATS):
        target: Output | Outputs = _into_folder(series, path, companions, version)
    elif kind.bare and path.suffix.lower() == ".npy" and not series.history:
        target = as_file(series.folder or first, named(path, version))
    elif len(series.files) == 1 and path.suffix.lower() != ".npy":
        target = Outputs(path.parent, {first: as_file(first, named(path, version))})
    else:
        raise InputError(f"{series} is written back file by file. Name a folder for the output, not {path}.")
    inputs = {file.resolve() for file in series.all}
    for file in target.files:
        if file.resolve() in inputs:
            raise InputError(f"Writing {file} would change an input. Choose another folder.")
    for file in target.files:
        if file.is_dir():
            raise InputError(f"{file} is a folder. Choose another name.")
        if os.path.lexists(file.parent):
            check_writable(file, force=force)
    return target


def _distinct_names(files: Sequence[Path]) -> list[Path]:
    """With as many of their folders as tell them apart."""
    if len({file.name for file in files}) == len(files):
        return [Path(file.name) for file in files]
    places = [Path(os.path.normpath(file.absolute())) for file in files]
    root = os.path.commonpath(places)
    return [place.relative_to(root) for place in places]


def _into_folder(series: FileSeries, folder: Path, companions: Collection[str], version: str) -> Outputs:
    if not os.path.lexists(folder):
        check_writable(folder, force=False)
    elif not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the output.")
    check_lasting(folder)
    folder, is_bare, outputs = folder / version, series.format.bare, {}
    for file, name in zip(series.files, _distinct_names(series.files), strict=True):
        # In folders of their own, companions are not taken for steps of the series.
        files = {companion: folder / companion / name for companion in companions if is_bare}
        outputs[file] = Output(folder / name, files, sidecars(file, folder / name) if is_bare else {}, False)
    if version or not (is_bare and series.folder):
        return Outputs(folder, outputs)
    known = {*outputs, *(sidecar for output in outputs.values() for sidecar in output.sidecars)}
    others = {file: folder / file.name for file in series.folder.iterdir() if file.is_file()}
    arrays = {name: Path(f"{named(folder, name)}.npy") for name in companions}
    return Outputs(
        folder, outputs, {file: copy for file, copy in others.items() if file not in known}, arrays
    )
