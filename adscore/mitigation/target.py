"""Whom a fix is for, and the correction that it makes to their scores.

A target holds its own bins, so it puts tomorrow's rows in the same groups as the rows that it was made from.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from adscore.cache import Cache
from adscore.data import JOINER, UNKNOWN, Key, Log, Schema, as_list, items_of, open_log
from adscore.data.groups import intersect, name_groups
from adscore.data.logs.log import ABOUT_ROWS, position
from adscore.errors import InputError
from adscore.fairness.asking import ask, asked_groups, groups_in, with_series
from adscore.fairness.counts import single_out
from adscore.question import Question

LEAST_PROBABILITY = 1e-7
"""Scores of exactly 0 and 1 have no log-odds, so they are read as this far inside."""


def open_with_question(
    source: Any,
    question: Question | None,
    categories: str | Sequence[str] | None,
    schema: Schema | None,
    reading: dict[str, Any],
    **parts: Any,
) -> tuple[Log, Question]:
    """Open a log with all its columns, and put a question in its names. A fix takes no `within`."""
    source, by = with_series(source, parts.pop("by", None))
    question = Question.of(question, **parts)
    only = {**question.only, "category": tuple(as_list(categories))} if categories else question.only
    question = replace(question, only=only, within=None, metrics=question.metrics[:1])
    return ask(open_log(source, schema, **reading), question, None, {}, by=by)


class Levels(NamedTuple):
    """Each row's level of one column."""

    codes: np.ndarray
    members: np.ndarray | None = None
    """Where cells are lists, `codes` number the distinct cells, and this marks each one's levels."""

    def spread(self, values: np.ndarray) -> np.ndarray:
        """From values by (…, level) to values by (…, code). A list gets the sum over its levels."""
        return values if self.members is None else values @ self.members.T


@dataclass(frozen=True)
class Bins:
    """How one column's values become levels. A value that was never seen is `unknown`, which comes last."""

    levels: list[str]
    cuts: list[float] | None = None
    """The upper limits of the levels, where the column is a quantity."""
    missing: list[Any] = field(default_factory=list)
    """The values that stand for no answer."""
    is_list: bool = False

    @classmethod
    def of(cls, key: Key) -> "Bins":
        """The bins of a log's column."""
        known = key.bands if key.cuts else [name for name in key.groups if name != UNKNOWN]
        return cls([*(known or ()), UNKNOWN], key.cuts, np.array(key.missing).tolist(), key.overlaps)

    def place(self, name: str, values: pd.Series) -> Levels:
        """Put a column's values in the levels. Letter case is ignored."""
        if self.is_list:
            codes, cells = pd.factorize(values, use_na_sentinel=False)
            members = np.zeros((len(cells), len(self.levels)))
            for code, cell in enumerate(cells):
                members[code, self._codes([UNKNOWN] if pd.isna(cell) else items_of(str(cell)))] = 1
            return Levels(codes, members)
        if self.cuts:
            numbers = pd.to_numeric(values, errors="coerce")
            if (unread := numbers.isna() & values.notna()).any():
                raise InputError(
                    f"'{name}' is cut into bins, and '{values[unread].iloc[0]}' is not a number."
                )
            values = numbers
        values = values.mask(values.isin(self.missing)) if self.missing else values
        groups = name_groups(name, values, self.cuts, self.levels[:-1] if self.cuts else None)
        return Levels(self._codes(groups.categories).take(groups.codes))

    def _codes(self, names: Sequence[str]) -> np.ndarray:
        exact = {level: code for code, level in enumerate(self.levels)}
        loose = {level.lower(): code for level, code in exact.items()}
        codes = [exact.get(name, loose.get(name.lower(), len(self.levels) - 1)) for name in names]
        return np.array(codes, np.min_scalar_type(-len(self.levels) - 1))


@dataclass(frozen=True, eq=False)
class Target:
    """The groups that a fix evens out, and the rows that it may change."""

    question: Question
    """Its `by`, `group`, `against` and `only`, and the `threshold` or `k` at which ads are shown."""
    groups: list[str]
    """The groups that the question asks about. People in any other are left alone."""
    bins: dict[str, Bins]
    lowest_own: float | None = None
    """Where each row had a threshold of its own: the lowest, to which new rows' scores are shifted too."""

    @classmethod
    def of(cls, log: Log, question: Question) -> "Target":
        """The target of a question that is in a log's own column names."""
        for key in map(log.key, question.by):
            if key.column in ABOUT_ROWS or key.overlaps:
                why = "puts a row in several groups" if key.overlaps else "describes a response"
                raise InputError(
                    f"'{key.column}' {why}, so it cannot set the groups to even out. "
                    f"Choose from: {', '.join(log.attributes)}."
                )
        if periods := {*question.by, *question.only} & set(log.periods):
            raise InputError(
                f"A fix is for later rows too, so it cannot go by {min(periods)}. Leave that out."
            )
        groups = groups_in(log, question.by, question.only)
        if question.group is not None and question.against is None:
            groups = list(
                single_out(pd.Categorical([], groups), question.group, JOINER.join(question.by)).categories
            )
        asked = [name for name, wanted in zip(groups, asked_groups(question, groups), strict=True) if wanted]
        bins = {name: Bins.of(log.key(name)) for name in (*question.by, *question.only)}
        return cls(question, asked, bins, log.stated_threshold if log.own_thresholds else None)

    @property
    def threshold(self) -> float:
        """The common threshold, for a fix that aims at one."""
        assert self.question.threshold is not None
        return self.question.threshold

    @property
    def singles_out(self) -> bool:
        """Whether the groups are one that is named, and everyone else."""
        return self.question.group is not None and self.question.against is None

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        """The places in `groups` of some of the attribute's groups, or -1 for those that are left alone."""
        places = {
            name: place for place, name in enumerate(self.groups[:1] if self.singles_out else self.groups)
        }
        return np.array([places.get(name, 1 if self.singles_out else -1) for name in names], np.int16)


