"""One table of a source, in one piece or several: its columns under our names, and its rows."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from adscore.data import columns
from adscore.data.archive import Member
from adscore.data.columns import AD_ROLES, LABEL_ROLES, PERSON_ROLES, key, role_of
from adscore.data.questionnaires import UNSCORED, item_names
from adscore.data.schema import Schema
from adscore.data.tables import START_ROWS, Table
from adscore.data.times import are_times
from adscore.data.values import FILE_STEP, FileRows, widened
from adscore.errors import InputError
from adscore.words import count, listed

ROLES = {
    "scores": columns.ROLES,
    "responses": ("person", "ad", *LABEL_ROLES, "impressions", "time", *PERSON_ROLES, *AD_ROLES),
    "people": ("person", *PERSON_ROLES),
    "ads": ("ad", *AD_ROLES),
}
"""The roles that each kind of table can have."""
_PLAIN_NAMES: dict[str, dict[str, tuple[str, ...]]] = {
    "people": {"person": ("id", "responseid")},
    "ads": {"ad": ("id",), "category": ("class",)},
}
"""Names that mean a role only in one kind of table."""


@dataclass(frozen=True, eq=False)
class Piece:
    """One file, sheet or DataFrame, of which only the start has been read."""

    start: Table
    read: Callable[[], Table]
    file: Member | None = None
    partitions: Mapping[str, str] = field(default_factory=dict)
    """The columns that folders such as `gender=F` give it."""
    spark: Any = None

    @property
    def names(self) -> list[str]:
        """Its columns."""
        return list(self.start.frame)

    @property
    def called(self) -> list[str]:
        """The names that a schema may call it by."""
        return [self.start.name, self.start.sheet or self.start.name.rpartition(".")[0]]

    @property
    def size(self) -> int:
        """About how many bytes it would take as text, if it is on disk."""
        if self.file is None or self.start.sheet:
            return 0
        return self.file.size * (5 if not self.start.header or self.file.name.lower().endswith(".gz") else 1)


@dataclass(frozen=True, eq=False)
class Part:
    """One table of a source, which may come in several pieces."""

    kind: str
    pieces: Sequence[Piece]
    schema: Schema
    folder: str = ""
    """The name of the folder or zip that holds the pieces."""
    is_saved: bool = False
    """Whether `write_study` wrote it, so that its columns have our names already."""

    @property
    def name(self) -> str:
        """What messages call it."""
        names = [piece.start.name for piece in self.pieces]
        return names[0] if len(names) == 1 else f"{self.folder or names[0]} ({count(len(names), 'file')})"

    @cached_property
    def mappings(self) -> list[dict[str, str]]:
        """For each piece, {our name: its column}."""
        return [mapping_of(piece, self.kind, self.schema, is_saved=self.is_saved) for piece in self.pieces]

    @cached_property
    def mapping(self) -> dict[str, str]:
        """{our name: the column}, as the first piece that has it spells it."""
        mapping: dict[str, str] = {}
        for own in self.mappings:
            mapping |= {name: column for name, column in own.items() if name not in mapping}
        return mapping

    @property
    def texts(self) -> set[str]:
        """Our names for the columns whose own type is text."""
        pairs = zip(self.pieces, self.mappings, strict=True)
        return {name for piece, own in pairs for name in own if own[name] in piece.start.texts}

    @property
    def notes(self) -> list[str]:
        """Which columns some pieces lack."""
        pairs = zip(self.pieces, self.mappings, strict=True)
        lacking = {piece.start.name: self.mapping.keys() - own.keys() for piece, own in pairs}
        return [
            f"'{column}' is empty in the rows of {listed(files, 5)}."
            for name, column in self.mapping.items()
            if (files := [file for file, names in lacking.items() if name in names])
        ]

    def read(self) -> Table:
        """All its rows, under our names for the columns."""
        tables = [piece.read() for piece in self.pieces]
        frames = [
            pd.DataFrame({name: table.frame[column] for name, column in own.items()}, copy=False)
            for table, own in zip(tables, self.mappings, strict=True)
        ]
        notes = (*(note for table in tables for note in table.notes), *self.notes)
        return Table(self.name, _stacked(frames, self.row_names), notes, texts=frozenset(self.texts))

    @property
    def row_names(self) -> FileRows | str:
        """The name of its index, which says how a message names a row."""
        files = (piece.file.name if piece.file else piece.start.name for piece in self.pieces)
        return "row" if len(self.pieces) == 1 else FileRows(tuple(files))


def mapping_of(piece: Piece, kind: str, schema: Schema, *, is_saved: bool = False) -> dict[str, str]:
    """Our name for each column of a piece of some kind, as {our name: its column}."""
    frame, roles = piece.start.frame, ROLES[kind]
    chosen = columns.chosen_for(schema.columns, piece.called, piece.names)
    chosen = {role: column for role, column in chosen.items() if role in roles}
    keys, usual = {key(name): name for name in piece.names}, set(map(role_of, piece.names))
    for role, plain in _PLAIN_NAMES.get(kind, {}).items():
        if role not in usual and (found := [keys[name] for name in plain if name in keys]):
            chosen.setdefault(role, found[0])
    if kind == "scores" and schema.model_id and "model_id" not in roles_in(piece, schema):
        chosen["score"] = schema.model_id
    free = [name for name in piece.names if name not in chosen.values()]
    if "time" in roles and "time" not in chosen:  # The name is not enough: `day` may hold weekdays.
        typed = [name for name in free if frame[name].dtype.kind == "M" and "birth" not in key(name)]
        dated = [
            name for name in columns.usual_columns("time", free) if are_times(frame[name].head(START_ROWS))
        ]
        if dated or len(typed) == 1 or "time" in usual:
            chosen["time"] = next(iter(dated or typed), "")
    free = [name for name in piece.names if name not in chosen.values()]
    items: dict[str, str] = {}
    if kind != "ads" and (schema.questionnaire or not is_saved):
        # Beside scores, columns such as `q1` are attributes until a questionnaire is named.
        with suppress(InputError) if kind == "scores" and not schema.questionnaire else nullcontext():
            items = item_names(free, schema.questionnaire, file=piece.start.name)
    # No model is fitted on these rows, so items without a key need not be kept from one.
    if kind == "scores":
        items = {column: name for column, name in items.items() if not name.startswith(UNSCORED)}
    others = [name for name in piece.names if name not in items]
    mapping = columns.resolve(others, chosen, file=piece.start.name, roles=roles)
    mapping |= {name: column for column, name in items.items()}
    return dict(sorted(mapping.items(), key=lambda item: piece.names.index(item[1])))


def roles_in(piece: Piece, schema: Schema) -> set[str | None]:
    chosen = columns.chosen_for(schema.columns, piece.called, piece.names)
    free = [name for name in piece.names if key(name) not in map(key, chosen.values())]
    usual = {"score" if columns.is_score_name(name) else role_of(name) for name in free}
    usual |= {"score"} if schema.model_id and key(schema.model_id) in map(key, free) else set()
    return (usual - chosen.keys()) | {role for role, column in chosen.items() if column}


def _stacked(frames: list[pd.DataFrame], row_names: FileRows | str) -> pd.DataFrame:
    if len(frames) == 1:
        return frames[0]
    for place, frame in enumerate(frames):
        frame.index += place * FILE_STEP
        for name in frame.select_dtypes("float32"):
            frame[name] = widened(frame[name].to_numpy("float32", na_value=float("nan")))
    return pd.concat(frames).rename_axis(index=[row_names])
