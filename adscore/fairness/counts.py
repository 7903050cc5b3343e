"""The counting engine: one GROUP BY reduces a log to a tally, from which the counts at any threshold follow.

A log in memory, in files and on Spark all run the same SQL.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod

import numpy as np
import pandas as pd

from adscore.data.groups import JOINER, constant, intersect
from adscore.data.logs.log import ABOUT_ADS, Key, Log, Only, position
from adscore.data.logs.queries import bins_of
from adscore.errors import InputError
from adscore.fairness.blocks import Block, blocks
from adscore.stats.intervals import BUCKETS, MOST_UNITS, units_of

EVERYONE_ELSE = "everyone else"
FEW_LINES = 150_000
"""Up to about this many lines, each person's counts are fetched. Otherwise the engine pools them into buckets."""
MOST_LINES = 4_000_000
"""No more than this are fetched by person, however few people were expected."""
MOST_BUCKET_LINES = 20_000_000
"""The most lines that a tally of buckets may have, which take about 1 GB."""
MOST_CELLS = 500_000
"""The most slices × groups that are measured."""


@dataclass(frozen=True)
class Counts:
    """The confusion matrix at one threshold. Each array is (…, group, unit); a unit is a person or a bucket."""

    clicked: np.ndarray
    unclicked: np.ndarray
    clicked_shown: np.ndarray
    unclicked_shown: np.ndarray

    def __getitem__(self, index: int) -> "Counts":
        """Select along the first axis."""
        return Counts(*(counts[index] for counts in vars(self).values()))

    @property
    def rows(self) -> np.ndarray:
        """All rows."""
        return self.clicked + self.unclicked

    @property
    def shown(self) -> np.ndarray:
        """The rows at or above the threshold."""
        return self.clicked_shown + self.unclicked_shown


@dataclass(frozen=True)
class Tally:
    """A log's clicked and unclicked rows by unit, group and score bin. Each field is one column of lines."""

    columns: dict[str, pd.Categorical]
    unit: np.ndarray
    bin: np.ndarray
    """How many of the thresholds the line's scores reach."""
    clicked: np.ndarray
    unclicked: np.ndarray
    thresholds: np.ndarray
    people: np.ndarray | None
    """Where units are buckets, the distinct people of each group, on one of its lines. None where they are people."""

    def grouped(self, by: Sequence[str], within: str | None = None) -> "GroupedTally":
        """The tally by the intersection of some of its columns, in each slice of another."""
        group = intersect([self.columns[column] for column in by], JOINER.join(by)) if by else self._all
        return GroupedTally(self, group, self.columns[within] if within else self._all)

    @cached_property
    def _all(self) -> pd.Categorical:
        return constant(len(self.unit))


