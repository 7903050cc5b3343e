"""Tables as they were found become one checked study."""

from dataclasses import replace

import numpy as np
import pandas as pd

from adscore.data import entities
from adscore.data.archive import Images, match_images
from adscore.data.columns import AD_ROLES, PERSON_ROLES, renamed
from adscore.data.parts import Columns, Parts, check_mapping, mapping_of, no_responses
from adscore.data.responses import (
    OWN_ROLES,
    answered,
    known_ids,
    one_per_pair,
    read_responses,
    with_click_rule,
)
from adscore.data.scales import add_traits, checked_click_rule
from adscore.data.study import PICTURES, Study, split_list
from adscore.data.tables import Table
from adscore.errors import InputError
from adscore.words import count, listed

_HOMES = {"person": "people", "ad": "ads"}


def assemble(parts: Parts, columns: Columns, click_from: float | None) -> Study:
    """Check the tables against each other and put them in the form that `Study` describes."""
    if "responses" not in parts.tables:
        raise no_responses(parts)
    check_mapping(list(parts.tables.values()), columns)
    mappings = {kind: mapping_of(table, kind, columns) for kind, table in parts.tables.items()}
    table, mapping, settings = parts.tables["responses"], mappings["responses"], parts.settings
    notes = [
        note for kind, found in parts.tables.items() for note in (*renamed(mappings[kind]), *found.notes)
    ]
    notes += [f"Did not use {listed(t.name for t in parts.unused)}."] if parts.unused else []

    def noting(result: tuple[pd.DataFrame, list[str]]) -> pd.DataFrame:
        notes.extend(result[1])
        return result[0]

    rows = noting(read_responses(table, mapping))
    if click_from is not None:
        if "rating" not in rows:
            raise InputError(f"{table.name} has no 'rating' column, so its click rule cannot be changed.")
        settings = replace(settings, click_from=checked_click_rule(click_from))
    settings, rule_notes = with_click_rule(settings, rows)

    owners = {}
    for id_, kind in _HOMES.items():
        if home := parts.tables.get(kind):
            texts = [name for name, type_ in settings.types.get(kind, {}).items() if type_ == "str"]
            owners[id_] = noting(entities.read_entities(home, mappings[kind], id_, texts))
            rows[id_] = known_ids(rows[id_], owners[id_][id_], mapping[id_], table.name, home.name)
        else:
            owners[id_] = pd.DataFrame({id_: rows[id_].cat.categories})
    notes += _spread_columns(table, mapping, rows, owners)

    responses = noting(answered(rows, table.name, by_rating=settings.click_from is not None))
    responses = noting(one_per_pair(responses, settings.click_from))
    people, preferences = entities.finish_people(
        noting(add_traits(owners["person"])), settings.preferences, commas=not settings.types
    )
    ads = noting(entities.finish_ads(owners["ad"], commas=not settings.types))
    if not settings.types:
        people, ads = entities.in_order(people, "person"), entities.in_order(ads, "ad")
        places = [pd.Index(t[i]).get_indexer(responses[i]) for t, i in ((ads, "ad"), (people, "person"))]
        responses = responses.iloc[np.lexsort(places)]

    images, image_notes = _images(people, ads, parts)
    responses = responses.astype({"person": "str", "ad": "str"})
    return Study(
        _as_saved(people, settings.types.get("people", {})),
        _as_saved(ads, settings.types.get("ads", {})),
        _as_saved(responses, settings.types.get("responses", {})),
        name=settings.name,
        preferences=preferences,
        scale=settings.scale,
        click_from=settings.click_from,
        images=images,
        synthetic=settings.synthetic,
        notes=tuple(
            dict.fromkeys(
                [*_summary(people, ads, responses, settings.synthetic), *rule_notes, *notes, *image_notes]
            )
        ),
    )


def _spread_columns(
    table: Table, mapping: dict[str, str], rows: pd.DataFrame, owners: dict[str, pd.DataFrame]
) -> list[str]:
    """Move a flat table's other columns to the people or the ads in `owners`, whichever they describe."""
    notes, unused = [], []
    for name, column in mapping.items():
        if name in OWN_ROLES:
            continue
        cells = entities.clean_column(name, table.frame[column], column, table.name)
        if name in PERSON_ROLES or name in AD_ROLES:
            id_ = "person" if name in PERSON_ROLES else "ad"
        else:
            id_ = next((i for i in _HOMES if name != "score" and not entities.varies(cells, rows[i])), "")
        if not id_:
            unused.append(column)
        elif name in owners[id_]:
            notes.append(f"'{column}' is taken from the {_HOMES[id_]} table, not from {table.name}.")
        else:
            chosen, choices = entities.one_each(cells, rows[id_], column)
            owners[id_][name] = chosen.set_axis(chosen.index.astype("str")).reindex(owners[id_][id_]).array
            notes += choices
    if unused:
        notes.append(f"Left out the columns that describe neither a person nor an ad: {listed(unused)}.")
    return notes


def _images(people: pd.DataFrame, ads: pd.DataFrame, parts: Parts) -> tuple[Images, list[str]]:
    names = list(ads["image"].dropna()) if "image" in ads else []
    names += [
        name for c in PICTURES if c in people for cell in people[c] for name in split_list(cell) if name
    ]
    found = match_images(dict.fromkeys(names), parts.files, parts.folder)
    lacking = [name for name in dict.fromkeys(names) if name not in found]
    notes = [
        f"Could not find {count(len(lacking), 'image')} among the study's files (first: {name})."
        for name in lacking[:1]
    ]
    return Images(found), notes


def _as_saved(table: pd.DataFrame, types: dict[str, str]) -> pd.DataFrame:
    """Columns in their saved order and number types, where there are any and no value changes."""
    table = table.reset_index(drop=True)
    for name in table.select_dtypes("number").columns.drop("clicked", errors="ignore"):
        if types.get(name) in ("float64", "float32", "int64", "int32", "int16", "int8"):
            with np.errstate(all="ignore"):
                typed = table[name].to_numpy().astype(types[name])
            if np.array_equal(typed, table[name], equal_nan=True):
                table[name] = typed
    return table[[*(name for name in types if name in table), *(name for name in table if name not in types)]]


def _summary(people: pd.DataFrame, ads: pd.DataFrame, responses: pd.DataFrame, synthetic: bool) -> list[str]:
    notes = [
        f"Read {count(len(people), 'person', 'people')}, {count(len(ads), 'ad')} "
        f"and {count(len(responses), 'response')}."
    ]
    notes += ["Synthetic: every person, ad and response was generated."] if synthetic else []
    for id_, table in (("person", people), ("ad", ads)):
        if idle := len(table) - responses[id_].nunique():
            notes.append(f"There are no responses for {count(idle, *entities.NOUNS[id_])}.")
    return notes
