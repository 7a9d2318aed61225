"""The kinds of model that `auto` tries, in the order in which it tries them."""

from tenfill.methods.families.family import Brief, Family, Knob, Switch
from tenfill.methods.families.gaussian_fields import CYCLE, FIELD, PATCH_MIXTURE, SERIES_FIELD, linear
from tenfill.methods.families.norms import LOW_RANK, PATCHES, SMOOTH, SPECTRUM, TRUNCATED, UNFOLDED_SPECTRUM
from tenfill.methods.families.tabular import DRIVERS, GAUSSIAN, MIXTURE, NEAREST

__all__ = ["FAMILIES", "Brief", "Family", "Knob", "Switch"]

FAMILIES: tuple[Family, ...] = (
    *map(linear, range(3)),
    CYCLE,
    GAUSSIAN,
    SMOOTH,
    LOW_RANK,
    TRUNCATED,
    SERIES_FIELD,
    SPECTRUM,
    UNFOLDED_SPECTRUM,
    PATCHES,
    PATCH_MIXTURE,
    FIELD,
    MIXTURE,
    NEAREST,
    DRIVERS,
)
