"""A predictions table, read into memory."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from adscore.data import values
from adscore.data.cells import HeldCells
from adscore.data.columns import (
    ONLY_IN_ROWS,
    OUTCOMES,
    PREDICTION_ROLES,
    could_name,
    key,
    role_of,
)
from adscore.data.joins import SIDES, join_side
from adscore.data.outcomes import answer_columns, read_outcomes, score_traits, summary, wanted_columns
from adscore.data.parts import DataSource, Parts, find_parts
from adscore.data.questionnaires import is_item
from adscore.data.rivals import one_models_pieces, refuse_rivals
from adscore.data.schema import Schema, SchemaSource
from adscore.data.times import read_times
from adscore.errors import InputError


def load_predictions(
    source: DataSource,
    columns: Mapping[str, Any] | None = None,
    *,
    keep: Sequence[str] | None = None,
    schema: SchemaSource = None,
    **reading: Any,
) -> pd.DataFrame:
    """Read and check a predictions table, in memory.

    Args:
        source: A DataFrame, a file or a folder; or a list of scores, people, ads and responses to join by id.
        columns: The column that has each role, where it has no usual name.
        keep: The only attributes to read. By default all are.
        schema: What the columns mean, or the path of a saved schema. By default that is inferred.
        **reading: Fields of the schema, such as `click_from`.

    Returns:
        A table of `person` and `score`, with `clicked`, `weight` and `raw_score` where they are known, and the
        other columns. `attrs["notes"]` says what was read and what was left out.

    >>> load_predictions(pd.DataFrame({"User ID": ["007"], "y_true": ["yes"], "probability": ["12,5%"]}))
      person  clicked  score
    0    007        1  0.125
    """
    schema = schema_for(source, Schema.of(schema, columns=columns, **reading))
    return held_table(find_parts(source, schema), keep, attrs_of(source))


def read_rows(
    source: DataSource, schema: SchemaSource = None, **reading: Any
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read rows that are to be decided on. None is left out, and none needs a label.

    Args:
        source: A table, or a list of one with the people and ads to join to it.
        schema: What the columns mean, or the path of a saved schema.
        **reading: Fields of the schema.

    Returns:
        The rows as they were given, and the same rows with their values read, under our names for the columns.
        For files or a list, `attrs["notes"]` of the former says what was set aside or found no match.
    """
    parts = find_parts(source, schema_for(source, Schema.of(schema, **reading))).for_log()
    parts.check_columns()
    part, notes = one_models_pieces(parts.tables["scores"])
    cells = HeldCells(part)
    refuse_rivals(part, cells)
    given = pd.DataFrame({column: cells.cells(name) for name, column in part.mapping.items()})
    for kind in SIDES.keys() & parts.tables.keys():
        join_side(cells, HeldCells(parts.tables[kind]), kind)
    read = _described(cells, wanted_columns(cells, None))[0]
    numeric: list[str] = [name for name in ("score", "raw_score") if name in cells.mapping]
    numeric += (
        ["threshold"] if "threshold" in cells.mapping and values.are_numbers(cells.cells("threshold")) else []
    )
    read = read.assign(**{name: cells.read(name, values.numbers) for name in numeric})
    read = read.assign(person=cells.described("person")) if "person" in cells.mapping else read
    given.attrs["notes"] = (*cells.notes, *parts.notes, *notes)
    given = source if isinstance(source, pd.DataFrame) else given.reset_index(drop=True)
    return given, read.reset_index(drop=True)


def attrs_of(source: object) -> dict[str, Any]:
    """What a DataFrame knows about itself, as our own tables do."""
    return dict(source.attrs) if isinstance(source, pd.DataFrame) else {}


def schema_for(source: object, schema: Schema) -> Schema:
    """A schema on top of the one that a DataFrame of our own making carries."""
    if not isinstance(source, pd.DataFrame):
        return schema
    attrs = source.attrs
    own = Schema.of(**attrs.get("schema", {}))
    # A study's people may have a `model` of car, and a role that was switched off stays off.
    unused = [
        role for role in ONLY_IN_ROWS if any(role_of(name) == role for name in attrs.get("subjects", ()))
    ]
    if _is_ours(source.columns, attrs):
        unused = [role for role in PREDICTION_ROLES if role not in source]
        own = replace(own, weight_kind="counts" if "weight" in source else None)
        schema = replace(schema, model_id=None, weight_kind=None) if "model_id" not in source else schema
    # We made it, so it has our names, and not those of the files that the schema is for.
    if "subjects" in attrs:
        schema = replace(
            schema, columns={r: c for r, c in schema.columns.items() if not c or c in source.columns}
        )
        names = list(map(str, source.columns))
        own, schema = (
            replace(one, bins=_among(one.bins, names), missing=_among(one.missing, names))
            for one in (own, schema)
        )
    off = {role: "" for role in unused if role in map(role_of, source.columns)}
    return Schema.of(Schema.of(own, columns=off), **schema.to_dict())


