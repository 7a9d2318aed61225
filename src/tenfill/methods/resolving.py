"""From what users pass as `method` to a `Method`."""

from collections.abc import Collection
from dataclasses import replace
from typing import TypeAlias

from tenfill.errors import InputError
from tenfill.methods.auto import Auto
from tenfill.methods.catalogue import METHODS
from tenfill.methods.method import Given, Method
from tenfill.methods.presets import Preset
from tenfill.methods.trbo import Trbo
from tenfill.models.model import Model

Asked: TypeAlias = str | Model | Method


def resolve(asked: Asked, given: type[Given] = Given) -> Method:
    if isinstance(asked, Method):
        return asked
    if isinstance(asked, Model):
        return given(asked)
    if not (isinstance(asked, str) and asked in METHODS):
        raise InputError(f"There is no method {asked!r}. Choose one of: {', '.join(METHODS)}.")
    return {"auto": Auto(), "trbo": Trbo()}.get(asked) or Preset(asked)


def for_grid(method: Method, name: str, names: Collection[str]) -> Method:
    """A model of several grids has a part for each. A grid that had no gaps then is searched now."""
    if isinstance(method, Given) and not method.model.parts.keys().isdisjoint(names):
        return replace(method, model=method.model.parts[name]) if name in method.model.parts else Auto()
    return method
