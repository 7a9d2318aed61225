"""Many small positive definite systems at once. They lie along the last axes, so that every pass is long."""

from collections.abc import Callable

import numpy as np


def factored(column: Callable[[int], np.ndarray], rights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lower factors L, and L^-1 times each of the rights, which are rights x unknowns x systems.

    `column(j)` gives the matrices' entries from the diagonal down. Those above L's diagonal are not set.
    """
    size = rights.shape[1]
    both = np.empty((size + len(rights), *rights.shape[1:]), rights.dtype)
    both[size:], lower = rights, both[:size]
    for j in range(size):
        lower[j:, j] = column(j)
        least = np.finfo(both.dtype).eps * lower[j, j]  # rounding may make a pivot negative
        both[j:, j] -= np.einsum("ik...,k...->i...", both[j:, :j], lower[j, :j])
        lower[j, j] = np.sqrt(np.maximum(lower[j, j], least))
        both[j + 1 :, j] /= lower[j, j]
    return lower, both[size:]


def substituted(lower: np.ndarray, rights: np.ndarray) -> np.ndarray:
    """L'^-1 times each of the rights, which are overwritten."""
    for j in reversed(range(len(lower))):
        rights[:, j] /= lower[j, j]
        rights[:, :j] -= lower[j, :j] * rights[:, j, None]
    return rights
