"""Frozen dataclasses as versioned JSON.

Only the named classes are ever built, and each field's type is checked.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from math import isfinite
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from tenfill.errors import InputError

FORMAT, VERSION = "tenfill model", 1

Root = TypeVar("Root")


def dumps(root: object) -> str:
    def plain(value: Any) -> Any:
        if is_dataclass(value):
            return {"kind": type(value).__name__} | {
                f.name: plain(getattr(value, f.name)) for f in fields(value)
            }
        if isinstance(value, Mapping):
            return plain(tuple(value.items()))
        if isinstance(value, tuple | list):
            return [plain(item) for item in value]
        return value.item() if hasattr(value, "item") else value

    return json.dumps({"format": FORMAT, "version": VERSION, "model": plain(root)}, allow_nan=False) + "\n"


def loads(text: str | bytes, root: type[Root], classes: Sequence[type]) -> Root:
    known = {kind.__name__: kind for kind in classes}

    def build(value: Any, hint: Any) -> Any:
        origin, options = get_origin(hint), get_args(hint)
        if origin in (Union, UnionType):
            for option in options[:-1]:
                try:
                    return build(value, option)
                except TypeError:
                    continue
            return build(value, options[-1])
        if origin is Mapping:
            return dict(build(value, tuple[tuple[options], ...]))  # type: ignore[valid-type]
        if origin is tuple and isinstance(value, list):
            hints = options[:1] * len(value) if options[-1] is ... else options
            return tuple(build(item, one) for item, one in zip(value, hints, strict=True))
        if origin is None and isinstance(value, dict) and issubclass(kind := known[value["kind"]], hint):
            types = get_type_hints(kind)
            return kind(**{f.name: build(value[f.name], types[f.name]) for f in fields(kind)})  # type: ignore[arg-type]
        if hint is float and type(value) in (int, float) and isfinite(value):
            return value
        if (origin is Literal and value in options) or (hint is not float and type(value) is hint):
            return value
        raise TypeError(f"{str(value)[:40]} is out of place")

    try:
        stored = json.loads(text)
        if stored["format"] != FORMAT or stored["version"] < 1:
            raise ValueError("its format is another")
        if stored["version"] <= VERSION:
            return build(stored["model"], root)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise InputError(
            f"This is not a whole tenfill model ({cause}). Save it again from a fill."
        ) from error
    raise InputError(
        f"The model has format version {stored['version']}, which is newer than {VERSION}. Upgrade tenfill."
    )
