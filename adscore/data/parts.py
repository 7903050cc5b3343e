"""Which of a source's files or sheets are the people, the ads and the responses."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, TypeAlias

import pandas as pd

from adscore.data import ads16, archive
from adscore.data.archive import Member
from adscore.data.columns import AD_ROLES, PERSON_ROLES, by_role, key, resolve, role_of
from adscore.data.settings import SETTINGS_FILE, StudySettings, read_settings
from adscore.data.tables import Table, TableSource, Upload, read_tables
from adscore.errors import InputError
from adscore.words import listed

StudySource: TypeAlias = TableSource | Sequence[Upload] | Sequence[str | os.PathLike[str]]
Columns = Mapping[str, str] | None

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".parquet", ".gz")
ROLES = {
    "people": ("person", *PERSON_ROLES),
    "ads": ("ad", *AD_ROLES),
    "responses": ("person", "ad", "rating", "clicked", "impressions", "clicks", *PERSON_ROLES, *AD_ROLES),
}
_NAMES = {
    "people": {"people", "persons", "users", "participants", "respondents", "customers"},
    "ads": {"ads", "items", "adverts", "advertisements", "creatives"},
    "responses": {"responses", "ratings", "clicks", "interactions"},
}


@dataclass(frozen=True)
class Parts:
    """A study as it was found, before any value is checked."""

    tables: dict[str, Table]
    """By kind: `people`, `ads`, `responses`. A flat table is `responses`."""
    settings: StudySettings
    files: Sequence[Member] = ()
    folder: str = ""
    """Where among `files` the tables are."""
    unused: list[Table] = field(default_factory=list)


def list_files(source: StudySource) -> tuple[str, list[Member]]:
    """A name for the source, and its files, with zips still packed."""
    given: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
    if not given or not all(isinstance(one, Upload | str | os.PathLike) for one in given):
        raise InputError("A study must be a path, a pandas DataFrame, or one or more files.")
    files = []
    for one in given:
        files += archive.list_uploads([one]) if isinstance(one, Upload) else archive.list_path(Path(one))
    first = given[0].name if isinstance(given[0], Upload) else Path(given[0]).resolve().name
    return first if len(given) == 1 else "Uploaded study", files


def find_parts(source: StudySource, columns: Columns, rows: int | None = None) -> Parts:
    """Read a source's tables; with `rows`, only the start of each."""
    if isinstance(source, pd.DataFrame):
        return Parts(
            {"responses": read_tables(source, rows=rows)[0]}, StudySettings(source.attrs.get("name", "study"))
        )
    name, files = list_files(source)
    # A zip beside a study's own tables is somebody's backup, unless it was picked along with them.
    if isinstance(source, list | tuple) or not any(
        kind_by_name(f.name) == "responses" for f in table_files(files)
    ):
        files = archive.unpack(files)
    if ads16.is_ads16(files):
        found = ads16.read_ads16(files)
        images = [Member(path, file.size, file.open) for path, file in found.images.items()]
        return Parts(found.tables, StudySettings("ADS-16", ads16.SCALE, ads16.CLICK_FROM), images)

    candidates = files if len(files) == 1 else table_files(files)
    if not candidates:
        raise InputError(
            f"{name} holds no tables. Give ADS-16, or people, ads and responses as CSV, Excel or Parquet."
        )
    folder = candidates[0].name.rpartition("/")[0]
    tables, unused = _choose(_read(candidates, columns, rows), columns, name)
    saved = next((f for f in files if f.name == archive.inside(f"{folder}/{SETTINGS_FILE}")), None)
    return Parts(tables, read_settings(saved, name), files, folder, unused)


def table_files(files: Sequence[Member]) -> list[Member]:
    """The files that may be a study's tables: those beside the responses, or else those nearest the top."""
    tables = [file for file in files if file.name.lower().endswith(TABLE_SUFFIXES)]
    anchors = [file for file in tables if kind_by_name(file.name) == "responses"] or tables
    depth = min((file.name.count("/") for file in anchors), default=0)
    folders = {file.name.rpartition("/")[0] for file in anchors if file.name.count("/") == depth}
    return [file for file in tables if file.name.rpartition("/")[0] in folders]


