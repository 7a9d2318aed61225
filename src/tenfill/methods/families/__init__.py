"""The kinds of model that `auto` tries, in the order in which it tries them."""

from tenfill.methods.families.family import Brief, Family, Knob, Switch
from tenfill.methods.families.gaussian_fields import CYCLE, FIELD, linear
from tenfill.methods.families.norms import LOW_RANK, PATCHES, SMOOTH, SPECTRUM, TRUNCATED, unfolded

__all__ = ["FAMILIES", "Brief", "Family", "Knob", "Switch"]

FAMILIES: tuple[Family, ...] = (
    *map(linear, range(3)),
    CYCLE,
    SMOOTH,
    LOW_RANK,
    TRUNCATED,
    SPECTRUM,
    unfolded(SMOOTH, trials=0),
    unfolded(SPECTRUM, trials=1),
    PATCHES,
    FIELD,
)
