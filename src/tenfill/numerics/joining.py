"""An outer and an inner axis, such as day and hour, seen as one last axis."""

from tenfill.arrays import Array, Shape, inverse_order, namespace, permute
from tenfill.errors import InputError

Pair = tuple[int, int]


def last(pair: Pair, count: int) -> list[int]:
    if not set(pair) <= set(range(count)) or pair[0] == pair[1]:
        raise InputError(f"The model joins axes {pair} of data with {count}. Use a model made for such data.")
    return [axis for axis in range(count) if axis not in pair] + list(pair)


def join(x: Array, pair: Pair) -> Array:
    x = permute(x, last(pair, x.ndim))
    return namespace(x).reshape(x, (*x.shape[:-2], -1))


def part(x: Array, pair: Pair, shape: Shape) -> Array:
    """Undo `join`."""
    order = last(pair, len(shape))
    return permute(namespace(x).reshape(x, tuple(shape[axis] for axis in order)), inverse_order(order))
