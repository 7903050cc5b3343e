"""A source is opened as its tables, of which only the start is read."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote

import pandas as pd

from adscore.data import ads16, archive, columns
from adscore.data.archive import Member, Upload
from adscore.data.kinds import KIND_NAMES, TABLE_SUFFIXES, kind_by_name, sort_by_kind
from adscore.data.pieces import Part, Piece, roles_in
from adscore.data.schema import Schema
from adscore.data.store import SETTINGS_FILE, StudySettings, read_settings
from adscore.data.tables import Table, from_arrow, from_frame, read_tables
from adscore.errors import InputError
from adscore.words import listed

TableSource: TypeAlias = pd.DataFrame | Upload | str | os.PathLike[str]
DataSource: TypeAlias = TableSource | Sequence[TableSource] | Mapping[str, TableSource]
LARGE_TEXT = 50 * 2**20
"""Bytes of text on disk past which a log is streamed. A byte of Parquet or gzip counts as five."""
_NOT_TABLES = (
    ".md",
    ".pdf",
    ".json",
    ".html",
    ".py",
    ".ipynb",
    ".docx",
    ".pptx",
    ".yaml",
    ".yml",
    ".crc",
    ".zip",
)
_VERSIONED = re.compile(r"(^|/)(_delta_log/|metadata/[^/]*\.metadata\.json$)")
SEVERAL = "The data"
"""What a list of tables is called."""
_SPARK_ROWS = 20


@dataclass(frozen=True)
class Parts:
    """A source as it was found, before any value is checked."""

    name: str
    tables: dict[str, Part]
    """By kind: `scores`, `responses`, `people` and `ads`."""
    unused: dict[str, str] = field(default_factory=dict)
    """The other files and sheets, each with the reason."""
    settings: StudySettings = field(default_factory=StudySettings)
    files: Sequence[Member] = ()
    folder: str = ""
    """Where among `files` the tables are."""
    on_disk: bool = False

    @property
    def notes(self) -> list[str]:
        """What was not used, and why."""
        names = {
            why: [name for name in self.unused if self.unused[name] == why] for why in self.unused.values()
        }
        return [f"Did not use {listed(names[why], 10)}: {why}." for why in names]

    @property
    def is_large(self) -> bool:
        """Whether its scores are streamed, and never held whole."""
        return self.on_disk and sum(p.size for part in self.tables.values() for p in part.pieces) > LARGE_TEXT

    @property
    def pieces(self) -> list[Piece]:
        """The pieces of all its tables."""
        return [piece for part in self.tables.values() for piece in part.pieces]

    @property
    def is_predictions(self) -> bool:
        """Whether it is read as predictions: it has scores, or else is one table that could not be a study."""
        if "scores" in self.tables or list(self.tables) != ["responses"]:
            return "scores" in self.tables
        part = self.tables["responses"]
        return not roles_in(part.pieces[0], part.schema) & {"ad", "rating"}

    def for_study(self) -> "Parts":
        """The responses, people and ads. Scores stand in for responses where there are no others."""
        tables, unused = dict(self.tables), dict(self.unused)
        if (scores := tables.pop("scores", None)) and "responses" in tables:
            unused[scores.name] = "a study holds no scores; the audit reads them"
        elif scores:
            tables["responses"] = replace(scores, kind="responses")
        if "responses" not in tables:
            raise InputError(
                f"{self.name} has no responses table (found: {self._found}). "
                "Add one named 'responses', with the columns person, ad, and rating or clicked."
            )
        return replace(self, tables=tables, unused=unused)

    def for_log(self) -> "Parts":
        """The scores first, then the tables that are joined to them."""
        tables = dict(self.tables)
        scores = tables.pop("scores", None) or tables.pop("responses", None)
        if scores is None:
            raise InputError(f"{self.name} has no table of scores (found: {self._found}). Add one.")
        return replace(self, tables={"scores": replace(scores, kind="scores"), **tables})

    def check_columns(self) -> None:
        """Refuse a schema that gives a role or bins to a column that no table has."""
        pieces, schema = self.pieces, next(iter(self.tables.values())).schema
        written = list(dict.fromkeys(name for piece in pieces for name in piece.names))
        for setting in ("bins", "missing"):
            for column in (
                name
                for name in getattr(schema, setting)
                if not columns.could_name(name, [*written, *schema.columns])
            ):
                raise InputError(
                    f"`{setting}` names '{column}', which is no column. Choose from: {listed(written)}."
                )
        for entry, given in schema.columns.items():
            if given and not any(columns.chosen_for({entry: given}, p.called, p.names) for p in pieces):
                place, _, role = entry.rpartition(":")
                place = place or " or ".join(part.name for part in self.tables.values())
                names = listed(written)
                column = given if isinstance(given, str) else given[0]
                raise InputError(f"{place} has no column '{column}' to read as {role}. Choose from: {names}.")

    @property
    def _found(self) -> str:
        return listed([*(part.name for part in self.tables.values()), *self.unused]) or "none"


def find_parts(source: DataSource, schema: Schema) -> Parts:
    """Look at the start of each of a source's tables, and decide what it is."""
    several = source if isinstance(source, list | tuple) else [source]
    given: dict[Any, Any] = dict(source) if isinstance(source, Mapping) else dict(enumerate(several, 1))
    tabular = (pd.DataFrame, Upload, str, os.PathLike)
    if not given or not all(isinstance(one, tabular) or is_spark(one) for one in given.values()):
        raise InputError(
            f"Data must be a path, a DataFrame, or a list of these, not {type(source).__name__}."
        )
    files: list[Member] = []
    pieces, name = [], ""
    for label, one in given.items():
        if isinstance(one, Upload):
            files, name = files + archive.list_uploads([one]), one.name
        elif isinstance(one, str | os.PathLike):
            files, name = files + archive.list_path(Path(one)), Path(one).resolve().name
        else:
            name = (
                label if isinstance(label, str) else f"DataFrame {label}" if len(given) > 1 else "DataFrame"
            )
            pieces.append(
                _from_spark(one, name)
                if is_spark(one)
                else _whole(from_frame(one, str(one.attrs.get("name", name))))
            )
    name = name if len(given) == 1 else SEVERAL
    files = _unpacked(files, everything=len(given) > 1)
    if ads16.is_ads16(files):
        found = ads16.read_ads16(files)
        images = [Member(path, file.size, file.open) for path, file in found.images.items()]
        tables = {kind: Part(kind, [_whole(table)], schema) for kind, table in found.tables.items()}
        return Parts("ADS-16", tables, {}, StudySettings("ADS-16", ads16.SCALE, ads16.CLICK_FROM), images)
    if any(_VERSIONED.search(file.name) for file in files):
        raise InputError(
            f"{name} is a Delta Lake or Iceberg table, whose folder keeps the files of deleted rows. "
            "Open it with Spark or its own library, and give the DataFrame or an export as Parquet."
        )
    read, unused = _read_starts(files, schema, alone=len(files) == 1 and not pieces)
    if not (pieces := read + pieces):
        raise InputError(f"{name} holds no tables. Give ADS-16, or tables as CSV, Excel or Parquet.")
    kinds = sort_by_kind(pieces, schema, name, unused)
    first = next((piece.file for piece in kinds.get("responses", pieces) if piece.file), None)
    folder = first.name.rpartition("/")[0] if first else ""
    saved = next((file for file in files if file.name == archive.inside(f"{folder}/{SETTINGS_FILE}")), None)
    on_disk = not any(isinstance(one, Upload) for one in given.values())
    settings, holder = read_settings(saved), name if len(given) == 1 else ""
    tables = {kind: Part(kind, own, schema, holder, bool(settings.types)) for kind, own in kinds.items()}
    return Parts(name, tables, unused, settings, files, folder, on_disk)


