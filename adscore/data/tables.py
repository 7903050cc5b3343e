"""A file as people save it becomes a table: the header is found, and what is not data is set aside."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from adscore.data import formats, limits
from adscore.data.columns import key, role_of
from adscore.data.export import unguard
from adscore.data.spelling import clean
from adscore.errors import InputError
from adscore.words import count

HEADER_WITHIN = 50
"""The header is looked for among this many rows that are not empty."""
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|average|mean)( ?[:(].*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Upload:
    """A file that is held in memory."""

    name: str
    data: bytes = field(repr=False)


@dataclass(frozen=True, eq=False)
class Table:
    """Cells as they were read, under the file's own column names."""

    name: str
    frame: pd.DataFrame
    """Its index, `row`, holds the row numbers that a spreadsheet would show."""
    notes: tuple[str, ...] = ()
    sheet: str | None = None


TableSource: TypeAlias = pd.DataFrame | Upload | str | os.PathLike[str]


def read_tables(
    source: TableSource, columns: Mapping[str, str] | None = None, rows: int | None = None
) -> list[Table]:
    """The table in a file or DataFrame, or one for each sheet of a workbook; with `rows`, only the start."""
    if isinstance(source, pd.DataFrame):
        return [_from_frame(source.iloc[:rows], str(source.attrs.get("name", "DataFrame")))]
    upload = source if isinstance(source, Upload) else _from_path(source)
    file, data = upload.name, formats.gunzip(upload.data, upload.name)
    limits.check_bytes(len(data), limits.MAX_TABLE_BYTES, file, formats.TOO_BIG)
    if data.startswith(b"PAR1"):
        return [_from_frame(formats.parquet_frame(data, file, rows), file)]
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(
            f"{file} is an old or password-protected workbook. Save it as plain .xlsx or as CSV."
        )
    if data.startswith(b"PK\x03\x04"):
        from adscore.data.workbook import workbook_cells

        sheets = workbook_cells(data, file, rows)
        found = [
            _from_cells(cells, f"{file}, sheet '{name}'", columns, name) for name, cells in sheets.items()
        ]
    else:
        text = formats.decode(data, file)
        # In a single column of ids, the bar of `auth0|7` separates nothing.
        lone = re.match(r"([\w ]{1,30})\r?\n", text)
        mark = "," if lone and role_of(lone[1]) == "person" else formats.separator(text)
        found = [_from_cells(formats.text_cells(text, mark, file, rows), file, columns)]
    if not any(found):
        raise InputError(f"{file} is empty. It needs a row of column names, then the data.")
    return [table for table in found if table]


def check_upload(source: object) -> None:
    """Refuse an upload that is past the limit."""
    if isinstance(source, Upload):
        remedy = "Give its path on the command line instead."
        limits.check_bytes(len(source.data), limits.MAX_UPLOAD_BYTES, source.name, remedy)


def left_out(dropped: pd.Series, reason: str, file: str) -> list[str]:
    """A note on the rows that are marked in `dropped`, if any are."""
    if not dropped.any():
        return []
    first = dropped.idxmax()
    return [f"Left out {count(int(dropped.sum()), 'row')} of {file} {reason} (first: row {first})."]


def _from_path(source: object) -> Upload:
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A table must be a path or a pandas DataFrame, not {type(source).__name__}.")
    with formats.reading(str(source), "Give the path of a CSV, Excel or Parquet file."):
        path = Path(source).expanduser()
        limits.check_bytes(path.stat().st_size, limits.MAX_TABLE_BYTES, path.name, formats.TOO_BIG)
        with path.open("rb") as stream:
            return Upload(
                path.name, stream.read() if path.is_file() else stream.read(limits.MAX_TABLE_BYTES + 1)
            )


def _from_frame(frame: pd.DataFrame, file: str) -> Table:
    levels = [name for name in frame.index.names if name not in (None, "row") and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    frame = frame.set_axis(_distinct_names([str(name) for name in frame.columns], file), axis=1)
    frame.attrs = {}
    return Table(file, frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="row")))


