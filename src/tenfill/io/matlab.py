"""MATLAB's .mat, which is one of two formats."""

from importlib import import_module
from pathlib import Path

from scipy.io.matlab import matfile_version

from tenfill.errors import InputError
from tenfill.io.source import Options, Source


def read(path: Path, options: Options) -> Source:
    with path.open("rb") as file:
        major, _ = matfile_version(file)
    if major == 0:
        raise InputError(f"{path} is in MATLAB 4's format, or is no MAT file. Save it with -v7 or -v7.3.")
    return import_module("tenfill.io.matlab5" if major == 1 else "tenfill.io.matlab73").read(path, options)