def is_spark(source: object) -> bool:
    """Whether a source is a Spark DataFrame."""
    return type(source).__module__.startswith("pyspark.sql")


def _whole(table: Table) -> Piece:
    return Piece(table, lambda: table)


def _from_spark(frame: Any, name: str) -> Piece:
    from adscore.data.spark import plain_columns

    plain, notes = plain_columns(frame, name := f"the Spark {name}")
    start = replace(from_arrow(plain.limit(_SPARK_ROWS).toArrow(), name), notes=notes)

    def refuse() -> Table:
        raise InputError(
            f"The rows of {name} stay on its cluster. Write a sample of people to Parquet, and use that."
        )

    return Piece(start, refuse, spark=plain)


def _unpacked(files: list[Member], *, everything: bool) -> list[Member]:
    """The files with zips opened. A zip beside a table named as the responses is a backup, unless it is a table."""
    if everything or not any(kind_by_name(f.name) == "responses" and not archive.is_zip(f) for f in files):
        return archive.unpack(files)
    shut = [
        f
        for f in files
        if archive.is_zip(f) and not (f.name[:-4].endswith(TABLE_SUFFIXES) or kind_by_name(f.name))
    ]
    return archive.unpack(file for file in files if file not in shut) + shut


def _read_starts(
    files: Sequence[Member], schema: Schema, *, alone: bool
) -> tuple[list[Piece], dict[str, str]]:
    """The tables among some files, and the other files with the reason."""
    pieces, unused = [], {}
    is_complete = {kind_by_name(file.name) for file in files} >= KIND_NAMES.keys()
    for file in files:
        name, parts = file.name.lower(), file.name.split("/")
        if not alone and (name.endswith((*archive.IMAGE_SUFFIXES, SETTINGS_FILE)) or parts[-1] == "_SUCCESS"):
            continue
        if not alone and (name.endswith(_NOT_TABLES) or any(part.startswith("_") for part in parts)):
            unused[file.name] = "not a table, by its name"
            continue
        partitions = {
            unquote(n): unquote(v) for n, is_one, v in (part.partition("=") for part in parts[:-1]) if is_one
        }
        try:
            starts = read_tables(file, schema, start=True)
        except InputError:
            is_needed = kind_by_name(name) or (name.endswith(TABLE_SUFFIXES) and not is_complete)
            if alone or (file.size and is_needed):
                raise
            unused[file.name] = "not readable as a table" if file.size else "empty"
            continue
        for start in starts:
            own = {
                n: v.replace("__HIVE_DEFAULT_PARTITION__", "")
                for n, v in partitions.items()
                if n not in start.frame
            }
            whole = partial(_read_whole, start, file, schema, own)
            pieces.append(Piece(replace(start, frame=start.frame.assign(**own)), whole, file, own))
    return pieces, unused


def _read_whole(start: Table, file: Member, schema: Schema, partitions: Mapping[str, str]) -> Table:
    separator = start.header and start.header.dialect and start.header.dialect.separator
    table = start if start.rest_from is None else read_tables(file, Schema.of(schema, delimiter=separator))[0]
    if len(table.frame.columns) != len(start.frame.columns):
        raise InputError(
            f"{table.name} has rows with more cells than the header has names. Name every column."
        )
    return replace(table, frame=table.frame.set_axis(start.frame.columns, axis=1).assign(**partitions))
