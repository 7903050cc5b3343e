"""A log held as arrays, for the measures that need every row: ranks, raw scores and ratings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from types import EllipsisType

import numpy as np
import pandas as pd

from adscore.data.groups import ALL, JOINER, as_list, constant, intersect
from adscore.data.logs.log import MEASURES, Key, Log, Only
from adscore.errors import InputError
from adscore.fairness.blocks import within_slices
from adscore.fairness.counts import keys_of, single_out
from adscore.stats.intervals import units_of
from adscore.stats.ranking import Ranking

MOST_HELD = 20_000_000


@dataclass(frozen=True)
class Rows:
    """One array for each column. `person`, `item`, `group` and `slice` are codes from 0."""

    log: Log
    person: np.ndarray
    item: np.ndarray
    """What was shown. A person's rows for one item take one place in their ranking."""
    clicked: np.ndarray
    score: np.ndarray
    raw_score: np.ndarray
    """The model's own score, before any shift by group."""
    weight: np.ndarray
    counted: np.ndarray
    """False for the rows that a filter leaves out, which still take their place in a person's ranking."""
    group: np.ndarray
    slice: np.ndarray
    groups: list[str]
    slices: list[str]
    keys: tuple[Key, ...] = ()
    """What the rows were collected by. A row in several groups of a key is here once for each."""
    apart: bool = False
    """Whether slices are never compared with each other, so that each can number its own units."""

    def numbers(self, column: str, purpose: str) -> np.ndarray:
        """One of the log's numeric columns, for these rows."""
        return self.log.numbers(column, purpose, self.keys)

    @cached_property
    def copies(self) -> np.ndarray | float:
        """How many times each row is here."""
        if not any(key.overlaps for key in self.keys):
            return 1.0
        _, one_row = highest(self.items_in_cells(), self.score)
        return np.bincount(self.person_item[one_row])[self.person_item]

    @cached_property
    def unit(self) -> np.ndarray:
        """Each row's person or bucket."""
        return within_slices(self.slice, units_of(self.person)) if self.apart else units_of(self.person)

    @cached_property
    def units(self) -> int:
        """How many units there are."""
        return int(self.unit.max(initial=0)) + 1

    @cached_property
    def shape(self) -> tuple[int, int, int]:
        """The numbers of slices, groups and units, for sums that are held all at once."""
        slices, groups = len(self.slices), len(self.groups)
        if slices * groups * max(min(groups, np.bincount(self.slice).max()), self.units) > MOST_HELD:
            raise InputError(
                f"{groups:,} groups in {slices:,} slices take over the limit of {MOST_HELD:,} sums by person. "
                "Choose fewer of either."
            )
        return slices, groups, self.units

    @cached_property
    def cell(self) -> np.ndarray:
        """Each row's slice and group, as one code."""
        return self.slice.astype(np.int64) * len(self.groups) + self.group

    @cached_property
    def entry(self) -> np.ndarray:
        """Each row's slice, group and unit, as one code."""
        return self.cell * self.units + self.unit

    @cached_property
    def person_in_cell(self) -> np.ndarray:
        """Each row's slice, group and person, as one code from 0."""
        return _combined(pd.factorize(self.person)[0], self.cell)

    @cached_property
    def person_item(self) -> np.ndarray:
        """Each row's person and item, as one code from 0."""
        return _combined(pd.factorize(self.person)[0], pd.factorize(self.item)[0])

    @cached_property
    def people(self) -> np.ndarray:
        """Distinct counted people, by (slice, group)."""
        one_each = self.first_of(self.person_in_cell)
        return np.bincount(self.cell[one_each], minlength=len(self.slices) * len(self.groups)).reshape(
            len(self.slices), -1
        )

    @cached_property
    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """For each row, how many of its person's items score higher, and how many the same, its own included.

        An item with several rows stands at the best of their scores.
        """
        best, one_row = highest(self.person_item, self.score)
        higher, tied = Ranking(pd.factorize(self.person[one_row])[0], best).places()
        return higher[self.person_item], tied[self.person_item]

    def first_of(self, code: np.ndarray) -> np.ndarray:
        """The position of the first counted row with each code."""
        counted = np.flatnonzero(self.counted)
        return counted[~pd.Index(code[counted]).duplicated()]

    def items_in_cells(self) -> np.ndarray:
        """Each row's slice, group, person and item, as one code from 0."""
        return _combined(self.person_item, self.cell)

    def sum(self, values: np.ndarray | float) -> np.ndarray:
        """The weighted sum of `values` over the counted rows, by (slice, group, unit)."""
        return self.sum_at(..., values * self.weight * self.counted)

    def sum_at(self, rows: "np.ndarray | EllipsisType", values: np.ndarray | None = None) -> np.ndarray:
        """The plain sum of one value for each of some `rows`, or their number, by (slice, group, unit)."""
        return np.bincount(self.entry[rows], values, int(np.prod(self.shape))).reshape(self.shape)

    def in_one_slice(self) -> "Rows":
        """The same rows, not sliced."""
        return replace(self, slice=np.zeros_like(self.slice), slices=[ALL])

    def in_one_group(self) -> "Rows":
        """The same rows, not grouped."""
        return replace(self, group=np.zeros_like(self.group), groups=[ALL])

    def singling_out(self, group: str, attribute: str) -> "Rows":
        """The same rows in two groups: the one that is named, and everyone else."""
        two = single_out(pd.Categorical.from_codes(self.group, self.groups), group, attribute)
        return replace(self, group=two.codes, groups=list(two.categories))


