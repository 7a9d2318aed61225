import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

import tenfill
from tenfill import InputError, Model, Search
from tenfill.models.model import Trial
from tenfill.numerics.fitted import Fitted
from tenfill.penalties import Fit, Garrote, LogSum, Nuclear, Squared
from tenfill.schedule import Schedule
from tenfill.solver.block import Stage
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
    assert len(model.stage.chain()) > 3
    assert made.error(tenfill.fill(given, method=model).filled, truth, given) < 0.001


def test_a_version_1_file_from_auto_does_not_cut_larger_data_to_its_old_shape():
    assert Model.load(STORED / "auto-1.json").layout.sides((24, 100, 120)) == (24, 100, 120)


@pytest.mark.parametrize("learn", [tenfill.fill, tenfill.separate])
def test_a_model_does_not_keep_the_shape_that_it_was_learned_on(made, learn):
    small = made.gaps(made.low_rank((30, 20), 3), 0.3)
    assert learn(small, effort="quick").model.layout.sides((200, 300)) == (200, 300)


def test_a_model_from_small_data_fills_larger_data_as_well(made):
    truth = made.low_rank((300, 200), 3)
    model, given = tenfill.fill(made.gaps(truth[:30, :20], 0.3), effort="quick").model, made.gaps(truth, 0.7)
    assert made.error(tenfill.fill(given, method=model).filled, truth, given) < 0.05


def test_the_model_of_auto_takes_a_tolerance_and_a_search_but_no_idle_setting(made):
    truth = made.low_rank((14, 13, 12))
    given = made.gaps(truth)
    model = tenfill.fill(given, effort="quick").model
    exact = tenfill.fill(given, method=replace(model, tolerance=1e-7))
    assert exact.reports[-1].reason == "converged"
    assert made.error(exact.filled, truth, given) < 1e-5
    searched = tenfill.fill(given, method=Search(model, trials=3))
    assert made.error(searched.filled, truth, given) < 0.05
    with pytest.raises(InputError, match="schedule"):
        tenfill.fill(given, method=replace(model, schedule=Schedule(steps=3)))


def test_a_search_weighs_the_stages_of_a_blend(made):
    blend = Model(start=[(0.5, Model()), (0.5, Model([Term(Unfolding(0))]))])
    result = tenfill.fill(made.gaps(made.low_rank((40, 40), 1), 0.2), method=Search(blend, trials=6))
    assert result.model.weights["unfolding 0"] > 0.8


@pytest.mark.parametrize(
    "edit",
    [
        *["steps 1000000000", "cap 1000000000", "width -1", "lag -1", "bending -1", "bending 2", "leak -1"],
        *["weight -1", "spared 2", "group 0", "cuts 0", "haste 1e9", "temper 1e9", "end 0"],
    ],
)
def test_an_edited_model_is_refused_as_it_is_read(edit):
    key, value = edit.split()
    with pytest.raises(InputError, match=r"Give|needs"):
        Model.from_json(re.sub(rf'"{key}": [\d.]+', f'"{key}": {value}', EVERYTHING.to_json()))


@dataclass(frozen=True)
class Remembered(Stage):
    numbers: Fitted
    text: str = ""

    def estimate(self, block):
        return block.data.gaps * self.numbers.array.sum() * 1e30


def test_a_stage_keeps_its_arrays_and_text(made):
    numbers = made.noise((3, 4), np.complex64)
    model = Model.of(Remembered(Fitted.of(numbers), "tree=0\nleaf='é'"))
    again = Model.from_json(model.to_json())
    assert again == model
    np.testing.assert_array_equal(again.start[0][1].numbers.array, numbers, strict=True)
    for damaged in ('"<c8"', '"|O"'), ("[3, 4]", "[3, 5]"):
        with pytest.raises(InputError, match="model"):
            Model.from_json(model.to_json().replace(*damaged))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_fill_that_is_not_finite_is_refused(made):
    model = Model.of(Remembered(Fitted.of(np.full(1, 1e30, np.float32))))
    with pytest.raises(InputError, match="not finite"):
        tenfill.fill(made.gaps(made.noise((8, 8))), method=model)
