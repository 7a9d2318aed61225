import numpy as np
import pytest

from tenfill import InputError
from tenfill.penalties import Garrote
from tenfill.terms import Patches


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize(
    ("shape", "patch"),
    [((50,), (4,)), ((23, 31), (4, 5)), ((3, 17, 20), (3, 4, 4)), ((1, 3, 40), (2, 8, 3))],
)
def test_cutting_grouping_and_joining_lose_nothing_at_any_offset(made, shape, patch, dtype):
    x = made.noise(shape, dtype)
    shrinker = Patches(patch, tuple(range(len(shape)))[-2:], group=7).shrinker(x)
    for _ in range(4):
        np.testing.assert_allclose(shrinker.shrink(x, np.ones_like, 0.0), x, atol=1e-9)


def test_grouping_like_patches_cleans_two_textures_better_than_one_group(made):
    row, column = np.ogrid[:96, :96]
    truth = np.where(column < 48, np.sin(row) + np.sin(0.4 * row), np.sin(column) + np.sin(0.4 * column))
    x = truth + 0.3 * made.noise(truth.shape)

    def error(group):
        shrinker = Patches((6, 6), (0, 1), group).shrinker(x)
        return np.std(shrinker.shrink(x, lambda v: Garrote().gain(v, 0.3 * shrinker.size), 0.0) - truth)

    assert error(100) < error(10_000) < 0.3


def test_patches_of_another_order_are_refused():
    with pytest.raises(InputError, match="2 axes"):
        Patches((2, 2), (0, 1)).shrinker(np.zeros((4, 4, 4)))
