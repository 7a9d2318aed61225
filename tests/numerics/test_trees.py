import numpy as np

from tenfill.numerics.trees import Trees


def test_trees_learn_a_step_and_their_mean_answers_halfway(made):
    rows = made.noise((3000, 3)).astype(np.float32)
    step, slope = 2.0 * (rows[:, 0] > 0.5), rows[:, 1].clip(-1, 1)
    pair = [Trees.grown(rows, target, 40, 8, 4) for target in (step, slope)]
    assert np.abs(pair[0](rows) - step).mean() < 0.1
    np.testing.assert_allclose(Trees.mean(pair)(rows), (pair[0](rows) + pair[1](rows)) / 2, atol=1e-5)
