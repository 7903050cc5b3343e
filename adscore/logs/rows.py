"""A predictions table as arrays, for the measures that need every row."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import pandas as pd

from adscore.errors import InputError
from adscore.logs.counts import Counts

ALL = "all"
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

    @classmethod
    def of(
        cls, person: np.ndarray, clicked: np.ndarray, score: np.ndarray, group: np.ndarray | int = 0
    ) -> "Rows":
        """Rows in one slice that all count once. Their groups are known only by number."""
        weight, zeros = np.ones(len(person)), np.zeros(len(person), int)
        groups = [str(number) for number in range(np.max(group) + 1)]
        return cls(person, clicked, score, score, weight, weight > 0, zeros + group, zeros, groups, [ALL])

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

    def counts(self, shown: np.ndarray) -> Counts:
        """The counts by (slice, group, unit), given how much of each row is shown."""
        return Counts(*self._every_row, *self._by_label(shown))

    def take(self, which: np.ndarray) -> "Rows":
        """Some of the rows."""
        columns = {
            field.name: getattr(self, field.name) for field in fields(self) if field.type is np.ndarray
        }
        return replace(self, **{name: values[which] for name, values in columns.items()})

    def in_one_slice(self) -> "Rows":
        """The same rows, not sliced."""
        return replace(self, slice=np.zeros_like(self.slice), slices=[ALL])

    def in_one_group(self) -> "Rows":
        """The same rows, not grouped."""
        return replace(self, group=np.zeros_like(self.group), groups=[ALL])

    def _by_label(self, share: np.ndarray | float) -> np.ndarray:
        """The clicked and the unclicked sums."""
        place, weight = self._labelled
        return np.bincount(place, weight * share, 2 * int(np.prod(self.shape))).reshape(2, *self.shape)

    @cached_property
    def _every_row(self) -> tuple[np.ndarray, np.ndarray]:
        clicked, unclicked = self._by_label(1)
        return clicked, unclicked

    @cached_property
    def _labelled(self) -> tuple[np.ndarray, np.ndarray]:
        return self.entry + np.prod(self.shape) * (self.clicked == 0), self.weight * self.counted

    @cached_property
    def people(self) -> np.ndarray:
        """Distinct counted people, by (slice, group)."""
        cells = len(self.slices) * len(self.groups)
        person = pd.factorize(self.person)[0]
        pairs = pd.unique((person * cells + self.cell)[self.counted])
        return np.bincount(pairs % cells, minlength=cells).reshape(len(self.slices), -1)
