"""A log that stays where it is. Only its distinct values come here, to be read as a small file's are.

Columns are known to SQL by position (`c0`, `c1`, …) and values by joined lookup tables, so no name or
value of the user's is ever part of a query's text.
"""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from adscore.data import values
from adscore.data.columns import STABILITY, renamed, require, resolve
from adscore.data.groups import cut_points, name_groups
from adscore.data.predictions import NO_PERSON
from adscore.data.scales import add_traits, answers, click_rule, derivable, read_ratings, scale_of
from adscore.errors import InputError
from adscore.fairness.log import MEASURES, Key, Log, sql_number
from adscore.words import count

MOST_VALUES = 2_000_000
"""The most distinct values that a column may have, unless it is the person or holds plain numbers."""
FIRST_ROWS = 120_000
Reader = Callable[[pd.Series, str, str], pd.Series]


@dataclass(frozen=True)
class Lookup:
    """A table of some columns' distinct values, with the `meaning` of each."""

    table: pa.Table

    def join(self, alias: str) -> str:
        """SQL that attaches it to the source."""
        on = [f"s.{name} IS NOT DISTINCT FROM {alias}.{name}" for name in self.table.column_names[:-1]]
        return f"LEFT JOIN {{{alias}}} AS {alias} ON {' AND '.join(on)}"


