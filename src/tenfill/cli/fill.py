"""`tenfill fill`: read, fill, write."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations, product
from pathlib import Path
from typing import Any

import click

import tenfill
from tenfill import io
from tenfill.atomic import check_lasting, naming_a_full_disk
from tenfill.cli import large, switches
from tenfill.cli.cells import is_labelled
from tenfill.cli.figures import check_figure, save_figure
from tenfill.cli.parts import Parts
from tenfill.cli.terminal import summarise, tell
from tenfill.cli.versions import Versions
from tenfill.errors import InputError
from tenfill.methods.catalogue import KINDS

Range = tuple[float | None, float | None]


@click.command(cls=switches.WithHistory, short_help="Fill the gaps in a file, and change nothing else.")
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    type=switches.PATH,
    required=True,
    help="The file to write, or the folder for many.",
)
@switches.reading
@click.option(
    "--history",
    metavar="FILES...",
    type=switches.PATH,
    multiple=True,
    help="Files or folders of other times, which inform IN and are not written.",
)
@click.option(
    "--max-gap",
    metavar="LENGTH",
    help="Leave longer gaps empty: steps (12) or a duration (6h, 2d).",
)
@click.option("--add-rows", is_flag=True, help="Add and fill the rows that a table lacks.")
@click.option(
    "--bounds",
    metavar="[NAME=]LOW,HIGH",
    type=switches.named_range,
    multiple=True,
    help="Keep fills in this range. An empty end is open. Repeatable with names.",
)
@click.option(
    "--kind",
    "kinds",
    metavar="[NAME=]KIND",
    multiple=True,
    help=f"One of {', '.join(KINDS)}. Repeatable with names.  [default: found from the data]",
)
@click.option("--trust", is_flag=True, help="Learn from every observed cell, however wild.")
@click.option("--denoise", is_flag=True, help="Also replace the observed values by cleaned ones.")
@switches.method
@click.option(
    "--model",
    metavar="FILE",
    type=switches.FILE,
    help="Use a saved model, and search only if it no longer suits.",
)
@switches.solving
@click.option(
    "--memory",
    metavar="SIZE",
    type=large.size,
    help="Run no more tiles of a large file at once than fit in this, such as 4GB.  [default: what is free]",
)
@click.option("--scheduler", metavar="ADDRESS", help="Solve the tiles of a large file on this Dask cluster.")
@click.option("--flags", is_flag=True, help="Also write NAME_filled, which marks the filled cells.")
@click.option("--std", is_flag=True, help="Also write NAME_std, each cell's expected error.")
@click.option(
    "--interval",
    metavar="CHANCE",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="Also write OUT_low and OUT_high, between which each truth lies with this chance, such as 0.9.",
)
@click.option(
    "--draws",
    metavar="N",
    type=click.IntRange(0),
    default=0,
    help="Also write OUT_draw1 to N: plausible fills, over which any figure spreads by its error.",
)
@click.option("--report", metavar="FILE", type=switches.FILE, help="Save a picture: .png, .pdf or .svg.")
@click.option("--save-model", metavar="FILE", type=switches.FILE, help="Save what was learned, as JSON.")
@switches.as_json
@switches.force
def fill(
    inputs: tuple[Path, ...],
    output: Path,
    history: tuple[Path, ...],
    bounds: tuple[tuple[str, Range], ...],
    kinds: tuple[str, ...],
    method: str,
    model: Path | None,
    memory: float | None,
    scheduler: str | None,
    flags: bool,
    std: bool,
    interval: float | None,
    draws: int,
    report: Path | None,
    save_model: Path | None,
    as_json: bool,
    force: bool,
    **settings: Any,
) -> None:
    """Write IN to OUT, in the same format, with its gaps filled and nothing else changed.

    A gap is NaN, or whatever the format marks as one: _FillValue, nodata, alpha, an empty cell.
    Zero is data unless --missing 0 says otherwise.

    Many NetCDF or GeoTIFF files, or a folder of them, are one cube along time. Each is written to the
    folder OUT under its own name.
    """
    if model and method != "auto":
        raise InputError("--model and --method each choose the method. Give one of them.")
    if model:
        check_lasting(model)
    saved = model and tenfill.Model.load(model)
    versions = Versions(draws, interval)
    asked = [
        name for name, given in {"--std": std, "--interval": interval, "--draws": draws}.items() if given
    ]
    if asked and not _measures(saved or method):
        choice = f"--model {model}" if model else f"--method {method}"
        raise InputError(
            f"{choice} holds nothing out, so it has no {asked[0]}. Use --method auto, or its saved model."
        )
    companions = ["filled"] * flags + ["std"] * std
    origin = io.locate(inputs, history)
    target = io.check_output(origin, output, force=force, companions=companions)
    if report:
        check_figure(report, force=force)
    if save_model:
        io.check_writable(save_model, force=force)
    extras = [*filter(None, [save_model, report])]
    others = {name: io.check_output(origin, output, force=force, version=name) for name in versions.names}
    outputs = [file for each in (target, *others.values()) for file in each.files]
    written = [*outputs, *extras]
    _check_apart(extras, [*io.files_of(origin), *outputs])

    parts = Parts(origin, lazy_above=large.LARGE, **settings)
    target.check(parts.source)
    named_kinds = dict(text.rpartition("=")[::2] for text in kinds)
    parts.check_names(filter(None, [*dict(bounds), *named_kinds]))
    for number, (part, arguments) in enumerate(parts.arguments.items()):
        _check_storable(arguments["data"].data, arguments["variables"] or ())
        arguments["run"] = large.run_for(arguments["data"], target.path, number, memory, scheduler)
        arguments["method"] = saved.parts.get(f"[{part}]", saved) if saved else method
        arguments["bounds"] = _by_name("--bounds", dict(bounds), parts, part)
        arguments["kinds"] = _by_name("--kind", named_kinds, parts, part)
    if scheduler and not any(arguments["run"] for arguments in parts.arguments.values()):
        tell("warning: Only large NetCDF and Zarr go to a cluster, so this is filled here.")
    with naming_a_full_disk(target.path):  # a large file's tiles are written as they are solved
        results = parts.run(tenfill.fill, "Filling")
    # A large result reads its tiles, which are gone once the output is whole.
    summaries = {part: result.summary() for part, result in results.items()}
    foremost = results[max(summaries, key=lambda part: summaries[part]["filled"])]
    figure = foremost.plot() if report else None

    updates = {
        part: io.Update(
            result.denoised if settings["denoise"] else result.filled,
            {name: result.gaps if name == "filled" else _std(result) for name in companions},
            {each["name"] for each in summaries[part]["variables"] if each["wrong"] is not None},
        )
        for part, result in results.items()
    }
    versions.write(others, parts, results)
    target.write(parts.source, updates)
    if save_model and foremost.model is None:
        tell(f"warning: There were no gaps to learn for, so {save_model} is not written.")
        written.remove(save_model)
    elif save_model:
        models = {f"[{part}]": result.model for part, result in results.items() if result.model}
        (replace(foremost.model, parts=models) if len(models) > 1 else foremost.model).save(save_model)
    if report and figure:
        save_figure(figure, report)
    summarise(results, written, as_json)


def _measures(method: "str | tenfill.Model") -> bool:
    from tenfill.methods.resolving import resolve
    from tenfill.methods.saved import Saved

    return resolve(method, Saved).searches


def _std(result: "tenfill.Result") -> Any:
    """Where nothing could be held out, the error is 0 at observed cells and NaN, unknown, at any fills."""
    import numpy as np

    with np.errstate(invalid="ignore"):
        return 0.0 / (1 - result.gaps) if result.std is None else result.std


def _check_storable(data: io.Data, variables: Sequence[str]) -> None:
    for name in variables if hasattr(data, "data_vars") else ():
        if data[name].dtype.kind not in "iufc":
            raise InputError(
                f"{name!r} holds no numbers, and only those are written to NetCDF and Zarr. "
                "Store its labels as flag_values, or fill it in Python."
            )


def _check_apart(extras: list[Path], others: list[Path]) -> None:
    for inner, outer in (*permutations(extras, 2), *product(extras, others), *product(others, extras)):
        if inner.resolve().is_relative_to(outer.resolve()):
            raise InputError(
                f"{inner} and {outer} overlap. Give the input and each output a place of its own."
            )


def _by_name(option: str, given: dict[str, Any], parts: Parts, part: str) -> Any:
    if "" in given:
        if len(given) > 1:
            raise InputError(f"{option} is given both with and without a name. Name the variable in each.")
        return given[""]
    if not is_labelled(parts.source.parts[part]):
        return given.get(part)
    return {name: value for name, value in given.items() if name in parts.names(part)}
