"""Read a study: its tables are checked against each other, and put in the form that `Study` describes."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from adscore.data import entities, values
from adscore.data.archive import Images, match_images
from adscore.data.columns import AD_ROLES, PERSON_ROLES, PICTURES, renamed, require
from adscore.data.groups import ratings_of
from adscore.data.parts import SEVERAL, DataSource, Parts, find_parts
from adscore.data.pieces import Part
from adscore.data.questionnaires import is_item
from adscore.data.scales import add_traits, click_rule, scale_of
from adscore.data.schema import Schema, SchemaSource, for_column
from adscore.data.store import StudySettings
from adscore.data.study import Study, click_note, split_list
from adscore.data.tables import Table, left_out
from adscore.data.times import read_times
from adscore.errors import InputError
from adscore.words import count, listed

_HOMES = {"person": "people", "ad": "ads"}
_OF_RESPONSES = ("person", "ad", "rating", "clicked", "impressions", "clicks", "time")


def load_study(
    source: DataSource,
    columns: Mapping[str, Any] | None = None,
    *,
    schema: SchemaSource = None,
    **reading: Any,
) -> Study:
    """Read and check a study. Its `notes` say what was read and what was left out.

    Args:
        source: A folder, zip, workbook or list of people, ads and responses, as files or DataFrames; one flat
            table; or ADS-16 as it is downloaded.
        columns: The column that has each role, where it has no usual name.
        schema: What the columns mean, or the path of a saved schema. By default that is inferred.
        **reading: Fields of the schema, such as `click_from`.

    >>> flat = pd.DataFrame({"userID": [1, 1], "item": ["a", "b"], "stars": [5, 2], "Sex": ["F", "F"]})
    >>> load_study(flat).responses["clicked"].tolist()
    [1, 0]
    """
    schema = Schema.of(schema, columns=columns, **reading)
    found = find_parts(source, schema)
    found.check_columns()
    parts = found.for_study()
    settings, part = parts.settings, parts.tables["responses"]
    tables = {kind: one.read() for kind, one in parts.tables.items()}
    notes = [note for kind in tables for note in (*renamed(parts.tables[kind].mapping), *tables[kind].notes)]
    notes += parts.notes

    def noting(result: tuple[pd.DataFrame, list[str]]) -> pd.DataFrame:
        notes.extend(result[1])
        return result[0]

    rows = noting(_read_responses(part, tables["responses"]))
    if schema.click_from is not None:
        if "rating" not in rows:
            raise InputError(f"{part.name} has no 'rating' column, so its click rule cannot be changed.")
        settings = replace(settings, click_from=schema.click_from)
    settings, rule_notes = _with_click_rule(settings, rows)

    owners = {}
    for id_, kind in _HOMES.items():
        if home := parts.tables.get(kind):
            texts = [name for name, type_ in settings.types.get(kind, {}).items() if type_ == "str"]
            owners[id_] = noting(entities.read_entities(home, tables[kind], id_, texts))
            rows[id_] = _known_ids(rows[id_], owners[id_][id_], part.mapping[id_], part.name, home.name)
        else:
            owners[id_] = pd.DataFrame({id_: rows[id_].cat.categories})
    notes += _spread_columns(part, tables["responses"], rows, owners)

    is_saved = bool(settings.types)  # A study that we wrote is in order and in form already.
    responses = noting(_answered(rows, part.name, by_rating=settings.click_from is not None))
    responses = noting(_one_per_pair(responses, settings.click_from))
    file = parts.tables.get("people", part).name
    people = owners["person"]
    is_scored = set(people) == set(settings.types.get("people", ()))
    if not is_scored or schema.questionnaire or schema.answer_scale or schema.missing:
        people = noting(add_traits(people, scale=schema.answer_scale, missing=schema.missing, file=file))
    people = (
        people if is_saved and not schema.missing else noting(entities.without_no_answers(people, schema))
    )
    people, preferences = entities.finish_people(people, schema, settings.preferences, commas=not is_saved)
    ads = noting(entities.finish_ads(owners["ad"], commas=not is_saved))
    if not is_saved:
        people, ads = entities.in_order(people, "person"), entities.in_order(ads, "ad")
        places = [pd.Index(t[i]).get_indexer(responses[i]) for t, i in ((ads, "ad"), (people, "person"))]
        responses = responses.iloc[np.lexsort(places)]

    images, image_notes = _images(people, ads, parts)
    responses = responses.astype({"person": "str", "ad": "str"})
    notes = [*_summary(people, ads, responses, settings.synthetic), *rule_notes, *notes, *image_notes]
    return Study(
        _as_saved(people, settings.types.get("people", {})),
        _as_saved(ads, settings.types.get("ads", {})),
        _as_saved(responses, settings.types.get("responses", {})),
        name=settings.name or _name_of(source, parts),
        preferences=preferences,
        scale=settings.scale,
        click_from=settings.click_from,
        images=images,
        synthetic=settings.synthetic,
        notes=tuple(dict.fromkeys(notes)),
        schema=Schema.of(settings.schema, **schema.to_dict()),
    )


def open_study(source: Study | DataSource, schema: SchemaSource = None, **reading: Any) -> Study:
    """A study as it is, or read from its files.

    Args:
        source: A study, or anything that `load_study` takes.
        schema: How it is read and grouped. By default a study keeps its own.
        **reading: Fields of the schema, such as `age_bands` or `click_from`.
    """
    if isinstance(source, Study):
        return source.with_schema(Schema.of(schema or source.schema, **reading))
    return load_study(source, schema=schema, **reading)


def load_people(source: DataSource, study: Study, columns: Mapping[str, Any] | None = None) -> pd.DataFrame:
    """Read new people, with the columns, types and spellings of a study's own.

    A column that the table lacks is left empty, and ids are made up if there are none.
    `attrs["notes"]` says what was missing or not used.

    Args:
        source: A table with a row for each person.
        study: The study whose people they are to resemble.
        columns: The column that has each role, where the study's schema does not say.
    """
    known = study.people
    parts = find_parts(source, Schema(columns or {}, encoding=study.schema.encoding))
    parts.check_columns()
    schema = Schema.of(study.schema, columns=columns)
    if not schema.questionnaire and not any(
        map(is_item, known)
    ):  # Then `q1` is an attribute, as in the study.
        schema = replace(schema, questionnaire="none")
    candidates = [Part("people", [piece], schema) for piece in parts.pieces]
    part = max(candidates, key=lambda part: len(part.mapping.keys() & set(known)))
    table = part.read()
    if "person" not in part.mapping:
        ids = [f"new {number}" for number in range(1, len(table.frame) + 1)]
        table = replace(table, frame=table.frame.assign(person=ids))
    texts = [name for name in known if not pd.api.types.is_numeric_dtype(known[name])]
    people, notes = entities.read_entities(part, table, "person", texts)
    people, trait_notes = add_traits(
        people, known, scale=schema.answer_scale, missing=schema.missing, file=table.name
    )
    people, _ = entities.finish_people(people, schema, study.preferences)

    shared = [name for name in known if name in people and name != "person"]
    if people.empty or not shared:
        raise InputError(
            f"{table.name} describes nobody as {study.name} does. "
            f"Give a row for each person, with any of: {listed(known.columns.drop('person'))}."
        )
    for name in shared:
        if name not in texts:
            people[name] = values.numbers(people[name], part.mapping.get(name, name), table.name)
        elif name in study.attributes or name in study.preferences:
            people[name] = entities.spelt_like(people[name], known[name])
    people, code_notes = entities.without_no_answers(people, schema)
    lacking = [name for name in (*study.attributes, *study.preferences, *study.traits) if name not in people]
    unused = [name for name in people if name not in known]
    notes += (
        [f"{table.name} lacks these columns, which count as unknown: {listed(lacking)}."] if lacking else []
    )
    notes += [f"{study.name} lacks these columns, which are not used: {listed(unused)}."] if unused else []
    people = people.reindex(columns=known.columns).astype(dict.fromkeys(texts, "str")).reset_index(drop=True)
    people.attrs = {"name": table.name, "notes": (*table.notes, *trait_notes, *code_notes, *notes)}
    return people


def _name_of(source: DataSource, parts: Parts) -> str:
    if isinstance(source, pd.DataFrame):
        return source.attrs.get("name", "study")
    return parts.name if parts.name != SEVERAL else "study"


def _read_responses(part: Part, table: Table) -> tuple[pd.DataFrame, list[str]]:
    """`person`, `ad`, `rating`, `clicked` or both, and any `time`, for every row of the table; and notes."""
    mapping, cells, file = part.mapping, table.frame, table.name
    require(mapping, "person", file=file, holds="the id of the person who responded")
    require(mapping, "ad", file=file, holds="the id of the ad")
    require(
        mapping,
        "rating",
        "clicked",
        "clicks",
        file=file,
        holds="the stars given (a 'clicked' column will do)",
    )
    read, notes = {role: values.ids(cells[role]) for role in ("person", "ad")}, []
    for role, reader in (("rating", partial(ratings_of, part.schema)), ("clicked", values.labels)):
        if role in mapping and (answers := reader(cells[role], mapping[role], file)).notna().any():
            read[role] = answers
    if "clicked" not in read and "clicks" in mapping:
        read["clicked"] = np.sign(values.counts(cells["clicks"], mapping["clicks"], file))
        notes.append(f"An ad counts as clicked where '{mapping['clicks']}' is above 0.")
    if "time" in mapping:
        try:
            read["time"] = read_times(cells["time"], mapping["time"], file, part.schema.time_format)
        except InputError as error:
            notes.append(f"Left out the times. {error}")
    return pd.DataFrame(read), notes


def _answered(responses: pd.DataFrame, file: str, *, by_rating: bool) -> tuple[pd.DataFrame, list[str]]:
    """The rows that have a person, an ad and an answer; `by_rating` lets a rating stand in for a click."""
    answers = [name for name in ("rating", "clicked") if name in responses]
    answers = answers if by_rating else answers[-1:]
    notes = []
    for names in (["person"], ["ad"], answers):
        empty = responses[names].isna().all(axis=1)
        notes += left_out(
            empty, f"with no {' or '.join(names).replace('clicked', 'click label') or 'answer'}", file
        )
        responses = responses[~empty]
    if responses.empty:
        raise InputError(
            " ".join([f"{file} has no responses.", *notes, "Fill in person, ad, and rating or clicked."])
        )
    return responses, notes


def _known_ids(ids: pd.Series, known: pd.Series, column: str, file: str, home: str) -> pd.Series:
    """Ids as their own table spells them. One that is not there is refused."""
    used = ids.cat.categories.to_series(index=pd.RangeIndex(len(ids.cat.categories)))
    if not (exact := used.isin(known)).all():
        folded = known.set_axis(known.str.lower())
        used = used.where(exact, used.str.lower().map(folded[~folded.index.duplicated(keep=False)]))
    codes = ids.cat.codes.to_numpy()
    problem = f"is not in {home}. Add it there, or correct or remove this row."
    values.refuse(np.append(used.isna(), False)[codes], ids, column, file, problem)
    places, names = pd.factorize(used)
    return pd.Series(pd.Categorical.from_codes(np.append(places, -1)[codes], names), ids.index, name=ids.name)


def _with_click_rule(settings: StudySettings, responses: pd.DataFrame) -> tuple[StudySettings, list[str]]:
    """The settings with a scale and a click rule, where there are ratings and they are not yet set."""
    if "rating" not in responses or responses["rating"].isna().all():
        return replace(settings, scale=None, click_from=None), []
    ratings, scale, rule = responses["rating"], settings.scale, settings.click_from
    if scale is None or ratings.min() < scale[0] or ratings.max() > scale[1]:
        scale = scale_of(ratings.min(), ratings.max())
    if rule is None and "clicked" not in responses:
        rule = click_rule(ratings, scale)
    return replace(settings, scale=scale, click_from=rule), [click_note(scale, rule)]


def _one_per_pair(responses: pd.DataFrame, click_from: float | None) -> tuple[pd.DataFrame, list[str]]:
    """One row for each person and ad, with its click. Repeated ratings are averaged; any click counts."""
    notes = []
    repeated = responses.duplicated(["person", "ad"])
    if repeated.any():
        how = {
            "rating": "ratings are averaged",
            "clicked": "any click counts",
            "time": "the first time is kept",
        }
        ways = " and ".join(how[name] for name in how if name in responses)
        notes.append(
            f"Merged {count(int(repeated.sum()), 'row')} into an earlier one with the same person and ad "
            f"(first: {values.row_name(repeated.index, int(repeated.argmax()))}): {ways}."
        )
        merge = {
            name: way
            for name, way in (("rating", "mean"), ("clicked", "max"), ("time", "min"))
            if name in responses
        }
        ordered = responses.sort_values(list(merge))  # so that a mean's rounding ignores the order of rows
        responses = ordered.groupby(["person", "ad"], observed=True, as_index=False).agg(merge)
    clicked = responses.get("clicked", 0)
    if click_from is not None:
        clicked = (
            (responses["rating"] >= click_from).astype(float).where(responses["rating"].notna(), clicked)
        )
    return responses.assign(clicked=clicked.astype("int8")), notes


def _spread_columns(
    part: Part, table: Table, rows: pd.DataFrame, owners: dict[str, pd.DataFrame]
) -> list[str]:
    """Move a flat table's other columns to the people or the ads in `owners`, whichever they describe."""
    notes, unused = [], []
    for name, column in part.mapping.items():
        if name in _OF_RESPONSES:
            continue
        cells = entities.clean_column(name, part, table)
        if subject := for_column(part.schema.describes, name):
            id_ = next((i for i, kind in _HOMES.items() if kind == subject), "")
        elif name in PERSON_ROLES or name in AD_ROLES or is_item(name):
            id_ = "ad" if name in AD_ROLES else "person"
        else:
            id_ = next((i for i in _HOMES if name != "score" and not values.varies(cells, rows[i])), "")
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