def held_table(parts: Parts, keep: Sequence[str] | None, attrs: Mapping[str, Any]) -> pd.DataFrame:
    """The predictions of a source as `load_predictions` gives them. `attrs` are those of a source DataFrame."""
    cells, found = read_outcomes(parts, HeldCells)
    wanted = wanted_columns(cells, keep)
    others, trait_notes = _described(cells, wanted)
    person = _persons(cells, others.index, attrs.get("has_people", True))
    frame = pd.DataFrame(
        {"person": person} | {n: cells.kept(c) for n, c in found.columns.items()}, copy=False
    )
    frame = pd.concat([frame, others], axis=1)
    if "threshold" in found.attrs:
        frame["threshold"] = found.attrs.pop("threshold")
    if "clicks" in frame:
        frame = _one_label_a_row(frame, numbered="ad" not in frame or frame["ad"].hasnans)
    frame = frame.astype({"clicked": "int8"}) if "clicked" in frame else frame
    first = [name for name in OUTCOMES[:5] if name in frame]
    frame = frame[[*first, *(name for name in frame if name not in first)]].reset_index(drop=True)

    notes = [*summary(cells, found, wanted), *trait_notes]
    known: dict[str, Any] = found.attrs | {"schema": cells.schema.grouping.to_dict(), "rows": len(frame)}
    if _is_ours(cells.mapping, attrs):  # It was read before, and its notes say how.
        notes = [
            attrs["notes"][0] if attrs["rows"] == len(frame) else notes[0],
            *attrs["notes"][1:],
            *cells.notes,
        ]
        known.pop("weight_kind", None)
        notes += [note for note in found.notes if note.startswith(("Left out", "A rating"))]
        known |= {
            name: attrs[name]
            for name in ("has_people", "models", "score_name", "columns", "counted")
            if name in attrs
        }
    else:
        notes[1:1] = attrs.get("notes", ())
    known["origin"] = (
        attrs.get("origin", known["origin"]) if key(cells.mapping["score"]) == "score" else known["origin"]
    )
    known["subjects"] = {**attrs.get("subjects", {}), **known["subjects"]}
    frame.attrs = {**attrs, **known, "notes": tuple(dict.fromkeys(notes))}
    return frame


def _among(settings: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if could_name(name, names)}


def _is_ours(names: Any, attrs: Mapping[str, Any]) -> bool:
    """Whether a table came from `load_predictions`, so that its roles are settled."""
    return {"rows", "notes"} <= attrs.keys() and {"person", "score"} <= set(names)


def _persons(cells: HeldCells, rows: pd.Index, has_people: bool) -> pd.Series:
    """Each row's person. A row without an id is a person of its own."""
    if "person" not in cells.mapping:
        return pd.Series(pd.Categorical.from_codes(np.arange(len(rows)), rows.rename(None)), rows)
    if not has_people and isinstance(cells.cells("person").dtype, pd.CategoricalDtype):
        return cells.cells("person").cat.remove_unused_categories()
    people = cells.described("person")
    if not people.hasnans:
        return people
    return people.astype("str").fillna("no id, row " + rows.to_series().astype("str")).astype("category")


def _described(cells: HeldCells, wanted: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    """The columns that describe people, ads and context; and notes on any traits that were scored."""
    scored, notes = score_traits(
        cells, pd.DataFrame({name: cells.cells(name) for name in answer_columns(cells, wanted)})
    )
    read = {}
    for name in wanted:
        if name in scored:
            read[name] = scored[name]
        elif name == "time":
            read[name] = _times_if_clear(cells)
        elif name in cells.mapping and not is_item(name):
            read[name] = cells.described(name)
    return pd.DataFrame(read, cells.cells(next(iter(cells.mapping))).index, copy=False), notes


def _times_if_clear(cells: HeldCells) -> pd.Series:
    """Times that cannot be read stay text, and are refused only by work that needs them."""
    try:
        return read_times(cells.cells("time"), cells.mapping["time"], cells.name, cells.schema.time_format)
    except InputError:
        return values.names(cells.cells("time"))


def _one_label_a_row(frame: pd.DataFrame, *, numbered: bool) -> pd.DataFrame:
    """Impressions and clicks become a clicked and an unclicked row, each with its weight."""
    each = frame.get("weight", 1.0)
    frame = frame.assign(source_row=frame.index) if numbered else frame
    clicked = frame.assign(clicked=1, weight=frame["clicks"] * each)
    unclicked = frame.assign(clicked=0, weight=(frame["impressions"] - frame["clicks"]) * each)
    both = pd.concat([clicked, unclicked]).sort_index(kind="stable")
    return both[both["weight"] > 0].drop(columns=["impressions", "clicks"])
