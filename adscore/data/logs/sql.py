"""The cells of a table that stays where it is, reached through SQL that DuckDB and Spark both run.

Only distinct values come to Python, to be read as a small file's are. SQL knows columns by position (`c0`, `c1`,
…) and values by joined lookup tables, so no name or value of the user's is ever part of a query's text.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from adscore.data import values
from adscore.data.cells import SAMPLE_ROWS, Cells, Reader, Terms
from adscore.data.logs.log import FIRST_ROWS
from adscore.data.logs.queries import sql_number, varies_within
from adscore.data.pieces import Part
from adscore.data.spelling import UNTIDY
from adscore.data.times import UNIX_UNITS
from adscore.errors import InputError

MOST_VALUES = 2_000_000
"""The most distinct values that a column may have, unless it is the person or holds plain numbers."""
_CELL_BYTES, _SUM_BYTES = 16, 32
"""About what a cell and an aggregate take while rows are being grouped."""
_MISSING = ", ".join(f"'{word}'" if "\\" not in word else "CHR(92) || 'n'" for word in sorted(values.MISSING))


class Engine(ABC):
    """Where a large table's rows are, and what runs SQL over them."""

    HASH: str
    """SQL for a hash of `{}`, from 0 up."""
    PIECE: str
    """SQL for the number of the piece that a row of a `table` is from."""
    ORDERED: bool
    """Whether rows have an order, so that a message can name one."""

    @abstractmethod
    def table(self, part: Part, used: Collection[str]) -> tuple[str, list[pa.DataType], list[str]]:
        """SQL for a part's columns as `c0`, `c1`, … and each row's `place`; their types; and notes on the reading.

        Columns that are not `used` may be left empty.
        """

    @abstractmethod
    def run(self, sql: str, tables: Mapping[str, pa.Table]) -> pa.Table:
        """Run SQL in which each `{name}` of `tables` stands for that table."""

    @abstractmethod
    def stored(self, sql: str, tables: Mapping[str, pa.Table]) -> str:
        """SQL for the result of a query that will be read several times."""

    def passes(self, rows: int, size: Callable[[], float]) -> int:
        """How many passes it takes to group so many rows. `size` works out about how many bytes the groups take."""
        return 1

    @abstractmethod
    def check_held(self, rows: int, purpose: str, name: str) -> None:
        """Refuse work that needs more rows in memory than can be brought there."""


def _operator(template: str) -> Callable[["Sql", "Sql | float"], "Sql"]:
    return lambda self, other: Sql(
        template.format(self, other if isinstance(other, Sql) else sql_number(other))
    )


@dataclass(frozen=True)
class Sql:
    """SQL for a number or a truth value in every row, with the operators of a pandas Series.

    As there, a comparison with a missing value is false.
    """

    text: str

    def __str__(self) -> str:
        return self.text

    __add__, __sub__, __mod__ = (_operator(f"({{}} {sign} {{}})") for sign in "+-%")
    __mul__ = __rmul__ = _operator("({} * {})")
    __rtruediv__ = _operator("({1} / {0})")
    __lt__, __le__ = _operator("COALESCE({} < {}, FALSE)"), _operator("COALESCE({} <= {}, FALSE)")
    __gt__, __ge__ = _operator("COALESCE({} > {}, FALSE)"), _operator("COALESCE({} >= {}, FALSE)")
    __and__, __or__ = _operator("({} AND {})"), _operator("({} OR {})")
    where = _operator("CASE WHEN {1} THEN {0} END")

    def __invert__(self) -> "Sql":
        return Sql(f"(NOT {self})")

    def abs(self) -> "Sql":
        return Sql(f"ABS({self})")

    def notna(self) -> "Sql":
        return Sql(f"({self} IS NOT NULL)")

    def astype(self, _: type[float]) -> "Sql":
        return Sql(f"CAST({self} AS DOUBLE)")


@dataclass(frozen=True)
class Lookup:
    """A table of some cells' distinct values, `v0`, `v1`, …, with the `meaning` of each."""

    cells: Sequence[str]
    """SQL for the cells."""
    table: pa.Table
    places: np.ndarray
    """Where each of its lines stands among the cells that were `Found`."""

    def joined(self, alias: str) -> str:
        """SQL that attaches it to the table `s`."""
        tests = (f"{cell} IS NOT DISTINCT FROM {alias}.v{place}" for place, cell in enumerate(self.cells))
        return f"LEFT JOIN {{{alias}}} AS {alias} ON {' AND '.join(tests)}"


