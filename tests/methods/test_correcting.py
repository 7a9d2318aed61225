import numpy as np

from tenfill.gaussian.space import Space
from tenfill.measure.exam import exam_of
from tenfill.methods.correcting import corrected
from tenfill.problem import Axis, Problem
from tenfill.solver.block import Block
from tenfill.stages.plain import Linear

TIME = Space((1,))


def offered_for(made, truth):
    given = made.gaps(truth, 0.2).astype(np.float32)
    study = made.study(Problem(given, np.isnan(given), (Axis("variables"), Axis("ordered"))))
    exam, block = (
        exam_of(study, 2 * given.size),
        Block(given, study.problem.axes, 0.0, study.survey.roughness()),
    )
    stages = corrected(Linear(TIME), (TIME, True), exam), Linear(TIME)
    marked, true = zip(
        *((exam.error(s), made.error(block.fill(s), truth, given)) for s in stages), strict=True
    )
    return marked[0] / marked[1], true[0] / true[1]


def test_the_corrector_finds_what_another_series_says_and_is_marked_fairly(made):
    marked, true = offered_for(made, made.noise((1, 12_000)) + 0.3 * made.noise((3, 12_000)))
    assert true < 0.6
    assert 0.9 < marked / true < 1.2


def test_the_corrector_gets_no_credit_for_the_noise_that_it_learned(made):
    walks = made.noise((3, 12_000)).cumsum(axis=1)  # of which a line is the best fill
    assert offered_for(made, walks / walks.std())[0] > 0.998
