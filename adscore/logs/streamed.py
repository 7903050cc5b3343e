"""A log that is never held whole: the part that DuckDB and Spark share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from adscore.data import outcomes, values
from adscore.data.columns import STABILITY, renamed, resolve
from adscore.data.groups import cut_points, name_groups
from adscore.data.scales import add_traits, answers, derivable, read_ratings
from adscore.errors import InputError
from adscore.logs import ids
from adscore.logs.cells import Cells, Lookup, joins
from adscore.logs.log import ABOUT_ADS, MEASURES, Key, Log, sql_number
from adscore.words import count

FIRST_ROWS = 120_000
"""The number of people is estimated from this many."""
_INFINITY = "CAST('inf' AS DOUBLE)"


class StreamedLog(Log):
    """Scores, labels and people are SQL over the table's own cells."""

    HASH: str
    """SQL for a hash of `{}`, from 0 up."""

    def __init__(
        self, name: str, schema: pa.Schema, columns: Mapping[str, str] | None, click_from: float | None
    ) -> None:
        mapping = resolve(schema.names, columns, file=name)
        source = outcomes.label_source(mapping, click_from, name)
        self.name, self.click_from = name, click_from
        self._cells = Cells(name, mapping, schema, self._run, self._row_names)
        self._id = f"s.{self._cells.column.get('person', 'place')}"
        self._ids = None if "person" in mapping else ids.Ids()
        self._sql = self._read_outcomes(source)
        self._usable = {
            role: f"{sql} {'> 0' if role in outcomes.POSITIVE else 'IS NOT NULL'}"
            for role, sql in self._sql.items()
            if role in mapping and role != "raw_score"
        }
        self.shifted = "raw_score" in mapping
        self._sources = {role: [role] for role in mapping if role not in (*MEASURES, "impressions", "clicks")}
        self._sources |= {trait: list(parts) for trait, parts in derivable(mapping).items()}
        self.columns = [role for role in self._sources if role != STABILITY]
        self.notes = (
            *self._check(),
            *renamed(mapping),
            *([] if "person" in mapping else [outcomes.NO_PERSON]),
            *outcomes.outcome_notes(mapping, source, self.click_from),
        )
        self.people = self._estimate_people()

    @abstractmethod
    def _run(self, sql: str, tables: Mapping[str, pa.Table]) -> pa.Table:
        """Run SQL in which `{source}` and each `{name}` of `tables` stand for tables."""

    @abstractmethod
    def _row_names(self, places: np.ndarray) -> pd.Index:
        """Rows as a message should name them."""

    def query(self, select: str, keys: Sequence[Key] = ()) -> dict[str, np.ndarray]:
        read = self._checked_ids() if "person" in select else ids.Ids()
        log = self._coded(f"({self._rows})", keys, read)
        return _arrays(self._cells.ask(f"WITH log AS ({log}) {select}", _lookups(keys)))

    def totals(self, select: str, keys: Sequence[Key], bins: str | None = None) -> dict[str, np.ndarray]:
        """Rows merged by id hold every id, so the first count of people checks the ids in the same pass."""
        if self._ids is None and not any(key.column in ABOUT_ADS for key in keys):
            cells = dict.fromkeys([self._id, *(f"s.{name}" for key in keys for name in key.coding.columns)])
            sums = f", {bins} AS bin, SUM(clicked * weight) AS clicks, SUM(weight) AS n" if bins else ""
            merged = f"SELECT {', '.join(cells)}{sums}, 0 AS place FROM ({self._rows}) AS s GROUP BY ALL"
            found = self._cells.ask(
                f"WITH merged AS ({merged}), totals AS ({self._coded('merged', keys, ids.Ids())}) SELECT * "
                f"FROM ({ids.check(self._id, 'merged', self.HASH)}) AS ids CROSS JOIN ({select}) AS found",
                _lookups(keys),
            )
            self._ids = ids.Ids.of(found) if found.num_rows else None
            if self._ids and self._ids.as_written:
                return _arrays(found.drop_columns(list(vars(self._ids))))
        return super().totals(select, keys, bins)

    def _coded(self, table: str, keys: Sequence[Key], read: ids.Ids) -> str:
        """SQL for a table of cells, with each row's `person` and its codes for the keys."""
        codes = "".join(f", key{index}.meaning AS k{index}" for index in range(len(keys)))
        person = read.person(self._id, self.HASH)
        return f"SELECT s.*, {person} AS person{codes} FROM {table} AS s {joins(_lookups(keys))}"

    @property
    def _rows(self) -> str:
        """SQL for the usable rows: their own cells, and `clicked`, `score`, `raw_score` and `weight`."""
        sql = self._sql
        clicked, weight, sides = sql.get("clicked", "side"), sql.get("weight", sql_number(1)), ""
        if "clicks" in sql:
            weight += (
                f" * CASE WHEN side = 1 THEN {sql['clicks']} ELSE {sql['impressions']} - {sql['clicks']} END"
            )
            sides = "CROSS JOIN (SELECT 1 AS side UNION ALL SELECT 0) AS sides"
        return (
            f"SELECT s.*, {clicked} AS clicked, {sql['score']} AS score, {weight} AS weight, "
            f"COALESCE({sql.get('raw_score', sql['score'])}, {sql['score']}) AS raw_score "
            f"{self._cells.rows(self._is_usable, sides)} AND {weight} > 0"
        )

    @property
    def _is_usable(self) -> str:
        return " AND ".join(self._usable.values()) or "TRUE"

    def _checked_ids(self) -> ids.Ids:
        if self._ids is None:
            distinct = f"(SELECT DISTINCT {self._id} {self._cells.rows(self._is_usable)})"
            self._ids = ids.Ids.of(self._cells.ask(ids.check(self._id, distinct, self.HASH)))
        return self._ids

    def _make_key(self, column: str, age_bands: tuple[float, ...]) -> Key:
        cells, roles = self._cells, self._sources[column]
        distinct = cells.distinct(roles, self._is_usable)
        if roles != [column]:
            given = {role: cells.read(partial(answers, role), role, distinct) for role in roles}
            cleaned = add_traits(pd.DataFrame(given))[0][column]
        else:
            cleaned = cells.read(partial(_described, column, distinct["n"].to_numpy()), column, distinct)
        cuts = cut_points(column, cleaned, age_bands)
        if cuts and column != "age":
            each = Key(column, [], None, Lookup.of(distinct, np.arange(len(distinct))))
            heads = self.totals("SELECT k0, COUNT(DISTINCT person) AS people FROM totals GROUP BY k0", [each])
            cuts = cut_points(
                column, cleaned, age_bands, np.bincount(heads["k0"], heads["people"], len(distinct))
            )
        groups = name_groups(column, cleaned, cuts)
        return Key(column, list(groups.categories), cuts, Lookup.of(distinct, groups.codes.astype("i4")))

    def _read_outcomes(self, source: outcomes.LabelSource) -> dict[str, str]:
        """SQL for the scores, labels and weights, by role."""
        cells = self._cells
        sql = {role: cells.number(role) for role in outcomes.NUMBERS if role in cells.mapping}
        if source == "clicked":
            sql["clicked"] = cells.decoded("clicked", values.labels)
        elif source == "clicks":
            sql |= {role: cells.decoded(role, values.counts) for role in ("impressions", "clicks")}
            problem = outcomes.TOO_MANY_CLICKS.format_map(cells.mapping)
            cells.refuse("clicks", f"{sql['clicks']} > {sql['impressions']}", problem)
        else:
            ratings = cells.read(read_ratings, "rating", cells.distinct(["rating"]))
            self.click_from = outcomes.rating_rule(ratings, self.click_from)
            sql["rating"] = cells.number("rating")
            sql["clicked"] = f"CAST({sql['rating']} >= {sql_number(self.click_from)} AS INTEGER)"
        if "weight" in sql:
            cells.refuse(
                "weight", f"{sql['weight']} < 0 OR {sql['weight']} = {_INFINITY}", outcomes.BAD_WEIGHT
            )
        return sql

    def _check(self) -> list[str]:
        """Refuse infinite scores. Returns notes on what was read and left out."""
        cells = self._cells
        lines = cells.ask("SELECT COUNT(*) AS n FROM {source} AS s")["n"][0].as_py()
        if not self.profile.lines:
            raise InputError(f"{self.name} has no rows with a score and a label. Fill them in.")
        if np.isinf([self.profile.lowest, self.profile.highest]).any():
            cells.refuse("score", f"ABS({self._sql['score']}) = {_INFINITY}", values.INFINITE)
        notes = [f"Read {count(lines, 'row')} from {self.name}."]
        if self.profile.lines == lines and "clicks" not in self._sql:
            self._usable = {}  # Every row is, so later passes need not read the columns that say so.
            return notes
        tests = ", ".join(
            f"COUNT(CASE WHEN {test} THEN 1 END) AS n_{role}" for role, test in self._usable.items()
        )
        usable = cells.ask(f"SELECT {tests} {cells.rows()}").to_pylist()[0].values()
        return notes + [
            f"Left out {count(lines - kept, 'row')} with no '{cells.mapping[role]}'."
            for role, kept in zip(self._usable, usable, strict=True)
            if kept < lines
        ]

    def _estimate_people(self) -> int:
        """Those in the first rows; or if new ones keep coming there, as many in every such stretch."""
        first = f"SELECT * FROM {{source}} AS s LIMIT {FIRST_ROWS}"
        found = self._cells.ask(
            f"SELECT COUNT(*) AS seen, COUNT(CASE WHEN since < {FIRST_ROWS // 2} THEN 1 END) AS early "
            f"FROM (SELECT MIN(s.place) AS since FROM ({first}) AS s GROUP BY {self._id}) AS s"
        )
        seen, early = found.to_pylist()[0].values()
        return seen * max(self.profile.lines // FIRST_ROWS, 1) if seen >= 1.2 * early else seen


def _lookups(keys: Sequence[Key]) -> dict[str, Lookup]:
    return {f"key{index}": key.coding for index, key in enumerate(keys)}


def _arrays(found: pa.Table) -> dict[str, np.ndarray]:
    return {name: found[name].to_numpy() for name in found.column_names}


def _described(name: str, rows: np.ndarray, cells: pd.Series, column: str, file: str) -> pd.Series:
    return values.described(name, cells, column, file, rows if cells.index.name != "row" else None)
