"""Tables out, as CSV that is safe to open in a spreadsheet."""

import re

import pandas as pd

# Text with apostrophes before such a start gets one more, so that reading can always take one off.
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_NUMBER = re.compile(r"[-+]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def to_csv(frame: pd.DataFrame) -> str:
    """The table as unrounded CSV, with its index if that is named. Text such as `=1+1` gets an apostrophe.

    >>> to_csv(pd.DataFrame({"group": ["=1+1"], "gap": [-0.25]})).split()
    ['group,gap', "'=1+1,-0.25"]
    """
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    safe = pd.DataFrame({place: _guarded(frame.iloc[:, place]) for place in range(frame.shape[1])})
    header = [_guard(str(name)) for name in frame.columns]
    return safe.to_csv(index=False, header=header, lineterminator="\n")


def unguard(cells: pd.Series) -> pd.Series:
    """Text as it was before `to_csv` guarded it."""
    guarded = cells.str.startswith("'")
    if not guarded.any():
        return cells
    return cells.mask(guarded, cells[guarded].map(lambda cell: cell[1:] if _FORMULA.match(cell) else cell))


def _guarded(column: pd.Series) -> pd.Series:
    column = column.reset_index(drop=True)
    if pd.api.types.is_float_dtype(column):
        return column.astype(float)
    if pd.api.types.is_numeric_dtype(column):
        return column
    return column.astype(object).map(_guard, na_action="ignore").astype(object)


def _guard(cell: object) -> str:
    """A lone carriage return becomes a line feed, which the writer quotes; unquoted, it would start a row."""
    text = re.sub(r"\r(?!\n)", "\n", str(cell))
    is_text = isinstance(cell, str) and not _NUMBER.fullmatch(text)
    return f"'{text}" if is_text and _FORMULA.match(text) else text
