"""The kinds of model that `auto` tries, in the order in which it tries them."""

from tenfill.methods.families.family import Brief, Family, Knob, Switch
from tenfill.methods.families.gaussian_fields import CYCLE, FIELD, PATCH_MIXTURE, SERIES_FIELD, linear
from tenfill.methods.families.norms import LOW_RANK, PATCHES, SMOOTH, SPECTRUM, TRUNCATED, unfolded
from tenfill.methods.families.tabular import DRIVERS, GAUSSIAN, NEAREST, mixture

__all__ = ["FAMILIES", "Brief", "Family", "Knob", "Switch"]

FAMILIES: tuple[Family, ...] = (
    *map(linear, range(3)),
    CYCLE,
    GAUSSIAN,
    SMOOTH,
    SERIES_FIELD,
    LOW_RANK,
    TRUNCATED,
    SPECTRUM,
    unfolded(SMOOTH, trials=0),
    unfolded(SPECTRUM, trials=1),
    PATCHES,
    PATCH_MIXTURE,
    FIELD,
    mixture(6, 64, wanted=lambda brief: not (brief.large or brief.quick)),
    mixture(2, 150, wanted=lambda brief: not brief.quick),
    mixture(15, 24, wanted=lambda brief: True),
    NEAREST,
    DRIVERS,
)
