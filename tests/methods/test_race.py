from dataclasses import replace

import numpy as np

from tenfill.measure.exam import exam_of
from tenfill.methods.families import Brief
from tenfill.methods.families.norms import LOW_RANK, SMOOTH, SPECTRUM
from tenfill.methods.race import Race
from tenfill.problem import Axis, Problem


def test_a_loser_is_not_solved_on_the_large_exam_but_keeps_its_standing(made):
    given = made.gaps(made.smooth((300, 300), 1.2), 0.5).astype(np.float32)
    study = made.study(Problem(given, np.isnan(given), (Axis("ordered"),) * 2))
    study = replace(study, effort="normal")
    race = Race(Brief(study), exam_of(study, 40_000), 1, 0.004)
    for family in (SMOOTH, LOW_RANK, SPECTRUM):
        race.enter(family)
    loser, final = race.latest["low rank"], exam_of(study, 180_000)
    race.promote(final)
    assert final.error(race.outcome()) < 0.2
    assert race.standing()["low rank"] > 2
    assert loser not in final.marked
