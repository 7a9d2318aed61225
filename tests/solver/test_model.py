import json
from pathlib import Path

import numpy as np
import pytest

import tenfill
from tenfill import InputError, Model
from tenfill.penalties import Fit, Garrote, LogSum, Nuclear, Squared
from tenfill.schedule import Schedule
from tenfill.solver.model import Trial
from tenfill.terms import Patches, Roughness, Slices, Spectrum, Term, Unfolding

TURN = np.array([[0.6, -0.8], [0.8, 0.6]])
EVERYTHING = Model(
    terms=(
        Term(Slices((0, 1), {2: TURN}), Nuclear(0.1), weight=0.25),
        Term(Slices((1, 2), "dft", merged=True), Squared()),
        Term(Unfolding(0), LogSum(), product=True),
        Term(Spectrum(("dct", "principal", TURN), (0,)), Garrote(0.5)),
        Term(Patches((3, 3, 2), (0, 1))),
    ),
    schedule=Schedule(0.5, 0.01, 7, proximal=0.1),
    tolerance=1e-4,
    fit=Fit(Squared(), 2.0),
    start=((1.0, Model((Roughness((1.0, 0.5, 0.1), (2,), 0.3), Term(Unfolding(1), difference=0)))),),
    periods={0: 24},
    order=(1, 0, 2),
    scaled=(2,),
    centred=True,
    tile=(64, 64, 2),
    robust=True,
    trials=(Trial("weights", (0.1, 0.9), 1 / 3),),
    parts={"time, station": Model()},
)


def test_every_field_survives_saving(tmp_path):
    EVERYTHING.save(tmp_path / "model.json")
    assert Model.load(tmp_path / "model.json") == EVERYTHING


def test_a_saved_model_repeats_its_fill_and_serves_other_data(made):
    given = made.gaps(made.smooth((20, 18, 9)))
    result = tenfill.fill(given, effort="quick")
    model = Model.from_json(result.model.to_json())
    np.testing.assert_array_equal(tenfill.fill(given, method=model).filled, result.filled)
    truth = 500 * made.smooth((15, 30, 12))
    other = made.gaps(truth)
    assert made.error(tenfill.fill(other, method=model).filled, truth, other) < 50


def test_weights_are_shares_by_label():
    first, second = (Model([Term(Unfolding(0), weight=3), Term(Unfolding(axis))]) for axis in (1, 2))
    blend = Model(start=((0.8, first), (0.2, second)))
    assert blend.weights == pytest.approx({"unfolding 0": 0.75, "unfolding 1": 0.2, "unfolding 2": 0.05})


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: "",
        lambda text: "[]",
        lambda text: '{"name": "some other file"}',
        lambda text: b"\x89PNG\r\n\x1a\n\xff",
        lambda text: text.replace('"Unfolding"', '"Wavelets"'),
        lambda text: text.replace('"steps": 7', '"steps": "7"'),
        lambda text: text.replace('"steps": 7', '"steps": -7'),
        lambda text: text.replace('"weight": 0.25', '"weight": NaN'),
        lambda text: text.replace("0.6", "0.9"),
    ],
)
def test_a_damaged_file_gets_one_clear_line(damage):
    with pytest.raises(InputError, match=r"^[^\n]*(model|schedule|transform)[^\n]*$"):
        Model.from_json(damage(EVERYTHING.to_json()))


def test_a_newer_file_asks_for_an_upgrade():
    stored = json.loads(Model().to_json())
    with pytest.raises(InputError, match="Upgrade"):
        Model.from_json(json.dumps(stored | {"version": stored["version"] + 1, "model": "anything"}))


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(InputError, match="absent"):
        Model.load(tmp_path / "absent.json")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"terms": [Unfolding(0)]}, "Term"),
        ({"terms": [Term(Unfolding(0), weight=0)]}, "weight 0"),
        ({"terms": [Roughness((1.0,))], "fit": Fit(Squared(), 1.0)}, "fit"),
        ({"tolerance": 0}, "tolerance"),
        ({"periods": {0: 0}}, "Periods"),
    ],
)
def test_a_senseless_model_is_refused(fields, cause):
    with pytest.raises(InputError, match=cause):
        Model(**fields)


@pytest.mark.parametrize(
    "model",
    [
        Model(order=(2, 0, 1)),
        Model(periods={2: 4}),
        Model([Term(Slices((0, 2)))]),
        Model([Term(Unfolding(0), difference=2)]),
        Model([Roughness((1.0, 1.0, 1.0))]),
    ],
)
def test_a_model_for_more_axes_is_refused(made, model):
    with pytest.raises(InputError, match="axes"):
        tenfill.fill(made.gaps(made.noise((8, 8))), method=model)


STORED = Path(__file__).parents[1] / "stored"


def test_a_version_1_file_with_every_field_opens_whole():
    assert Model.load(STORED / "everything-1.json") == EVERYTHING


def test_a_version_1_file_from_auto_still_fills(made):
    truth = made.smooth((40, 30, 12))
    given = made.gaps(truth)
    model = Model.load(STORED / "auto-1.json")
    assert len(model.stages()) > 1
    assert made.error(tenfill.fill(given, method=model).filled, truth, given) < 0.001
