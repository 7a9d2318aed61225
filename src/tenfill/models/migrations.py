"""From each format version of the saved model to the next. Each step edits the parsed JSON in place."""

from base64 import b64encode
from typing import Any


def from_1(model: dict[str, Any]) -> None:
    """Mappings were lists of pairs, and a search stored the shape that it had seen as the tile."""
    model["periods"], model["parts"] = dict(model["periods"]), dict(model["parts"])
    if not model["terms"] and (model["robust"] or model["trials"]):
        model["tile"] = [int(side == 1) for side in model["tile"]]  # 1 kept unrelated slices apart
    model.update(dict.fromkeys(("coding", "calibration", "record", "memory")))
    for other in (*(earlier for _, earlier in model["start"]), *model["parts"].values()):
        from_1(other)


def from_2(model: dict[str, Any]) -> None:
    """In deep gaps, a calibration gave the covariance no share of its own."""
    if calibration := model["calibration"]:
        zeros = b64encode(bytes(16)).decode()
        calibration["deep"] = {"kind": "Fitted", "dtype": "<f8", "shape": [1, 2], "data": zeros}
    for other in (*(earlier for _, earlier in model["start"]), *model["parts"].values()):
        if other["kind"] == "Model":
            from_2(other)


MIGRATIONS = (from_1, from_2)
