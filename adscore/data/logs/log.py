"""What every log offers, wherever its rows are."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from adscore.data.columns import (
    AD_ROLES,
    LABEL_ROLES,
    PERSON_ROLES,
    TRAITS,
    USUAL_LISTS,
    find,
    is_score_name,
    role_of,
    words_of,
)
from adscore.data.groups import as_list, grouping_of, is_identifier, kind_of, name_groups
from adscore.data.lists import items_of
from adscore.data.logs.queries import people_in_slices, totals_of, varies_within
from adscore.data.questionnaires import is_item
from adscore.data.schema import Schema, for_column
from adscore.data.times import PERIODS, periods_of, read_times
from adscore.errors import InputError
from adscore.words import count, listed

T = TypeVar("T")
MEASURES = ("person", "clicked", "score", "raw_score", "weight")
ABOUT_ADS = ("ad", "category", "format")
ABOUT_ROWS = ("fold", "rating", "stars", "model_id")
ALWAYS_CONTEXT = ("position", "slot", "rank")
USUAL_CONTEXT = ("device", "placement", "page", "hour", "weekday", "day", "week", "month")
"""Names that are taken for context where nobody has enough rows to show whether they describe people."""
UNCLIPPED = 0.25
"""Scores that pass 0 or 1 by no more than this are still probabilities, as a regression's estimates are."""
CLEAR_LOGIT = 3
"""Scores that stay above minus this could be ratings about zero, and are not taken for logits."""
FIRST_ROWS = 200_000
"""A large log's first rows show most of the columns that vary within people, which saves a pass over all."""
_COLUMNS_A_QUERY = 16
MOST_BITS = 62
"""So many slices fit in the bits of one number."""
Only = Mapping[str, str | Sequence[str]]
"""A filter: for each column, the group or groups to keep."""


@dataclass(frozen=True)
class Key:
    """A column to group by. Queries see it as codes that index `groups`."""

    column: str
    groups: list[str]
    cuts: list[float] | None
    """The upper limits of its bins, or None where each value is a group."""
    coding: Any
    """Whatever the log needs to turn its values into those codes."""
    bands: list[str] | None = None
    """The names of all the bins that `cuts` make, lowest first."""
    notes: tuple[str, ...] = ()
    overlaps: bool = False
    """Whether a row can be in several groups. A query with this key then sees the row once for each."""
    missing: tuple[object, ...] = ()
    """The codes for no answer, which are in the group `unknown`."""

    def decode(self, codes: np.ndarray) -> pd.Categorical:
        """Codes as group names.

        Args:
            codes: The codes that a query gave.
        """
        return pd.Categorical.from_codes(codes, self.groups, validate=False)

    def codes_of(self, wanted: str | Sequence[str]) -> list[int]:
        """Group names as codes.

        Args:
            wanted: One name or several, however their case and dashes were typed.
        """
        return [position(name, self.groups, self.column) for name in as_list(wanted)]


@dataclass(frozen=True)
class Profile:
    """The totals that decide the default threshold."""

    lines: int
    rows: float
    """The lines, each counted by its weight."""
    clicks: float
    from_half: float
    """The rows that score 0.5 or more."""
    lowest: float
    highest: float
    fractional: bool
    """Whether any score lies between 0 and 1."""


@dataclass(frozen=True)
class Distinct:
    """A column's distinct values as they were read, a missing one included."""

    values: pd.Series
    rows: np.ndarray
    """How many rows have each."""
    source: Any
    """Whatever the log needs to find each row's value."""