class StreamedLog(Log):
    """The part that DuckDB and Spark share. `{source}` has the columns by position, and a row's `place`."""

    HASH: str
    """SQL for a hash of `{}`, from 0 up."""

    def __init__(
        self,
        name: str,
        names: Sequence[str],
        types: Sequence[pa.DataType],
        columns: Mapping[str, str] | None,
        click_from: float | None,
    ) -> None:
        self.name, self.click_from = name, click_from
        self._mapping = resolve(names, columns, file=name)
        require(self._mapping, "score", file=name, holds="the model's probability, rating or decision")
        require(self._mapping, "clicked", "rating", "clicks", file=name, holds="1 for a click and 0 for none")
        self._column = {role: f"c{list(names).index(theirs)}" for role, theirs in self._mapping.items()}
        self._types = {role: types[list(names).index(theirs)] for role, theirs in self._mapping.items()}
        self._lookups: dict[str, Lookup] = {}
        self._sql: dict[str, str] = {}
        self._usable: dict[str, str] = {}
        notes = self._read_outcomes()
        self.shifted = "raw_score" in self._sql
        self._sources = {
            role: [role] for role in self._mapping if role not in (*MEASURES, "impressions", "clicks")
        }
        self._sources |= {trait: list(parts) for trait, parts in derivable(self._mapping).items()}
        self.columns = [role for role in self._sources if role != STABILITY]
        self._person, seen, more = self._read_ids()
        self.notes = (*self._check(), *renamed(self._mapping), *notes)
        self.people = seen * max(self.profile.lines // FIRST_ROWS, 1) if more else seen

    @abstractmethod
    def _run(self, sql: str, tables: Mapping[str, pa.Table]) -> pa.Table:
        """Run SQL in which `{source}` and each `{name}` of `tables` stand for tables."""

    @abstractmethod
    def _row_names(self, places: np.ndarray) -> pd.Index:
        """Rows as a message should name them."""

    def query(self, select: str, keys: Sequence[Key] = ()) -> dict[str, np.ndarray]:
        clicked, weight, sides = self._sql.get("clicked", "side"), self._sql.get("weight", sql_number(1)), ""
        if "clicks" in self._sql:
            clicks, impressions = self._sql["clicks"], self._sql["impressions"]
            weight += f" * CASE WHEN side = 1 THEN {clicks} ELSE {impressions} - {clicks} END"
            sides = "CROSS JOIN (SELECT 1 AS side UNION ALL SELECT 0) AS sides"
        score = self._sql["score"]
        outputs = [
            f"{self._person} AS person, {clicked} AS clicked, {score} AS score, {weight} AS weight",
            f"COALESCE({self._sql.get('raw_score', score)}, {score}) AS raw_score",
            *(f"key{index}.meaning AS k{index}" for index in range(len(keys))),
        ]
        lookups = {f"key{index}": key.coding for index, key in enumerate(keys)}
        rows = f"SELECT {', '.join(outputs)} {self._from(lookups, sides)} AND {weight} > 0"
        found = self._ask(f"WITH log AS ({rows}) {select}", lookups)
        return {name: found[name].to_numpy() for name in found.column_names}

    def _make_key(self, column: str, age_bands: tuple[float, ...]) -> Key:
        roles = self._sources[column]
        distinct = self._distinct(roles, self._from())
        if roles != [column]:
            given = {role: self._read(partial(answers, role), role, distinct) for role in roles}
            cleaned = add_traits(pd.DataFrame(given))[0][column]
        else:
            cleaned = self._read(partial(_described, column, distinct["n"].to_numpy()), column, distinct)
        cuts = cut_points(column, cleaned, age_bands)
        if cuts and column != "age":
            places = Lookup(_with_meaning(distinct, np.arange(len(distinct))))
            heads = self.query(
                "SELECT k0, COUNT(DISTINCT person) AS people FROM log GROUP BY k0",
                [Key(column, [], None, places)],
            )
            cuts = cut_points(
                column, cleaned, age_bands, np.bincount(heads["k0"], heads["people"], len(distinct))
            )
        groups = name_groups(column, cleaned, cuts)
        return Key(
            column, list(groups.categories), cuts, Lookup(_with_meaning(distinct, groups.codes.astype("i4")))
        )

    def _read_ids(self) -> tuple[str, int, bool]:
        """SQL for a number for each person; the people in the first rows; and whether new ones keep coming.

        A row without an id is a person of its own. Tidying every id doubles a pass's time, so it is done
        only if the first rows show a need.
        """
        id_ = f"s.{self._column.get('person', 'place')}"
        text = f"trim(CAST({id_} AS STRING))"
        blank = f"lower({text}) IN ({', '.join(f'{word!r}' for word in sorted(values.MISSING))})"
        first = f"SELECT * FROM {{source}} AS s LIMIT {FIRST_ROWS}"
        found = self._ask(
            f"SELECT COUNT(*) AS seen, COUNT(CASE WHEN since < {FIRST_ROWS // 2} THEN 1 END) AS early, "
            f"COUNT({id_}) > COUNT(DISTINCT lower({text})) OR BOOL_OR({blank}) AS untidy, "
            f"BOOL_OR(regexp_extract({text}, '{values.CASE_MATTERS}', 0) <> '') AS cased "
            f"FROM (SELECT {id_}, MIN(s.place) AS since FROM ({first}) AS s GROUP BY {id_}) AS s"
        ).to_pylist()[0]
        if found["untidy"]:
            id_ = f"CASE WHEN NOT {blank} THEN {text if found['cased'] else f'lower({text})'} END"
        person = (
            f"CASE WHEN {id_} IS NULL THEN {self.HASH.format('s.place')} ELSE {self.HASH.format(id_)} END"
        )
        return person, found["seen"], found["seen"] >= 1.2 * found["early"]

    def _read_outcomes(self) -> list[str]:
        """Work out the SQL for scores, labels and weights. Returns notes on how they are read."""
        notes = [] if "person" in self._mapping else [NO_PERSON]
        self._sql |= {
            role: self._number(role) for role in ("score", "raw_score", "weight") if role in self._mapping
        }
        if "clicked" in self._mapping and self.click_from is None:
            self._sql["clicked"] = self._decoded("clicked", values.labels)
        elif "clicks" in self._mapping and self.click_from is None:
            self._sql |= {role: self._decoded(role, values.counts) for role in ("impressions", "clicks")}
            more = f"{self._sql['clicks']} > {self._sql['impressions']}"
            self._refuse("clicks", more, f"is more than the row's '{self._mapping['impressions']}'.")
        else:
            require(
                self._mapping, "rating", file=self.name, holds="the ratings that the click rule applies to"
            )
            ratings = self._read(read_ratings, "rating", self._distinct(["rating"], "FROM {source} AS s"))
            if self.click_from is None:
                self.click_from = click_rule(ratings, scale_of(ratings.min(), ratings.max()))
            self._sql["rating"] = self._number("rating")
            self._sql["clicked"] = f"CAST({self._sql['rating']} >= {sql_number(self.click_from)} AS INTEGER)"
            notes.append(f"A rating of {self.click_from:g} or more counts as a click.")
        if "weight" in self._sql:
            weight = self._sql["weight"]
            self._refuse("weight", f"{weight} < 0 OR {weight} = {_INFINITY}", "is not a weight from 0 up.")
            notes.append(f"Each row counts as many times as its '{self._mapping['weight']}' says.")
        for role in (role for role in self._sql if role in self._mapping and role != "raw_score"):
            self._usable[role] = (
                f"{self._sql[role]} {'> 0' if role in ('weight', 'impressions') else 'IS NOT NULL'}"
            )
        return notes

    def _check(self) -> list[str]:
        """Refuse infinite scores. Returns notes on what was read and left out."""
        tests = [
            f"COUNT(CASE WHEN {test} THEN 1 END) AS n{i}" for i, test in enumerate(self._usable.values())
        ]
        source = f"FROM {{source}} AS s {self._joins()}"
        lines = self._run("SELECT COUNT(*) AS n FROM {source} AS s", {})["n"][0].as_py()
        if not self.profile.lines:
            raise InputError(f"{self.name} has no rows with a score and a label. Fill them in.")
        if np.isinf([self.profile.lowest, self.profile.highest]).any():
            infinite = f"ABS({self._sql['score']}) = {_INFINITY}"
            self._refuse("score", infinite, "is infinite. Replace it with a finite number.")
        notes = [f"Read {count(lines, 'row')} from {self.name}."]
        if self.profile.lines == lines and "clicks" not in self._sql:
            self._usable = {}  # Every row is, so later passes need not read the columns that say so.
        else:
            usable = self._ask(f"SELECT {', '.join(tests)} {source}").to_pylist()[0].values()
            notes += [
                f"Left out {count(lines - kept, 'row')} with no '{self._mapping[role]}'."
                for role, kept in zip(self._usable, usable, strict=True)
                if kept < lines
            ]
        return notes

    def _number(self, role: str) -> str:
        """SQL for a column of numbers. Only text that is no plain number needs looking up."""
        column = f"s.{self._column[role]}"
        plain = f"TRY_CAST({column} AS DOUBLE)"
        number = f"NULLIF({plain}, CAST('nan' AS DOUBLE))"
        if pa.types.is_integer(self._types[role]) or pa.types.is_floating(self._types[role]):
            return number
        return f"COALESCE({number}, {self._decoded(role, values.numbers, f'{plain} IS NULL')})"

    def _decoded(self, role: str, reader: Reader, where: str = "TRUE") -> str:
        """SQL for what `reader` makes of a column."""
        if self._only_0_and_1(role):
            return f"CAST(s.{self._column[role]} AS DOUBLE)"
        distinct = self._distinct([role], f"FROM {{source}} AS s WHERE {where}")
        meaning = self._read(reader, role, distinct, where).to_numpy()
        if np.isnan(meaning).all():
            return "CAST(NULL AS DOUBLE)"
        self._lookups[f"of_{role}"] = Lookup(_with_meaning(distinct, meaning))
        return f"of_{role}.meaning"

    def _only_0_and_1(self, role: str) -> bool:
        """For a column of integers, which Parquet's statistics answer without a pass over the rows."""
        column = self._column[role]
        if not pa.types.is_integer(self._types[role]):
            return False
        ends = self._ask(f"SELECT MIN({column}) AS low, MAX({column}) AS high FROM {{source}} AS s")
        return set(ends.to_pylist()[0].values()) <= {0, 1}

    def _read(self, reader: Reader, role: str, distinct: pa.Table, where: str = "TRUE") -> pd.Series:
        """Read distinct values. A refusal is raised again from their first rows, so that it can name one."""
        try:
            return reader(distinct[self._column[role]].to_pandas(), self._mapping[role], self.name)
        except InputError:
            reader(self._first_rows(role, where), self._mapping[role], self.name)
            raise

    def _refuse(self, role: str, condition: str, problem: str) -> None:
        cells = self._first_rows(role, condition)
        values.refuse(np.ones(len(cells), bool), cells, self._mapping[role], self.name, problem)

    def _first_rows(self, role: str, condition: str) -> pd.Series:
        """The distinct values in the rows that meet a condition, indexed by the first row of each."""
        column = f"s.{self._column[role]}"
        found = self._ask(
            f"SELECT {column} AS cell, MIN(s.place) AS place FROM {{source}} AS s {self._joins()} "
            f"WHERE {condition} GROUP BY {column} ORDER BY 2 LIMIT {MOST_VALUES}"
        )
        return found["cell"].to_pandas().set_axis(self._row_names(found["place"].to_numpy()))

    def _distinct(self, roles: Sequence[str], source: str) -> pa.Table:
        listed = ", ".join(f"s.{self._column[role]}" for role in roles)
        found = self._ask(
            f"SELECT {listed}, COUNT(*) AS n {source} GROUP BY {listed} LIMIT {MOST_VALUES + 1}"
        )
        if found.num_rows > MOST_VALUES:
            raise InputError(
                f"{self.name}, column '{self._mapping[roles[0]]}': over {MOST_VALUES:,} distinct values are too "
                "many in a log of this size. Write numbers with a decimal point, and round or band attributes."
            )
        return found

    def _joins(self, lookups: Mapping[str, Lookup] | None = None) -> str:
        return " ".join(lookup.join(alias) for alias, lookup in {**self._lookups, **(lookups or {})}.items())

    def _from(self, lookups: Mapping[str, Lookup] | None = None, extra: str = "") -> str:
        """The usable rows, with their lookups."""
        usable = " AND ".join(self._usable.values()) or "TRUE"
        return f"FROM {{source}} AS s {self._joins(lookups)} {extra} WHERE {usable}"

    def _ask(self, sql: str, lookups: Mapping[str, Lookup] | None = None) -> pa.Table:
        every = {**self._lookups, **(lookups or {})}
        return self._run(
            sql, {alias: lookup.table for alias, lookup in every.items() if f"{{{alias}}}" in sql}
        )


_INFINITY = "CAST('inf' AS DOUBLE)"


def _described(name: str, rows: np.ndarray, cells: pd.Series, column: str, file: str) -> pd.Series:
    return values.described(name, cells, column, file, rows if cells.index.name != "row" else None)


def _with_meaning(distinct: pa.Table, meaning: np.ndarray) -> pa.Table:
    return distinct.drop_columns("n").append_column("meaning", pa.array(meaning, from_pandas=True))
