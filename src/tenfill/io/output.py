"""Where a result goes: checked before the work, written whole after it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from tenfill.atomic import atomic, check_writable, staging_folder
from tenfill.errors import InputError
from tenfill.io.formats import FORMATS, IMAGE, PARQUET, TIFF, ZARR_ARRAY, Format, format_of, is_zarr
from tenfill.io.pictures.sidecars import copy_sidecar, sidecars
from tenfill.io.source import Source, Update


@dataclass(frozen=True)
class Output:
    path: Path
    companion_files: Mapping[str, Path]  # empty where companions go inside the file
    sidecars: Mapping[Path, Path]  # the files that place a picture on the map, and their copies
    as_npy: bool

    @property
    def files(self) -> list[Path]:
        return [self.path, *self.companion_files.values(), *self.sidecars.values()]

    def check(self, source: Source) -> None:
        """Refuse what only the contents can show, such as 16 bits for a format that has 8."""
        if source.check and not self.as_npy:
            source.check(self.path)

    def write(self, source: Source, updates: Mapping[str, Update]) -> None:
        with atomic(self.path) as draft:
            self.draft(source, updates, self.path.parent, draft.parent)

    def draft(self, source: Source, updates: Mapping[str, Update], folder: Path, drafts: Path) -> None:
        """Write its files to lie in `drafts` as they will in `folder`, and read them back."""
        from tenfill.io import guard  # NumPy would slow the command's --help
        from tenfill.io.cubes import npy

        def draft_of(file: Path) -> Path:
            draft = drafts / file.relative_to(folder)
            draft.parent.mkdir(parents=True, exist_ok=True)
            return draft

        self.check(source)
        write, reopen = (npy.write, npy.reopen) if self.as_npy else (source.write, source.reopen)
        write_companion = npy.save if self.as_npy else source.write_companion or npy.save
        assert write
        assert reopen
        write(draft_of(self.path), updates)
        for name, file in self.companion_files.items():
            write_companion(draft_of(file), updates[""].companions[name])
        for sidecar, file in self.sidecars.items():
            copy_sidecar(sidecar, draft_of(file))
        try:
            copy = reopen(draft_of(self.path), updates)
        except InputError as error:
            raise guard.mismatch(self.path, str(error.__cause__ or error).rstrip(".")) from error
        guard.verify(self.path, source, updates, copy)
        del copy  # which closes its files, so that they can move


def check_output(origin: Path, path: Path, *, force: bool = False, companions: Iterable[str] = ()) -> Output:
    """Refuse an output that cannot take the contents of `origin`, without opening either."""
    kind = format_of(origin)
    as_npy = kind.bare and path.suffix.lower() == ".npy"
    _check_apart(origin, path)
    if not as_npy:
        _check_format(kind, origin, path)
    check_writable(path, force=force)
    if path.exists():
        _check_replaceable(origin, path, origin.is_dir() and not as_npy)

    files = {}
    if kind.bare:
        suffix = ".npy" if as_npy else kind.suffix_of(path) or ""
        stem = path.name[: len(path.name) - len(suffix)]
        suffix = suffix if as_npy else kind.companion_suffix or suffix
        files = {name: path.with_name(f"{stem}_{name}{suffix}") for name in companions}
    beside = sidecars(origin, path) if kind in (IMAGE, TIFF) and not as_npy else {}
    beside = {file: copy for file, copy in beside.items() if file.resolve() != copy.resolve()}
    for file in (*files.values(), *beside.values()):
        _check_apart(origin, file)
        check_writable(file, force=force)
        if file.exists():
            _check_replaceable(origin, file, kind is ZARR_ARRAY and not as_npy)
    return Output(path, files, beside, as_npy)


def named(path: Path, version: str) -> Path:
    """sea.nii.gz, in the version "low", is sea_low.nii.gz."""
    if not version:
        return path
    path = path if path.name else path.resolve()
    suffix = max((kind.suffix_of(path) or "" for kind in FORMATS), key=len)
    cut = len(path.name) - len(suffix)
    return path.with_name(f"{path.name[:cut]}_{version}{path.name[cut:]}")


def _check_apart(origin: Path, path: Path) -> None:
    first, second = origin.resolve(), path.resolve()
    if (
        first.is_relative_to(second)
        or second.is_relative_to(first)
        or first == staging_folder(path).resolve()
    ):
        raise InputError(f"Writing {path} would change the input {origin}. Choose another name.")


def _check_format(kind: Format, origin: Path, path: Path) -> None:
    suffix = kind.suffix_of(path)
    if suffix in kind.lossy:
        raise InputError(
            f"{suffix} is lossy and would change the observed values. Name the output {kind.suffixes[0]}."
        )
    if origin.is_dir():
        if any(other.suffix_of(path) for other in FORMATS if other.module != kind.module):
            raise InputError(
                f"{origin} is written back as a folder. Leave {path.suffix} off the output's name."
            )
    elif suffix is None:
        choices = " or ".join(dict.fromkeys(kind.suffixes + ((".npy",) if kind.bare else ())))
        raise InputError(f"{origin} is written back in its own format. Name the output {choices}.")


def _check_replaceable(origin: Path, path: Path, with_folder: bool) -> None:
    """--force replaces an earlier result, never a folder of other things."""
    if path.is_dir() != with_folder:
        raise InputError(f"{path} is a {'file' if with_folder else 'folder'}. Choose another name.")
    if with_folder and not is_zarr(path):
        nested = format_of(origin) is PARQUET  # of other folders, only the files at the top are written
        names = {entry.relative_to(origin) for entry in origin.rglob("*") if nested or entry.is_file()}
        for image in [name for name in names if name.suffix.lower() in IMAGE.lossy]:
            for png in (image.with_suffix(".png"), Path(f"{image}.png")):
                names.update([png, *sidecars(origin / image, png).values()])
        for entry in path.rglob("*"):
            if entry.relative_to(path) not in names:
                raise InputError(f"Replacing {path} would delete {entry.name}. Choose another name.")
