"""What a model keeps of a record that it filled, for the shorter ones to come."""

from dataclasses import replace

import numpy as np

from tenfill.arrays import Array, to_host
from tenfill.models.model import Model
from tenfill.problem import Problem
from tenfill.stages.recalled import Memory


def remembering(model: Model, problem: Problem, filled: Array) -> Model:
    if not (model.coding and (model.periods or any(axis.timed for axis in problem.axes))):
        return model
    gaps = np.isnan(to_host(problem.values))
    seen = model.layout.arrange(model.coding.encode(Problem(to_host(filled), gaps, problem.axes)))
    # A calendar's phases are the same in any record. Those of a measured period start where the record does.
    steps = tuple(a for a, axis in enumerate(seen.axes) if (axis.fold and model.periods) or axis.timed)
    if not steps or not set(steps).isdisjoint(model.scaled):
        return model
    return replace(model, memory=Memory.of(seen, steps))
