"""`tenfill separate`: a file's low-rank part, and the sparse part that does not fit it."""

from pathlib import Path
from typing import Any

import click

import tenfill
from tenfill import io
from tenfill.cli import switches
from tenfill.cli.parts import Parts
from tenfill.cli.terminal import summarise


@click.command(short_help="Split data into a low-rank part and sparse outliers.")
@click.option("-o", "--output", metavar="OUT", type=switches.PATH, help="Where to write the two parts.")
@switches.reading
@switches.solving
@switches.as_json
@switches.force
def separate(
    inputs: tuple[Path, ...], output: Path | None, as_json: bool, force: bool, **settings: Any
) -> None:
    """Split IN into a low-rank part and a sparse part: spikes, or things that move over a background.

    OUT is IN with the low-rank part for its values. The sparse part and the flagged cells go beside
    them, as NAME_sparse and NAME_flagged. Without -o, only the summary is printed.
    """
    origin = io.locate(inputs)
    target = output and io.check_output(origin, output, force=force, companions=["sparse", "flagged"])
    parts = Parts(origin, **settings)
    if target:
        target.check(parts.source)
    results = parts.run(tenfill.separate, "Separating")
    if target:
        updates = {
            name: io.Update(result.low_rank, {"sparse": result.sparse, "flagged": result.flagged})
            for name, result in results.items()
        }
        target.write(parts.source, updates)
    summarise(results, target.files if target else [], as_json)
