import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tenfill
from tenfill.errors import InputError

GAPS = np.arange(90) % 10 == 4


def fill(data, **options):
    return tenfill.fill(data, **{"effort": "quick", "workers": 1} | options)


def birds(labels=("wren", "kite", "auk")):
    rng = np.random.default_rng(0)
    group = rng.integers(len(labels), size=90)
    sizes = {name: 10.0 * (group == at) + rng.normal(size=90) for at, name in enumerate(["wing", "bill"])}
    return pd.DataFrame({"bird": np.array(labels, object)[group], **sizes})


@pytest.mark.parametrize(
    ("labels", "dtype"),
    [
        (("wren", "kite", "auk"), object),
        (("wren", "kite", "auk"), "string"),
        (("wren", "kite", "auk"), "category"),
        (("wren", 7, "auk"), object),
        ((True, False), "boolean"),
        ((True, False), object),
        ((1, 0), float),
    ],
)
def test_a_named_category_is_filled_with_its_own_labels_in_its_own_type(labels, dtype):
    truth = birds(labels).astype({"bird": dtype})
    given = truth.assign(bird=truth.bird.mask(GAPS))
    before = given.copy()
    result = fill(given, variables="bird")
    pd.testing.assert_frame_equal(result.filled, truth)
    pd.testing.assert_frame_equal(given, before)
    assert ((result.std.bird > 0) == GAPS).all()
    assert result.std.bird.max() < 0.5


def test_a_chance_is_not_mixed_with_errors_in_units():
    given = birds().mask(np.column_stack([GAPS, np.roll(GAPS, 1), np.roll(GAPS, 2)]))
    result = fill(given, variables=["bird", "wing"])
    bird, wing = result.summary()["variables"]
    assert bird["rmse"] is None
    assert bird["wrong"] == pytest.approx(result.std.bird[GAPS].mean())
    assert wing["wrong"] is None
    assert result.rmse == wing["rmse"]
    assert "% wrong" in str(result)
    assert list(tenfill.compare(given, "smooth", variables=["bird", "wing"]).best.variables) == ["wing"]


def test_markers_and_bounds_for_numbers_do_not_touch_labels():
    truth = birds()
    given = truth.assign(bird=truth.bird.mask(GAPS))
    result = fill(given, variables=["bird"], missing=0, bounds=(5, 6))
    assert result.filled.bird.equals(truth.bird)
    assert result.summary()["filled"] == GAPS.sum()


@pytest.mark.parametrize("options", [{}, {"kinds": {"site": "category"}}])
def test_the_gaps_of_a_category_are_left_with_the_cure(options):
    given = birds().assign(site=np.arange(90) % 3 * 10.0).mask(np.tile(GAPS[:, None], 4))
    result = fill(given, method="smooth", **options)
    assert result.summary()["left_in"] == {"category": ["bird", "site"] if options else ["bird"]}
    assert "To fill categories, name them with variables=" in str(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variables": "note"}, "90 labels, too many"),
        ({"variables": "lists"}, "dates or lists"),
        ({"variables": "bird", "kinds": "angle"}, "only be filled as a category"),
        ({"variables": "bird", "bounds": {"bird": (0, 1)}}, "no order"),
        ({"variables": "bird", "ignore": "bird"}, "both used and ignored"),
        ({"ignore": "brid"}, "no column 'brid'"),
    ],
)
def test_what_is_no_category_is_refused(options, message):
    given = birds().assign(note=[f"note {n}" for n in range(90)], lists=[[1]] * 90)
    with pytest.raises(InputError, match=message):
        fill(given, **options)


def test_labels_cannot_be_separated():
    with pytest.raises(InputError, match="only be filled as a category"):
        tenfill.separate(birds(), variables="bird")


def test_a_datasets_text_and_flags_are_filled_when_named():
    frame = birds()
    truth = xr.Dataset({name: ("nest", column.to_numpy()) for name, column in frame.items()})
    truth["ring"] = ("nest", np.where(frame.bird == "kite", 200.0, 1), {"flag_values": [1, 200]})
    given = truth.copy(deep=True)
    given["bird"][GAPS], given["ring"][GAPS] = None, np.nan
    xr.testing.assert_identical(fill(given, variables=["bird", "ring"], missing="none").filled, truth)
    assert given.bird.isnull().sum() == GAPS.sum()
