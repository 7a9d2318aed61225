"""What the command shows: progress on the error stream, and the summary on the output stream."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from tenfill.problem import Progress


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
    if written:
        click.echo(f"Wrote {', '.join(map(str, written))}")
