"""MATLAB's .mat, which is one of two formats."""

from importlib import import_module
from pathlib import Path

from scipy.io.matlab import matfile_version

from tenfill.errors import InputError
from tenfill.io.source import ReadOptions, Source


def read(path: Path, options: ReadOptions) -> Source:
    with path.open("rb") as file:
        major, _ = matfile_version(file)
    if major == 0:
        raise InputError(f"{path} is in MATLAB 4's format, or is no MAT file. Save it with -v7 or -v7.3.")
    return import_module(f"tenfill.io.cubes.matlab{5 if major == 1 else 73}").read(path, options)
