"""Which module reads which file."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from tenfill.atomic import check_lasting
from tenfill.errors import InputError
from tenfill.io.source import ReadOptions, Source, Update


@dataclass(frozen=True)
class Format:
    module: str
    suffixes: tuple[str, ...]
    extra: str | None = None
    lossy: tuple[str, ...] = ()  # suffixes that are read but never written
    # Whether a file is one bare array, which .npy can hold too and whose companions are files.
    bare: bool = False
    companion_suffix: str | None = None  # of those files, where the format itself cannot hold them

    def suffix_of(self, path: Path) -> str | None:
        name = path.name.lower()
        return next((suffix for suffix in self.suffixes + self.lossy if name.endswith(suffix)), None)


IMAGE = Format(
    "pictures.image",
    (".png", ".apng", ".gif", ".bmp", ".webp"),
    lossy=(".jpg", ".jpeg"),
    bare=True,
    companion_suffix=".npy",
)
VIDEO = Format(
    "pictures.video",
    (".mkv", ".mp4", ".mov", ".avi"),
    "video",
    lossy=(".webm", ".m4v", ".mpg"),
    bare=True,
    companion_suffix=".npy",
)
TIFF = Format("pictures.tiff", (".tif", ".tiff"), "tiff", bare=True)
NETCDF = Format("cubes.netcdf", (".nc", ".nc4", ".cdf"), "netcdf")
FOLDER = Format("pictures.folder", (), bare=True, companion_suffix=".npy")
ZARR = Format("cubes.zarr", (".zarr",), "zarr")
ZARR_ARRAY = Format("cubes.zarr", (".zarr",), "zarr", bare=True)
PARQUET = Format("tables.parquet", (".parquet", ".pq"), "tables")
FORMATS = (
    Format("cubes.npy", (".npy",), bare=True),
    Format("cubes.npz", (".npz",)),
    IMAGE,
    VIDEO,
    TIFF,
    NETCDF,
    ZARR,
    Format("cubes.nifti", (".nii", ".nii.gz"), "nifti", bare=True),
    Format("cubes.matlab", (".mat",), "matlab"),
    Format("cubes.hdf5", (".h5", ".hdf5", ".he5", ".hdf"), "hdf5"),
    Format("cubes.fits", (".fits", ".fit", ".fts", ".fits.gz", ".fz"), "fits"),
    Format("cubes.segy", (".sgy", ".segy"), "segy", bare=True, companion_suffix=".npy"),
    Format("tables.csv", (".csv", ".tsv", ".txt", ".dat"), "tables"),
    Format("tables.excel", (".xlsx", ".xlsm"), "tables"),
    PARQUET,
)


def is_image(file: Path) -> bool:
    return not file.name.startswith(".") and bool(IMAGE.suffix_of(file) or TIFF.suffix_of(file))


def natural_order(file: Path) -> tuple[list[int | str], str]:
    """frame2 comes before frame10."""
    pieces = re.split(r"(\d+)", str(file).lower())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], str(file)


def is_zarr(path: Path) -> bool:
    return any((path / name).exists() for name in ("zarr.json", ".zgroup", ".zarray"))


def _is_zarr_array(path: Path) -> bool:
    metadata = path / "zarr.json"  # Zarr 3's; searched, so that a damaged one is reported when it is read
    if metadata.exists():
        return not re.search(rb'"node_type"\s*:\s*"group"', metadata.read_bytes())
    return (path / ".zarray").exists()


def format_of(path: Path) -> Format:
    """The format of an existing file or folder."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the name.")
    if is_zarr(path):
        return ZARR_ARRAY if _is_zarr_array(path) else ZARR
    if path.is_dir():
        of_parts = not any(map(is_image, path.iterdir())) and any(map(PARQUET.suffix_of, path.rglob("*")))
        return PARQUET if of_parts else FOLDER
    for kind in FORMATS:
        if kind.suffix_of(path):
            return kind
    known = " ".join(suffix for kind in FORMATS for suffix in kind.suffixes + kind.lossy)
    raise InputError(f"{path} is not of a known format. Its name should end in one of: {known}")


def read(path: Path, options: ReadOptions | None = None) -> Source:
    """Open a file, a Zarr store or a folder of images."""
    check_lasting(path)
    return _opened(path, options or ReadOptions())


def _opened(path: Path, options: ReadOptions) -> Source:
    kind = format_of(path)

    def reopen(target: Path, updates: Mapping[str, Update]) -> Source:
        # Arrays are asked for by name, since one that is filled may now look like a coordinate.
        return _opened(target, replace(options, variables=tuple(updates)))

    with reading(path, kind):
        source = import_module(f"tenfill.io.{kind.module}").read(path, options)
        return replace(source, reopen=source.reopen or reopen)


@contextmanager
def reading(path: object, kind: Format) -> Iterator[None]:
    """Whatever goes wrong is told as an `InputError`."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except ModuleNotFoundError as error:
        raise missing_extra(path, error, "dask" if error.name == "dask" else kind.extra or "all") from error
    except Exception as error:  # each library has its own exceptions for a damaged file
        reason = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise InputError(
            f"Cannot read {path}: {reason}. Check that it is whole and rightly named."
        ) from error


def missing_extra(path: object, error: ModuleNotFoundError, extra: str) -> InputError:
    install = f'pip install ".[{extra}]"'
    return InputError(f"Reading {path} needs {error.name}. In a clone of tenfill, run: {install}")
