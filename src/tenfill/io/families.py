"""Which module reads which file."""

import re
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from tenfill.errors import InputError
from tenfill.io.source import Options, Source


@dataclass(frozen=True)
class Family:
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


IMAGE = Family(
    "image",
    (".png", ".apng", ".gif", ".bmp", ".webp"),
    lossy=(".jpg", ".jpeg"),
    bare=True,
    companion_suffix=".npy",
)
VIDEO = Family(
    "video",
    (".mkv", ".mp4", ".mov", ".avi"),
    "video",
    lossy=(".webm", ".m4v", ".mpg"),
    bare=True,
    companion_suffix=".npy",
)
TIFF = Family("tiff", (".tif", ".tiff"), "tiff", bare=True)
FOLDER = Family("folder", (), bare=True, companion_suffix=".npy")
ZARR = Family("zarr", (".zarr",), "zarr")
ZARR_ARRAY = Family("zarr", (".zarr",), "zarr", bare=True)
FAMILIES = (
    Family("npy", (".npy",), bare=True),
    Family("npz", (".npz",)),
    IMAGE,
    VIDEO,
    TIFF,
    Family("netcdf", (".nc", ".nc4", ".cdf"), "netcdf"),
    ZARR,
    Family("nifti", (".nii", ".nii.gz"), "nifti", bare=True),
    Family("matlab", (".mat",), "matlab"),
    Family("csv_files", (".csv", ".tsv", ".txt"), "tables"),
    Family("excel", (".xlsx", ".xlsm"), "tables"),
    Family("parquet", (".parquet", ".pq"), "tables"),
)


def is_zarr(path: Path) -> bool:
    return any((path / name).exists() for name in ("zarr.json", ".zgroup", ".zarray"))


def _is_zarr_array(path: Path) -> bool:
    metadata = path / "zarr.json"  # Zarr 3's; searched, so that a damaged one is reported when it is read
    if metadata.exists():
        return not re.search(rb'"node_type"\s*:\s*"group"', metadata.read_bytes())
    return (path / ".zarray").exists()


def family_of(path: Path) -> Family:
    """The family of an existing file or folder."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the name.")
    if is_zarr(path):
        return ZARR_ARRAY if _is_zarr_array(path) else ZARR
    if path.is_dir():
        return FOLDER
    for family in FAMILIES:
        if family.suffix_of(path):
            return family
    known = " ".join(suffix for family in FAMILIES for suffix in family.suffixes + family.lossy)
    raise InputError(f"{path} is not of a known format. Its name should end in one of: {known}")


def read(path: Path, options: Options | None = None) -> Source:
    """Open a file, a Zarr store or a folder of images."""
    family = family_of(path)
    try:
        return import_module(f"tenfill.io.{family.module}").read(path, options or Options())
    except (InputError, MemoryError):
        raise
    except ModuleNotFoundError as error:
        raise missing_extra(path, error, "dask" if error.name == "dask" else family.extra or "all") from error
    except Exception as error:  # each library has its own exceptions for a damaged file
        reason = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise InputError(
            f"Cannot read {path}: {reason}. Check that it is whole and rightly named."
        ) from error


def missing_extra(path: Path, error: ModuleNotFoundError, extra: str) -> InputError:
    install = f'pip install ".[{extra}]"'
    return InputError(f"Reading {path} needs {error.name}. In a clone of tenfill, run: {install}")
