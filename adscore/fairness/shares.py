"""Shares of a whole with by-person intervals, as the columns of a table."""

import numpy as np

from adscore.fairness.rates import Rate
from adscore.stats.intervals import Estimate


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
