"""The standard normal law on a few values. SciPy's takes longer to import than a small fill to run."""

from math import erfc
from statistics import NormalDist

import numpy as np

chance_below = np.vectorize(lambda score: erfc(-score / 2**0.5) / 2, otypes=[float])
score_at = np.vectorize(NormalDist().inv_cdf, otypes=[float])
