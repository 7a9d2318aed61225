"""Read and write whatever the command was given: one file or folder, or a series."""

from collections.abc import Collection
from importlib import import_module
from pathlib import Path

from tenfill.io import formats, output
from tenfill.io.many.files import FileSeries, locate
from tenfill.io.many.outputs import Outputs, check_outputs
from tenfill.io.source import ReadOptions, Source

Origin = Path | FileSeries
Target = output.Output | Outputs


def read(origin: Origin, options: ReadOptions | None = None) -> Source:
    origin = locate([origin]) if isinstance(origin, Path) else origin
    if isinstance(origin, Path):
        return formats.read(origin, options)
    with formats.reading(origin, origin.format):
        module = import_module(f"tenfill.io.many.{'rasters' if origin.format.bare else 'datasets'}")
        return module.read(origin, options or ReadOptions())


def check_output(
    origin: Origin, path: Path, *, force: bool = False, companions: Collection[str] = (), version: str = ""
) -> Target:
    """Refuse an output that cannot take the contents of `origin`, before those are read.

    A `version`, such as "low", is a further copy that goes with `path`.
    """
    origin = locate([origin]) if isinstance(origin, Path) else origin
    if isinstance(origin, Path):
        return output.check_output(origin, output.named(path, version), force=force, companions=companions)
    return check_outputs(origin, path, force, companions, version)


def files_of(origin: Origin) -> tuple[Path, ...]:
    return (origin,) if isinstance(origin, Path) else origin.all
