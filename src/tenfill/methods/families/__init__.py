"""The kinds of model that `auto` tries, in the order in which it tries them."""

from tenfill.methods.families.family import Brief, Family, Knob, Switch
from tenfill.methods.families.gaussian_fields import CYCLE, FIELD, PATCH_MIXTURE, linear
from tenfill.methods.families.norms import LOW_RANK, PATCHES, SMOOTH, SPECTRUM, TRUNCATED, unfolded
from tenfill.methods.families.tabular import DRIVERS, GAUSSIAN, NEAREST, mixture

__all__ = ["FAMILIES", "Brief", "Family", "Knob", "Switch"]

FAMILIES: tuple[Family, ...] = (
    *map(linear, range(3)),
    CYCLE,
    GAUSSIAN,
    SMOOTH,
    LOW_RANK,
    TRUNCATED,
    SPECTRUM,
    unfolded(SMOOTH, trials=0),
    unfolded(SPECTRUM, trials=1),
    PATCHES,
    PATCH_MIXTURE,
    FIELD,
    mixture(15, 24),
    mixture(2, 150),
    mixture(6, 64),
    NEAREST,
    DRIVERS,
)
