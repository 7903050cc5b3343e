"""A log that is never held whole, in large files or on Spark."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property, partial

import numpy as np

from adscore.data import values
from adscore.data.cells import Cells
from adscore.data.columns import OUTCOMES
from adscore.data.logs.log import MEASURES, Distinct, Key, Log
from adscore.data.logs.people import People
from adscore.data.logs.queries import people_in_slices, totals_of
from adscore.data.logs.sql import Engine, Ids, Lookup, SqlCells
from adscore.data.outcomes import answer_columns, read_outcomes, score_traits, summary, wanted_columns
from adscore.data.parts import Part, Parts
from adscore.data.questionnaires import is_item
from adscore.errors import InputError


class StreamedLog(Log):
    """A log whose scores, labels and people are SQL over the table's own cells.

    Args:
        parts: The source's tables.
        engine: What runs the SQL.
        keep: The only attributes that will be used, if that is known.
    """

    def __init__(self, parts: Parts, engine: Engine, keep: Sequence[str] | None = None) -> None:
        used = partial(_used_columns, keep) if len(parts.tables) == 1 else None
        cells, found = read_outcomes(parts, partial(SqlCells, engine, used=used))
        self._cells, self._outcomes, self._engine = cells, found.columns, engine
        wanted = wanted_columns(cells, keep)
        self._people = (
            People(cells, found.columns, wanted, named=keep is not None)
            if "person" in cells.mapping
            else None
        )
        if self._people and keep is None:  # A single question may yet give the pass a threshold to count at.
            self._people.gather()
        trait_notes: list[str] = []
        self._traits: dict[str, Distinct] = {}
        if answers := answer_columns(cells, wanted):
            given = cells.found(answers)
            scored, trait_notes = score_traits(cells, given.frame)
            self._traits = {
                name: Distinct(scored[name], given.table["n"].to_numpy(), given) for name in scored
            }
        names = [n for n in wanted if n in self._traits or (n in cells.mapping and not is_item(n))]
        labelled = ["clicked"] if found.columns.keys() & {"clicked", "clicks"} else []
        super().__init__(found.attrs, [*names, *labelled, *found.columns.keys() & {"raw_score"}])
        people = self._people

        @cache
        def summarised() -> tuple[tuple[str, ...], int]:
            if people:
                people.gather()
            return (*summary(cells, found, wanted), *trait_notes), found.attrs["people"]

        self._summarised = summarised

    @cached_property
    def notes(self) -> tuple[str, ...]:
        return self._summarised()[0]

    @cached_property
    def people(self) -> int:  # type: ignore[override]
        return self._summarised()[1]

    def query(self, select: str, keys: Sequence[Key] = ()) -> dict[str, np.ndarray]:
        return self._ask(select, keys)

    def query_scores(self, select: str) -> dict[str, np.ndarray]:
        return self._ask(select, (), people=False)

    def expect_totals(self, keys: Sequence[Key], threshold: float) -> None:
        if self._people:
            self._people.gather(keys, threshold)

    def totals(
        self,
        columns: str,
        keys: Sequence[Key],
        bins: str | None = None,
        where: str = "",
        most: int | None = None,
    ) -> dict[str, np.ndarray]:
        if self._people and bins and bins == self._people.bins and self._gathered(keys):
            return self._query_people(totals_of(columns, People.by_bin("log"), where, most), keys)
        return super().totals(columns, keys, bins, where, most)

    def people_by(self, keys: Sequence[Key], grouped: int, where: str = "") -> dict[str, np.ndarray]:
        if self._one_line_each(keys):
            columns = ", ".join([*(f"k{at}" for at in range(grouped)), "COUNT(*) AS people"])
            return self._query_people(totals_of(columns, "SELECT * FROM log", where, None), keys)
        people = self._people
        at = next((at for at in range(grouped) if people and people.has_bits(keys[at].column)), None)
        if not people or at is None or where or not self._gathered(others := [*keys[:at], *keys[at + 1 :]]):
            return super().people_by(keys, grouped, where)
        codes, bits = [f"k{index}" for index in range(grouped) if index != at], keys[at].column
        named = "".join(f"k{index} AS {code}, " for index, code in enumerate(codes))
        lines = (
            f"SELECT {named}{bits} AS bits FROM log"
            if self._one_line_each(others)
            else f"SELECT {named}person, BIT_OR({bits}) AS bits FROM log GROUP BY ALL"
        )
        query = partial(self._query_people, keys=others)
        return people_in_slices(query, lines, codes, f"k{at}", people.masks(keys[at]))

    def _gathered(self, keys: Sequence[Key]) -> Ids | None:
        """The people's ids, if their lines hold every row's person and the columns of these keys."""
        ids = self._people.gather() if self._people else None
        if not ids or ids.any_missing:
            return None
        return (
            ids if all(key.column in ids.beside and key.column not in self._traits for key in keys) else None
        )

    def _one_line_each(self, keys: Sequence[Key]) -> bool:
        ids = self._gathered(keys)
        return bool(ids and ids.lines == ids.count) and not any(key.overlaps for key in keys)

    def _query_people(self, select: str, keys: Sequence[Key]) -> dict[str, np.ndarray]:
        if not (ids := self._gathered(keys)):
            return self.query(select, keys)
        (codes, lookups), sums = _codes(keys), "".join(f", s.{name}" for name in ids.sums)
        person = self._engine.HASH.format(ids.sql)
        lines = self._cells.select(
            f"{person} AS person{codes}{sums}", source=ids.summary, joins=_joins(lookups)
        )
        return self._fetch(lines, select, lookups)

    def collect(self, keys: Sequence[Key], purpose: str) -> Mapping[str, np.ndarray]:
        self._engine.check_held(self.profile.lines, purpose, self.name)
        item = self._number(self._cells.ids("ad").sql if "ad" in self._cells.mapping else None)
        return self._in_order(
            [*MEASURES, *(f"k{index}" for index in range(len(keys))), "item"], keys, f"{item} AS item"
        )

    def numbers(self, column: str, purpose: str, keys: Sequence[Key] = ()) -> np.ndarray:
        self._engine.check_held(self.profile.lines, purpose, self.name)
        return self._in_order(["numbers"], keys, f"{self._cells.read(column, values.numbers)} AS numbers")[
            "numbers"
        ]

    def _in_order(self, names: Sequence[str], keys: Sequence[Key], extra: str) -> dict[str, np.ndarray]:
        """Every row, in the order of the source. An engine gives them nearly so, which NumPy sorts at once."""
        select = f"SELECT {', '.join(names)}, 2 * place - CAST(clicked AS BIGINT) AS place FROM log"
        found = self._ask(select, keys, f", s.place, {extra}")
        places = found.pop("place")
        order = slice(None) if (np.diff(places) >= 0).all() else np.argsort(places, kind="stable")
        return {name: column[order] for name, column in found.items()}

    def _ask(
        self, select: str, keys: Sequence[Key], extra: str = "", *, people: bool = True
    ) -> dict[str, np.ndarray]:
        read, (codes, lookups) = self._outcomes, _codes(keys)
        clicked, weight, sides = read.get("clicked", "0"), str(read.get("weight", "1e0")), ""
        if (
            "clicks" in read
        ):  # Impressions and clicks become a clicked and an unclicked row, each with its weight.
            clicked, sides = "side", "CROSS JOIN (SELECT 1 AS side UNION ALL SELECT 0) AS sides"
            weight += (
                f" * CASE WHEN side = 1 THEN {read['clicks']} ELSE {read['impressions'] - read['clicks']} END"
            )
        person = self._number(self._people.gather().sql if self._people else None) if people else "NULL"
        rows = self._cells.select(
            f"{person} AS person, {clicked} AS clicked, {read['score']} AS score, {weight} AS weight, "
            f"COALESCE({read.get('raw_score', read['score'])}, {read['score']}) AS raw_score{codes}{extra}",
            f"{weight} > 0" if sides else "TRUE",
            joins=f"{_joins(lookups)} {sides}",
        )
        return self._fetch(rows, select, lookups)

    def _fetch(self, rows: str, select: str, lookups: Mapping[str, Lookup]) -> dict[str, np.ndarray]:
        found = self._cells.ask(f"WITH log AS ({rows}) {select}", lookups)
        return {name: found[name].to_numpy() for name in found.column_names}

    def _number(self, ids: str | None) -> str:
        """SQL for a number that is equal where some ids are. A row without one has a number of its own."""
        own = self._engine.HASH.format("-1 - s.place")
        return (
            own
            if ids is None
            else f"CASE WHEN {ids} IS NULL THEN {own} ELSE {self._engine.HASH.format(ids)} END"
        )

    def _distinct(self, column: str) -> Distinct:
        if column in self._traits:
            return self._traits[column]
        cells = self._cells
        found = (self._people and self._people.slices.get(column)) or cells.found([column])
        rows = found.table["n"].to_numpy()
        if column == "time":
            return Distinct(found.frame[column], rows, found)
        read = cells.interpreted(
            found, lambda some: cells.describe(column, some, None if some.index.name else rows)
        )
        return Distinct(read, rows, found)

    def _coding(self, distinct: Distinct, places: np.ndarray, codes: np.ndarray) -> Lookup:
        return distinct.source.lookup(codes.astype(np.int32), places)


def _used_columns(keep: Sequence[str] | None, part: Part, cells: Cells) -> Collection[str]:
    """The columns that are read for a log that keeps only some.

    A row of totals is known by all of its cells. Two models' files are told by their rows' times and folders, or
    without a person, by all of their cells.
    """
    if "impressions" in cells.mapping or "person" not in cells.mapping:
        return cells.mapping
    try:
        wanted = wanted_columns(cells, keep)
    except InputError:  # It is raised again, after any fault of the table itself.
        return cells.mapping
    used = {*OUTCOMES, "ad", "rating", "model_id", *wanted, *answer_columns(cells, wanted)}
    if len(part.pieces) > 1:
        folders = {column for piece in part.pieces for column in piece.partitions}
        used |= {"time", *(name for name, column in cells.mapping.items() if column in folders)}
    return used


def _codes(keys: Sequence[Key]) -> tuple[str, dict[str, Lookup]]:
    """SQL for the keys' codes, and the lookups that it needs. A key that is given twice is looked up once."""
    aliases = [f"key{[id(other.coding) for other in keys].index(id(key.coding))}" for key in keys]
    codes = "".join(f", {alias}.meaning AS k{index}" for index, alias in enumerate(aliases))
    return codes, {alias: key.coding for alias, key in zip(aliases, keys, strict=True)}


def _joins(lookups: Mapping[str, Lookup]) -> str:
    return " ".join(lookup.joined(alias) for alias, lookup in lookups.items())