@dataclass(frozen=True)
class Found:
    """Some columns' distinct cells."""

    names: Sequence[str]
    cells: Sequence[str]
    """SQL for them."""
    table: pa.Table
    """`v0`, `v1`, …, and the number of rows `n`."""

    @property
    def frame(self) -> pd.DataFrame:
        """The cells under our names for their columns."""
        return self.table.drop_columns("n").to_pandas(integer_object_nulls=True).set_axis(self.names, axis=1)

    def lookup(self, meaning: object, places: np.ndarray | None = None) -> Lookup:
        """A lookup with a meaning for each of the cells, or for those at `places`."""
        places = np.arange(self.table.num_rows) if places is None else places
        table = self.table.drop_columns("n").take(places)
        return Lookup(self.cells, table.append_column("meaning", pa.array(meaning, from_pandas=True)), places)


@dataclass(frozen=True)
class Ids:
    """A column of ids, read as `adscore.data.values.ids` reads it."""

    text: str
    """SQL for an id as tidy text, or NULL."""
    cased: bool
    """Whether letter case tells ids apart."""
    sql: str
    """The cheapest SQL that is equal where the ids are."""
    count: int
    any_missing: bool
    summary: str
    """A stored table of the column's distinct cells, with those of the columns `beside`, and their rows `n`."""
    lines: int
    """How many lines the summary has."""
    beside: Sequence[str]
    sums: Sequence[str]
    """The names of its further columns."""


