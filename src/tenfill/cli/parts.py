"""An open file and the command's options, as one call of the library for each unrelated part of the file."""

from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

from tenfill import io
from tenfill.cli.cells import is_labelled, read_cells
from tenfill.cli.terminal import progress_bar
from tenfill.errors import InputError


class Parts:
    def __init__(
        self,
        origin: Path,
        *,
        missing: tuple[float | str, ...],
        gaps: str | None,
        only: str | None,
        skip: str | None,
        variables: tuple[str, ...],
        keys: tuple[str, ...],
        sheet: str | None,
        day_first: bool | None,
        decimal: str | None,
        lazy_above: int | None = None,
        **settings: Any,
    ) -> None:
        numbers = [value for value in missing if not isinstance(value, str)]
        words = [value for value in missing if isinstance(value, str) and value != "none"]
        options = io.ReadOptions(
            variables=variables or None,
            missing=numbers[0] if numbers else None,
            markers=tuple(words),
            lazy_above=lazy_above,
            sheet=sheet,
            day_first=day_first,
            decimal={"point": ".", "comma": ",", None: None}[decimal],
        )
        self.origin, self.source = origin, io.read(origin, options)
        if words and not any(hasattr(data, "columns") for data in self.source.parts.values()):
            raise InputError(
                f"--missing {words[0]} is not a number. For a file or variable of gaps, use --gaps."
            )
        self.check_names(variables)

        self.arguments: dict[str, dict[str, Any]] = {}
        for part, data in self.source.parts.items():
            chosen = [name for name in variables if name in self.names(part)]
            if (variables and not chosen) or (part in (gaps, only, skip) and part not in variables):
                continue
            marks = [value for value in missing if value not in words]
            if gaps is not None:
                cells = read_cells(gaps, origin, data)
                marks.append(data[cells] if isinstance(cells, str) else cells)
            self.arguments[part] = settings | {
                "data": self.source.hinted(part),
                "variables": chosen if chosen and is_labelled(data) else None,
                "keys": keys or None,
                "missing": marks or None,
                "only": None if only is None else read_cells(only, origin, data),
                "skip": None if skip is None else read_cells(skip, origin, data),
            }
        if not self.arguments:
            raise InputError(f"{origin} holds only the marks. Name the data with --var.")

    def names(self, part: str) -> Collection[str]:
        """The variables or columns of a part. A bare array goes by the part's own name."""
        data = self.source.parts[part]
        return list(data) if is_labelled(data) else [part]

    def check_names(self, names: Iterable[str]) -> None:
        known = dict.fromkeys(name for part in self.source.parts for name in self.names(part) if name != "")
        for name in names:
            if name not in known:
                cure = (
                    f"Name one of: {', '.join(map(str, known))}."
                    if known
                    else "It is one array: leave names out."
                )
                raise InputError(f"{self.origin} has no variable {name!r}. {cure}")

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
