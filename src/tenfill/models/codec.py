"""Frozen dataclasses as versioned JSON.

An object names its class, which is built only if its field's type allows that class.
"""

import json
from abc import ABCMeta
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from importlib import import_module
from math import isfinite
from pkgutil import iter_modules
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from cattrs import Converter

from tenfill import kinds, stages
from tenfill.errors import InputError
from tenfill.models.migrations import MIGRATIONS

FORMAT, VERSION = "tenfill model", 1 + len(MIGRATIONS)

Root = TypeVar("Root")


def dumps(root: object) -> str:
    def plain(value: Any) -> Any:
        if is_dataclass(value):
            return {"kind": type(value).__name__} | {f.name: getattr(value, f.name) for f in fields(value)}
        return b64encode(value).decode() if isinstance(value, bytes) else value.item()

    stored = {"format": FORMAT, "version": VERSION, "model": root}
    return json.dumps(stored, allow_nan=False, default=plain) + "\n"


def loads(text: str | bytes, root: type[Root]) -> Root:
    try:
        stored = json.loads(text)
        if stored["format"] != FORMAT or stored["version"] < 1:
            raise ValueError("its format is another")
        if stored["version"] <= VERSION:
            for migrate in MIGRATIONS[stored["version"] - 1 :]:
                migrate(stored["model"])
            return _converter().structure(stored["model"], root)
    except InputError:
        raise
    except Exception as error:  # cattrs has no one class for what does not fit
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise InputError(
            f"This is not a whole tenfill model ({cause}). Save it again from a fill."
        ) from error
    raise InputError(
        f"The model has format version {stored['version']}, which is newer than {VERSION}. Upgrade tenfill."
    )


def _classes(hint: Any) -> Iterator[type]:
    """The dataclasses that a field of this type may hold."""
    kind: Any
    for kind in get_args(hint) if isinstance(hint, UnionType) else [hint]:
        if type(kind) is ABCMeta or is_dataclass(kind):
            yield from _descendants(kind)


def _descendants(kind: Any) -> Iterator[type]:
    yield from [kind] * is_dataclass(kind)
    for child in kind.__subclasses__():
        yield from _descendants(child)


@cache
def _converter() -> Converter:
    for package in (stages, kinds):
        for module in iter_modules(package.__path__):
            import_module(f"{package.__name__}.{module.name}")
    converter = Converter(detailed_validation=False)

    def by_kind(value: Any, hint: Any) -> Any:
        if value is None and type(None) in get_args(hint):
            return None
        kind = {each.__name__: each for each in _classes(hint)}[value["kind"]]
        hints = get_type_hints(kind)
        return kind(**{f.name: converter.structure(value[f.name], hints[f.name]) for f in fields(kind)})

    def as_it_is(value: Any, hint: type) -> Any:
        if type(value) is hint if hint is not float else type(value) in (int, float) and isfinite(value):
            return value
        raise TypeError(f"{str(value)[:40]} is out of place")

    def text_or_else(value: Any, hint: Any) -> Any:
        return value if isinstance(value, str) else converter.structure(value, get_args(hint)[1])

    def mapping(value: Any, hint: Any) -> Any:
        keys, values = get_args(hint)  # JSON's keys are text
        return {keys(key): converter.structure(item, values) for key, item in value.items()}

    for simple in (bool, int, float, str):
        converter.register_structure_hook(simple, as_it_is)
    converter.register_structure_hook(bytes, lambda text, _: b64decode(text))
    converter.register_structure_hook_func(lambda hint: get_origin(hint) is Mapping, mapping)
    converter.register_structure_hook_func(
        lambda hint: isinstance(hint, UnionType) and get_args(hint)[0] is str, text_or_else
    )
    converter.register_structure_hook_func(lambda hint: any(_classes(hint)), by_kind)
    return converter
