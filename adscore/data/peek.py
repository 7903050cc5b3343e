"""A source of either kind: a quick preview of its tables, opening it, and the schema that is inferred for it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from adscore.data.columns import ONLY_IN_ROWS, PREDICTION_ROLES, STUDY_ROLES, key
from adscore.data.groups import kind_of
from adscore.data.load import load_study, open_study
from adscore.data.logs.log import Log
from adscore.data.logs.sources import open_log
from adscore.data.parts import DataSource, Parts, find_parts
from adscore.data.pieces import ROLES, Part
from adscore.data.predictions import schema_for
from adscore.data.schema import Schema, SchemaSource
from adscore.data.study import Study
from adscore.data.values import as_written
from adscore.errors import InputError

PREVIEW_ROWS = 8
_OFFERED = tuple(dict.fromkeys((*PREDICTION_ROLES, *STUDY_ROLES)))


@dataclass(frozen=True, eq=False)
class Preview:
    """The start of one table, and the roles that loading would give its columns."""

    name: str
    """What a schema calls it."""
    kind: str
    """`scores`, `responses`, `people` or `ads`."""
    rows: pd.DataFrame
    """The first rows as text, under the file's column names."""
    mapping: dict[str, str]
    """{our name: the file's column}."""

    @property
    def roles(self) -> list[str]:
        """The roles that are worth offering for its columns."""
        usual = PREDICTION_ROLES if self.kind == "scores" else STUDY_ROLES
        return [role for role in usual if role in ROLES[self.kind]] + (
            ["score"] if self.kind == "responses" else []
        )


def preview(source: DataSource, schema: SchemaSource = None, **reading: Any) -> list[Preview]:
    """Show the start of each of a source's tables, even where a missing or doubtful column stops it from loading.

    Args:
        source: Anything that `load_predictions` or `load_study` takes.
        schema: What is already known about the columns, or the path of a saved schema.
        **reading: Fields of the schema.
    """
    previews = []
    for part in _as_read(find_parts(source, Schema.of(schema, **reading))):
        start = part.pieces[0].start
        rows = start.frame.head(PREVIEW_ROWS).astype(object).map(as_written, na_action="ignore").astype("str")
        previews.append(Preview(start.name, part.kind, rows, _mapping(part)))
    return previews


def open_data(source: Study | Log | DataSource, schema: SchemaSource = None, **reading: Any) -> Study | Log:
    """Open a source as a log if it supplies scores, and otherwise as a study.

    Args:
        source: Anything that `open_log` or `load_study` takes, or a study that is already open.
        schema: What the columns mean, or the path of a saved schema. By default that is inferred.
        **reading: Fields of the schema.
    """
    if isinstance(source, Study):
        return open_study(source, schema, **reading)
    if (
        isinstance(source, Log)
        or find_parts(source, schema_for(source, Schema.of(schema, **reading))).is_predictions
    ):
        return open_log(source, schema, **reading)
    return load_study(source, schema=schema, **reading)


def infer_schema(
    source: DataSource, schema: SchemaSource = None, *, opened: Study | Log | None = None, **reading: Any
) -> Schema:
    """Read a source, and give the schema that it was read by, with everything that was inferred written out.

    Saved, edited and given back, the schema reads later files of the same kind without inferring anything anew.

    Args:
        source: Anything that `open_log` or `load_study` takes.
        schema: What is already known about the columns, or the path of a saved schema.
        opened: What `open_data` gave for this source and schema, so that it need not be read again.
        **reading: Fields of the schema.

    >>> infer_schema(pd.DataFrame({"uid": [1, 2], "y": [0, 1], "prob": [0.2, 0.7], "sex": ["F", "M"]})).columns
    {'person': 'uid', 'clicked': 'y', 'score': 'prob', 'gender': 'sex'}
    """
    schema = Schema.of(schema, **reading)
    parts = find_parts(source, schema)
    data = opened or open_data(source, schema)
    inferred: dict[str, Any]
    if isinstance(data, Log):
        log = data
        describes = log.describes
        kinds = {name: log.kind_of(name) for name, subject in describes.items() if subject != "nothing"}
        inferred = {
            "score_kind": log.score_kind,
            "weight_kind": log.weight_kind,
            "click_from": log.click_from,
        }
    else:
        study = data
        describes = dict.fromkeys([*study.attributes, *study.preferences], "people")
        kinds = {name: kind_of(name, study.people[name], schema) for name in study.attributes}
        kinds |= dict.fromkeys(study.preferences, "list")
        inferred = {"click_from": study.click_from}
    tables = _as_read(parts)
    columns: dict[str, list[str]] = {}
    for part in tables:
        for role, column in _mapping(part).items():
            if (
                role in _OFFERED
                and role in ROLES[part.kind]
                and key(column) not in map(key, columns.get(role, ()))
            ):
                columns.setdefault(role, []).append(column)
    if isinstance(data, Log):  # Only the rows show that a column such as `model` describes people.
        columns |= {
            role: [""] for role in ONLY_IN_ROWS if role in columns and role not in data.source_columns
        }
    dialects = [p.start.header.dialect for p in parts.pieces if p.start.header and p.start.header.dialect]
    for name, used in (
        ("encoding", {d.encoding for d in dialects}),
        ("delimiter", {d.separator for d in dialects}),
    ):
        inferred[name] = used.pop() if len(used) == 1 else None
    return Schema.of(
        Schema.of(columns=columns, kinds=kinds, describes=describes, **inferred), **schema.to_dict()
    )


def _as_read(parts: Parts) -> list[Part]:
    if parts.is_predictions and "scores" not in parts.tables:
        return [replace(parts.tables["responses"], kind="scores")]
    return list(parts.tables.values())


def _mapping(part: Part) -> dict[str, str]:
    for schema in (part.schema, replace(part.schema, model_id=None, questionnaire="none"), Schema()):
        with suppress(InputError):
            return replace(part, pieces=part.pieces[:1], schema=schema).mapping
    return {}
