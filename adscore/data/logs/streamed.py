"""A log that is never held whole, in large files or on Spark."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from adscore.data import values
from adscore.data.columns import PERSON_ROLES
from adscore.data.logs.log import ABOUT_ADS, MEASURES, Distinct, Key, Log
from adscore.data.logs.sql import Engine, Lookup, SqlCells
from adscore.data.outcomes import answer_columns, read_outcomes, score_traits, summary, wanted_columns
from adscore.data.parts import Parts
from adscore.data.questionnaires import is_item

_MOST_BESIDE = 8
"""So many columns are gathered with the people's ids. More would make nearly every row distinct."""
_NEVER_BESIDE = (*ABOUT_ADS, "time", "rating", "stars")


class StreamedLog(Log):
    """A log whose scores, labels and people are SQL over the table's own cells.

    Args:
        parts: The source's tables.
        engine: What runs the SQL.
        keep: The only attributes that will be used, if that is known.
    """

    def __init__(self, parts: Parts, engine: Engine, keep: Sequence[str] | None = None) -> None:
        cells, found = read_outcomes(parts, partial(SqlCells, engine))
        self._cells, self._outcomes, self._engine = cells, found.columns, engine
        wanted = wanted_columns(cells, keep)
        self._ids = None
        if "person" in cells.mapping:
            beside = [name for name in wanted if name in cells.mapping and name not in _NEVER_BESIDE]
            if keep is None:
                usual = [name for name in beside if name in ("age", "gender")]
                others = [name for name in beside if name not in PERSON_ROLES and not is_item(name)]
                beside = usual + cells.seem_constant(others, "person")
            self._ids = cells.ids("person", beside[:_MOST_BESIDE])
        notes = summary(cells, found, wanted)
        self._traits: dict[str, Distinct] = {}
        if answers := answer_columns(cells, wanted):
            given = cells.found(answers)
            scored, trait_notes = score_traits(cells, given.frame)
            self._traits = {
                name: Distinct(scored[name], given.table["n"].to_numpy(), given) for name in scored
            }
            notes += trait_notes
        names = [n for n in wanted if n in self._traits or (n in cells.mapping and not is_item(n))]
        labelled = ["clicked"] if found.columns.keys() & {"clicked", "clicks"} else []
        super().__init__(
            found.attrs | {"notes": notes}, [*names, *labelled, *found.columns.keys() & {"raw_score"}]
        )
        self.people = found.attrs["people"]

    def query(self, select: str, keys: Sequence[Key] = ()) -> dict[str, np.ndarray]:
        return self._ask(select, keys)

    def _query_people(self, select: str, keys: Sequence[Key]) -> dict[str, np.ndarray]:
        ids = self._ids
        if (
            not ids
            or ids.any_missing
            or any(key.column not in ids.beside or key.column in self._traits for key in keys)
        ):
            return self.query(select, keys)
        codes, lookups = _codes(keys)
        people = self._cells.select(
            f"{self._engine.HASH.format(ids.sql)} AS person{codes}", source=ids.summary, joins=_joins(lookups)
        )
        return self._fetch(people, select, lookups)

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

    def _ask(self, select: str, keys: Sequence[Key], extra: str = "") -> dict[str, np.ndarray]:
        read, (codes, lookups) = self._outcomes, _codes(keys)
        clicked, weight, sides = read.get("clicked", "0"), str(read.get("weight", "1e0")), ""
        if (
            "clicks" in read
        ):  # Impressions and clicks become a clicked and an unclicked row, each with its weight.
            clicked, sides = "side", "CROSS JOIN (SELECT 1 AS side UNION ALL SELECT 0) AS sides"
            weight += (
                f" * CASE WHEN side = 1 THEN {read['clicks']} ELSE {read['impressions'] - read['clicks']} END"
            )
        person = self._number(self._ids.sql if self._ids else None)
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
        cells, found = self._cells, self._cells.found([column])
        rows = found.table["n"].to_numpy()
        if column == "time":
            return Distinct(found.frame[column], rows, found)
        read = cells.interpreted(
            found, lambda some: cells.describe(column, some, None if some.index.name else rows)
        )
        return Distinct(read, rows, found)

    def _coding(self, distinct: Distinct, places: np.ndarray, codes: np.ndarray) -> Lookup:
        return distinct.source.lookup(codes.astype(np.int32), places)


def _codes(keys: Sequence[Key]) -> tuple[str, dict[str, Lookup]]:
    """SQL for the keys' codes, and the lookups that it needs. A key that is given twice is looked up once."""
    aliases = [f"key{[id(other.coding) for other in keys].index(id(key.coding))}" for key in keys]
    codes = "".join(f", {alias}.meaning AS k{index}" for index, alias in enumerate(aliases))
    return codes, {alias: key.coding for alias, key in zip(aliases, keys, strict=True)}


def _joins(lookups: Mapping[str, Lookup]) -> str:
    return " ".join(lookup.joined(alias) for alias, lookup in lookups.items())
