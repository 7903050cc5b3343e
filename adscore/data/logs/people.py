"""A large log's one pass by person, which is its slowest, and so gathers all that later questions can use."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from threading import Lock

import numpy as np

from adscore.data.columns import PERSON_ROLES
from adscore.data.logs.log import ABOUT_ADS, MOST_BITS, Key
from adscore.data.logs.queries import bins_of
from adscore.data.logs.sql import Found, Ids, Sql, SqlCells
from adscore.data.questionnaires import is_item
from adscore.errors import InputError

_MOST_BESIDE = 8
"""So many columns are gathered with the people's ids. More would make nearly every row distinct."""
_NEVER_BESIDE = (*ABOUT_ADS, "time", "rating", "stars")


class People:
    """A stored line for each distinct person and their attributes, which is made when it is first needed.

    A line also says which categories and formats its rows have, as the bits of `category` and `format`.

    Args:
        cells: The log's cells, with a column `person`.
        outcomes: Its scores, labels and weights.
        wanted: The other columns that will be used.
        named: Whether a question named those. If not, the ones that vary within people are left out.
    """

    def __init__(
        self, cells: SqlCells, outcomes: Mapping[str, Sql], wanted: Sequence[str], *, named: bool
    ) -> None:
        self._cells, self._outcomes, self._lock = cells, outcomes, Lock()
        beside = [name for name in wanted if name in cells.mapping and name not in _NEVER_BESIDE]
        if not named:
            usual = [name for name in beside if name in ("age", "gender")]
            others = [name for name in beside if name not in PERSON_ROLES]
            beside = usual + cells.seem_constant([name for name in others if not is_item(name)], "person")
        self._beside = beside[:_MOST_BESIDE]
        self._ids: Ids | None = None
        self.bins: str | None = None
        """The score bins that `by_bin` has, as `bins_of` writes them."""
        self.slices: dict[str, Found] = {}
        """The distinct categories and formats. Where there are few enough, the first is a line's lowest bit."""
        for name in (name for name in ABOUT_ADS[1:] if name in wanted):
            with suppress(InputError):  # Only work that needs the column refuses it.
                self.slices[name] = cells.found([name])

    def gather(self, keys: Sequence[Key] = (), threshold: float | None = None) -> Ids:
        """Make the pass, unless that is done. It counts at a `threshold` too, if it gives the `keys`' groups."""
        with self._lock:
            if self._ids is None:
                sums = {
                    name: f"BIT_OR({self._cells.meaning(found, 1 << np.arange(found.table.num_rows))})"
                    for name, found in self.slices.items()
                    if self.has_bits(name)
                }
                if threshold is not None and all(key.column in self._beside for key in keys):
                    sums, self.bins = sums | self._counts(threshold), bins_of([threshold])
                self._ids = self._cells.ids("person", self._beside, sums)
            return self._ids

    def has_bits(self, column: str) -> bool:
        """Whether a line says which of a column's values its rows have."""
        return column in self.slices and self.slices[column].table.num_rows <= MOST_BITS

    def masks(self, key: Key) -> list[int]:
        """For each group of a column that `has_bits`, the bits of its values."""
        codes = key.coding.table["meaning"].to_numpy()
        masks = np.zeros(codes.max() + 1, np.int64)
        np.bitwise_or.at(masks, codes, 1 << key.coding.places.astype(np.int64))
        return masks.tolist()

    @staticmethod
    def by_bin(lines: str) -> str:
        """SQL for the lines of a table as their rows below the threshold and from it, with `bin`, `clicks` and `n`."""
        return (
            f"SELECT *, 0 AS bin, clicks_below AS clicks, n_below AS n FROM {lines} WHERE n_below > 0 UNION ALL "
            f"SELECT *, 1 AS bin, clicks_above AS clicks, n_above AS n FROM {lines} WHERE n_above > 0"
        )

    def _counts(self, threshold: float) -> dict[str, str]:
        read = self._outcomes
        weight, shown = read.get("weight", "1e0"), read["score"] >= threshold
        counts = {
            "n": read.get("impressions", "1e0"),
            "clicks": read.get("clicks", read.get("clicked", "0e0")),
        }
        sums = {
            f"{name}_{side}": f"SUM({weight} * {count} * {is_there.astype(float)})"
            for name, count in counts.items()
            for side, is_there in (("below", ~shown), ("above", shown))
        }
        if not read.keys() & {"weight", "impressions"}:  # Whole numbers subtract exactly, which saves a sum.
            sums["n_below"] = f"COUNT(*) - {sums['n_above']}"
        return sums
