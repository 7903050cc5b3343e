"""Responses, people and ads are joined to a table of scores by id."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from adscore.data import values
from adscore.data.cells import Cells
from adscore.data.columns import (
    LABEL_ROLES,
    ONLY_IN_ROWS,
    OUTCOMES,
    renamed,
    require,
)
from adscore.data.parts import Parts
from adscore.data.pieces import Part
from adscore.data.schema import Schema
from adscore.errors import InputError
from adscore.words import count, listed

C = TypeVar("C", bound=Cells)
SIDES = {"people": "person", "ads": "ad"}


def join_tables(
    cells: C, parts: Parts, open_cells: Callable[[Part], C], notes: list[str]
) -> tuple[C, dict[str, str]]:
    """The scores with the other tables beside them, and which columns came from the `people` or the `ads`."""
    subjects: dict[str, str] = {}
    if part := parts.tables.get("responses"):
        if cells.mapping.keys() & set(LABEL_ROLES):
            notes.append(f"Did not use {part.name}: {cells.name} has labels of its own.")
        else:
            cells = _join_responses(
                cells, open_cells(replace(part, kind="scores", schema=_no_scores(part.schema)))
            )
    for kind in SIDES:
        if (part := parts.tables.get(kind)) and kind == "ads" and "ad" not in cells.mapping:
            notes.append(f"Did not use {part.name}: {cells.name} has no 'ad' column to join it by.")
        elif part:
            subjects |= dict.fromkeys(join_side(cells, open_cells(part), kind), kind)
    return cells, subjects


def _no_scores(schema: Schema) -> Schema:
    return replace(Schema.of(schema, columns={"score": ""}), model_id=None)


def _join_responses(scores: C, responses: C) -> C:
    """Each response with its score. Either table may repeat a person and an ad, and both if both have times."""
    ids = ["person", "ad"]
    for cells in (scores, responses):
        for name in ids:
            require(cells.mapping, name, file=cells.name, holds="the ids that join scores to responses")
    rows, other = scores, responses
    if responses.repeats(ids)[0]:
        rows, other = responses, scores
        if scores.repeats(ids)[0] and "time" in scores.mapping.keys() & responses.mapping.keys():
            ids.append("time")
        problem = f"has the same ad twice, here and in {responses.name}. Put the labels and the scores in one table."
        _refuse_repeats(scores, ids, (), problem)
    _take(rows, other, ids, {name: name for name in other.mapping if name not in ids})
    return rows


def join_side(cells: C, side: C, kind: str) -> list[str]:
    """Take the columns of the people or the ads. Returns our names for them."""
    id_ = SIDES[kind]
    require(side.mapping, id_, file=side.name, holds=f"each {id_}'s id")
    require(cells.mapping, id_, file=cells.name, holds=f"the ids that join it to {side.name}")
    own = [name for name in side.mapping if name != id_]
    _refuse_repeats(
        side, [id_], own or [id_], f"is there twice, with different values. Keep one row for each {id_}."
    )
    reserved = {
        *OUTCOMES,
        *ONLY_IN_ROWS,
        "ad",
        "rating",
        "stars",
        *(("category", "format") if kind == "people" else ()),
    }
    names = {f"{id_}_{name}" if name in reserved else name: name for name in own}
    return _take(cells, side, [id_], names)


def _refuse_repeats(cells: Cells, ids: Sequence[str], alike: Sequence[str], problem: str) -> None:
    again = cells.repeats(ids, alike)[1]
    values.refuse(np.ones(len(again), bool), again, cells.mapping[ids[0]], cells.name, problem)


def _take(cells: C, other: C, ids: Sequence[str], names: Mapping[str, str]) -> list[str]:
    """Join another table's columns by id, and note what found no match. Returns our names for those taken."""
    both = [other.mapping[theirs] for name, theirs in names.items() if name in cells.mapping]
    names = {name: theirs for name, theirs in names.items() if name not in cells.mapping}
    by, rows = " and ".join(f"'{other.mapping[name]}'" for name in ids), cells.summarise({})["rows"]
    unmatched, unused = cells.join(other, ids, names)
    if rows and unmatched == rows:
        raise InputError(
            f"No row of {cells.name} matches one of {other.name} by {by}. "
            "Write the ids alike in both, or map the right columns to 'person' and 'ad'."
        )
    for name, theirs in names.items():
        cells.mapping[name], cells.files[name] = (
            other.mapping[theirs],
            f"{other.name} as joined to {cells.name}",
        )
    cells.texts |= {name for name, theirs in names.items() if theirs in other.texts}
    cells.notes += [f"Joined {other.name} to {cells.name} by {by}.", *renamed(other.mapping), *other.notes]
    if unmatched:
        cells.notes.append(f"{other.name} has no match for {count(unmatched, 'row')} of {cells.name}.")
    if unused:
        cells.notes.append(
            f"Did not use {count(unused, 'row')} of {other.name} with no match in {cells.name}."
        )
    if both:
        cells.notes.append(
            f"Both have {listed(both)}: those of {cells.name} are used, not those of {other.name}."
        )
    return list(names)