def only_table(source: StudySource) -> Member:
    """The table in a zip that holds just one."""
    name, files = list_files(source)
    tables = table_files(archive.unpack(files))
    if len(tables) != 1:
        raise InputError(
            f"{name} holds {len(tables):,} tables, not one. Unzip it and choose the predictions."
        )
    return tables[0]


def kind_by_name(name: str) -> str | None:
    """The kind of table that a file or sheet is named as: `People.csv`, or `Survey - ratings (1).csv`."""
    words = set(re.findall("[a-z]+", PurePosixPath(name).name.lower()))
    kinds = [kind for kind, names in _NAMES.items() if words & names]
    return kinds[0] if len(kinds) == 1 else None


def mapping_of(table: Table, kind: str, columns: Columns) -> dict[str, str]:
    """`resolve` for one table of a study. A mapped column is looked for only in the tables that have it."""
    names, roles = list(table.frame), ROLES[kind]
    keys = {key(name): name for name in names}
    own = {role: c for role, c in by_role(columns).items() if role in roles and (not c or key(c) in keys)}
    if kind != "responses" and roles[0] not in own and "id" in keys and roles[0] not in map(role_of, names):
        own[roles[0]] = keys["id"]
    return resolve(names, own, file=table.name, roles=roles)


def check_mapping(tables: Sequence[Table], columns: Columns) -> None:
    """Refuse a mapping to a column that no table has."""
    names = list(dict.fromkeys(name for table in tables for name in table.frame))
    for role, column in by_role(columns).items():
        if column and key(column) not in map(key, names):
            resolve(names, {role: column}, file=" or ".join(table.name for table in tables))


def _read(files: Sequence[Member], columns: Columns, rows: int | None) -> list[Table]:
    """The files' tables. Once all three kinds are there by name, other files are not opened."""
    named = [file for file in files if kind_by_name(file.name)]
    kinds = {kind_by_name(file.name) for file in named}
    tables = [table for file in named for table in read_tables(file.read(), columns, rows)]
    for file in files:
        if file not in named and len(kinds) < len(_NAMES):
            try:
                tables += read_tables(file.read(), columns, rows)
            except InputError:
                if len(files) == 1 or not file.name.lower().endswith(".txt"):  # a read-me is not a table
                    raise
    return tables


def _choose(tables: list[Table], columns: Columns, name: str) -> tuple[dict[str, Table], list[Table]]:
    """The best table of each kind, and the rest."""
    if len(tables) == 1:
        return {"responses": tables[0]}, []
    claims = [_claim(table, columns) for table in tables]
    chosen: dict[str, Table] = {}
    for kind in _NAMES:
        best = min((rank for claimed, rank in claims if claimed == kind), default=None)
        rivals = [table for table, claim in zip(tables, claims, strict=True) if claim == (kind, best)]
        if len(rivals) > 1:
            raise InputError(
                f"{name}: '{rivals[0].name}' and '{rivals[1].name}' could both be the {kind} table. "
                f"Keep one, and name it '{kind}'."
            )
        chosen |= {kind: rivals[0]} if rivals else {}
    return chosen, [table for table in tables if table not in chosen.values()]


def _claim(table: Table, columns: Columns) -> tuple[str | None, int]:
    """The kind of a table, and how weak the evidence is: its exact name, a word in its name, its columns."""
    file = table.name.partition(", sheet '")[0]
    if kind := kind_by_name(table.sheet or file):
        return kind, int(key((table.sheet or file).partition(".")[0]) != kind)
    mapped = {key(column): role for role, column in by_role(columns).items()}
    roles = {mapped.get(key(name)) or role_of(name) for name in table.frame}
    if {"person", "ad"} <= roles:
        return "responses", 2 + ("score" in roles) + 2 * (not roles & {"rating", "clicked", "clicks"})
    if "person" in roles:
        return "people", 2
    if "ad" in roles and roles & {"category", "format", "image"}:
        return "ads", 2
    return kind_by_name(file), 5  # a sheet of a workbook that is named for its kind


def no_responses(parts: Parts) -> InputError:
    """The error for a source whose tables include no responses."""
    found = listed(table.name for table in (*parts.tables.values(), *parts.unused))
    return InputError(
        f"{parts.settings.name} has no responses table (found: {found or 'none'}). "
        "Add one named 'responses', with the columns person, ad, and rating or clicked."
    )
