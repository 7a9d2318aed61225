from types import SimpleNamespace

import numpy as np
import pytest

from tenfill.cli import run


@pytest.fixture
def tenfill(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def call(line, status=0):
        code = run(line.split())
        printed = capsys.readouterr()
        assert code == status, printed.err
        assert len(printed.err.splitlines()) == (status != 0)
        return printed.err if status else printed.out

    return call


@pytest.fixture
def wave(tmp_path):
    """A smooth array with gaps, saved as in.npy."""
    row, column, frame = np.ogrid[:12, :10, :6]
    truth = 50 + 20 * np.sin(row / 5 + frame / 6) * np.cos(column / 6)
    gaps = np.random.default_rng(0).random(truth.shape) < 0.2
    given = np.where(gaps, np.nan, truth)
    np.save(tmp_path / "in.npy", given)

    def check(filled, gaps=gaps):
        np.testing.assert_array_equal(filled[~gaps], truth[~gaps])
        assert 0 < np.abs(filled - truth)[gaps].mean() < truth.std() / 5

    return SimpleNamespace(truth=truth, gaps=gaps, given=given, check=check)
