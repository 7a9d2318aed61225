"""Conjugate gradients on the gaps, and a preconditioner that crosses large gaps in a few steps."""

from collections.abc import Callable, Collection, Sequence

from tenfill.arrays import Array, at_least, inner, is_double, namespace
from tenfill.numerics.differences import blur
from tenfill.numerics.pyramid import double, halve

Operator = Callable[[Array], Array]


def conjugate_gradients(
    operator: Operator,
    right: Array,
    x: Array,
    free: Array,
    steps: int,
    precondition: Operator | None = None,
    tolerance: float = 0.0,
) -> Array:
    """Move x's free cells towards operator(x) = right, until five steps move them by under the tolerance."""
    xp, residual = namespace(x), free * (right - operator(x))
    direction = precondition(residual) if precondition else residual
    power, before = inner(residual, direction), x
    # Once it is solved, more steps would only amplify rounding along any direction that costs nothing.
    solved = power * (1e-24 if is_double(x) else 1e-11) + 1e-30
    for step in range(1, steps + 1):
        image = operator(direction)
        image *= free
        curvature = inner(direction, image)
        length = (
            xp.astype((power > solved) & (curvature > 0), power.dtype) * power / at_least(curvature, 1e-30)
        )
        x, residual = x + length * direction, residual - length * image
        if step == steps:
            break
        if tolerance and step % 5 == 0:
            if float(xp.max(abs(x - before))) < tolerance:
                break
            before = x
        towards = precondition(residual) if precondition else residual
        previous, power = power, inner(residual, towards)
        direction = towards + power / at_least(previous, 1e-30) * direction
    return x


def multilevel(
    gaps: Array, couplings: Sequence[float], unordered: Collection[int], stiffness: Callable[[float], float]
) -> Operator:
    """A sum over ever coarser splines, each scaled by the energy that it has once it is cut to the gaps.

    `stiffness` is the operator's, for a wave on which the Laplacian of these couplings is that much.
    """
    xp, fixed = namespace(gaps), sum(2 * couplings[axis] for axis in unordered if gaps.shape[axis] > 1)
    ties = {a: c for a, c in enumerate(couplings) if a not in unordered and gaps.shape[a] > 1 and c}
    finest = stiffness(fixed + 2 * sum(ties.values())) + 1e-30
    levels, seen, volume = [], 1 - gaps, 1.0
    while ties:
        axes = [axis for axis, tie in ties.items() if tie >= max(ties.values()) / 3]
        shape = seen.shape
        for axis in axes:
            seen, volume = halve(blur(seen, axis), axis), 2 * volume
        ties = {a: tie / 4 if a in axes else tie for a, tie in ties.items()}
        own = volume * stiffness(fixed + 1.2 * sum(ties.values()))
        if own < 0.3 * finest * float(xp.min(seen)) or not own:  # no gap has room for so wide a spline
            break
        levels.append((axes, shape, 1 / (own + 0.3 * finest * seen)))
        ties = {axis: tie for axis, tie in ties.items() if seen.shape[axis] > 1}

    def coarser(residual: Array, level: int) -> Array:
        axes, shape, scale = levels[level]
        for axis in axes:
            residual = halve(blur(residual, axis), axis)
        x = scale * residual
        if level + 1 < len(levels):
            x += coarser(residual, level + 1)
        for axis in reversed(axes):
            x = double(x, axis, shape[axis])
        return x

    return lambda residual: residual / finest + gaps * coarser(residual, 0) if levels else residual / finest
