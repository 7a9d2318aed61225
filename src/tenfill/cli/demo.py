"""`tenfill demo`: recover a photograph that Matplotlib ships."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import tenfill
from tenfill.cli import switches
from tenfill.cli.figures import check_figure, save_figure
from tenfill.cli.terminal import progress_bar

if TYPE_CHECKING:
    import numpy as np
    from matplotlib.figure import Figure

PICTURE = Path("tenfill-demo.png")
HIDDEN = 0.8


@click.command(short_help="Hide most of a photograph, and recover it.")
@click.option(
    "-o", "--output", metavar="FILE", type=switches.FILE, default=PICTURE, help=f"[default: {PICTURE}]"
)
@switches.method
@switches.solving
@switches.force
def demo(output: Path, force: bool, **settings: Any) -> None:
    """Hide most of a photograph, fill it, print the error and time, and save a before-and-after picture."""
    import numpy as np

    check_figure(output, force=force or output == PICTURE)  # so that the demo can be run twice
    truth = photograph()
    hidden = np.random.default_rng(settings["seed"]).random(truth.shape) < HIDDEN
    given = np.where(hidden, 0, truth)
    click.echo(f"Hid {HIDDEN:.0%} of the values of a {truth.shape[1]} x {truth.shape[0]} colour photograph.")

    start = time.perf_counter()
    with progress_bar("Filling") as progress:
        result = tenfill.fill(given, missing=hidden, progress=progress, **settings)
    seconds = time.perf_counter() - start

    squares = (result.filled - truth.astype(float)) ** 2
    psnr = 10 * np.log10(255**2 / squares.mean())
    click.echo(f"Filled them in {seconds:.1f} s, to a PSNR of {psnr:.1f} dB.")
    estimate = "" if result.rmse is None else f" Without the original, tenfill estimated {result.rmse:.1f}."
    click.echo(f"The fills are off by {squares[hidden].mean() ** 0.5:.1f} levels of 255 (RMSE).{estimate}")
    panels = {
        f"Given: {HIDDEN:.0%} missing": given,
        f"Filled: {psnr:.1f} dB": result.filled,
        "Original": truth,
    }
    save_figure(side_by_side(panels), output)
    click.echo(f"Wrote {output}")


def photograph() -> "np.ndarray":
    """Grace Hopper, at half size: that averages out the JPEG's blocks."""
    import numpy as np
    from matplotlib.cbook import get_sample_data
    from PIL import Image

    with Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)) as image:
        return np.asarray(image.reduce(2))


def side_by_side(panels: "dict[str, np.ndarray]") -> "Figure":
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8.1, 3.5), layout="constrained")
    for axes, (title, image) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        axes.imshow(image)
        axes.set_title(title)
        axes.set_axis_off()
    return figure
