"""Fill the gaps in multi-dimensional data in one call, and say how wrong the fill is."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tenfill.errors import ConvergenceWarning, InputError

if TYPE_CHECKING:
    from tenfill import tsvd
    from tenfill.api import compare, fill, separate
    from tenfill.methods.trbo import Search
    from tenfill.models.model import Model
    from tenfill.results.comparison import Comparison
    from tenfill.results.estimate import Estimate
    from tenfill.results.result import Result
    from tenfill.results.separated import Separated

__all__ = [
    "Comparison",
    "ConvergenceWarning",
    "Estimate",
    "InputError",
    "Model",
    "Result",
    "Search",
    "Separated",
    "compare",
    "fill",
    "separate",
    "tsvd",
]

# Imported on first use, so that the command can answer --help before NumPy has loaded.
_HOMES = {
    "Comparison": "results.comparison",
    "Estimate": "results.estimate",
    "Model": "models.model",
    "Result": "results.result",
    "Search": "methods.trbo",
    "Separated": "results.separated",
    "compare": "api",
    "fill": "api",
    "separate": "api",
}


def __getattr__(name: str) -> Any:
    if name == "tsvd":
        return import_module("tenfill.tsvd")
    if name in _HOMES:
        return getattr(import_module(f"tenfill.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'tenfill' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