class Log(ABC):
    """A predictions table that has been read and checked, wherever its rows are. `open_log` gives one.

    Queries see rows of `person` (a number), `clicked`, `score`, `raw_score`, `weight`, and keys `k0`, `k1`, …

    Args:
        attrs: What is known about the table, as in the `attrs` of one from `load_predictions`.
        columns: Our names for its columns.
    """

    people: int
    """How many people there are."""
    source: Any = None
    """What it was read from."""
    _binned_like: "Log | None" = None

    def __init__(self, attrs: Mapping[str, Any], columns: Sequence[str]) -> None:
        self.name: str = attrs.get("name", "the predictions")
        self.schema = Schema.of(**attrs.get("schema", {}))
        """How it was read, and how its attributes are grouped."""
        self.origin: str = attrs.get("origin", f"These are the scores in {self.name}.")
        """A sentence that says whose scores these are."""
        self.held_out = bool(attrs.get("held_out"))
        """Whether every score is known to come from a model that did not train on its row."""
        self.has_people: bool = attrs.get("has_people", True)
        """False where no person column was given, so that each row counts as a person."""
        self.has_labels = "clicked" in columns
        """False where nothing says what was clicked. Queries then see `clicked` as 0."""
        self.shifted = "raw_score" in columns
        """Whether `score` is a shift of a `raw_score` that the table holds too."""
        self.click_from: float | None = attrs.get("click_from")
        """The lowest rating that is a click, where clicks come from ratings."""
        self.scale: Sequence[float] | None = attrs.get("scale")
        """The lowest and the highest rating possible, where clicks come from ratings."""
        self.stated_threshold: float | None = attrs.get("threshold")
        """The threshold that the table itself states."""
        self.own_thresholds = bool(attrs.get("own_thresholds"))
        """Whether the rows' thresholds differed, so that each score was shifted to the lowest of them."""
        self.weight_kind: str | None = attrs.get("weight_kind")
        """Whether the weight column was read as `counts` or as `sampling` weights."""
        self.models: list[str] = list(attrs.get("models", ()))
        """Where the table holds several models' scores, each one's `model_id`."""
        self.source_columns: dict[str, str] = {name: name for name in columns} | attrs.get("columns", {})
        """For each of our names, the column that it was read from."""
        self.periods = [name for name in PERIODS if name not in columns] if "time" in columns else []
        """The stretches of time that rows can be grouped by."""
        self.columns = [
            *(name for name in columns if name not in (*MEASURES, "source_row", "time", "threshold")),
            *self.periods,
        ]
        """The columns that rows can be grouped by."""
        self._attrs = attrs
        self._groups: dict[Hashable, Any] = {}

    def __repr__(self) -> str:
        people = count(self.people, "person", "people")
        return f"<Log {self.name!r}: {people}; columns {listed(self.columns, 10) or 'none'}>"

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What was read, and what was left out or assumed."""
        return tuple(self._attrs.get("notes", ()))

    @abstractmethod
    def query(self, select: str, keys: Sequence[Key] = ()) -> dict[str, np.ndarray]:
        """Run a SELECT over the table `log`. Users' names and values are never part of its text.

        Args:
            select: The SQL.
            keys: The columns that it sees as `k0`, `k1`, …
        """

    def query_scores(self, select: str) -> dict[str, np.ndarray]:
        """`query`, for a SELECT that needs no `person` and no key. A large log answers it before it reads its ids.

        Args:
            select: The SQL.
        """
        return self.query(select)

    def totals(
        self,
        columns: str,
        keys: Sequence[Key],
        bins: str | None = None,
        where: str = "",
        most: int | None = None,
    ) -> dict[str, np.ndarray]:
        """Select `columns`, grouped by those that are no aggregates.

        Args:
            columns: SQL over `person` and the keys; and with `bins`, over `bin`, `clicks` and `n`.
            keys: The columns that it sees as `k0`, `k1`, …
            bins: SQL over `score` that gives each row's bin.
            where: SQL that says which rows count.
            most: The most lines to give.
        """
        sums = f", {bins} AS bin, clicked * weight AS clicks, weight AS n" if bins else ""
        return self.query(totals_of(columns, f"SELECT *{sums} FROM log", where, most), keys)

    def expect_totals(self, keys: Sequence[Key], threshold: float) -> None:  # noqa: B027
        """Hear that `totals` at one threshold come next. A large log can then count them in its pass by person.

        Args:
            keys: The columns that they will be grouped or filtered by.
            threshold: The score that divides their two bins.
        """

    def people_by(self, keys: Sequence[Key], grouped: int, where: str = "") -> dict[str, np.ndarray]:
        """Count the distinct `people` in each combination of some keys, which are given as `k0`, `k1`, …

        Args:
            keys: The columns to group by, and then any that only `where` uses.
            grouped: How many of them are grouped by.
            where: SQL over the keys that says which rows count.
        """
        codes, rows = [f"k{index}" for index in range(grouped)], f"log WHERE {where or 'TRUE'}"
        slicings = [at for at in range(grouped) if keys[at].column in (*ABOUT_ADS, *self.periods)]
        if not slicings or not 0 < (slices := len(keys[slicings[0]].groups)) <= MOST_BITS:
            columns = ", ".join([*codes, "COUNT(DISTINCT person) AS people"])
            return self._query_people(f"SELECT {columns} FROM {rows} GROUP BY ALL", keys)
        # A person's slices are the bits of one number, so the engine holds a line a person, not one a slice.
        sliced = codes.pop(slicings[0])
        each = ", ".join([*codes, "person", f"BIT_OR(CAST(1 AS BIGINT) << {sliced}) AS bits"])
        lines, masks = f"SELECT {each} FROM {rows} GROUP BY ALL", [1 << bit for bit in range(slices)]
        return people_in_slices(lambda select: self.query(select, keys), lines, codes, sliced, masks)

    def _query_people(self, select: str, keys: Sequence[Key]) -> dict[str, np.ndarray]:
        """`query`, for a SELECT that needs only each distinct combination of `person` and the keys."""
        return self.query(select, keys)

    def _one_line_each(self, keys: Sequence[Key]) -> bool:
        """Whether everybody is known, without a query, to be in one group of each key."""
        return False

    @abstractmethod
    def collect(self, keys: Sequence[Key], purpose: str) -> Mapping[str, np.ndarray]:
        """Every row, as the arrays that a query sees, and `item`.

        `item` is equal for rows that show a person the same thing: the ad, or without one, the row of the source.

        Args:
            keys: The columns to give as `k0`, `k1`, …
            purpose: What needs the rows, for the InputError where they cannot be held.
        """

    @abstractmethod
    def numbers(self, column: str, purpose: str, keys: Sequence[Key] = ()) -> np.ndarray:
        """A numeric column, in the order of `collect`.

        Args:
            column: Our name for it, such as `rating`.
            purpose: What needs the rows, for the InputError where they cannot be held.
            keys: The keys that `collect` was given.
        """

    def key(self, column: str, once: str | Sequence[str] | None = None) -> Key:
        """The groups of one column, or of a period such as `week`.

        Args:
            column: Its name, in any spelling.
            once: For a filter, the groups that pass. A row that is in several groups then has only one of
                them, which is among these if any is.
        """
        if column in PERIODS and column not in self.columns:
            raise InputError(
                f"{self.name} has no column of dates, so it has no {column}s. Map one to the role 'time'."
            )
        if column not in self.columns:
            find(
                column, as_list([*self.columns, *self.source_columns])
            )  # Its refusal lists unread columns too.
            column = find(column, self.columns)
        key = self._kept((column, self.schema.grouping), lambda: self._make_key(column))
        return self._make_key(column, key.codes_of(once)) if key.overlaps and once is not None else key

    def key_notes(self, columns: Sequence[str]) -> list[str]:
        """Say how some columns were grouped, where that is not plain: thirds, codes for no answer, and lists.

        Args:
            columns: Their names.
        """
        return [note for column in columns for note in self.key(column).notes]

    def with_schema(self, schema: Schema) -> Self:
        """The same rows, grouped as another schema says.

        Args:
            schema: The schema whose bins and kinds apply.
        """
        other = copy(self)
        other.schema = schema
        return other

    def binned_like(self, other: "Log") -> Self:
        """The same rows, with their quantities cut where another log's are, so that a group means the same in both.

        Args:
            other: The log whose thirds are taken.
        """
        alike = copy(self)
        alike._binned_like, alike._groups = other, {}
        return alike

    def kind_of(self, column: str) -> str:
        """Whether a column is a `category`, a `quantity` or a `list`.

        Args:
            column: Our name for it.
        """
        return kind_of(column, self._values(column).values, self.schema)

    @property
    def describes(self) -> dict[str, str]:
        """What each column describes: `people`, `ads`, `context`, or `nothing` as ids and other scores do."""
        inferred = self._kept("describes", self._infer_subjects)
        return {
            name: for_column(self.schema.describes, name) or subject for name, subject in inferred.items()
        }

    @property
    def attributes(self) -> list[str]:
        """The columns that describe people."""
        return [name for name, subject in self.describes.items() if subject == "people"]

    @property
    def ad_attributes(self) -> list[str]:
        """The columns that describe ads, and so can slice the rows."""
        return [name for name, subject in self.describes.items() if subject == "ads"]

    @property
    def context(self) -> list[str]:
        """The columns that describe neither, such as the position or the device."""
        return [name for name, subject in self.describes.items() if subject == "context"]

    @property
    def identifiers(self) -> list[str]:
        """The columns whose values, and not their names, show that they make no groups, such as an email address."""
        unused = (name for name, subject in self.describes.items() if subject == "nothing")
        return [name for name in unused if self._subject_by_name(name) != "nothing"]

    @property
    def score_kind(self) -> str:
        """`decisions`, `probabilities`, `stars`, `logits`, or `scores` on some other scale."""
        return self.schema.score_kind or self._inferred_score_kind

    @cached_property
    def profile(self) -> Profile:
        """Totals over all rows."""
        found = self.query_scores(
            "SELECT COUNT(*) AS lines, SUM(weight) AS n, "
            "SUM(clicked * weight) AS clicks, SUM(CASE WHEN score >= 0.5 THEN weight ELSE 0 END) AS half, "
            "MIN(score) AS low, MAX(score) AS high, BOOL_OR(score > 0 AND score < 1) AS fraction FROM log"
        )
        return Profile(*(values.tolist()[0] for values in found.values()))

    @abstractmethod
    def _distinct(self, column: str) -> Distinct:
        """A column's distinct values."""

    @abstractmethod
    def _coding(self, distinct: Distinct, places: np.ndarray, codes: np.ndarray) -> Any:
        """A Key's `coding`, given the group `codes` of the distinct values at the sorted `places`."""

    def _kept(self, name: Hashable, make: Callable[[], T]) -> T:
        """Groups are part of a log, and are made when first needed. They do not depend on the scores."""
        if name not in self._groups:
            self._groups[name] = make()
        return self._groups[name]

    def _values(self, column: str) -> Distinct:
        return self._kept(("values", column), lambda: self._distinct(column))

    def _value_key(self, column: str, *, blank: int | None = None) -> Key:
        """A key whose codes are equal where the values are. Missing values get the code `blank`, if it is given."""
        distinct = self._values(column)
        places = np.arange(len(distinct.values))
        codes = (
            places
            if blank is None
            else np.where(distinct.values.isna(), blank, pd.factorize(distinct.values)[0])
        )
        return Key(column, [], None, self._coding(distinct, places, codes))

    def _make_key(self, column: str, first: Sequence[int] | None = None) -> Key:
        """`first` is None, or else each row gets one group: among these if it can be."""
        distinct = self._values("time" if column in self.periods else column)
        values = distinct.values
        if column in self.periods:
            values = periods_of(read_times(values, "time", self.name, self.schema.time_format), column)

        def people() -> np.ndarray:
            found = self.people_by([self._value_key(column)], 1)
            return np.bincount(found["k0"], found["people"], len(values))

        found = grouping_of(column, values, self.schema, people)
        values, other = found.values, self._binned_like
        if found.cuts and other and column in other.columns and (theirs := other.key(column)).cuts:
            found = replace(found, cuts=theirs.cuts, bands=theirs.bands, notes=theirs.notes)
        if kind_of(column, values, self.schema) == "list":
            values = values.astype("str").map(items_of, na_action="ignore").explode().astype("str")
        groups = name_groups(column, values, found.cuts, found.bands)
        places, codes = values.index.to_numpy(), groups.codes
        if first is not None:
            order = np.lexsort((~np.isin(codes, first), places))
            chosen = order[np.unique(places[order], return_index=True)[1]]
            places, codes = places[chosen], codes[chosen]
        overlaps = len(places) > len(distinct.values)
        notes = (
            *found.notes,
            *([f"A row with several values of {column} counts in each of them."] if overlaps else []),
        )
        coding = self._coding(distinct, places, codes)
        return Key(
            column, list(groups.categories), found.cuts, coding, found.bands, notes, overlaps, found.missing
        )

    def _infer_subjects(self) -> dict[str, str]:
        """A column that is constant within people describes people, and one constant within ads describes ads."""
        subjects = {name: self._subject_by_name(name) for name in self.columns if name not in self.periods}
        unsure = [name for name, subject in subjects.items() if subject is None]
        repeated = self.has_people and self.profile.lines > self.people * (
            2 if self._attrs.get("counted") else 1
        )
        if repeated:
            subjects |= dict.fromkeys(self._constant(unsure, "person"), "people")
        if "ad" in subjects and (unsure := [name for name in unsure if not subjects[name]]):
            ads = len(self._values("ad").values)
            subjects |= dict.fromkeys(
                self._constant(unsure, "ad") if self.profile.lines > 2 * ads else (), "ads"
            )
        for name in (name for name in unsure if not subjects[name]):
            is_context = repeated or name in USUAL_CONTEXT
            subjects[name] = "nothing" if "score" in words_of(name) else "context" if is_context else "people"
        for name, subject in subjects.items():
            if subject != "nothing" and name not in (*ABOUT_ADS, *PERSON_ROLES):
                owners = {"people": self.people, "context": self.profile.lines}.get(str(subject))
                owners = owners or (
                    len(self._values("ad").values) if "ad" in subjects else self.profile.lines
                )
                subjects[name] = (
                    "nothing" if is_identifier(name, self._values(name).values, owners) else subject
                )
        return {name: str(subject) for name, subject in subjects.items()}

    def _subject_by_name(self, name: str) -> str | None:
        """What a column describes, where its name or the table that it came from settles that."""
        if name in ("age", "gender", *TRAITS, *ABOUT_ADS[1:]):
            return "ads" if name in ABOUT_ADS else "people"
        if name in (
            "ad",
            *ABOUT_ROWS,
            *PERSON_ROLES,
            "image",
            "text",
            "labels",
            "objects",
            "image_embedding",
        ) or is_item(name):
            return "nothing"
        known, plain = self._attrs.get("subjects", {}).get(name), re.sub("^(other_)+", "", name)
        if not known and (
            is_score_name(plain)
            or role_of(plain) in ("person", "ad", "impressions", "propensity", *LABEL_ROLES)
        ):
            return "nothing"
        try:
            values = self._values(name).values
        except InputError:  # It has too many values to group by, or cannot be read.
            return "nothing"
        if name in USUAL_LISTS and kind_of(name, values, Schema()) == "list":
            return "context"  # As in a study, preferences are not attributes.
        return known or ("ads" if name in AD_ROLES else "context" if name in ALWAYS_CONTEXT else None)

    def _constant(self, columns: Sequence[str], owner: str) -> list[str]:
        """The columns in which no person, or no ad, has two values.

        Empty counts as a value in a column that is mostly empty: one that is filled on clicks describes nobody.
        """
        constant: list[str] = []
        is_long = self.profile.lines > 10 * FIRST_ROWS
        for start in range(0, len(columns), _COLUMNS_A_QUERY):
            some = columns[start : start + _COLUMNS_A_QUERY]
            if owner == "person" and self._one_line_each([self._value_key(name) for name in some]):
                constant += some
                continue
            if is_long:
                some = self._unvaried(some, owner, self.query, f"(SELECT * FROM log LIMIT {FIRST_ROWS})")
            constant += self._unvaried(some, owner, self._query_people, "log") if some else []
        return constant

    def _unvaried(
        self, columns: Sequence[str], owner: str, query: Callable[..., Mapping[str, np.ndarray]], rows: str
    ) -> list[str]:
        empty = [np.average(found.values.isna(), weights=found.rows) for found in map(self._values, columns)]
        keys = [
            self._value_key(name, blank=-1 if share < 0.5 else -2)
            for name, share in zip(columns, empty, strict=True)
        ]
        keys += [self._value_key("ad", blank=-1)] if owner == "ad" else []
        by = f"k{len(columns)}" if owner == "ad" else "person"
        cells = [f"NULLIF(k{at}, -1)" for at in range(len(columns))]
        varies = query(varies_within(cells, by, f"{rows} AS s WHERE {by} >= 0"), keys)
        return [name for at, name in enumerate(columns) if not varies[f"v{at}"][0]]

    @cached_property
    def _inferred_score_kind(self) -> str:
        low, high = self.profile.lowest, self.profile.highest
        if {"logit", "logits", "logodds", "odds"} & set(words_of(self._attrs.get("score_name", ""))):
            return "logits"
        if low >= 0 and high <= 1:
            return "probabilities" if self.profile.fractional else "decisions"
        if self.click_from is not None:
            bottom, top = self.scale or (1, 5)
            mean = self._mean("score")
            if top > 1 and bottom < mean < top and low > 2 * bottom - top and high < 2 * top - bottom:
                return "stars"
        margin = 1 if self.shifted else UNCLIPPED
        if low >= -margin and high <= 1 + margin:
            return "probabilities"
        if low < -CLEAR_LOGIT and self.has_labels:  # As probabilities, they must give about the click rate.
            implied, rate = (
                self._mean("1 / (1 + EXP(-GREATEST(score, -500)))"),
                self.profile.clicks / self.profile.rows,
            )
            if abs(implied - rate) <= min(rate, 1 - rate) / 2:
                return "logits"
        return "stars" if low >= 0 and high <= 10.5 else "scores"

    def _mean(self, sql: str) -> float:
        return float(
            self.query_scores(f"SELECT SUM(weight * ({sql})) / SUM(weight) AS mean FROM log")["mean"][0]
        )


def position(name: object, groups: Sequence[str], column: str) -> int:
    """Where a group stands among `groups`, however its case, spaces and dashes were typed."""
    typed = str(name).strip()
    for names, wanted in ((groups, typed), ([_loose(group) for group in groups], _loose(typed))):
        if wanted in names:
            return names.index(wanted)
    raise InputError(f"'{column}' has no group '{name}'. Its groups are: {listed(groups, 20)}.")


def _loose(name: str) -> str:
    return name.casefold().replace("–", "-").replace("≤", "<=").replace(" ", "")
