"""Which of a source's files, sheets or DataFrames are the scores, the responses, the people and the ads."""

import re
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

from adscore.data import columns
from adscore.data.columns import LABEL_ROLES, key
from adscore.data.pieces import ROLES, Piece, roles_in
from adscore.data.schema import Schema
from adscore.errors import InputError

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xls", ".parquet", ".gz")
KIND_NAMES = {
    "people": {"people", "persons", "users", "participants", "respondents", "customers", ".user"},
    "ads": {"ads", "items", "adverts", "advertisements", "creatives", "movies", ".item"},
    "responses": {"responses", "ratings", "clicks", "interactions", ".inter"},
}


def kind_by_name(name: str) -> str | None:
    """The kind of table that a file or sheet is named as: `People.csv`, `Survey - ratings (1).csv`, `ml.user`."""
    path = PurePosixPath(name.lower())
    for words in ({path.suffix}, set(re.findall("[a-z]+", path.name))):
        if len(kinds := [kind for kind, names in KIND_NAMES.items() if words & names]) == 1:
            return kinds[0]
    return None


def _claim(piece: Piece, schema: Schema) -> tuple[str | None, int]:
    """A table's kind, and how weak the evidence is: its exact name, a word in its name, or only its columns."""
    name, roles = piece.start.sheet or piece.start.name, roles_in(piece, schema)
    kind, paired, labelled = kind_by_name(name), {"person", "ad"} <= roles, bool(roles & set(LABEL_ROLES))
    if "score" in roles and (paired or (labelled and kind not in ("people", "ads"))):
        return "scores", 0
    if kind:
        return kind, int(key(name.partition(".")[0]) != kind)
    if paired:
        return "responses", 2 if labelled else 4
    if "score" in roles and "person" in roles and columns.is_score_name(name.partition(".")[0]):
        return "scores", 1
    if "person" in roles:
        return "people", 2
    if "ad" in roles and len(piece.names) > 1:
        return "ads", 2 if roles & {"category", "format", "image"} else 3
    # It may be a sheet of a workbook that is named for its kind.
    return kind_by_name(piece.file.name if piece.file else ""), 5


def sort_by_kind(
    pieces: list[Piece], schema: Schema, name: str, unused: dict[str, str]
) -> dict[str, list[Piece]]:
    """The pieces of each kind of table. The others go into `unused`."""

    def shape(piece: Piece) -> frozenset[str]:
        return frozenset(map(key, piece.names))

    claims = {piece: _claim(piece, schema) for piece in pieces}
    tables = [piece for piece in pieces if claims[piece][0] or roles_in(piece, schema) - {None}]
    tables = tables or [max(pieces, key=lambda piece: piece.start.frame.size)]
    if len(set(map(shape, tables))) == 1 and not {"people", "ads"} <= {claims[p][0] for p in tables}:
        claims |= dict.fromkeys(
            tables, ("scores" if "score" in roles_in(tables[0], schema) else "responses", 0)
        )
    kinds: dict[str, list[Piece]] = {}
    beside = _study_folders(pieces, claims)
    for piece in pieces:
        if beside and folder_of(piece) not in beside:
            unused[piece.file.name if piece.file else piece.start.name] = (
                "it is not in the folder of the responses"
            )
            del claims[piece]
    for kind in ROLES:
        ranks = {piece: rank for piece, (claimed, rank) in claims.items() if claimed == kind}
        if not (best := [piece for piece in ranks if ranks[piece] == min(ranks.values())]):
            continue
        rival = next((piece for piece in best if shape(piece) != shape(best[0])), None)
        if rival and kind in ("people", "ads"):
            raise InputError(
                f"{name}: '{best[0].start.name}' and '{rival.start.name}' could both be the {kind} table. "
                f"Keep one, and name it '{kind}'."
            )
        labels = roles_in(best[0], schema) & set(LABEL_ROLES)
        kinds[kind] = [
            piece
            for piece in claims
            if piece in best
            or shape(piece) == shape(best[0])
            or (kind == "responses" and piece in ranks and labels & roles_in(piece, schema))
        ]
    for piece, (claimed, rank) in claims.items():
        if not any(piece in own for own in kinds.values()):
            unused[piece.start.name] = (
                f"another table holds the {claimed}"
                if claimed and rank < 4
                else "the columns fit no kind of table"
            )
    return kinds


def folder_of(piece: Piece) -> str:
    """The folder of a piece's file. A zip of one table, such as `b.csv.zip`, is no folder."""
    folders = piece.file.name.split("/")[:-1] if piece.file else []
    return "/".join(folder for folder in folders if not folder.endswith(TABLE_SUFFIXES) and "=" not in folder)


def _study_folders(pieces: list[Piece], claims: Mapping[Piece, tuple[str | None, int]]) -> Collection[str]:
    """The top folder that holds both people and responses, if any does. Tables elsewhere are old copies."""
    kinds: dict[str, set[str | None]] = {}
    for piece in pieces:
        kinds.setdefault(folder_of(piece), set()).add(claims[piece][0])
    studies = [folder for folder in kinds if {"people", "responses"} <= kinds[folder]]
    top = sorted(studies, key=lambda folder: len(PurePosixPath(folder).parts))[:1]
    return top and [*top, *(folder for folder in kinds if kinds[folder] == {"scores"})]
