"""The numerical core's one call: learn from the observed cells, then fill."""

from dataclasses import replace

from tenfill.arrays import Array, cells, namespace
from tenfill.core.apply import Recovery, apply
from tenfill.core.learn import Learned, Settings, learn_from_trusted
from tenfill.core.remembering import remembering
from tenfill.core.trusting import coding_for, trusted, with_wild_cells
from tenfill.errors import InputError
from tenfill.methods.method import Method
from tenfill.numerics.tiles import MARGIN, Box, with_margins
from tenfill.problem import MAX_AXES, Problem, Progress, portions, quiet
from tenfill.threads import workers

TINY = 16_000  # cells below which threads only queue for the interpreter


def recover(problem: Problem, method: Method, settings: Settings, progress: Progress = quiet) -> Recovery:
    check_fillable(problem)
    searching, solving = portions(progress, [method.searches, 1])
    with workers(1 if cells(problem.values) < TINY else None):
        coding = coding_for(problem, method)
        tame, wild = trusted(problem, coding, method.layout.robust and not settings.trust)
        learned = learn_from_trusted(tame, method, coding, settings, searching)
        recovery = _filled(learned, problem, tame, wild, solving)
        if method.detects:
            recovery = replace(recovery, model=remembering(recovery.model, tame, recovery.values))
    progress(1.0)
    return replace(recovery, held_out=learned.held_out)


def learn(sample: Problem, method: Method, settings: Settings) -> Learned:
    """Learn from a sample, to `refill` each block of a larger array with."""
    check_fillable(sample)
    with workers():
        coding = coding_for(sample, method)
        tame = trusted(sample, coding, method.layout.robust and not settings.trust)[0]
        return learn_from_trusted(tame, method, coding, settings)


def refill(problem: Problem, learned: Learned) -> Recovery:
    with workers(1 if cells(problem.values) < TINY else None):
        model = learned.model
        model = replace(model, coding=model.coding and model.coding.suited(problem))
        return _filled(
            replace(learned, model=model), problem, *trusted(problem, model.coding, model.robust), quiet
        )


def _filled(learned: Learned, problem: Problem, tame: Problem, wild: Array, progress: Progress) -> Recovery:
    if coding := learned.model.coding:
        around, crop = wrapped(coding.encode(tame))
        recovery = apply(learned, around, progress)
        del around  # decoding needs the room
        std = None if recovery.std is None else recovery.std[crop]
        values, std = coding.decode(recovery.values[crop], std, tame)
        blind = coding.flags(recovery.uninformed[crop], tame)
        expected = coding.expected(recovery.values[crop], tame.values.shape)
        recovery = replace(recovery, values=values, std=std, uninformed=blind, expected=expected)
    else:
        recovery = apply(learned, tame, progress)
    if not learned.measured:
        return replace(recovery, std=None, outliers=wild)
    std = with_wild_cells(
        recovery.std, recovery.values, problem, wild, coding.axes if coding else problem.variables
    )
    return replace(recovery, std=std, tame=recovery.std, outliers=wild)


def wrapped(problem: Problem) -> tuple[Problem, Box]:
    """With each axis that goes round carried on past both its ends, and where the problem lies in that."""
    crop = []
    for axis, known in enumerate(problem.axes):
        length = problem.values.shape[axis]
        margin = min(length // 2, MARGIN) * known.wraps
        crop.append(slice(margin, margin + length))
        if margin:
            values, wanted = (with_margins(x, axis, margin) for x in (problem.values, problem.wanted))
            problem = problem.shifted(axis, -margin, values, wanted)
    return problem, tuple(crop)


def check_fillable(problem: Problem) -> None:
    xp, values = namespace(problem.values), problem.values
    if values.ndim > MAX_AXES:
        raise InputError(
            f"The data has {values.ndim} axes and the limit is {MAX_AXES}. Merge some, or fill it in parts."
        )
    if xp.all(xp.isnan(values)):
        raise InputError("No cell is observed, so there is nothing to learn from. Check what marks the gaps.")
