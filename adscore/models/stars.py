"""Predicted ratings, from click probabilities."""

import numpy as np

from adscore.models.data import Data


class Stars:
    """The rating expected at a click probability: that of a click and that of no click, mixed.

    Each is a rising line in -log(1 - probability), so that a surer click means more stars.
    """

    def __init__(self, data: Data, probability: np.ndarray) -> None:
        rated = np.isfinite(data.rating) & (data.weight > 0)
        self._range = data.rating[rated].min(), data.rating[rated].max()
        self._lines = []
        for outcome in (0, 1):
            rows = rated & (data.clicked == outcome)
            rows = np.flatnonzero(rows if rows.any() else rated)
            sureness, rating, weight = -np.log1p(-probability[rows]), data.rating[rows], data.weight[rows]
            centre, level = weight @ sureness / weight.sum(), weight @ rating / weight.sum()
            leverage = weight * (sureness - centre)
            slope = max(leverage @ rating / (leverage @ (sureness - centre) + 1), 0)
            self._lines.append((level - slope * centre, slope))

    def __call__(self, probability: np.ndarray) -> np.ndarray:
        sureness = -np.log1p(-probability)
        unclicked, clicked = (np.clip(start + slope * sureness, *self._range) for start, slope in self._lines)
        return unclicked + probability * (clicked - unclicked)
