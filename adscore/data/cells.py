"""A table's cells, wherever they are kept, behind the few operations that reading them needs.

`adscore.data.outcomes` decides what the cells mean, once, in terms of these operations. `HeldCells` does them
in pandas, and `adscore.data.logs.sql.SqlCells` in SQL.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import pandas as pd

from adscore.data import values
from adscore.data.pieces import Part
from adscore.data.schema import for_column

Column: TypeAlias = Any
"""A number or a truth value for every row: a pandas Series, or SQL with the same operators."""
Reader: TypeAlias = Callable[[pd.Series, str, str], pd.Series]
"""One of the functions in `adscore.data.values`, which takes cells, their column and their file."""
Terms: TypeAlias = Mapping[str, tuple[Literal["sum", "min", "max"], Column]]
SAMPLE_ROWS = 50_000


class Cells(ABC):
    """One table, whose columns go by our names for them."""

    def __init__(self, part: Part) -> None:
        self.name, self.schema, self.mapping = part.name, part.schema, dict(part.mapping)
        self.files = dict.fromkeys(part.mapping, part.name)
        """The table that each column came from."""
        self.texts = part.texts
        self.notes: list[str] = []

    @abstractmethod
    def read(self, name: str, reader: Reader) -> Column:
        """What a reader makes of a column."""

    @abstractmethod
    def distinct(self, names: Sequence[str]) -> pd.DataFrame:
        """The combinations of some columns' cells."""

    @abstractmethod
    def summarise(self, terms: Terms) -> dict[str, float]:
        """The sum, the least or the greatest of each of some columns, and the number of `rows`."""

    @abstractmethod
    def first(self, condition: Column, names: Sequence[str]) -> pd.DataFrame:
        """Some columns' cells in the first row that meets a condition, if any does."""

    @abstractmethod
    def sample(self, names: Sequence[str], by: Sequence[str]) -> pd.DataFrame:
        """Some columns' cells in the SAMPLE_ROWS rows whose columns `by` have the lowest hashes, before any join.

        So rows that are alike in those are sampled together, wherever they are. The index holds each one's piece.
        """

    @abstractmethod
    def keep(self, condition: Column) -> None:
        """Leave out the rows that do not meet a condition."""

    @abstractmethod
    def people(self) -> tuple[int, Column]:
        """How many people have an id, and which rows have none, if any."""

    @abstractmethod
    def repeats(self, ids: Sequence[str], alike: Sequence[str] = ()) -> tuple[int, pd.Series]:
        """How many rows have the `ids` of an earlier one, and one's first id. Rows `alike` in all else are one."""

    @abstractmethod
    def join(self, other: Self, ids: Sequence[str], names: Mapping[str, str]) -> tuple[int, int]:
        """Take `names`, as {name here: name there}, from the other table's row with the same ids.

        Returns how many rows found no match: here, and there.
        """

    def refuse(self, name: str, condition: Column, problem: str) -> None:
        """Raise an InputError that names the first row that meets a condition, if any does."""
        cells = self.first(condition, [name])[name]
        values.refuse(np.ones(len(cells), bool), cells, self.mapping[name], self.files[name], problem)

    def describe(self, name: str, cells: pd.Series, rows: np.ndarray | None = None) -> pd.Series:
        """Some cells of a column that describes people, ads or context. `rows` says how many rows each stands for."""
        kind = for_column(self.schema.kinds, name) or ("text" if name in self.texts else None)
        return values.described(name, cells, self.mapping[name], self.files[name], rows, kind)


