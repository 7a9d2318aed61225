import numpy as np
import pytest

from tenfill.problem import Axis
from tenfill.solver.block import Block
from tenfill.stages.patch_mixture import PatchMixture
from tenfill.stages.solve import Solve
from tenfill.terms import Roughness

PLATE = Roughness((1.0, 1.0), bending=0.95)


def errors_of(made, truth, share, floor):
    given, smooth = made.gaps(truth, share).astype(np.float32), Solve((PLATE,))
    block = Block(given, (Axis("ordered"),) * 2, 0.0, PLATE)
    stages = smooth, PatchMixture((8, 8), (3, 3), smooth, floor)
    return [made.error(block.fill(stage), truth, given) for stage in stages]


@pytest.mark.parametrize("share", [0.35, 0.6])
def test_stripes_of_two_kinds_are_each_carried_across_their_gaps(made, share):
    y, x = np.indices((96, 96))
    plate, mixture = errors_of(
        made, np.where(x < 48, np.sin(1.3 * x + 0.4 * y), np.sin(1.6 * y)), share, 1e-3
    )
    assert mixture < 0.5 * plate


def test_a_picture_with_no_noise_does_not_overwhelm_single_precision(made):
    assert errors_of(made, made.smooth((60, 60), 9), 0.3, 1e-9)[1] < 0.02
