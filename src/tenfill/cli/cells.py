"""The CELLS of --gaps, --only and --skip: a variable of the input, a file, or FILE:VARIABLE."""

from pathlib import Path
from typing import Any

from tenfill import io
from tenfill.cli import large
from tenfill.errors import InputError
from tenfill.io.formats import IMAGE


def is_labelled(data: io.Data) -> bool:
    """Whether this is a Dataset or DataFrame, told without importing their libraries."""
    return hasattr(data, "keys")


def read_cells(text: str, origin: Path, data: io.Data) -> Any:
    """Marks as the library takes them, for the part `data` of the file `origin`."""
    if is_labelled(data) and text in data:
        return text
    file, _, name = text.rpartition(":")
    if text and Path(text).exists():
        return _whole(Path(text))
    if file and Path(file).exists():
        return _variable(Path(file), name)
    try:
        return _variable(origin, text)
    except InputError as error:
        raise InputError(f"{text!r} is neither a file nor a variable of {origin}. Check the name.") from error


def _whole(path: Path) -> Any:
    marks, *others = io.read(path, io.ReadOptions(lazy_above=large.LARGE)).parts.values()
    if others:
        raise InputError(f"{path} holds several arrays. Name one, as {path}:NAME.")
    if len(variables := getattr(marks, "data_vars", ())) == 1:
        return marks[next(iter(variables))]
    if IMAGE.suffix_of(path) and marks.shape[2:] == (3,) and (marks == marks[..., :1]).all():
        marks = marks[..., 0]  # painting programs save black and white as colour
    return _flags(marks)


def _variable(path: Path, name: str) -> Any:
    for part, data in io.read(path, io.ReadOptions(variables=(name,), lazy_above=large.LARGE)).parts.items():
        if is_labelled(data) and name in data:
            return data[name]
        if not is_labelled(data) and part and part == name:
            return _flags(data)
    raise InputError(f"{path} has no variable {name!r}. Check the name.")


def _flags(marks: io.Data) -> Any:
    from tenfill.containers.bare import nonzero

    return marks if is_labelled(marks) else nonzero(marks)
