"""The thresholds to choose from, and how many rows reach each."""

from dataclasses import dataclass

import numpy as np

STOPS = 1024
SAMPLE = 20_000
GRID_BITS = 16


@dataclass(frozen=True, eq=False)
class Stops:
    """Quantiles of some scores, rounded down to an even grid so that a score's stop is a look-up.

    The grid passes through the common threshold, and its step is a power of two.
    """

    threshold: float
    step: float
    marks: np.ndarray
    """Each stop's distance from the threshold in steps, sorted."""

    @classmethod
    def of(cls, score: np.ndarray, threshold: float) -> "Stops":
        """Up to about STOPS stops among the scores, and the threshold itself."""
        sample = np.sort(score[:: max(len(score) // SAMPLE, 1)]) - threshold
        every = max(len(sample) // STOPS, 1)
        quantiles = np.r_[sample[every // 2 :: every], 0]
        step = 2.0 ** (np.frexp(np.ptp(quantiles))[1] - GRID_BITS)
        marks = np.floor(quantiles / step).astype(int)
        return cls(threshold, step, np.unique(np.r_[marks, marks.max() + 1]))

    @property
    def values(self) -> np.ndarray:
        """The stops as scores."""
        return self.threshold + self.marks * self.step

    @property
    def usual(self) -> int:
        """The common threshold's place among them."""
        return int(np.searchsorted(self.marks, 0))

    def reaching(
        self, score: np.ndarray, cell: np.ndarray, groups: int, weight: np.ndarray | None = None
    ) -> np.ndarray:
        """By (group, label): all rows, then those at or above each stop. `cell` is group × 2 + label."""
        below, top, bins = self.marks[0] - 1, self.marks[-1], len(self.marks) + 1
        passed = np.searchsorted(self.marks, np.arange(below, top + 1), side="right")
        mark = np.clip(np.floor((score - self.threshold) / self.step), below, top).astype(int)
        counts = np.bincount(cell * bins + passed[mark - below], weight, groups * 2 * bins)
        return counts.reshape(groups, 2, -1)[..., ::-1].cumsum(axis=-1)[..., ::-1]