def _from_cells(
    cells: pd.DataFrame, file: str, columns: Mapping[str, str] | None, sheet: str | None = None
) -> Table | None:
    cells = cells.fillna("").set_axis(pd.RangeIndex(1, len(cells) + 1, name="row"))
    filled = np.array([(cells[place].str.strip() != "").to_numpy() for place in cells], bool).T
    if not filled.any():
        return None
    cells, filled = cells.loc[filled.any(1), filled.any(0)], filled[filled.any(1)][:, filled.any(0)]
    cells = pd.DataFrame({place: unguard(cells[place]) for place in cells})
    top = _header_row(cells.head(HEADER_WITHIN).to_numpy().tolist(), filled[:HEADER_WITHIN].sum(1), columns)
    notes = [f"Skipped {count(top, 'row')} above the header of {file}."] if top else []

    used = filled[top:].any(0)
    header, body, filled = cells.iloc[top, used], cells.iloc[top + 1 :, used], filled[top + 1 :, used]
    names = [clean(name) for name in header]
    footer = _footer(body, filled)
    again = (body.iloc[:, -1] == header.iloc[-1]) & (body.iloc[:, 0].str.lstrip("\ufeff") == header.iloc[0])
    notes += left_out(footer, "as totals or notes below the table", file)
    notes += left_out(again, "as repeats of the header", file)
    units = _units(body)
    notes += left_out(units, "as units", file)
    data = ~(footer | again | units).to_numpy()
    if sheet is None and not names[-1] and filled[data, -1].any():
        raise InputError(
            f"{file}, row {body.index[data & filled[:, -1]][0]} has more cells than the header has names. "
            "Name every column, and put quotes around cells that hold the separator."
        )
    names = [name or f"column {place}" for place, name in enumerate(names, 1)]
    return Table(file, body[data].set_axis(_distinct_names(names, file), axis=1), tuple(notes), sheet)


def _header_row(rows: list[list[str]], widths: np.ndarray, columns: Mapping[str, str] | None) -> int:
    """The row with the most known column names, or else the first that is about as wide as the table."""
    mapped = {key(name) for name in (columns or {}).values() if name}
    cells = {cell for row in rows for cell in row}
    names = {cell: key(cell) for cell in cells if role_of(cell) or key(cell) in mapped}
    known = [len({names[cell] for cell in row if cell in names}) for row in rows]
    return int(np.argmax(known) if max(known) >= 2 else np.argmax(widths > widths.max() / 2))


def _units(body: pd.DataFrame) -> pd.Series:
    """The first row, where all that it holds is words or signs above columns of numbers."""
    units = np.zeros(len(body), bool)
    start = [[cell.strip() for cell in column] for column in body.head(6).to_numpy().T]
    labelled = [column for column in start if len(column) > 2 and column[0]]
    units[:1] = bool(labelled) and all(
        not re.search("[0-9]", unit) and all(re.fullmatch("[-+0-9.,% ]+", cell) for cell in below)
        for unit, *below in labelled
    )
    return pd.Series(units, body.index)


def _footer(body: pd.DataFrame, filled: np.ndarray) -> pd.Series:
    """The last rows, where they are totals or remarks that stand alone."""
    footer = np.zeros(len(body), bool)
    for place in range(len(body) - 1, max(len(body) - 20, 0), -1):
        first = clean(body.iloc[place, int(filled[place].argmax())])
        alone = filled[place].sum() == 1 and filled[: place // 2 + 1].sum(1).min() > 1
        remark = alone and (" " in first or not any(map(str.isalnum, first)))
        if not (remark or (_TOTAL.fullmatch(first) and not _is_a_value(first, body, place, filled))):
            break
        footer[place] = True
    return pd.Series(footer, body.index)


def _is_a_value(word: str, body: pd.DataFrame, place: int, filled: np.ndarray) -> bool:
    """`Average` may be an income level: then earlier rows have it too."""
    return bool((body.iloc[:place, int(filled[place].argmax())] == word).any())


def _distinct_names(names: list[str], file: str) -> list[str]:
    distinct: dict[str, None] = {}
    for name in names:
        if name in distinct and role_of(name):
            raise InputError(f"{file} has two columns named '{name}'. Remove or rename one.")
        copies = (f"{name} {copy}" if copy > 1 else name for copy in range(1, len(names) + 2))
        distinct[next(copy for copy in copies if copy not in distinct)] = None
    return list(distinct)
