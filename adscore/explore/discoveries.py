"""False-discovery control, for tables that make many tests at once."""

import numpy as np
from numpy.typing import ArrayLike

FALSE_DISCOVERY_RATE = 0.05


def benjamini_hochberg(p_values: ArrayLike) -> np.ndarray:
    """Adjusted p-values. NaN is no test. SciPy's version would cost the first page a slow import.

    >>> benjamini_hochberg([0.01, np.nan, 0.04])
    array([0.02,  nan, 0.04])
    """
    p = np.asarray(p_values, float)
    order = np.argsort(p)[: np.isfinite(p).sum()][::-1]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum.accumulate(p[order] * len(order) / np.arange(len(order), 0, -1))
    return adjusted
