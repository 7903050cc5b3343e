"""The people and the ads of a study: their columns cleaned, and one row for each."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from adscore.data import lists, values
from adscore.data.columns import AD_ROLES, CAPTIONS, PICTURE_LABELS, PICTURES, STABILITY, TRAITS, require
from adscore.data.groups import without_codes
from adscore.data.pieces import Part
from adscore.data.questionnaires import is_item
from adscore.data.schema import Schema, for_column
from adscore.data.study import LIST_SEPARATOR, split_list
from adscore.data.tables import Table, left_out
from adscore.words import count

IN_STEP = (*CAPTIONS, *PICTURES)
FREE_TEXT = ("text", "image", "image_embedding", "labels", "objects", *IN_STEP, *PICTURE_LABELS)
NOUNS = {"person": ("person", "people"), "ad": ("ad", "ads")}
RESERVED = (
    *("ad", "category", "format", "rating", "clicked"),
    *("score", "raw_score", "weight", "impressions", "clicks"),
)
"""Names that mean something else in a predictions table. A person's `weight` becomes `person_weight`."""


def clean_column(name: str, part: Part, table: Table, *, as_text: bool = False) -> pd.Series:
    """A column of people or ads as numbers or text. Lists are not yet split, nor traits scored."""
    cells, column = table.frame[name], part.mapping[name]
    if name in (*TRAITS, STABILITY):
        return values.numbers(cells, column, table.name)
    may_be_words = is_item(name) and not part.is_saved and not pd.api.types.is_numeric_dtype(cells)
    if as_text or name in FREE_TEXT or may_be_words:
        return values.text(cells)
    kind = for_column(part.schema.kinds, name) or ("text" if name in table.texts else None)
    cleaned = values.described(name, cells, column, table.name, kind=kind)
    return cleaned.astype("str") if isinstance(cleaned.dtype, pd.CategoricalDtype) else cleaned


def read_entities(
    part: Part, table: Table, id_: str, texts: Collection[str] = ()
) -> tuple[pd.DataFrame, list[str]]:
    """A table of people (`id_` is `person`) or ads (`ad`), and notes. The columns `texts` stay text."""
    if id_ not in table.frame:
        require(part.mapping, id_, file=table.name, holds=f"each {id_}'s id")
    ids, column = values.ids(table.frame[id_]).astype("str"), part.mapping.get(id_, id_)
    notes = left_out(ids.isna(), f"with no '{column}'", table.name)
    read = {
        name: clean_column(name, part, table, as_text=name in texts) for name in table.frame if name != id_
    }
    frame = pd.DataFrame({id_: ids} | read)[ids.notna()]
    if frame[id_].duplicated().any():
        notes += left_out(frame.duplicated(), "as exact repeats", table.name)
        frame = frame.drop_duplicates()
        problem = f"is there twice, with different values. Keep one row for each {id_}."
        values.refuse(frame[id_].duplicated(), frame[id_], column, table.name, problem)
    return frame, notes


def without_no_answers(people: pd.DataFrame, schema: Schema) -> tuple[pd.DataFrame, list[str]]:
    """People with the codes for no answer in their attributes left empty, and notes."""
    plain = [name for name in people if name not in ("person", *TRAITS) and not is_item(name)]
    found = {name: without_codes(name, people[name], schema) for name in plain}
    changed = {name: column for name, (column, notes) in found.items() if notes}
    return people.assign(**changed), [note for _, notes in found.values() for note in notes]


def one_each(column: pd.Series, owners: pd.Series, name: str) -> tuple[pd.Series, list[str]]:
    """Each owner's commonest value in a flat table, the lowest in a tie, and a note on any choice."""
    pairs = pd.DataFrame({"owner": owners, "value": column}).groupby(["owner", "value"], observed=True).size()
    ranked = pairs.sort_values(ascending=False, kind="stable").index.to_frame(index=False)
    again = ranked["owner"].duplicated()
    chosen = ranked[~again].set_index("owner")["value"]
    if not again.any():
        return chosen, []
    unsure = ranked.loc[again, "owner"].astype("str")
    who = count(unsure.nunique(), *NOUNS[str(owners.name)])
    return chosen, [
        f"'{name}' differs between the rows of {who} (first: {unsure.min()}); the commonest is used."
    ]


def finish_people(
    people: pd.DataFrame, schema: Schema, preferences: Collection[str] | None = None, *, commas: bool = True
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """People with their lists split, and the names of the preference lists, which are found unless given."""
    people = people.rename(columns={n: f"person_{n}" for n in RESERVED if f"person_{n}" not in people})
    people = people.drop(columns=[name for name in RESERVED if name in people])
    found = []
    for name in people.columns.drop("person"):
        cells = people[name]
        if not isinstance(cells.dtype, pd.StringDtype) or is_item(name):
            continue
        if name in IN_STEP:
            people[name] = lists.in_step(cells)
        elif name in PICTURE_LABELS:
            people[name] = lists.as_lists(cells, commas=commas)
        elif _is_list(name, cells, schema, preferences):
            people[name] = lists.as_lists(cells, commas=commas)
            found.append(name)
    return people, tuple(found)


def _is_list(name: str, cells: pd.Series, schema: Schema, preferences: Collection[str] | None) -> bool:
    if kind := for_column(schema.kinds, name):
        return kind == "list"
    return lists.looks_like_lists(name, cells) if preferences is None else name in preferences


def finish_ads(ads: pd.DataFrame, *, commas: bool = True) -> tuple[pd.DataFrame, list[str]]:
    """Ads with their annotations split and a category each."""
    notes = []
    if "category" not in ads:
        ads = ads.assign(category="all")
        notes.append("There is no category column, so every ad is in the category 'all'.")
    elif lacking := int(ads["category"].isna().sum()):
        ads = ads.assign(category=ads["category"].fillna("unknown"))
        notes.append(f"Put {count(lacking, 'ad')} without a category in the category 'unknown'.")
    if commas and ads["category"].str.contains("|", regex=False).any():
        ads = ads.assign(category=lists.as_lists(ads["category"]).fillna("unknown"))
    for name in ("labels", "objects"):
        if name in ads:
            ads[name] = lists.as_lists(ads[name], commas=commas)
    first = ["ad", *(name for name in AD_ROLES if name in ads)]
    return ads[[*first, *(name for name in ads if name not in first)]], notes


def spelt_like(cells: pd.Series, known: pd.Series) -> pd.Series:
    """Values, or the items of lists, in the letter case that they have in `known`."""
    spelling = {item.lower(): item for cell in known.dropna().unique() for item in split_list(cell)}
    respelt = {
        cell: LIST_SEPARATOR.join(spelling.get(item.lower(), item) for item in split_list(cell))
        for cell in cells.dropna().unique()
    }
    return cells.map(respelt).astype("str")


def in_order(table: pd.DataFrame, id_: str) -> pd.DataFrame:
    """Rows by id, with 2 before 10, so that the order of a file's rows changes no result."""
    stem = table[id_].str.rstrip("0123456789")
    keys = pd.DataFrame({"stem": stem, "length": table[id_].str.len(), "id": table[id_]}).reset_index(
        drop=True
    )
    return table.iloc[np.asarray(keys.sort_values(list(keys)).index)]
