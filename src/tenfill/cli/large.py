"""When the command solves in tiles, and the options that only matter then."""

import re
from pathlib import Path
from typing import Any

from tenfill.atomic import kept_folder

LARGE = 1 << 24  # NetCDF and Zarr of more cells than this are never read whole
_UNITS = {"k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}


def size(text: str) -> float:
    match = re.fullmatch(r"(\d+\.?\d*) *([kmgt])(?:i?b)?", text.strip().lower())
    if not match:
        raise ValueError(f"{text!r} is not a size. Write it like 4GB or 500MB.")
    return float(match[1]) * _UNITS[match[2]]


def run_for(data: Any, output: Path, part: int, memory: float | None, scheduler: str | None) -> Any:
    """The `run=` of a part of the file, which is None if that was read whole."""
    from tenfill.containers.lazy import is_lazy

    if not is_lazy(data):
        return None
    from tenfill.tiled.running import Run

    return Run(kept_folder(output) / str(part), memory, scheduler)
