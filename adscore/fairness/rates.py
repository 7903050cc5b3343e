"""The metrics that follow from counts, for each group and against a reference."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from adscore.fairness.intervals import Estimate, divide, ratio


@dataclass(frozen=True)
class Counts:
    """Rows at one threshold. Each array is (…, group, person)."""

    clicked: np.ndarray
    unclicked: np.ndarray
    clicked_shown: np.ndarray
    unclicked_shown: np.ndarray

    @property
    def rows(self) -> np.ndarray:
        """All rows."""
        return self.clicked + self.unclicked

    @property
    def shown(self) -> np.ndarray:
        """Rows at or above the threshold."""
        return self.clicked_shown + self.unclicked_shown


RATES: dict[str, Callable[[Counts], tuple[np.ndarray, np.ndarray]]] = {
    "selection_rate": lambda c: (c.shown, c.rows),
    "tpr": lambda c: (c.clicked_shown, c.clicked),
    "fpr": lambda c: (c.unclicked_shown, c.unclicked),
    "precision": lambda c: (c.clicked_shown, c.shown),
    "accuracy": lambda c: (c.clicked_shown + c.unclicked - c.unclicked_shown, c.rows),
    "click_rate": lambda c: (c.clicked, c.rows),
}
"""Each rate's hits and trials."""
COUNT_METRICS = (*RATES, "average_odds")


@dataclass(frozen=True)
class Measured:
    """A metric for every group, and each group's gap to the reference."""

    value: Estimate
    gap: Estimate
    row_variance: np.ndarray
    """The gap's variance if rows were independent, as other tools assume."""


@dataclass(frozen=True)
class Rate:
    """Hits out of trials, by (…, group, person)."""

    hits: np.ndarray
    trials: np.ndarray

    @cached_property
    def totals(self) -> tuple[np.ndarray, np.ndarray]:
        """Hits and trials, summed over people."""
        return self.hits.sum(-1), self.trials.sum(-1)

    @cached_property
    def jackknife(self) -> Estimate:
        """The rate, with no floor under its variance."""
        return ratio(self.hits, self.trials, self.totals)

    @property
    def estimate(self) -> Estimate:
        """The rate, no more certain than independent rows would make it."""
        hits, trials = self.totals
        return self.jackknife.floored(divide(spread(hits, trials), trials))

    def against(self, reference: int) -> Measured:
        """Every group's rate, and its gap to the group at index `reference`."""
        hits, trials = self.totals
        theirs = reference_index(hits, reference)
        pooled = spread(hits + hits[theirs], trials + trials[theirs])
        own = self.jackknife.floored(divide(pooled, trials))
        other = self.jackknife[theirs].floored(divide(pooled, trials[theirs]))
        by_row = divide(self.jackknife.value * (1 - self.jackknife.value), trials)
        return Measured(self.estimate, own.minus(other), by_row + by_row[theirs])


def spread(hits: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """p(1 − p), with p drawn slightly towards a half so that 0 out of 3 is not a certainty."""
    rate = (hits + 1) / (trials + 2)
    return rate * (1 - rate)


def reference_index(values: np.ndarray, reference: int) -> tuple[Any, ...]:
    """The index that picks one group from (…, group) values and keeps the axis."""
    return (*[slice(None)] * (values.ndim - 1), slice(reference, reference + 1))


def measure(counts: Counts, metric: str, reference: int) -> Measured:
    """One of COUNT_METRICS, for every group and against the group at index `reference`."""
    if metric != "average_odds":
        return Rate(*RATES[metric](counts)).against(reference)
    tpr, fpr = measure(counts, "tpr", reference), measure(counts, "fpr", reference)
    return Measured(
        tpr.value.mean_with(fpr.value), tpr.gap.mean_with(fpr.gap), (tpr.row_variance + fpr.row_variance) / 4
    )
