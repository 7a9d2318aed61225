"""Which module reads which file."""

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
    "image", (".png", ".bmp", ".webp", ".ppm", ".pgm"), None, (".jpg", ".jpeg"), True, companion_suffix=".npy"
)
TIFF = Family("tiff", (".tif", ".tiff"), "tiff", bare=True)
ZARR = Family("zarr", (".zarr",), "zarr")
FOLDER = Family("folder", (), bare=True, companion_suffix=".npy")
FAMILIES = (
    Family("npy", (".npy",), bare=True),
    Family("npz", (".npz",)),
    IMAGE,
    Family("animation", (".gif", ".apng"), bare=True, companion_suffix=".npy"),
    Family("video", (".mkv", ".mp4", ".mov", ".avi", ".webm"), "video", (".m4v", ".mpg"), True, ".npy"),
    TIFF,
    Family("netcdf", (".nc", ".nc4", ".cdf"), "netcdf"),
    ZARR,
    Family("nifti", (".nii", ".nii.gz"), "nifti", bare=True),
    Family("matlab", (".mat",), "matlab"),
    Family("csv_files", (".csv", ".tsv", ".txt"), "tables"),
    Family("excel", (".xlsx", ".xlsm"), "tables"),
    Family("parquet", (".parquet", ".pq"), "tables"),
)


def family_of(path: Path) -> Family:
    """The family of an existing file or folder."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the name.")
    if path.is_dir():
        is_store = any((path / name).exists() for name in ("zarr.json", ".zgroup", ".zarray"))
        return ZARR if is_store or ZARR.suffix_of(path) else FOLDER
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
        if family.extra is None:
            raise
        raise InputError(
            f'Reading {path} needs {error.name}. In your clone of tenfill, run: pip install ".[{family.extra}]"'
        ) from error
    except Exception as error:  # each library has its own exceptions for a damaged file
        reason = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise InputError(
            f"Cannot read {path}: {reason}. Check that it is whole and rightly named."
        ) from error
