"""Cells that hold several items, such as the kinds of music that someone likes."""

import re

import pandas as pd

from adscore.data.columns import USUAL_LISTS
from adscore.data.study import LIST_SEPARATOR

_ITEM = re.compile(r"(?:\([^()]*\)|\[[^\[\]]*\]|[^,;])+")
_PRINTED_LIST = re.compile(r"""\[(['"].*['"])?\]""")


def looks_like_lists(name: str, cells: pd.Series) -> bool:
    """Whether text cells are lists. `Leeds, UK` is not: its parts never change places."""
    known = cells.dropna()
    if known.str.contains("|", regex=False).any():
        return True
    if not known.str.contains("[,;]").any():
        return False
    lists = [items for cell in known.unique() if (items := _split(cell))]
    several = [items for items in lists if len(items) > 1]
    if name in USUAL_LISTS or not several:
        return bool(several)
    moves = {items[0] for items in lists} & {
        item for items in several for item in items[1:] if item != items[0]
    }
    return bool(moves) and len(several) >= len(lists) / 5


def as_lists(cells: pd.Series, *, commas: bool = True) -> pd.Series:
    """Each cell's distinct items, joined by `LIST_SEPARATOR`.

    Bars separate items; in a column without bars, `commas` and semicolons outside brackets do.

    >>> as_lists(pd.Series(["Media (Books, DVD) sites, Pets"]))[0]
    'Media (Books, DVD) sites | Pets'
    """
    bars = not commas or cells.str.contains("|", regex=False).any()
    lists = {cell: _on_bars(cell) if bars else _split(cell) for cell in cells.dropna().unique()}
    spelling = {
        item.lower(): item for item in sorted({i for items in lists.values() for i in items}, key=_plainest)
    }
    joined = {
        cell: LIST_SEPARATOR.join(dict.fromkeys(spelling[item.lower()] for item in items if item)) or None
        for cell, items in lists.items()
    }
    return cells.map(joined).astype("str")


def items_of(cell: str) -> list[str]:
    """The distinct items of one cell that stands alone, split as `as_lists` would.

    Args:
        cell: The text.
    """
    return list(dict.fromkeys(filter(None, _on_bars(cell) if "|" in cell else _split(cell))))


def in_step(cells: pd.Series) -> pd.Series:
    """Lists whose places matter, as a caption's does: empty and repeated items stay."""
    lists = {cell: _on_bars(cell) for cell in cells.dropna().unique()}
    return cells.map({c: LIST_SEPARATOR.join(items) for c, items in lists.items() if any(items)}).astype(
        "str"
    )


def _on_bars(cell: str) -> list[str]:
    return [item.strip() for item in cell.split("|")]


def _split(cell: str) -> list[str]:
    if _PRINTED_LIST.fullmatch(cell):
        return [item[1:-1].strip() for item in re.findall(r"""'[^']*'|"[^"]*\"""", cell)]
    return [item.strip() for item in _ITEM.findall(cell) if item.strip()]


def _plainest(item: str) -> tuple[bool, bool, str]:
    """Sorts `Jazz` after `jazz` and `JAZZ`."""
    return not item.islower() and not item.isupper(), not item.isupper(), item
