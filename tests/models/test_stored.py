"""Files in each version of the format, for the data below. They are never written again."""

import json
import re
from dataclasses import replace
from pathlib import Path
from pkgutil import iter_modules

import numpy as np
import pandas as pd
import pytest

import tenfill
from tenfill import Model, stages

STORED = Path(__file__).parents[1] / "stored"


def picture(made):
    y, x = np.indices((48, 48)) + 6 * made.smooth((48, 48), 10)
    return np.sin(x + y / 3) + 0.05 * made.noise(x.shape)


def weather(made):
    """A variable of each kind, with a daily cycle."""
    hours, drivers = np.arange(24 * 12), made.smooth((24 * 12, 3), (8, 0.5)).T
    day = np.sin(2 * np.pi * hours / 24)
    columns = {
        "temperature": 10 + 3 * day + drivers[0],
        "dust": np.exp(2 * drivers[1]),
        "rain": np.maximum(drivers[2] - 0.3, 0),
        "meter": np.cumsum(2 + day),
        "direction": 200 * drivers[0] % 360,
        "daylight": np.where(day > 0, 7.0, 3.0),
    }
    return pd.DataFrame(columns, pd.date_range("2024", periods=len(hours), freq="h"))


def table(made):
    return made.noise((200, 2)) ** 2 @ made.noise((2, 5)) + 0.1 * made.noise((200, 5))


CASES = {"picture": picture, "weather": weather, "table": table}


@pytest.mark.parametrize("name", [*CASES, "everything"])
def test_a_version_2_file_opens_whole_and_gives_the_covariance_no_more_say(name):
    text = (STORED / f"{name}-2.json").read_text()
    model = Model.from_json(text)
    saved = json.loads(model.to_json(), object_hook=lambda x: {k: v for k, v in x.items() if k != "deep"})
    assert saved["model"] == json.loads(text)["model"]
    assert name == "everything" or not model.calibration.deep.array.any()


def test_a_version_3_file_opens_whole():
    text = (STORED / "weather-3.json").read_text()
    assert json.loads(Model.from_json(text).to_json())["model"] == json.loads(text)["model"]


@pytest.mark.parametrize("name", CASES)
def test_a_version_2_file_still_fills(made, name):
    truth = CASES[name](made)
    gaps = made.rng.random(truth.shape) < 0.15
    model = replace(Model.load(STORED / f"{name}-2.json"), record=None)  # so that no search can stand in
    filled = tenfill.fill(truth + np.where(gaps, np.nan, 0), method=model).filled
    errors = np.abs(np.asarray(filled - truth)) / np.asarray(truth).std(axis=0)
    assert np.median(errors[gaps]) < 0.2


def test_the_files_hold_every_stage():
    texts = "".join(file.read_text() for file in STORED.glob("*-2.json"))
    folder = Path(stages.__file__).parent
    sources = "".join((folder / f"{module.name}.py").read_text() for module in iter_modules([str(folder)]))
    known = set(re.findall(r"class (\w+)\((?:Stage|Blend)\)", sources))
    assert len(known) > 10
    assert known <= set(re.findall(r'"kind": "(\w+)"', texts))
