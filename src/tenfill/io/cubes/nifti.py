"""NIfTI 1 and 2, through nibabel. The header and its extensions are copied byte for byte."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.openers import Opener

from tenfill.containers.cube import Storage
from tenfill.containers.hints import Hints
from tenfill.errors import InputError
from tenfill.io.patching import as_numbers, patch
from tenfill.io.source import ReadOptions, Source, Update


def read(path: Path, options: ReadOptions) -> Source:
    image = nibabel.load(path)
    if not isinstance(image, nibabel.Nifti1Image) or image.get_data_dtype().kind not in "iufc":
        raise InputError(f"{path} is not a volume of numbers. Save it as plain NIfTI with a numeric type.")
    layout: Any = image.dataobj
    with Opener(str(path)) as file:
        contents = file.read()

    def voxels(buffer: bytes | bytearray) -> np.ndarray:
        return np.ndarray(layout.shape, layout.dtype, buffer, layout.offset, order="F")

    storage = Storage(layout.dtype, float(layout.slope), float(layout.inter))
    values = voxels(contents)
    if (layout.slope, layout.inter) != (1, 0):
        values = values * np.float64(layout.slope) + np.float64(layout.inter)

    def write(target: Path, updates: Mapping[str, Update]) -> None:
        patched = bytearray(contents)
        patch(voxels(patched), values, updates[""].values, storage)
        with Opener(str(target), "wb") as file:
            file.fobj.write(patched)

    def write_companion(target: Path, array: np.ndarray) -> None:
        array = as_numbers(array)
        companion = type(image)(array, None, image.header, dtype=array.dtype)
        companion.header["cal_min"] = companion.header["cal_max"] = 0  # the display range of the values
        companion.header.set_intent("none")
        companion.to_filename(target)

    return Source({"": values}, write, write_companion, hints={"": Hints.bare(storage)})
