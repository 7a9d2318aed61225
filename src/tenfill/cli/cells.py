"""The CELLS of --gaps, --only and --skip: a variable of the input, a file, or FILE:VARIABLE.

A variable of flags may be followed by some of its meanings, as in VARIABLE=cloud,shadow.
"""

from pathlib import Path
from typing import Any

from tenfill import io
from tenfill.cli import large
from tenfill.errors import InputError
from tenfill.io.formats import IMAGE, is_image


def is_labelled(data: io.Data) -> bool:
    """Whether this is a Dataset or DataFrame, told without importing their libraries."""
    return hasattr(data, "keys")


def read_cells(text: str, origin: io.Origin, data: io.Data, orientation: int) -> Any:
    """Marks as the library takes them, for the part `data` of the file `origin`."""
    if is_labelled(data) and text in data:
        return text
    if (marks := _meant(text, data)) is not None:
        return marks
    file, _, name = text.rpartition(":")
    if text and Path(text).exists():
        return _whole(Path(text), data, orientation)
    in_file = bool(file) and Path(file).exists()
    if (marks := _variable(Path(file), name) if in_file else _variable(origin, text)) is not None:
        return marks
    if in_file:
        raise InputError(f"{file} has no variable {name!r}. Check the name.")
    raise InputError(f"{text!r} is neither a file nor a variable of {origin}. Check the name.")


def _whole(path: Path, data: io.Data, orientation: int) -> Any:
    source = io.read(path, io.ReadOptions(lazy_above=large.LARGE))
    marks, *others = source.parts.values()
    if others:
        raise InputError(f"{path} holds several arrays. Name one, as {path}:NAME.")
    if len(variables := getattr(marks, "data_vars", ())) == 1:
        return marks[next(iter(variables))]
    if IMAGE.suffix_of(path) and marks.shape[2:] == (3,) and (marks == marks[..., :1]).all():
        marks = marks[..., 0]  # painting programs save black and white as colour
    if is_image(path) and source.orientation != orientation:
        from tenfill.io.pictures.orientation import as_shown, as_stored

        # It was painted over the data as that is shown, unless it has only the stored shape.
        turned = as_stored(as_shown(marks, source.orientation), orientation)
        marks = marks if marks.shape[:2] == getattr(data, "shape", ())[:2] != turned.shape[:2] else turned
    return _flags(marks)


def _variable(path: io.Origin, name: str) -> Any:
    source = io.read(path, io.ReadOptions(variables=(name,), lazy_above=large.LARGE))
    for part, data in source.parts.items():
        if is_labelled(data) and name in data:
            return data[name]
        if (marks := _meant(name, data)) is not None:
            return marks
        if not is_labelled(data) and part and part == name:
            return _flags(data)
    return None


def _meant(text: str, data: io.Data) -> Any:
    if not hasattr(data, "data_vars") or text.partition("=")[0] not in data:
        return None
    from tenfill.containers.dataset import marks_named

    return marks_named(text, data)


def _flags(marks: io.Data) -> Any:
    from tenfill.containers.bare import nonzero

    return marks if is_labelled(marks) else nonzero(marks)
