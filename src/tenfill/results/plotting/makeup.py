"""What the fill was made of, in plain words."""

import re
from collections import Counter
from textwrap import fill

from matplotlib.axes import Axes

from tenfill.models.model import Model
from tenfill.results.plotting.style import GIVEN

_MOST_MODELS = 8
# By the label in `Model.weights`, less its axes or sizes.
_PLAIN = {
    "mean": "the mean",
    "linear": "straight lines",
    "roughness": "a smooth surface",
    "cycle": "the repeating cycle",
    "kriging": "nearby cells (kriging)",
    "field": "correlations at every scale",
    "spectrum": "the strongest waves",
    "core": "a few shared patterns",
    "unfolding": "a few shared patterns",
    "pair": "patterns shared by slices",
    "patches": "patches that look alike",
    "mixture of patches": "typical patches",
    "mixture": "clusters of rows",
    "nearest rows": "the most similar rows",
    "remembered patterns": "the saved model's patterns",
    "trees": "trees on the other variables",
}


def in_plain_words(model: Model) -> dict[str, float]:
    """Each kind of model's share of the fill. One that has no plain name goes by the words of its own."""
    classes = {type(stage).__name__.lower(): type(stage).__name__ for stage in model.stage.chain()}
    shares = Counter[str]()
    for label, share in model.weights.items():
        own = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", classes[label]).lower() if label in classes else label
        name = _PLAIN.get(re.split(r" [\d(]| of differences", label)[0])
        shares.update({name + ", in the changes" * (" of differences" in label) if name else own: share})
    return dict(shares)


def draw_models(panel: Axes, model: Model) -> None:
    ranked = sorted(in_plain_words(model).items(), key=lambda pair: -abs(pair[1]))
    shares = {name: share for name, share in ranked[:_MOST_MODELS] if abs(share) >= 0.005}
    rows = range(len(shares))
    bars = panel.barh(rows, list(shares.values()), 0.55, color=GIVEN)
    panel.bar_label(bars, [f"{share:.0%}" for share in shares.values()], padding=3)
    panel.set_yticks(rows, [fill(name, 20) for name in shares])
    panel.margins(x=0.25)
    panel.set(title="Filled from", xticks=[], ylim=(max(len(shares), 3) - 0.4, -0.6))
    panel.spines["bottom"].set_visible(False)
    if any(type(stage).__name__ == "Corrected" for stage in model.stage.chain()):
        panel.set_xlabel("then corrected by trees")