class SqlCells(Cells):
    """A table in large files or on Spark. `used` picks the columns that will be read, from its `mapping` alone."""

    _aliases = count()

    def __init__(
        self, engine: Engine, part: Part, used: Callable[[Part, Cells], Collection[str]] | None = None
    ) -> None:
        super().__init__(part)
        self.engine = engine
        names = used(part, self) if used else part.mapping
        self._source, types, notes = engine.table(part, names)
        self.notes += notes
        self._column = {name: f"s.c{place}" for place, name in enumerate(part.mapping) if name in names}
        self._types = dict(zip(part.mapping, types, strict=True))
        self._row_names = part.row_names if engine.ORDERED else None
        self._kept, self._length = "TRUE", 0
        self._lookups: dict[str, Lookup] = {}
        self._ids: dict[str, Ids] = {}

    def select(self, columns: str, where: object = "TRUE", source: str | None = None, joins: str = "") -> str:
        """SQL for `columns` of the rows that are kept, or of another `source` of the same cells."""
        where = where if source else f"{self._kept} AND {where}"
        named = f"{columns} {where} {joins}"
        lookups = " ".join(one.joined(alias) for alias, one in self._lookups.items() if f"{alias}." in named)
        return f"SELECT {columns} FROM {source or self._source} AS s {lookups} {joins} WHERE {where}"

    def ask(self, sql: str, lookups: Mapping[str, Lookup] | None = None) -> pa.Table:
        """Run SQL, with the lookups that it names."""
        return self.engine.run(sql, self._tables(sql, {**self._lookups, **(lookups or {})}))

    def read(self, name: str, reader: Reader) -> Sql:
        cell, kind = self._column[name], self._types[name]
        plain, looked_up = f"TRY_CAST({cell} AS DOUBLE)", "TRUE"
        if reader is values.numbers:  # Only text that is no plain number needs looking up.
            if pa.types.is_float32(kind):
                rounded = [f"ROUND({plain} * 1e{places}) / 1e{places}" for places in values.FLOAT32_DECIMALS]
                exact = " ".join(f"WHEN CAST({sql} AS FLOAT) = {cell} THEN {sql}" for sql in rounded)
                return Sql(f"NULLIF(CASE {exact} ELSE {plain} END, CAST('nan' AS DOUBLE))")
            plain, looked_up = f"NULLIF({plain}, CAST('nan' AS DOUBLE))", f"{plain} IS NULL"
            if pa.types.is_integer(kind) or pa.types.is_floating(kind):
                return Sql(plain)
        elif reader is values.labels and pa.types.is_integer(
            kind
        ):  # Parquet's statistics answer this at once.
            ends = self.ask(f"SELECT MIN({cell}) AS low, MAX({cell}) AS high FROM {self._source} AS s")
            if set(ends.to_pylist()[0].values()) <= {0, 1}:
                return Sql(f"CAST({cell} AS DOUBLE)")
        found = self.found([name], looked_up)
        meaning = self.interpreted(
            found, lambda cells: reader(cells, self.mapping[name], self.files[name]), looked_up
        )
        sql = (
            self.meaning(found, meaning.to_numpy(float)) if meaning.notna().any() else "CAST(NULL AS DOUBLE)"
        )
        return Sql(f"COALESCE({plain}, {sql})" if reader is values.numbers else sql)

    def found(self, names: Sequence[str], where: str = "TRUE") -> Found:
        """Some columns' distinct cells. Times are taken only to the minute or the hour."""
        cells = [self._coarse_time() if name == "time" else self._column[name] for name in names]
        people = self._ids.get("person")
        source = people.summary if people and set(names) <= set(people.beside) else None
        columns = ", ".join(f"{cell} AS v{place}" for place, cell in enumerate(cells))
        counted = self.select(
            f"{columns}, CAST({'SUM(n)' if source else 'COUNT(*)'} AS BIGINT) AS n", where, source
        )
        table = self.ask(f"{counted} GROUP BY ALL LIMIT {MOST_VALUES + 1}")
        if table.num_rows > MOST_VALUES:
            raise InputError(
                f"{self.name}, column '{self.mapping[names[0]]}': over {MOST_VALUES:,} distinct values are too "
                "many in a log of this size. Write numbers with a decimal point, and round or band attributes."
            )
        return Found(names, cells, table)

    def meaning(self, found: Found, meanings: np.ndarray) -> str:
        """SQL for each row's meaning, given that of each of some distinct cells."""
        alias = f"lookup{next(self._aliases)}"
        self._lookups = self._lookups | {alias: found.lookup(meanings)}
        return f"{alias}.meaning"

    def interpreted(
        self, found: Found, read: Callable[[pd.Series], pd.Series], where: str = "TRUE"
    ) -> pd.Series:
        """Read a column's distinct cells. A refusal is raised again from their first rows, so that it names one."""
        name = found.names[0]
        try:
            return read(found.frame[name])
        except InputError:
            firsts = self.select(f"{self._column[name]} AS v0, MIN(s.place) AS place", where)
            read(self._rows(f"{firsts} GROUP BY ALL ORDER BY place LIMIT {MOST_VALUES}", [name])[name])
            raise

    def distinct(self, names: Sequence[str]) -> pd.DataFrame:
        return self.found(names).frame

    def summarise(self, terms: Terms) -> dict[str, float]:
        columns = [f"{how}(CAST({sql} AS DOUBLE)) AS t{at}" for at, (how, sql) in enumerate(terms.values())]
        found = list(self.ask(self.select(", ".join([*columns, "COUNT(*) AS n"]))).to_pylist()[0].values())
        self._length = found[-1]
        nothing = [0.0 if how == "sum" else np.nan for how, _ in terms.values()]
        totals = zip([*terms, "rows"], found, [*nothing, 0], strict=True)
        return {name: empty if total is None else total for name, total, empty in totals}

    def first(self, condition: Sql, names: Sequence[str]) -> pd.DataFrame:
        columns = ", ".join(f"{self._column[name]} AS v{place}" for place, name in enumerate(names))
        return self._rows(f"{self.select(f'{columns}, s.place', condition)} ORDER BY s.place LIMIT 1", names)

    def sample(self, names: Sequence[str], by: Sequence[str]) -> pd.DataFrame:
        columns = ", ".join(f"{self._column[name]} AS v{place}" for place, name in enumerate(names))
        order = self.engine.HASH.format(", ".join(self._column[name] for name in by))
        rows = self.select(f"{columns}, {self.engine.PIECE} AS place")
        return self._rows(f"{rows} ORDER BY {order} LIMIT {SAMPLE_ROWS}", names).rename_axis(index=[None])

    def keep(self, condition: Sql) -> None:
        self._kept, self._ids = f"{self._kept} AND {condition}", {}

    def people(self) -> tuple[int, Sql | None]:
        ids = self.ids("person")
        return ids.count, Sql(f"({ids.sql} IS NULL)") if ids.any_missing else None

    def ids(self, name: str, beside: Sequence[str] = (), sums: Mapping[str, str] | None = None) -> Ids:
        """Read a column of ids. The same pass gathers the columns `beside` it and some aggregates, by name."""
        if name not in self._ids or beside or sums:
            summary = self._summary(name, beside, sums or {})
            text, cased, sql = self._tidy_ids(name, summary)
            sizes = f"COUNT(DISTINCT {sql}) AS ids, BOOL_OR({sql} IS NULL) AS gaps, COUNT(*) AS n"
            ids, gaps, lines = self.ask(self.select(sizes, source=summary)).to_pylist()[0].values()
            self._ids[name] = Ids(text, cased, sql, ids, bool(gaps), summary, lines, beside, list(sums or ()))
        return self._ids[name]

    def seem_constant(self, names: Sequence[str], owner: str) -> list[str]:
        """The columns in which no value of `owner` has two different cells, as far as the first rows show."""
        if not names:
            return []
        by, *cells = (self._column[name] for name in (owner, *names))
        rows = f"({self.select(', '.join([by, *cells]))} LIMIT {FIRST_ROWS}) AS s"
        varies = self.ask(varies_within(cells, by, rows))
        return [name for at, name in enumerate(names) if not varies[at][0].as_py()]

    def repeats(self, ids: Sequence[str], alike: Sequence[str] = ()) -> tuple[int, pd.Series]:
        keys = [self.ids(name).sql for name in ids]
        columns = ", ".join(f"{sql} AS i{place}" for place, sql in enumerate(keys))
        others = "".join(f", {self._column[name]}" for name in alike) or ", s.place AS own"
        rows = self.select(
            f"{columns}{others}, MAX({self._column[ids[0]]}) AS v0, MIN(s.place) AS place",
            " AND ".join(f"{sql} IS NOT NULL" for sql in keys),
        )
        again = (
            f"SELECT MAX(v0) AS v0, MAX(place) AS place, COUNT(*) - 1 AS more FROM ({rows} GROUP BY ALL) AS s "
            f"GROUP BY {', '.join(f'i{place}' for place in range(len(keys)))} HAVING COUNT(*) > 1"
        )
        found = self._rows(
            f"SELECT v0, place, SUM(more) OVER () AS n FROM ({again}) AS s ORDER BY place LIMIT 1",
            [ids[0], "n"],
        )
        return int(found["n"].sum()), found[ids[0]]

    def join(self, other: Self, ids: Sequence[str], names: Mapping[str, str]) -> tuple[int, int]:
        here, there = [], []
        for mine, theirs in ((self.ids(name), other.ids(name)) for name in ids):
            folded = "{}" if mine.cased or theirs.cased else "lower({})"
            here.append(folded.format(mine.text))
            there.append(folded.format(theirs.text))
        self._lookups |= other._lookups
        keys = ", ".join(f"{sql} AS i{place}" for place, sql in enumerate(there))
        taken = "".join(f", {other._column[name]} AS t{place}" for place, name in enumerate(names.values()))
        side = self._stored(
            other.select(f"{keys}{taken}, MIN(s.place) AS match, COUNT(*) AS n") + " GROUP BY ALL"
        )
        first = len(self._column)
        columns = "".join(f", o.t{place} AS c{first + place}" for place in range(len(names)))
        on = " AND ".join(f"{sql} = o.i{place}" for place, sql in enumerate(here))
        own = ", ".join(self._column.values())
        self._source = self._stored(
            self.select(f"{own}, s.place{columns}, o.match", joins=f"LEFT JOIN {side} AS o ON {on}")
        )
        self._column |= {name: f"s.c{first + place}" for place, name in enumerate(names)}
        self._types |= {name: other._types[theirs] for name, theirs in names.items()}
        self._kept, self._ids = "TRUE", {}
        unmatched = self.ask(self.select("COUNT(*) AS n", "s.match IS NULL"))["n"][0].as_py()
        unused = self.ask(
            f"SELECT SUM(o.n) AS n FROM {side} AS o ANTI JOIN {self._source} AS s ON o.match = s.match"
        )
        return unmatched, int(unused["n"][0].as_py() or 0)

    def _tidy_ids(self, name: str, summary: str) -> tuple[str, bool, str]:
        """An `Ids`' text, cased and sql. Only the ids that tidying could change are brought here for it."""
        cell, kind = self._column[name], self._types[name]
        text = f"CAST({cell} AS STRING)"
        if pa.types.is_integer(kind):
            return text, False, cell
        if pa.types.is_floating(kind):
            whole = f"COALESCE(CAST(TRY_CAST({cell} AS BIGINT) AS STRING), {text})"
            text = f"CASE WHEN {cell} % 1 = 0 THEN {whole} WHEN NOT isnan({cell}) THEN {text} END"
            return text, False, text
        untidy = f"regexp_extract({text}, '{UNTIDY}', 0) <> '' OR lower({text}) IN ({_MISSING}, 'na')"
        suspects = self.ask(self.select(f"DISTINCT {text} AS v0, 0 AS n", f"({untidy})", summary))
        if suspects.num_rows:
            found = Found([name], [text], suspects)
            tidy = self.meaning(found, values.tidy_ids(found.frame[name]).fillna("").to_numpy(object))
            text = f"NULLIF(COALESCE({tidy}, {text}), '')"

        def holds(test: str) -> bool:
            return self.ask(f"{self.select('1 AS n', test, summary)} LIMIT 1").num_rows > 0

        if not (holds(f"{text} <> lower({text})") and holds(f"{text} <> upper({text})")):
            return text, False, text
        cased = holds(f"regexp_extract({text}, '{values.CASE_MATTERS}', 0) <> ''")
        return text, cased, text if cased else f"lower({text})"

    def _coarse_time(self) -> str:
        """SQL for a time without its seconds, so that a large log has few enough distinct ones to read here."""
        cell, kind = self._column["time"], self._types["time"]
        if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
            return f"date_trunc('hour', {cell})"
        text, number = f"CAST({cell} AS STRING)", f"TRY_CAST({cell} AS DOUBLE)"
        if self.schema.time_format:
            return text
        hours = " ".join(
            f"WHEN {number} BETWEEN 1e8 AND {sql_number(size)} "
            f"THEN CAST(CAST(FLOOR({number} / {sql_number(3600 * ticks)}) AS BIGINT) * 3600 AS STRING)"
            for size, ticks in UNIX_UNITS.items()
        )
        minute = f"regexp_extract({text}, '^.*?[0-9]:[0-9][0-9]', 0)"
        zone = f"regexp_extract({text}, '( ?[A-Za-z]+| ?[+-][0-9][0-9]:?([0-9][0-9])?)$', 0)"
        return f"CASE {hours} WHEN {text} LIKE '%:%:%' THEN {minute} || {zone} ELSE {text} END"

    def _summary(self, name: str, beside: Sequence[str], sums: Mapping[str, str]) -> str:
        """An `Ids`' summary. Where it is too large to make at once, each pass takes a share of the ids."""
        cells = [self._column[one] for one in dict.fromkeys([name, *beside])]
        columns = ", ".join([*cells, "COUNT(*) AS n", *(f"{sql} AS {alias}" for alias, sql in sums.items())])

        def size() -> float:
            ids = self.ask(self.select(f"APPROX_COUNT_DISTINCT({cells[0]}) AS n"))["n"][0].as_py()
            lengths = f"{self.select(f'LENGTH(CAST({cells[0]} AS STRING)) AS n')} LIMIT {FIRST_ROWS}"
            letters = self.ask(f"SELECT AVG(n) AS n FROM ({lengths}) AS s")["n"][0].as_py()
            return ids * (_CELL_BYTES * (len(cells) + 1) + _SUM_BYTES * len(sums) + (letters or 0))

        passes = self.engine.passes(self._length or int(self.summarise({})["rows"]), size)
        hashed = self.engine.HASH.format(cells[0])
        shares = [f"{hashed} % {passes} = {at}" for at in range(passes)] if passes > 1 else ["TRUE"]
        stored = (self._stored(f"{self.select(columns, share)} GROUP BY ALL") for share in shares)
        return f"({' UNION ALL '.join(f'SELECT * FROM {table}' for table in stored)})"

    def _stored(self, sql: str) -> str:
        return self.engine.stored(sql, self._tables(sql, self._lookups))

    def _rows(self, sql: str, names: Sequence[str]) -> pd.DataFrame:
        """A query's rows under `names`, indexed by their `place`."""
        found = self.ask(sql).to_pandas(integer_object_nulls=True).set_index("place")
        return found.set_axis(list(names), axis=1).rename_axis(index=[self._row_names])

    @staticmethod
    def _tables(sql: str, lookups: Mapping[str, Lookup]) -> dict[str, pa.Table]:
        return {alias: lookup.table for alias, lookup in lookups.items() if f"{{{alias}}}" in sql}


def as_arrow(frame: pd.DataFrame) -> pa.Table:
    """A table in memory, to stand beside large ones. Columns that are not numbers or times become text."""
    columns = {}
    for name, cells in frame.items():
        if cells.dtype.kind not in "iufbM":
            codes, distinct = values.factorized(cells)
            texts = pa.array([*map(values.as_written, distinct), None], pa.string())
            columns[name] = texts.take(codes % len(texts))
        else:
            columns[name] = pa.array(cells, from_pandas=True)
    return pa.table(columns)
