"""A metric's value in each group, and the variance of the gap between two groups."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from adscore.stats.arrays import divide
from adscore.stats.intervals import Estimate, ratio

Columns = dict[str, np.ndarray]
"""Columns of a result's table, by name."""
PRIOR_DF = 8
"""The pooled variance between people counts as much as this many of a group's own people."""


class Moments(NamedTuple):
    """What a comparison needs to know about each group. Hits and trials are NaN where the metric is no rate."""

    value: np.ndarray
    variance: np.ndarray
    df: np.ndarray
    hits: np.ndarray
    trials: np.ndarray

    def at(self, index: Any) -> "Moments":
        """Index every field alike."""
        return Moments(*(values[index] for values in self))

    def variance_beside(self, other: "Moments") -> np.ndarray:
        """The variance to use in a comparison with another group.

        A few people may be alike by chance, so it has two floors that come from both groups together: the
        binomial variance at the pooled rate, and the pooled variance between people, which fades as the
        group grows.
        """
        binomial = divide(binomial_variance(self.hits + other.hits, self.trials + other.trials), self.trials)
        between = sum(side.variance * (side.df + 1) * side.df for side in (self, other)) / (
            self.df + other.df
        )
        prior = between / (self.df + 1) * PRIOR_DF / (self.df + PRIOR_DF)
        return np.fmax(self.variance, np.fmax(binomial, prior))


@dataclass(frozen=True)
class Measured:
    """A metric for every group, and each group's gap to a reference."""

    value: Estimate
    gap: Estimate
    row_variance: np.ndarray
    """The gap's variance if rows were independent, as other tools assume."""

    def mean_with(self, other: "Measured") -> "Measured":
        """The average of two metrics of the same people."""
        row_variance = (self.row_variance + other.row_variance) / 4
        return Measured(self.value.mean_with(other.value), self.gap.mean_with(other.gap), row_variance)


class GroupValues:
    """A metric by (…, group), with each person's influence on it."""

    def __init__(self, jackknife: Estimate, totals: tuple[np.ndarray, np.ndarray] | None = None) -> None:
        self.jackknife = jackknife
        hits, trials = totals or (np.full_like(jackknife.value, np.nan),) * 2
        self.moments = Moments(jackknife.value, jackknife.variance, jackknife.df, hits, trials)

    @cached_property
    def estimate(self) -> Estimate:
        """The values. A rate is no more certain than independent rows would make it."""
        hits, trials = self.moments.hits, self.moments.trials
        return self.jackknife.floored(np.nan_to_num(divide(binomial_variance(hits, trials), trials)))

    def against(self, reference: "int | GroupValues") -> Measured:
        """Every group's value, and its gap to the group at an index or to its counterpart in other values."""
        other = reference if isinstance(reference, GroupValues) else self.only(reference)
        own = self.jackknife.floored(self.moments.variance_beside(other.moments))
        theirs = other.jackknife.floored(other.moments.variance_beside(self.moments))
        by_row = [
            divide(side.value * (1 - side.value), side.trials) for side in (self.moments, other.moments)
        ]
        return Measured(self.estimate, own.minus(theirs), by_row[0] + by_row[1])

    def only(self, group: int) -> "GroupValues":
        """One group's values, to set against every group's."""
        index: Any = (*[slice(None)] * (self.jackknife.value.ndim - 1), [group])
        return GroupValues(self.jackknife[index], (self.moments.hits[index], self.moments.trials[index]))


class Rate(GroupValues):
    """Hits out of trials, both given by (…, group, unit)."""

    def __init__(self, hits: np.ndarray, trials: np.ndarray) -> None:
        self.hits, self.trials = hits, trials
        totals = hits.sum(-1), trials.sum(-1)
        super().__init__(ratio(hits, trials, totals), totals)

    def of_others(self) -> "Rate":
        """For each group, the rate of everyone else."""
        return Rate(*(sums.sum(-2, keepdims=True) - sums for sums in (self.hits, self.trials)))


def binomial_variance(hits: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """p(1 − p), with p drawn slightly towards a half so that 0 out of 3 is not a certainty."""
    rate = (hits + 1) / (trials + 2)
    return rate * (1 - rate)


def share_of(sums: np.ndarray, axis: int) -> Estimate:
    """Each cell's share of the total along `axis`."""
    return Rate(sums, np.broadcast_to(sums.sum(axis, keepdims=True), sums.shape)).estimate


def with_intervals(**estimates: Estimate) -> dict[str, np.ndarray]:
    """Flat columns `name`, `name_low` and `name_high` for shares, or for their `excess`."""
    columns: dict[str, np.ndarray] = {}
    for name, estimate in estimates.items():
        low, high = estimate.interval(limits=(-1 if name == "excess" else 0, 1))
        columns |= {name: estimate.value.ravel(), f"{name}_low": low.ravel(), f"{name}_high": high.ravel()}
    return columns
