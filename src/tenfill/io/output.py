"""Where a result goes: checked before the work, written whole after it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from tenfill.atomic import atomic, check_writable, staging_folder
from tenfill.errors import InputError
from tenfill.io.formats import FORMATS, IMAGE, ZARR_ARRAY, Format, format_of, is_zarr
from tenfill.io.source import Source, Update


@dataclass(frozen=True)
class Output:
    path: Path
    companion_files: Mapping[str, Path]  # empty where companions go inside the file
    as_npy: bool

    def check(self, source: Source) -> None:
        """Refuse what only the contents can show, such as 16 bits for a format that has 8."""
        if source.check and not self.as_npy:
            source.check(self.path)

    def write(self, source: Source, updates: Mapping[str, Update]) -> None:
        from tenfill.io.cubes import npy  # NumPy would slow the command's --help

        self.check(source)
        write_companion = npy.save if self.as_npy else source.write_companion or npy.save
        with atomic(self.path) as draft:
            if self.as_npy:
                npy.save(draft, updates[""].values)
            else:
                source.write(draft, updates)
            for name, file in self.companion_files.items():
                write_companion(draft.with_name(file.name), updates[""].companions[name])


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
    for file in files.values():
        _check_apart(origin, file)
        check_writable(file, force=force)
        if file.exists():
            _check_replaceable(origin, file, kind is ZARR_ARRAY and not as_npy)
    return Output(path, files, as_npy)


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
        names = {entry.name for entry in origin.iterdir()}
        lossy = [Path(name) for name in names if Path(name).suffix.lower() in IMAGE.lossy]
        names.update(f"{stem}.png" for image in lossy for stem in (image.stem, image.name))
        for entry in path.iterdir():
            if entry.is_dir() or entry.name not in names:
                raise InputError(f"Replacing {path} would delete {entry.name}. Choose another name.")
