"""The terms that a model sums: a view of the array with a penalty on it, or its roughness."""

from tenfill.terms.patches import Patches
from tenfill.terms.roughness import Roughness
from tenfill.terms.slices import Slices, Unfolding
from tenfill.terms.spectrum import Spectrum
from tenfill.terms.term import Term

__all__ = ["Patches", "Roughness", "Slices", "Spectrum", "Term", "Unfolding"]
