"""Small operations on arrays, in which what is undefined is NaN."""

from typing import Any

import numpy as np


def divide(top: Any, bottom: Any) -> np.ndarray:
    """`top / bottom`, with NaN where `bottom` is 0."""
    return np.asarray(top) / np.where(np.asarray(bottom) == 0, np.nan, bottom)


def defined_mean(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """The mean without NaN; NaN, and no warning, where nothing else is left."""
    return divide(np.nansum(values, axis=axis), np.isfinite(values).sum(axis=axis))


def evenly_spaced(size: int, most: int) -> np.ndarray:
    """At most `most` of the positions below `size`, from the first to the last."""
    return np.linspace(0, size - 1, min(size, most)).round().astype(int)
