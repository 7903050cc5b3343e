"""A log in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from adscore.data import values
from adscore.data.logs.log import Distinct, Key, Log, Profile


@dataclass(frozen=True)
class _Lists:
    """The coding of a key whose rows can be in several groups."""

    value: np.ndarray
    """Each row's place among the distinct values."""
    sizes: np.ndarray
    """How many groups each distinct value is in."""
    codes: np.ndarray
    """Those groups, value after value."""

    def spread(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each group of each of some rows: the row's place among `rows`, and the group."""
        sizes = self.sizes[self.value[rows]]
        places = np.repeat(np.arange(len(rows)), sizes)
        starts = (np.cumsum(self.sizes) - self.sizes)[self.value[rows]] - (np.cumsum(sizes) - sizes)
        return places, self.codes[starts[places] + np.arange(len(places))]


class FrameLog(Log):
    """A log in memory.

    Args:
        table: Predictions that `load_predictions` has read, or that one of our models has made.
    """

    def __init__(self, table: pd.DataFrame) -> None:
        super().__init__(table.attrs, list(table))
        self.table = table
        if "threshold" in table and (lowest := table["threshold"].min()) == table["threshold"].max():
            self.stated_threshold = float(lowest)
        score = table["score"].to_numpy(float)
        person = table["person"].astype("category").cat
        self.people = len(person.categories)
        self._measures = {
            "person": person.codes.to_numpy(np.int64),
            "clicked": table["clicked"].to_numpy(np.int8)
            if self.has_labels
            else np.zeros(len(table), np.int8),
            "score": score,
            "raw_score": table["raw_score"].to_numpy(float) if self.shifted else score,
            "weight": table["weight"].to_numpy(float) if "weight" in table else np.ones(len(table)),
        }

    def rescored(self, table: pd.DataFrame) -> "FrameLog":
        """The log of a table with the same rows and other scores, which shares this one's groups."""
        log = FrameLog(table.assign(person=self.table["person"].array))
        log.schema, log._groups, log._binned_like = self.schema, self._groups, self._binned_like
        return log

    def query(self, select: str, keys: Sequence[Key] = ()) -> dict[str, np.ndarray]:
        with _memory_database().cursor() as database:
            database.register("log", pd.DataFrame(self._coded(self._measures, keys), copy=False))
            return database.sql(select).fetchnumpy()

    @cached_property
    def profile(self) -> Profile:
        """As the query gives it, in a third of the time."""
        score, weight = self._measures["score"], self._measures["weight"]
        counted = np.ones(len(score), bool), self._measures["clicked"] > 0, score >= 0.5
        rows, clicks, from_half = (
            float(weight[kept].sum() if "weight" in self.table else np.count_nonzero(kept))
            for kept in counted
        )
        fractional = bool(((score > 0) & (score < 1)).any())
        return Profile(
            len(score), rows, clicks, from_half, float(score.min()), float(score.max()), fractional
        )

    def people_by(self, keys: Sequence[Key], grouped: int, where: str = "") -> dict[str, np.ndarray]:
        if where or not grouped or not self._one_line_each(keys):
            return super().people_by(keys, grouped, where)
        codes = pd.DataFrame({f"k{at}": keys[at].coding[self._one_row_each] for at in range(grouped)})
        counted = codes.groupby(list(codes), sort=False).size().reset_index(name="people")
        return {name: counted[name].to_numpy() for name in counted}

    def _one_line_each(self, keys: Sequence[Key]) -> bool:
        person, rows = self._measures["person"], self._one_row_each
        return len(rows) == self.people and all(
            not key.overlaps and np.array_equal(key.coding[rows].take(person), key.coding) for key in keys
        )

    @cached_property
    def _one_row_each(self) -> np.ndarray:
        """One row of each person who has any."""
        rows = np.full(self.people, -1)
        rows[self._measures["person"]] = np.arange(len(self.table))
        return rows[rows >= 0]

    def collect(self, keys: Sequence[Key], purpose: str) -> Mapping[str, np.ndarray]:
        rows = np.asarray(self.table.get("source_row", np.arange(len(self.table))), np.int64)
        if "ad" in self.table:
            ads = self._values("ad")
            rows = np.where(ads.values.isna().to_numpy()[ads.source], rows + len(ads.values), ads.source)
        return self._coded(self._measures | {"item": rows}, keys)

    def numbers(self, column: str, purpose: str, keys: Sequence[Key] = ()) -> np.ndarray:
        read = values.numbers(self.table[column].rename_axis(None), column, self.name)
        return self._coded({"numbers": read.to_numpy()}, keys)["numbers"]

    def _coded(self, columns: Mapping[str, np.ndarray], keys: Sequence[Key]) -> dict[str, np.ndarray]:
        """Some columns with the keys' codes beside them. A row is repeated for each of its groups."""
        found = dict(columns) | {
            f"k{index}": key.coding for index, key in enumerate(keys) if not key.overlaps
        }
        rows = None
        for lists in {id(key.coding): key.coding for key in keys if key.overlaps}.values():
            places, codes = lists.spread(np.arange(len(self.table)) if rows is None else rows)
            rows = places if rows is None else rows[places]
            found = {name: column[places] for name, column in found.items()}
            found |= {f"k{index}": codes for index, key in enumerate(keys) if key.coding is lists}
        return found

    def _distinct(self, column: str) -> Distinct:
        cells = self.table[column]
        if isinstance(cells.dtype, pd.CategoricalDtype) and not cells.hasnans:  # Its codes are there already.
            codes, names = cells.cat.codes.to_numpy(), np.arange(len(cells.cat.categories))
            if (rows := np.bincount(codes, minlength=len(names))).all():
                return Distinct(pd.Series(pd.Categorical.from_codes(names, dtype=cells.dtype)), rows, codes)
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        return Distinct(
            pd.Series(distinct), np.bincount(codes), codes.astype(np.min_scalar_type(-len(distinct)))
        )

    def _coding(self, distinct: Distinct, places: np.ndarray, codes: np.ndarray) -> Any:
        if len(places) > len(distinct.values):
            return _Lists(distinct.source, np.bincount(places), codes)
        if np.array_equal(codes, places):
            return distinct.source
        return codes.astype(np.min_scalar_type(-int(codes.max()) - 2)).take(distinct.source)


@cache
def _memory_database() -> Any:
    """An empty database. Each query takes a cursor of its own, whose tables no other can see."""
    import duckdb

    return duckdb.connect(config={"enable_external_access": False})