class Placed:
    """A table's rows in a target's groups."""

    def __init__(self, target: Target, table: pd.DataFrame) -> None:
        self.target, self.table, self._cache = target, table, Cache(1000)
        self.score = table["score"].to_numpy(float, na_value=np.nan)

    def levels(self, column: str | None) -> Levels:
        """Each row's level of a column. Without a column, there is one level."""
        if column is None:
            return Levels(np.zeros(len(self.table), np.int8))
        if column not in self.table:
            raise InputError(f"The rows have no column '{column}', which the fix reads. Add it, or map it.")
        return self._cache.call(self._place, column)

    @cached_property
    def inside(self) -> np.ndarray:
        """Whether each row passes the question's filter."""
        inside = np.ones(len(self.table), bool)
        for column, kept in self.target.question.only.items():
            names, levels = self.target.bins[column].levels, self.levels(column)
            wanted = np.isin(np.arange(len(names)), [position(name, names, column) for name in kept])
            inside &= (levels.spread(wanted * 1.0) > 0).take(levels.codes)
        return inside

    @cached_property
    def group(self) -> np.ndarray:
        """Each row's place in the target's groups, or -1 if it is in none of them or outside the filter."""
        by, bins = self.target.question.by, self.target.bins
        parts = [pd.Categorical.from_codes(self.levels(n).codes, bins[n].levels, validate=False) for n in by]
        groups = intersect(parts, JOINER.join(by))
        group = self.target.numbers(groups.categories).take(groups.codes)
        return np.where(self.inside, group, -1) if self.target.question.only else group

    def owner(self, by_group: bool) -> np.ndarray:
        """Each row's line of a term's values, or -1 for none. Without `by_group`, the attribute is not read."""
        return self.group if by_group else self.inside.astype(np.int8) - 1

    def _place(self, column: str) -> Levels:
        return self.target.bins[column].place(column, self.table[column])


@dataclass(frozen=True, eq=False)
class Term:
    """One table of numbers in a correction."""

    quantity: Literal["threshold", "offset", "slope"]
    """A `threshold` replaces the common one, an `offset` is added to the score, and a `slope` adds that share of
    the score's distance from the common threshold."""
    values: np.ndarray
    """By (group, level)."""
    by_group: bool = True
    """If not, `values` has one line, for every row that passes the filter."""
    column: str | None = None
    """The column whose levels it goes by. Without one, there is one level."""

    def of(self, rows: Placed, which: np.ndarray | slice, otherwise: float) -> np.ndarray:
        """The value for some rows, and `otherwise` for those that are left alone."""
        owner = rows.owner(self.by_group)[which]
        if self.column is None:
            return np.append(self.values, otherwise).take(owner)
        levels = rows.levels(self.column)
        values = levels.spread(self.values)
        return np.vstack([values, np.full(values.shape[1], otherwise)])[owner, levels.codes[which]]


@dataclass(frozen=True, eq=False)
class Correction:
    """What a method does to scores: one term of thresholds, or else a sum of offsets and slopes."""

    terms: list[Term]
    log_odds: bool = False
    """Whether the scores are probabilities, and the terms apply to their log-odds."""

    @property
    def is_thresholds(self) -> bool:
        """Whether it only gives each group a threshold."""
        return self.terms[0].quantity == "threshold"

    def scores(self, rows: Placed, which: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The corrected scores of some rows. The common threshold, or the top k, then decides."""
        score, common = rows.score[which], rows.target.question.threshold or 0.0
        if self.is_thresholds:
            own = self.terms[0].of(rows, which, common)
            moved = np.where(own == common, score, score - own + common)
            # Rounding must not lift a score that is under its own threshold to the common one.
            return np.minimum(moved, np.nextafter(common, -np.inf), out=moved, where=score < own)
        value, cut = (to_log_odds(score), to_log_odds(common)) if self.log_odds else (score, common)
        shift = np.zeros(len(score))
        for term in self.terms:
            shift += term.of(rows, which, 0.0) * (value - cut if term.quantity == "slope" else 1)
        moved = 1 / (1 + np.exp(-np.clip(value + shift, -36, 36))) if self.log_odds else value + shift
        return np.where(shift == 0, score, moved)

    def numbers(self, target: Target) -> list[tuple[str, str, float]]:
        """The group, quantity and value of each of its numbers."""
        rows = []
        for term in self.terms:
            name = f"log-odds {term.quantity}" if self.log_odds else term.quantity
            names = [name]
            if term.column:
                names = [f"{name} for {term.column} {level}" for level in target.bins[term.column].levels]
            groups = target.groups if term.by_group else ["everyone"]
            lines, levels = np.nonzero((term.values != 0) | (not term.column))
            places = zip(lines.tolist(), levels.tolist(), term.values[lines, levels].tolist(), strict=True)
            rows += [(groups[line], names[level], value) for line, level, value in places]
        return rows


def to_log_odds(probability: np.ndarray | float) -> np.ndarray:
    """Probabilities as finite log-odds."""
    inside = np.clip(probability, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    return np.log(inside / (1 - inside))
