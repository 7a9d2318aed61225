"""Choose the container for the user's data, importing no library that the data did not come from."""

import sys
from collections.abc import Hashable, Mapping
from typing import Any

from tenfill.containers.bare import Bare
from tenfill.containers.cube import Container, Roles
from tenfill.containers.hints import unwrap
from tenfill.errors import InputError
from tenfill.plan.options import Options, check_not_ignored


def open_container(data: Any, options: Options) -> Container:
    data, hints = unwrap(data)
    variables, keys = _names(options.variables), _names(options.keys)
    kinds = options.kinds if isinstance(options.kinds, Mapping) else {}
    roles = Roles(_names(options.ignore) or (), [name for name, kind in kinds.items() if kind == "category"])
    lone = [data.name] if _is(data, "pandas", "Series") or _is(data, "xarray", "DataArray") else []
    check_not_ignored([*(variables or ()), *(keys or ()), *lone], roles.ignored)
    if _is(data, "pandas", "DataFrame", "Series"):
        from tenfill.containers.table.frame import Table

        return Table(data, variables, keys, options.add_rows, options.day_first, hints, roles)
    if keys or options.add_rows:
        raise InputError(
            "Only a table has keys and rows. Leave out keys= (--key) and add_rows= (--add-rows)."
        )
    if _is(data, "xarray", "Dataset", "DataArray"):
        from tenfill.containers import cf
        from tenfill.containers.dataset import Labelled
        from tenfill.containers.ragged import Ragged

        masks = [name for name in (options.skip, options.only) if isinstance(name, str)]
        is_ragged = _is(data, "xarray", "Dataset") and any(map(cf.is_index, data.variables.values()))
        if is_ragged:
            return Ragged(data, variables, masks, roles)
        return Labelled(data, variables, masks, roles, hints)
    if variables or roles.ignored:
        option = "variables= (--var)" if variables else "ignore= (--ignore)"
        raise InputError(f"A bare array has no named variables. Leave out {option}.")
    return Bare(data, hints)


def _is(data: Any, library: str, *classes: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(data, tuple(getattr(module, name) for name in classes))


def _names(names: Any) -> tuple[Hashable, ...] | None:
    if names is None:
        return None
    return (names,) if isinstance(names, str | int) else tuple(names) or None
