"""`tenfill compare`: how well each method does on this file."""

from pathlib import Path
from typing import Any

import click

import tenfill
from tenfill import io
from tenfill.cli import switches
from tenfill.cli.parts import Parts
from tenfill.cli.terminal import summarise


@click.command(short_help="Measure each method's error and time on your data.")
@switches.reading
@click.option(
    "--method",
    "methods",
    metavar="NAME",
    type=switches.METHOD,
    multiple=True,
    help=f"A method to try; repeatable. One of {', '.join(switches.METHOD.choices)}.",
)
@click.option(
    "--keep",
    metavar="SHARE",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="Keep this share of the cells, at random, and score on the rest.",
)
@switches.solving
@switches.as_json
def compare(inputs: tuple[Path, ...], methods: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Hide observed cells of IN, fill them by each method, and print the error and time of each.

    The hidden cells are shaped like the real gaps. For complete data, give --keep.
    """
    parts = Parts(io.locate(inputs), methods=methods or None, **settings)
    summarise(parts.run(tenfill.compare, "Comparing"), [], as_json)
