"""How a stage stands on held-out cells: beside a quick interpolation, and beside its own told error."""

from dataclasses import dataclass

import numpy as np

from tenfill.arrays import Array, energy
from tenfill.measure.exam import Exam, Sheet
from tenfill.models.calibration import Calibration
from tenfill.models.model import Record
from tenfill.solver.block import Block, Stage
from tenfill.threads import each

LEEWAY = 1.15  # by which a told error may be off, besides chance


@dataclass(frozen=True)
class Interpolation(Stage):
    """The yardstick. It costs nothing, since the depth of the gaps comes of the same work."""

    def estimate(self, block: Block) -> Array:
        return block.interpolation(block.roughness)[0]


def record_of(stage: Stage, exam: Exam | None) -> Record:
    if not (exam and len(exam.truth)):
        return Record(1.0, 1.0)
    return Record(*(max(exam.error(own), exam.FLOOR**0.5) for own in (stage, Interpolation())))


def chance(cells: np.ndarray | float) -> np.ndarray:
    """The factor by which an error that rests on so many independent cells may be off by luck."""
    return 1 + 2 / np.sqrt(np.maximum(cells, 1e-9))


def told_by(calibration: Calibration, stage: Stage, exam: Exam) -> np.ndarray:
    """The expected error of each held-out cell."""

    def told(sheet: Sheet) -> np.ndarray:
        block = sheet.block
        std = block.remembered((calibration, stage), lambda: calibration.std(block, block.fill(stage)))
        return np.broadcast_to(std, block.shape).flat[sheet.held]

    return np.concatenate(each(told, exam.sheets))


def tells_true(calibration: Calibration, stage: Stage, exam: Exam) -> bool:
    """Whether each variable's told error is its true one, as far as these cells can show."""
    said = exam.by_variable(exam.weights * told_by(calibration, stage, exam) ** 2) + exam.FLOOR
    true = exam.by_variable(exam.weights * energy(exam.residuals(stage))) + exam.FLOOR
    return bool(
        (np.maximum(said / true, true / said) ** 0.5 < LEEWAY * chance(exam.by_variable(exam.worth))).all()
    )
