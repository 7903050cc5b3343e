"""A quick look at a source before it is loaded: what it is, and how its columns would be read."""

import gzip
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from adscore.data import ads16, formats
from adscore.data.archive import Member, is_zip, list_zip, unpack
from adscore.data.columns import by_role, key, resolve, role_of
from adscore.data.parts import (
    Columns,
    StudySource,
    find_parts,
    kind_by_name,
    list_files,
    mapping_of,
    table_files,
)
from adscore.data.predictions import pick_sheet
from adscore.data.tables import HEADER_WITHIN, Table, Upload, read_tables
from adscore.data.values import as_written
from adscore.errors import InputError

Kind = Literal["study", "predictions"]
PREVIEW_ROWS = 8
_START_ROWS = 4 * HEADER_WITHIN
_START_BYTES = 2**20


@dataclass(frozen=True, eq=False)
class Preview:
    """The start of one table, and the mapping that loading would use."""

    name: str
    kind: str
    """`predictions`, `people`, `ads`, `responses`, or `unused`."""
    rows: pd.DataFrame
    """The first rows as text, under the file's column names."""
    mapping: dict[str, str]
    """{our name: the file's column}."""


def kind_of(source: StudySource, columns: Columns = None) -> Kind:
    """Whether a source is a study or predictions, going by its names and headers. Predictions have scores."""
    if isinstance(source, pd.DataFrame):
        return _kind([[str(name) for name in (*source.index.names, *source.columns)]], columns)
    _, files = list_files(source)
    if len(files) == 1 and is_zip(files[0]):
        files = list_zip(files[0])
        if len(table_files(files)) != 1:
            return "study"
    tables = table_files(files) if len(files) > 1 else files
    kinds = {kind_by_name(file.name) for file in tables} - {None}
    several = isinstance(source, list | tuple) and len(source) > 1
    if several or not tables or len(kinds) > 1 or ads16.is_ads16(files):
        return "study"
    if len(files) > 1:  # the parts of one log, a study's files, or a read-me
        tables = [file for file in tables if not file.name.lower().endswith(".txt")] or tables
    return _kind([names for file in tables[:3] for names in _headers(file, columns)], columns)


def preview(source: StudySource, columns: Columns = None, *, kind: Kind | None = None) -> list[Preview]:
    """Each table of a source, even where a missing or doubtful column would stop it from loading."""
    if (kind or kind_of(source, columns)) == "study":
        parts = find_parts(source, columns, _START_ROWS)
        found = [*parts.tables.items(), *(("unused", table) for table in parts.unused)]
    elif isinstance(source, pd.DataFrame):
        found = [("predictions", read_tables(source, rows=PREVIEW_ROWS)[0])]
    else:
        name, files = list_files(source)
        files = unpack(files) if len(files) == 1 else files
        first = next(iter(table_files(files) or files), None)
        if first is None:
            raise InputError(f"{name} holds no tables. Add CSV or Parquet files.")
        found = [("predictions", pick_sheet(read_tables(_start(first), columns, _START_ROWS), columns))]
    return [
        Preview(table.name, role, _first_rows(table), _mapping(table, role, columns)) for role, table in found
    ]


def _first_rows(table: Table) -> pd.DataFrame:
    return table.frame.head(PREVIEW_ROWS).astype(object).map(as_written, na_action="ignore").astype("str")


def _kind(headers: list[list[str]], columns: Columns) -> Kind:
    chosen = by_role(columns)
    mapped = {key(column): role for role, column in chosen.items()}
    tables = [
        {mapped.get(key(name)) or (None if role_of(name) in chosen else role_of(name)) for name in names}
        for names in headers
    ]
    if any("score" in roles and roles & {"clicked", "rating", "clicks"} for roles in tables):
        return "predictions"
    if len(tables) == 1 and "score" in tables[0]:
        return "predictions"
    return "study" if len(tables) > 1 or tables[0] & {"ad", "rating"} else "predictions"


def _headers(file: Member, columns: Columns) -> list[list[str]]:
    with formats.reading(file.name, "Check that the file is whole and may be read."), file.open() as stream:
        if stream.read(4) == b"PAR1":
            return [formats.parquet_names(stream, file.name)]
    return [list(table.frame) for table in read_tables(_start(file), columns, _START_ROWS)]


def _start(file: Member) -> Upload:
    """As little of a file as gives its first rows: all of a workbook, the first bytes of text."""
    with formats.reading(file.name, "Check that the file is whole and may be read."), file.open() as stream:
        start = stream.read(_START_BYTES)
        if start.startswith(b"\x1f\x8b"):
            stream.seek(0)
            start = gzip.GzipFile(fileobj=stream).read(_START_BYTES)
    if len(start) < _START_BYTES or start.startswith((b"PK", b"PAR1")):
        return file.read()
    end = start.rfind(b"\n") + 1 or len(start)  # not within a character
    utf16 = start.startswith((b"\xff\xfe", b"\xfe\xff"))
    return Upload(file.name.rpartition("/")[2], start[: end + (end % 2 if utf16 else 0)])


def _mapping(table: Table, kind: str, columns: Columns) -> dict[str, str]:
    names = list(table.frame)
    for wanted in (columns, None) if kind != "unused" else ():
        with suppress(InputError):
            if kind == "predictions":
                return resolve(names, wanted, file=table.name)
            return mapping_of(table, kind, wanted)
    return {}
