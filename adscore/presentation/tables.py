"""Result tables made readable: plain headings, and numbers rounded to what they mean."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from adscore.words import count


@dataclass(frozen=True)
class Format:
    """How a kind of number is written."""

    printf: str
    factor: float = 1

    @property
    def in_grid(self) -> str:
        """The format for a grid that sorts, and so holds only numbers. A small p must not read as 0.0000."""
        return "%.2g" if self is FORMATS["p"] else self.printf

    def write(self, value: float) -> str:
        """A value that is already scaled. One that rounds to zero has no minus sign.

        >>> Format("%+.1f").write(-0.04)
        '+0.0'
        """
        if np.isinf(value):
            return "no limit"
        if self is FORMATS["p"] and value < 0.00005:
            return "< 0.0001"
        text = f"{value:,.0f}" if self.printf == "%.0f" else self.printf % value
        return text if text.strip("-0.%") else self.printf % 0


FORMATS = {
    "number": Format("%.3f"),
    "change": Format("%+.3f"),
    "percent": Format("%.1f%%", 100),
    "points": Format("%+.1f", 100),
    "size": Format("%.1f", 100),
    "tenths": Format("%+.1f"),
    "count": Format("%.0f"),
    "p": Format("%.4f"),
}
_KINDS = {
    "percent": "share click_rate probability kept reach reach_low reach_high audience_share "
    "eligible_share exposure_share click_share delivery_share",
    "points": "gap gap_low gap_high row_low row_high excess excess_low excess_high",
    "size": "detectable",
    "change": "gain r",
    "count": "people_needed deliveries",
    "p": "p p_paper p_adjusted",
}
_KIND_OF = {column: kind for kind, columns in _KINDS.items() for column in columns.split()}
_HEADINGS = {
    "gap": "Gap, points",
    "gap_low": "Gap from",
    "gap_high": "Gap to",
    "row_low": "By rows: from",
    "row_high": "By rows: to",
    "low": "From",
    "high": "To",
    "excess": "Excess, points",
    "without_b5": "Without Big Five",
    "with_b5": "With Big Five",
    "title": "Method",
    "helps": "Shown to help",
    "label": "Measure",
    "baseline": "No features",
    "p": "p",
    "p_paper": "p, as the paper",
    "p_adjusted": "p, adjusted",
    "r": "r",
    "auc_within": "AUC within a person",
    "detectable": "Smallest gap it could reveal, points",
}
_COUNTS = ("people", "people_now", "rows", "responses", "count")
_CAPITALS = {"auc", "rmse", "mse", "mae", "ndcg", "tpr", "fpr", "fnr", "eod", "aod", "sd", "b5"}


@dataclass(frozen=True)
class Readable:
    """A table under its headings, with its numbers scaled for their formats."""

    cells: dict[str, np.ndarray]
    kinds: dict[str, str]
    """The FORMATS of the columns of fractions."""

    omitted: int = 0
    """How many further rows the table has."""
    blank: Collection[int] = ()
    """The rows in which a missing value is left empty."""

    def __len__(self) -> int:
        return len(next(iter(self.cells.values()), ()))

    def head(self, rows: int) -> "Readable":
        """The first rows."""
        cells = {column: values[:rows] for column, values in self.cells.items()}
        return Readable(cells, self.kinds, self.omitted + max(len(self) - rows, 0), self.blank)

    def to_string(self) -> str:
        """The table as aligned plain text."""
        more = f"\n… and {count(self.omitted, 'more row')}." if self.omitted else ""
        return pd.DataFrame(self.as_text()).to_string(index=False) + more

    def as_frame(self) -> pd.DataFrame:
        """The values, unrounded."""
        return pd.DataFrame({self.heading(column): values for column, values in self.cells.items()})

    def as_text(self) -> dict[str, list[str]]:
        """Every number written out, and `undefined` where there is none."""
        written = {}
        for column, values in self.cells.items():
            write: Callable[[Any], str] = (
                "{:,}".format if values.dtype.kind == "i" and column in _COUNTS else str
            )
            write = FORMATS[self.kinds[column]].write if column in self.kinds else write
            written[self.heading(column)] = [
                ("" if row in self.blank else "undefined") if pd.isna(value) else write(value)
                for row, value in enumerate(values)
            ]
        return written

    def as_html(self) -> str:
        """A `table` element, in which every cell is text."""
        written = self.as_text()
        sides = [' class="number"' if values.dtype.kind in "fi" else "" for values in self.cells.values()]

        def row(tag: str, cells: Iterable[str]) -> str:
            pairs = zip(sides, cells, strict=True)
            return f"<tr>{''.join(f'<{tag}{side}>{escape(cell)}</{tag}>' for side, cell in pairs)}</tr>"

        body = "".join(row("td", cells) for cells in zip(*written.values(), strict=True))
        more = f"<p>… and {count(self.omitted, 'more row')}.</p>" if self.omitted else ""
        return f"<table><thead>{row('th', written)}</thead><tbody>{body}</tbody></table>{more}"

    def heading(self, column: str) -> str:
        """A column's name for people, which speaks of points only where its values are."""
        named = heading(column)
        return named if self.kinds.get(column) in ("points", "size") else named.removesuffix(", points")


def heading(column: str) -> str:
    """A column's name for people.

    >>> heading("auc_low"), heading("click_rate")
    ('AUC from', 'Click rate')
    """
    words = [
        word.upper() if word in _CAPITALS else {"low": "from", "high": "to"}.get(word, word)
        for word in column.split("_")
    ]
    plain = " ".join(words)
    return _HEADINGS.get(column, plain[:1].upper() + plain[1:])


def readable(
    frame: pd.DataFrame,
    columns: Sequence[str] | None = None,
    formats: Mapping[str, str] | None = None,
    blank: np.ndarray | None = None,
) -> Readable:
    """Those of `columns` that the table has.

    `formats` overrides the kinds that columns have by name. In the rows that `blank` marks, a missing value is
    left empty instead of being called undefined.
    """
    cells = {column: frame[column].to_numpy() for column in columns or frame if column in frame}
    kinds = {
        column: (formats or {}).get(column, _KIND_OF.get(column, "number"))
        for column, values in cells.items()
        if values.dtype.kind == "f"
    }
    cells |= {column: cells[column] * FORMATS[kind].factor for column, kind in kinds.items()}
    cells |= {
        column: np.where(values, "yes", "no") for column, values in cells.items() if values.dtype == bool
    }
    if "metric" in cells:
        cells["metric"] = np.array([heading(metric) for metric in cells["metric"]], object)
    for standard in ("reference", "best_reached"):
        if "verdict" in cells and standard in frame:
            cells["verdict"] = np.where(
                frame["group"] == frame[standard], standard.replace("_", " "), cells["verdict"]
            )
    return Readable(cells, kinds, blank=() if blank is None else frozenset(np.flatnonzero(blank).tolist()))
