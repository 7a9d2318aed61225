"""An array that a frozen dataclass can hold: it cannot change, and it is compared and saved by value."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from tenfill.errors import InputError


@dataclass(frozen=True)
class Fitted:
    dtype: Literal["<f4", "<f8", "<c8", "<c16", "<i4", "<i8"]
    shape: tuple[int, ...]
    data: bytes = field(repr=False)

    def __post_init__(self) -> None:
        if not np.isfinite(self.array).all():
            raise InputError("An array of the model is not finite. Save the model again from a fill.")

    @staticmethod
    def of(array: np.ndarray) -> "Fitted":
        array = array.astype(array.dtype.newbyteorder("<"))
        return Fitted(array.dtype.str, array.shape, array.tobytes())  # type: ignore[arg-type]

    @property
    def array(self) -> np.ndarray:
        return np.frombuffer(self.data, self.dtype).reshape(self.shape)
