"""Picture files: checked before the work, written whole after it."""

from pathlib import Path
from typing import TYPE_CHECKING

from tenfill import io
from tenfill.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def check_figure(path: Path, *, force: bool) -> None:
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"A picture cannot be saved as {path}. Name a .png, .pdf or .svg file.")
    io.check_writable(path, force=force)


def save_figure(figure: "Figure", path: Path) -> None:
    with io.atomic(path) as draft:
        figure.savefig(draft)
