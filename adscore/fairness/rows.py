"""A predictions table as arrays, for the measures that need every row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from adscore.errors import InputError
from adscore.fairness.rates import Counts

MOST_UNITS = 2000
"""Up to this many people, each is left out alone. More are pooled into buckets."""
BUCKETS = 400
MOST_CELLS = 20_000_000


def units_of(person: np.ndarray) -> np.ndarray:
    """What the jackknife leaves out, numbered from 0: each person, or past MOST_UNITS their bucket."""
    unit, distinct = pd.factorize(person, sort=True)
    return unit if len(distinct) <= MOST_UNITS else person % BUCKETS


@dataclass(frozen=True)
class Rows:
    """One array a column. `person`, `group` and `slice` are codes from 0."""

    person: np.ndarray
    clicked: np.ndarray
    score: np.ndarray
    raw_score: np.ndarray
    """The model's own score, before any per-group shift."""
    weight: np.ndarray
    counted: np.ndarray
    """False for rows that only take a place in their person's ranking."""
    group: np.ndarray
    slice: np.ndarray
    groups: list[str]
    slices: list[str]

    @cached_property
    def unit(self) -> np.ndarray:
        """Each row's person or bucket."""
        return units_of(self.person)

    @cached_property
    def shape(self) -> tuple[int, int, int]:
        """The numbers of slices, groups and units."""
        shape = len(self.slices), len(self.groups), int(self.unit.max(initial=0)) + 1
        if np.prod(shape) > MOST_CELLS:
            raise InputError(
                f"{shape[1]:,} groups in {shape[0]:,} slices are too many to rank at once. Choose fewer of either."
            )
        return shape

    @cached_property
    def cell(self) -> np.ndarray:
        """Each row's slice and group, as one code."""
        return self.slice.astype(np.int64) * len(self.groups) + self.group

    @cached_property
    def entry(self) -> np.ndarray:
        """Each row's slice, group and unit, as one code."""
        return self.cell * self.shape[2] + self.unit

    def sum(self, values: np.ndarray) -> np.ndarray:
        """The weighted sum of `values` over the counted rows, by (slice, group, unit)."""
        return np.bincount(self.entry, values * self.weight * self.counted, int(np.prod(self.shape))).reshape(
            self.shape
        )

    def counts(self, threshold: float) -> Counts:
        """The counts at a threshold, by (slice, group, unit)."""
        place, weight, score = self._counted
        cells = np.bincount(place + (score >= threshold), weight, 4 * int(np.prod(self.shape)))
        hidden, shown, missed, found = np.moveaxis(cells.reshape(*self.shape, 4), -1, 0)
        return Counts(missed + found, hidden + shown, found, shown)

    @cached_property
    def _counted(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        keep = slice(None) if self.counted.all() else self.counted
        return (
            4 * self.entry[keep] + 2 * self.clicked[keep].astype(np.int8),
            self.weight[keep],
            self.score[keep],
        )

    @cached_property
    def people(self) -> np.ndarray:
        """Distinct counted people, by (slice, group)."""
        cells = len(self.slices) * len(self.groups)
        person = pd.factorize(self.person)[0]
        pairs = pd.unique((person * cells + self.cell)[self.counted])
        return np.bincount(pairs % cells, minlength=cells).reshape(len(self.slices), -1)
