"""An open file and the command's options, as one call of the library for each unrelated part of the file."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from tenfill import io
from tenfill.cli.cells import is_labelled, read_cells
from tenfill.cli.markers import Marker
from tenfill.cli.terminal import progress_bar
from tenfill.containers.hints import Spared
from tenfill.errors import InputError, check_names


class Parts:
    def __init__(
        self,
        origin: io.Origin,
        *,
        missing: tuple[Marker, ...],
        gaps: str | None,
        only: str | None,
        skip: str | None,
        variables: tuple[str, ...],
        ignore: tuple[str, ...],
        keys: tuple[str, ...],
        sheet: str | None,
        decimal: str | None,
        lazy_above: int | None = None,
        **settings: Any,
    ) -> None:
        from tenfill.plan.options import check_not_ignored  # NumPy would slow the command's --help

        numbers = [each.value for each in missing if not isinstance(each.value, str)]
        options = io.ReadOptions(
            variables=variables or None,
            ignored=ignore,
            missing=numbers[0] if numbers else None,
            markers=tuple(word for each in missing for word in each.words),
            lazy_above=lazy_above,
            sheet=sheet,
            day_first=settings["day_first"],
            decimal={"point": ".", "comma": ",", None: None}[decimal],
        )
        self.origin, self.source = origin, io.read(origin, options)
        markers = [each.among(self._known) for each in missing]
        words = [each.text for each in markers if each.is_word]
        if words and not any(hasattr(data, "columns") for data in self.source.parts.values()):
            raise InputError(
                f"--missing {words[0]} is not a number. For a file or variable of gaps, use --gaps."
            )
        self.check_names([*variables, *ignore, *(each.name for each in markers if each.name)])
        check_not_ignored(variables, ignore)

        self.arguments: dict[str, dict[str, Any]] = {}
        spared = list(self.source.spared)
        for part, data in self.source.parts.items():
            chosen = [name for name in variables if name in self.names(part)]
            ignored = [name for name in ignore if name in self.names(part)]
            if ignored and len(ignored) == len(self.names(part)):
                spared += (replace(each, reason="ignored") for each in _left_out(part, data))
                continue
            if (variables and not chosen) or (part in (gaps, only, skip) and part not in variables):
                spared += _left_out(part, data)
                continue
            marks: list[Any] = [each.value for each in markers if each.name is None and not each.is_word]
            for each in markers:
                if each.name in self.names(part) and not each.is_word:
                    marks.append({each.name: each.value} if is_labelled(data) else each.value)
            read = partial(read_cells, origin=origin, data=data, orientation=self.source.orientation)
            if gaps is not None:
                cells = read(gaps)
                marks.append(data[cells] if isinstance(cells, str) else cells)
            self.arguments[part] = settings | {
                "data": self.source.hinted(part),
                "variables": chosen if chosen and is_labelled(data) else None,
                "ignore": ignored,
                "keys": keys or None,
                "missing": marks or None,
                "only": None if only is None else read(only),
                "skip": None if skip is None else read(skip),
            }
        if not self.arguments:
            raise InputError(f"{origin} holds only marks, or what is ignored. Name the data with --var.")
        first = next(iter(self.arguments.values()))  # whose summary counts the gaps in the rest of the file
        hints = replace(first["data"].hints, spared=[_with_markers(each, markers) for each in spared])
        first["data"] = replace(first["data"], hints=hints)

    @property
    def _known(self) -> list[str]:
        return list(
            dict.fromkeys(name for part in self.source.parts for name in self.names(part) if name != "")
        )

    def names(self, part: str) -> Collection[str]:
        """The variables or columns of a part. A bare array goes by the part's own name."""
        data = self.source.parts[part]
        return list(data) if is_labelled(data) else [part]

    def check_names(self, names: Iterable[str]) -> None:
        check_names(names, self._known, f"{self.origin} has no variable")

    def run(self, function: Callable[..., Any], label: str) -> dict[str, Any]:
        results = {}
        for part, arguments in self.arguments.items():
            try:
                with progress_bar(f"{label} {part or self.origin.name}") as progress:
                    results[part] = function(**arguments, progress=progress)
            except InputError as error:
                if len(self.arguments) == 1:
                    raise
                raise InputError(f"[{part or '/'}] {error} Or leave it out with --var.") from error
        return results


def _left_out(part: str, data: io.Data) -> Iterator[Spared]:
    if hasattr(data, "data_vars"):
        from tenfill.containers import cf

        for name in data.data_vars:
            if cf.is_numeric(source := data.variables[name]):
                yield Spared(f"{part}/{name}", "not_named", cf.describe(name, source))
    elif is_labelled(data):
        yield Spared(part, "other_sheet", data.isna().to_numpy())
    else:
        from tenfill.io.cubes.archive import spare

        yield from spare({part: data}, ())


def _with_markers(spared: Spared, markers: Iterable[Marker]) -> Spared:
    from tenfill.plan.gaps import with_gaps

    own = (each.value for each in markers if each.name in (None, spared.name))
    return with_gaps(spared, [value for value in own if not isinstance(value, str)])