@dataclass(frozen=True)
class GroupedTally:
    """A tally, with each line's group and slice."""

    tally: Tally
    group: pd.Categorical
    slice: pd.Categorical
    _blocks: dict[bool, list[Block]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        check_cells(len(self.slice.categories), len(self.group.categories))

    @cached_property
    def groups(self) -> list[str]:
        """The groups' names."""
        return list(self.group.categories)

    @cached_property
    def slices(self) -> list[str]:
        """The slices' names."""
        return list(self.slice.categories)

    @cached_property
    def units(self) -> int:
        """How many units there are."""
        return int(self.tally.unit.max()) + 1

    @cached_property
    def people(self) -> np.ndarray:
        """Distinct people, by (slice, group)."""
        if self.tally.people is not None:
            return self._by_cell(self._cell, self.tally.people).astype(int)
        return self._by_cell(pd.unique(self._cell * self.units + self.tally.unit) // self.units)

    @cached_property
    def rows(self) -> np.ndarray:
        """Rows, by (slice, group)."""
        return self._by_cell(self._cell, self.tally.clicked + self.tally.unclicked)

    @cached_property
    def shown(self) -> np.ndarray:
        """The share of all rows that is shown at each threshold."""
        tally = self.tally
        rows = np.bincount(tally.bin, tally.clicked + tally.unclicked, len(tally.thresholds) + 1)
        return rows[::-1].cumsum()[::-1][1:] / rows.sum()

    def singling_out(self, group: str, attribute: str) -> "GroupedTally":
        """The same tally in two groups: the one that is named, and everyone else."""
        return replace(self, group=single_out(self.group, group, attribute))

    def counts(self, threshold: int = 0, *, apart: bool = False) -> Iterator[Counts]:
        """The counts at the threshold with that index, as (slice, group, unit), a block of slices at a time.

        They are quicker to measure if the slices are kept `apart`, and never compared with each other.
        """
        tally, shown = self.tally, self.tally.bin > threshold
        sums = tally.clicked, tally.unclicked, tally.clicked * shown, tally.unclicked * shown
        for block in self.blocks(apart=apart):
            yield Counts(*map(block.sum, sums))

    def blocks(self, *, apart: bool) -> list[Block]:
        """The blocks that `counts` gives."""
        if apart not in self._blocks:
            shape, unit = (len(self.slices), len(self.groups)), self.tally.unit
            self._blocks[apart] = blocks(self.slice.codes, self.group.codes, unit, shape, apart=apart)
        return self._blocks[apart]

    def by_bin(self, group: np.ndarray, groups: int) -> tuple[np.ndarray, np.ndarray]:
        """The clicked and the unclicked rows as (bin, group, unit).

        `group` gives each line a number below `groups`, or -1 to leave it out.
        """
        tally, kept = self.tally, group >= 0
        shape = len(tally.thresholds) + 1, groups, self.units
        place = np.ravel_multi_index((tally.bin[kept], group[kept], tally.unit[kept]), shape)
        clicked, unclicked = (
            np.bincount(place, rows[kept], prod(shape)).reshape(shape)
            for rows in (tally.clicked, tally.unclicked)
        )
        return clicked, unclicked

    def renumbered(self, groups: Sequence[int] | np.ndarray) -> np.ndarray:
        """For each line, the place of its group among some `groups`, or -1."""
        number = np.full(len(self.groups), -1)
        number[groups] = np.arange(len(groups))
        return number[self.group.codes]

    def at_every_threshold(self, groups: Sequence[int]) -> Counts:
        """The counts of a few groups in all slices together, as (threshold, group, unit)."""
        clicked, unclicked = (
            rows[::-1].cumsum(0)[::-1] for rows in self.by_bin(self.renumbered(groups), len(groups))
        )
        everything = [np.broadcast_to(rows[0], rows[1:].shape) for rows in (clicked, unclicked)]
        return Counts(everything[0], everything[1], clicked[1:], unclicked[1:])

    @cached_property
    def _cell(self) -> np.ndarray:
        return self.slice.codes.astype(np.int64) * len(self.groups) + self.group.codes

    def _by_cell(self, cell: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(cell, values, len(self.slices) * len(self.groups)).reshape(len(self.slices), -1)


def check_cells(slices: int, groups: int) -> None:
    """Refuse a question whose table would be too large."""
    if slices * groups > MOST_CELLS:
        raise InputError(
            f"{groups:,} groups in {slices:,} slices make {slices * groups:,} combinations, and the limit is "
            f"{MOST_CELLS:,}. Choose fewer of either."
        )


def single_out(groups: pd.Categorical, group: str, attribute: str) -> pd.Categorical:
    """Groups as two: the one that is named, and everyone else."""
    index = position(group, list(groups.categories), attribute)
    name = groups.categories[index]
    names = [name, EVERYONE_ELSE if name != EVERYONE_ELSE else "the other groups"]
    return pd.Categorical.from_codes((groups.codes != index).astype(np.int8), names)


def tally(
    log: Log,
    columns: Sequence[str],
    thresholds: Sequence[float] | np.ndarray,
    *,
    only: Only | None = None,
    once: Only | None = None,
    count_people: bool = True,
    unit: str | None = None,
    bins: str | None = None,
) -> Tally:
    """Count a log's rows by unit, by the groups of some columns, and by how many thresholds they reach.

    Args:
        log: The rows.
        columns: The columns to group by.
        thresholds: Scores, in rising order.
        only: For each column to filter on, the groups to keep.
        once: For a column in which a row can have several groups, the one that it is counted in if it has it.
        count_people: Whether distinct people are needed, which in a large log takes a query of its own.
        unit: SQL over `person` for a whole number to count by, such as a fold. No people are counted then.
        bins: SQL over `score` for a number that rises with it, in the place of `thresholds`.
    """
    only = only or {}
    keys, where = keys_and_filter(log, columns, only, once)
    codes = [f"k{index}" for index in range(len(columns))]

    def count_by(unit: str, most: int | None = None) -> dict[str, np.ndarray]:
        select = ", ".join([f"{unit} AS unit", *codes, "bin", "SUM(clicks) AS clicks", "SUM(n) AS n"])
        return log.totals(select, keys, bins or bins_of(list(thresholds)), where, most)

    if len(thresholds) == 1 and not bins:
        log.expect_totals(keys, thresholds[0])
    slices = prod(len(key.groups) for key in keys[: len(columns)] if key.column in (*ABOUT_ADS, *log.periods))
    few = log.people <= 2 * MOST_UNITS or log.people * slices * (len(thresholds) + 1) <= FEW_LINES
    lines = count_by(unit) if unit else count_by("person", MOST_LINES + 1) if few else {}
    if in_buckets := not unit and (not lines or len(lines["n"]) > MOST_LINES):
        lines = count_by(f"person % {BUCKETS}", MOST_BUCKET_LINES + 1)
        if len(lines["n"]) > MOST_BUCKET_LINES:
            raise InputError(
                f"Counting {log.name} by {JOINER.join(columns)} takes over the limit of {MOST_BUCKET_LINES:,} "
                "lines. Choose fewer groups or slices, or keep some of them with `only`."
            )
    if not lines["n"].any():
        raise InputError(f"No row of {log.name} passes the filter on {', '.join(only)}. Choose other groups.")
    people = np.zeros(len(lines["n"]), int) if in_buckets else None
    if not (unit or in_buckets) and len(pd.unique(lines["unit"])) > MOST_UNITS:
        people = ~pd.DataFrame({name: lines[name] for name in ("unit", *codes)}).duplicated().to_numpy()
    counted = Tally(
        {column: key.decode(lines[code]) for column, key, code in zip(columns, keys, codes, strict=False)},
        unit=lines["unit"] if unit else units_of(lines["unit"]),
        bin=lines["bin"],
        clicked=lines["clicks"],
        unclicked=lines["n"] - lines["clicks"],
        thresholds=np.asarray(thresholds),
        people=people,
    )
    return with_people(log, counted, columns, only, once) if in_buckets and count_people else counted


def with_people(
    log: Log, counted: Tally, columns: Sequence[str], only: Only | None = None, once: Only | None = None
) -> Tally:
    """A tally of buckets by some of its columns, with a line more for the distinct people of each group."""
    keys, where = keys_and_filter(log, columns, only, once)
    found = log.people_by(keys, len(columns), where)
    blank = np.zeros(len(found["people"]), np.int8)
    return Tally(
        {
            column: keys[at].decode(np.r_[counted.columns[column].codes, found[f"k{at}"]])
            for at, column in enumerate(columns)
        },
        unit=np.r_[counted.unit, blank],
        bin=np.r_[counted.bin, blank],
        clicked=np.r_[counted.clicked, blank],
        unclicked=np.r_[counted.unclicked, blank],
        thresholds=counted.thresholds,
        people=np.r_[np.zeros(len(counted.unit), int), found["people"]],
    )


def keys_of(log: Log, columns: Sequence[str], only: Only, once: Only | None = None) -> dict[str, Key]:
    """The keys of some columns, and then of the others that `only` filters on.

    A row in several groups is seen once for each, unless its column only filters or `once` names a group of it.
    """
    keys = {column: log.key(column, (once or {}).get(column)) for column in columns}
    return keys | {column: log.key(column, wanted) for column, wanted in only.items() if column not in keys}


def keys_and_filter(
    log: Log, columns: Sequence[str], only: Only | None, once: Only | None = None
) -> tuple[list[Key], str]:
    """What `keys_of` gives, and the filter `only` as SQL over those keys."""
    keys = keys_of(log, columns, only or {}, once)
    return list(keys.values()), " AND ".join(
        f"k{list(keys).index(column)} IN ({', '.join(map(str, [-1, *keys[column].codes_of(wanted)]))})"
        for column, wanted in (only or {}).items()
    )
