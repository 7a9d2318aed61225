"""Tensor operations on any array that follows the array API standard."""

from typing import Any, TypeAlias

Array: TypeAlias = Any
