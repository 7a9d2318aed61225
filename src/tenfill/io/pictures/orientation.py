"""A camera stores pixels as its sensor lay, and a number from 1 to 8 that says how to show them."""

import numpy as np

# The axes that are reversed, and whether rows and columns then change places.
_TURNS = {
    2: ((1,), False),
    3: ((0, 1), False),
    4: ((0,), False),
    5: ((), True),
    6: ((0,), True),
    7: ((0, 1), True),
    8: ((1,), True),
}
BY_DEGREES = {90: 8, 180: 3, 270: 6}  # anticlockwise, as a video says it


def as_shown(stored: np.ndarray, orientation: int) -> np.ndarray:
    flips, swap = _TURNS.get(orientation, ((), False))
    return np.flip(stored, flips).swapaxes(0, int(swap))


def as_stored(shown: np.ndarray, orientation: int) -> np.ndarray:
    flips, swap = _TURNS.get(orientation, ((), False))
    return np.flip(shown.swapaxes(0, int(swap)), flips)
