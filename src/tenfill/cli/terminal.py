"""What the command shows: progress on the error stream, and the summary on the output stream."""

import json
import logging
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from tenfill.problem import Progress

_MOST_NAMED = 8


def tell(message: str) -> None:
    click.echo(f"tenfill: {' '.join(message.splitlines())}", err=True)


@contextmanager
def own_warnings_only() -> Iterator[None]:
    """What libraries warn of is meant for programmers. The errors that they log still show."""

    def show(message: Any, category: Any, *_: Any, **__: Any) -> None:
        if category.__module__.startswith("tenfill."):
            tell(f"warning: {message}")

    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = show
            yield
    finally:
        logging.disable(logging.NOTSET)


@contextmanager
def progress_bar(label: str) -> Iterator["Progress | None"]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
    ) as bar:
        task = bar.add_task(label, total=1)
        yield lambda share: bar.update(task, completed=share)


def summarise(results: Mapping[str, Any], written: Sequence[Path], as_json: bool) -> None:
    """Print the result for each part of a file, and the files that were written."""
    if as_json:
        parts = {name: result.summary() for name, result in results.items()}
        summary = {"parts": parts} if len(parts) > 1 else next(iter(parts.values()))
        click.echo(json.dumps({**summary, "written": [str(path) for path in written]}, indent=2))
        return
    for name, result in results.items():
        click.echo(f"[{name}]\n{result}" if len(results) > 1 else str(result))
    if len(written) > _MOST_NAMED:
        click.echo(f"Wrote {written[0]}, {written[1]} and {len(written) - 2:,} more files")
    elif written:
        click.echo(f"Wrote {', '.join(map(str, written))}")