def rows_of(
    log: Log,
    by: Sequence[str],
    within: str | None = None,
    only: Only | None = None,
    *,
    purpose: str,
    once: Only | None = None,
    apart: bool = False,
) -> Rows:
    """Every row of a log, with its group and slice. A log that is too large for that names `purpose`."""
    only = only or {}
    keys = keys_of(log, [*by, *as_list(within)], only, once)
    found = log.collect(list(keys.values()), purpose)
    codes = {column: found[f"k{index}"] for index, column in enumerate(keys)}
    counted = np.ones(len(found["score"]), bool)
    for column, wanted in only.items():
        counted &= np.isin(codes[column], keys[column].codes_of(wanted))
    if not counted.any():
        raise InputError(f"No row of {log.name} passes the filter on {', '.join(only)}. Choose other groups.")
    # A row that is left out borrows the groups of a counted one, so that it adds no group of its own.
    like_counted = np.where(counted, np.arange(len(counted)), counted.argmax()) if only else slice(None)
    parts = {column: key.decode(codes[column][like_counted]) for column, key in keys.items()}
    everything = constant(len(counted))
    group = intersect([parts[column] for column in by], JOINER.join(by)) if by else everything
    part = parts[within] if within else everything
    return Rows(
        log,
        **{name: found[name] for name in (*MEASURES, "item")},
        counted=counted,
        group=group.codes,
        slice=part.codes,
        groups=list(group.categories),
        slices=list(part.categories),
        keys=tuple(keys.values()),
        apart=apart,
    )


def require_people(log: Log, purpose: str) -> None:
    """Refuse a log without a person column, in which nobody's ads can be ranked."""
    if not log.has_people:
        raise InputError(
            f"{purpose} ranks each person's ads, and {log.name} has no person column. "
            "Add one, or map the right column to 'person'."
        )


def highest(code: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each code from 0: the highest of its values, and the position of one of its rows."""
    codes = code.max(initial=-1) + 1
    best, one_row = np.full(codes, -np.inf), np.empty(codes, int)
    np.maximum.at(best, code, values)
    one_row[code] = np.arange(len(code))
    return best, one_row


def _combined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return pd.factorize(first.astype(np.int64) * (int(second.max()) + 1) + second)[0]
