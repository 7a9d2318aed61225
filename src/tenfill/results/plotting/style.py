"""The colours and type that all panels share."""

from typing import Any

from matplotlib.axes import Axes

GIVEN, FILLED, LEFT, SIMPLE = "#2b6ca3", "#f07f1c", "0.85", "0.45"
STYLE: Any = {
    # Names and units are the user's text, and must not be read as mathematics.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def short(text: str, most: int = 24) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def legend_above(panel: Axes) -> None:
    """Beside the title, where it hides no data."""
    legend = panel.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, borderaxespad=0)
    for line in legend.get_lines():  # those of a long record are too fine to be told apart
        line.set(markersize=7 * (line.get_linestyle() == "None"), linewidth=1.5)
