import json
import re
from pathlib import Path

import numpy as np
from PIL import Image

from tenfill.cli import command


def test_compare_scores_methods_beside_the_baselines(tenfill, wave):
    printed = tenfill("compare in.npy --method smooth --method snn")
    assert all(name in printed for name in ("smooth", "snn", "mean", "linear"))
    assert "kbr" not in printed


def test_compare_gives_psnr_for_complete_data(tenfill, wave):
    np.save("whole.npy", wave.truth)
    assert "--keep" in tenfill("compare whole.npy", 2)
    rows = json.loads(tenfill("compare whole.npy --keep 0.5 --method smooth --json"))["methods"]
    psnr = {row["method"]: row["psnr"] for row in rows}
    assert psnr["smooth"] > psnr["mean"] + 10


def test_separate_writes_parts_that_add_up_and_flags_the_spikes(tenfill, wave):
    spikes = np.random.default_rng(0).random(wave.truth.shape) < 0.03
    given = wave.truth + spikes * np.random.default_rng(1).uniform(30, 60, spikes.shape)
    np.save("spiky.npy", given)
    tenfill("separate spiky.npy -o low.npy --effort quick")
    low_rank = np.load("low.npy")
    assert np.abs(low_rank - wave.truth).mean() < 0.5
    np.testing.assert_allclose(low_rank + np.load("low_sparse.npy"), given)
    flagged = np.load("low_flagged.npy")
    assert flagged[spikes].all()
    assert flagged[~spikes].mean() < 0.1


def test_demo_recovers_the_photograph_and_replaces_only_its_own_picture(tenfill):
    Path("tenfill-demo.png").write_text("an earlier run")
    printed = tenfill("demo --effort quick")
    assert float(re.search(r"([\d.]+) dB", printed)[1]) > 24
    with Image.open("tenfill-demo.png") as picture:
        assert picture.width > picture.height
    Path("mine.png").write_text("mine")
    assert "--force" in tenfill("demo -o mine.png", 2)


def test_every_option_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "command.md").read_text("utf-8")
    flags = {flag for each in command.commands.values() for option in each.params for flag in option.opts}
    assert {flag for flag in flags if flag.startswith("--")} <= set(re.findall(r"`(--[\w-]+)", manual))