class HeldCells(Cells):
    """A table in memory."""

    def __init__(self, part: Part) -> None:
        super().__init__(part)
        table = part.read()
        self.notes += table.notes
        self._frame, self._kept = table.frame, None
        self._described: dict[str, pd.Series] = {}
        self._all_ids: Future[pd.Series] | None = None
        # The slowest column starts at once: Arrow reads text without Python's lock.
        if "person" in self._frame:
            pool = ThreadPoolExecutor(1)
            self._all_ids = pool.submit(values.ids, self._frame["person"])
            pool.shutdown(wait=False)

    def kept(self, column: Any) -> Any:
        """A column or a table without the rows that have been left out."""
        return column if self._kept is None else column[self._kept]

    def cells(self, name: str) -> pd.Series:
        """A column as it is written, in the rows that are kept."""
        return self.kept(self._frame[name])

    def described(self, name: str) -> pd.Series:
        """A column that describes people, ads or context, in the rows that are kept."""
        if name == "person" and self._all_ids:
            return self._all_ids.result()
        if name not in self._described:
            self._described[name] = self.describe(name, self.cells(name))
        return self._described[name]

    def read(self, name: str, reader: Reader) -> pd.Series:
        return reader(self._frame[name], self.mapping[name], self.files[name])

    def distinct(self, names: Sequence[str]) -> pd.DataFrame:
        table = self.kept(self._frame[list(names)])
        return table[~self._codes(table).duplicated()]

    def summarise(self, terms: Terms) -> dict[str, float]:
        rows = len(self._frame) if self._kept is None else int(self._kept.sum())
        totals = {
            name: np.count_nonzero(self.kept(column)) if column.dtype == bool else self.kept(column).agg(how)
            for name, (how, column) in terms.items()
        }
        return {name: float(total) for name, total in totals.items()} | {"rows": rows}

    def first(self, condition: pd.Series, names: Sequence[str]) -> pd.DataFrame:
        met = condition.to_numpy() if self._kept is None else condition.to_numpy() & self._kept
        return self._frame[list(names)].iloc[np.flatnonzero(met)[:1]]

    def sample(self, names: Sequence[str], by: Sequence[str]) -> pd.DataFrame:
        rows = self.kept(self._frame[list(names)])
        if len(rows) > SAMPLE_ROWS:
            ids = {name: self.described(name).cat.codes for name in by if name in ("person", "ad")}
            codes = self._codes(self.kept(self._frame[[name for name in by if name not in ids]])).assign(
                **ids
            )
            hashes = pd.util.hash_pandas_object(codes, index=False).to_numpy()
            rows = rows.iloc[np.argpartition(hashes, SAMPLE_ROWS)[:SAMPLE_ROWS]]
        return rows.set_axis(rows.index.to_numpy() // values.FILE_STEP)

    def keep(self, condition: pd.Series) -> None:
        self._kept = condition.to_numpy() if self._kept is None else condition.to_numpy() & self._kept
        self._described, self._all_ids = {}, None

    def people(self) -> tuple[int, pd.Series | None]:
        ids = self.described("person").cat
        if ids.codes.min() >= 0:
            return len(ids.categories), None
        nobody = np.zeros(len(self._frame), bool)
        nobody[slice(None) if self._kept is None else self._kept] = ids.codes < 0
        return len(ids.categories), pd.Series(nobody, self._frame.index)

    def repeats(self, ids: Sequence[str], alike: Sequence[str] = ()) -> tuple[int, pd.Series]:
        keys = _combined([self._ids(name).cat.codes.to_numpy() for name in ids])
        counted = keys >= 0
        if alike:
            counted &= (
                ~self._codes(self.kept(self._frame[list(alike)])).assign(_key=keys).duplicated().to_numpy()
            )
        repeats = int((np.diff(np.sort(keys[counted])) == 0).sum())
        again = (
            np.flatnonzero(counted & pd.Series(keys).duplicated().to_numpy())[:1]
            if repeats
            else np.zeros(0, int)
        )
        return repeats, self.cells(ids[0]).iloc[again]

    def join(self, other: Self, ids: Sequence[str], names: Mapping[str, str]) -> tuple[int, int]:
        pairs = [_same_codes(self._ids(name), other._ids(name)) for name in ids]
        keys = _combined([np.concatenate(pair) for pair in pairs])
        here, there = keys[: len(pairs[0][0])], keys[len(pairs[0][0]) :]
        rows = pd.Series(np.arange(len(there)), there)[there >= 0]
        match = rows[~rows.index.duplicated()].reindex(here, fill_value=-1).to_numpy()
        frame = self.kept(self._frame)
        taken = {
            name: other.cells(theirs).reset_index(drop=True).reindex(match).array
            for name, theirs in names.items()
        }
        self._frame, self._kept = frame.assign(**taken), None
        return int((match < 0).sum()), int((~pd.Series(there).isin(here[match >= 0])).sum())

    def _ids(self, name: str) -> pd.Series:
        return self.described(name) if name in ("person", "ad") else values.ids(self.cells(name))

    @staticmethod
    def _codes(table: pd.DataFrame) -> pd.DataFrame:
        """Cells as numbers that are equal where they are, which cells that are lists cannot show."""
        return pd.DataFrame({name: values.factorized(table[name])[0] for name in table}, table.index)


def _same_codes(here: pd.Series, there: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Two columns of ids as codes that are equal where the ids are, or -1 for none."""
    both = pd.Series(here.cat.categories.append(there.cat.categories))
    codes = np.append(values.ids(both).cat.codes.to_numpy(np.int64), -1)
    theirs = there.cat.codes.to_numpy(np.int64)
    return codes[here.cat.codes.to_numpy()], codes[
        np.where(theirs < 0, -1, theirs + len(here.cat.categories))
    ]


def _combined(codes: Sequence[np.ndarray]) -> np.ndarray:
    """One code for each combination of several, or -1 where any is -1."""
    keys = codes[0].astype(np.int64)
    for more in codes[1:]:
        keys = np.where((keys < 0) | (more < 0), -1, keys * (int(more.max(initial=0)) + 1) + more)
    return keys
