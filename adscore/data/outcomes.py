"""What a predictions table means: whose scores it holds, what was clicked, and how much each row counts.

Every decision is made here, for tables in memory, in large files and on Spark alike.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from adscore.data import values
from adscore.data.cells import Cells, Column
from adscore.data.columns import (
    OUTCOMES,
    PREDICTION_ROLES,
    STABILITY,
    TRAITS,
    find,
    is_score_name,
    key,
    renamed,
    require,
    role_of,
    tidy,
    words_of,
)
from adscore.data.groups import ratings_of
from adscore.data.joins import C, join_tables
from adscore.data.namesakes import namesakes
from adscore.data.parts import Parts
from adscore.data.pieces import Part
from adscore.data.questionnaires import is_item
from adscore.data.rivals import one_models_pieces, refuse_rivals
from adscore.data.scales import add_traits, click_rule, derivable, scale_of
from adscore.data.schema import Schema
from adscore.data.tables import TOTAL
from adscore.data.times import PERIODS
from adscore.errors import AmbiguousError, InputError
from adscore.words import count, listed

NO_PERSON = (
    "There is no person column, so each row counts as a person. If people have several rows, "
    "the intervals are too narrow and chance gaps look real: add a person column."
)
NO_LABELS = (
    "There is no column of clicks or ratings, so only what is shown can be measured. "
    "If there is one under another name, map it to 'clicked'."
)
BODY_WEIGHTS = (25, 700)
"""A `weight` that stays within these could be in kilograms or pounds."""
MOST_CHECKED = 2_000_000
"""Up to this many rows, the summary counts those that repeat a person and an ad."""
_SAMPLING_NAMES = ("sampleweight", "samplingweight", "surveyweight")


@dataclass
class Outcomes:
    """What `read_outcomes` finds."""

    columns: dict[str, Column] = field(default_factory=dict)
    """`score`, and any of `clicked`, `impressions` and `clicks`, `weight` and `raw_score`."""
    attrs: dict[str, Any] = field(default_factory=dict)
    """What is known about the whole table, as `adscore.Log` takes it."""
    notes: list[str] = field(default_factory=list)
    rows: int = 0


def read_outcomes(parts: Parts, open_cells: Callable[[Part], C]) -> tuple[C, Outcomes]:
    """Join a source's tables, and read the scores, labels and weights of the rows that can be used."""
    parts = parts.for_log()
    parts.check_columns()
    part, notes = one_models_pieces(parts.tables["scores"])
    cells, found = open_cells(part), Outcomes()
    if roles := namesakes(cells):
        columns = listed([repr(cells.mapping[role]) for role in roles])
        notes.append(
            f"These columns are constant for each person, and are read as describing people: {columns}."
        )
        cells = open_cells(replace(part, schema=Schema.of(part.schema, columns=dict.fromkeys(roles, ""))))
    refuse_rivals(part, cells)
    found.notes += [*renamed(cells.mapping), *parts.notes, *notes]
    _one_model(cells, found)
    cells, found.attrs["subjects"] = join_tables(cells, parts, open_cells, found.notes)
    found.attrs |= {
        "name": cells.name,
        "columns": dict(cells.mapping),
        "has_people": "person" in cells.mapping,
    }
    numeric = [
        name for name in ("score", "raw_score", "weight", "propensity", "threshold") if name in cells.mapping
    ]
    read: dict[str, Column] = {name: cells.read(name, values.numbers) for name in numeric}
    read |= _labels(cells, found)
    _usable_rows(cells, read, found)
    _weights(cells, read, found)
    _thresholds(cells, read, found)
    found.columns = read
    return cells, found


def summary(cells: Cells, found: Outcomes, wanted: Sequence[str]) -> list[str]:
    """The notes on a table: its size first, and then what was renamed, left out or assumed."""
    people, notes = found.rows, [NO_PERSON]
    if "person" in cells.mapping:
        named, nobody = cells.people()
        strangers = int(cells.summarise({"n": ("sum", nobody)})["n"]) if nobody is not None else 0
        people, notes = named + strangers, []
        if strangers:
            notes.append(
                f"{count(strangers, 'row')} without a '{cells.mapping['person']}' counted as one person each"
                f"{_first_row(cells, nobody)}."
            )
        if "ad" in wanted and found.rows <= MOST_CHECKED and (repeats := cells.repeats(["person", "ad"])[0]):
            notes.append(f"Kept {count(repeats, 'row')} with the same person and ad as an earlier row.")
    found.attrs["people"] = people
    size = f"Read {count(found.rows, 'row')} of {count(people, 'person', 'people')} from {cells.name}."
    renaming = [note for note in found.notes if note.startswith("Read '")]
    return list(dict.fromkeys([size, *renaming, *cells.notes, *found.notes, *notes]))


def wanted_columns(cells: Cells, keep: Sequence[str] | None) -> list[str]:
    """Our names for the columns that describe rows, traits that can be scored included; or for those in `keep`."""
    names = [
        name for name in (*cells.mapping, *derivable(cells.mapping)) if name not in (*OUTCOMES, STABILITY)
    ]
    if keep is None:
        return names
    # These may be asked for in case they are there.
    optional = {*PREDICTION_ROLES, "stars"} - {"age", "gender"}
    theirs = {tidy(column): name for name, column in cells.mapping.items() if name in names}
    theirs |= {column: name for name, column in cells.mapping.items() if name in names}
    available = [*names, *(PERIODS if "time" in names else ())]
    asked = [keep] if isinstance(keep, str) else keep
    wanted = {
        n if n in available else theirs.get(n) or (n if n in optional else find(n, available)) for n in asked
    }
    wanted |= {"source_row", *(["time"] if wanted & set(PERIODS) else [])}
    return [name for name in names if name in wanted]


def answer_columns(cells: Cells, wanted: Sequence[str]) -> list[str]:
    """The traits and the questionnaire's items, which are read together if any of them is wanted."""
    is_wanted = any(name in TRAITS or is_item(name) for name in wanted)
    return [name for name in cells.mapping if is_wanted and (name in (*TRAITS, STABILITY) or is_item(name))]


def score_traits(cells: Cells, answers: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The traits that some answers give, and notes. Traits that come as words, such as `high`, stay groups."""
    worded = [name for name in answers.columns.intersection(TRAITS) if not values.are_numbers(answers[name])]
    schema = cells.schema
    return add_traits(
        answers.drop(columns=worded), scale=schema.answer_scale, missing=schema.missing, file=cells.name
    )


def _first_row(cells: Cells, condition: Column) -> str:
    row = values.row_name(cells.first(condition, ["score"]).index, 0)
    return f" (first: {row})" if row else ""


def _one_model(cells: Cells, found: Outcomes) -> None:
    """Settle whose scores are read. Those of several models are never pooled."""
    mapping, chosen = cells.mapping, cells.schema.model_id
    scores = [column for name, column in mapping.items() if name == "score" or is_score_name(column)]
    scores = [
        column for column in scores if role_of(column) != "raw_score" and column != mapping.get("raw_score")
    ]
    if "score" not in mapping and (
        likely := scores or [c for c in mapping.values() if "score" in words_of(c)]
    ):
        raise AmbiguousError(
            f"{cells.name} has no 'score' column, but {listed(map(repr, likely))} could be one. Choose with "
            f"`columns`, as in score={likely[0]}; or switch the role off, with score=, if none is a model's score.",
            {column: {"columns": {"score": column}} for column in likely}
            | {"None of them": {"columns": {"score": ""}}},
        )
    require(mapping, "score", file=cells.name, holds="the model's probability, rating or decision")
    if others := [column for column in scores if column != mapping["score"]]:
        found.notes.append(f"These other scores are not audited unless they are chosen: {listed(others)}.")
    origin = f"These are the scores in {cells.name}, column '{mapping['score']}'"
    found.attrs |= {
        "origin": f"{origin}.",
        "score_name": mapping["score"],
        "models": scores if others else [],
    }
    if "model_id" not in mapping:
        return

    def models_of(written: pd.Series) -> pd.Series:
        return values.names(written).astype("str").fillna("unknown")

    column, models = mapping["model_id"], sorted(set(models_of(cells.distinct(["model_id"])["model_id"])))
    matches = [model for model in models if chosen is None or model.lower() == chosen.lower()]
    if models and len(matches) != 1:
        raise AmbiguousError(
            f"{cells.name}, column '{column}' names {count(len(models), 'model')} ({listed(models, 10)}), whose "
            "scores are never pooled. Choose one with `model_id`; or if these are not recommenders, "
            "switch the role off with `columns`, as in model_id=.",
            {model: {"model_id": model} for model in models[:20]}
            | {"These are not models": {"columns": {"model_id": ""}}},
        )
    if len(models) > 1:
        is_chosen = cells.read(
            "model_id", lambda written, *_: (models_of(written).str.lower() == matches[0].lower()) * 1.0
        )
        others_rows = cells.summarise({"n": ("sum", is_chosen < 1)})["n"]
        cells.keep(is_chosen > 0)
        found.notes.append(f"Left out {count(int(others_rows), 'row')} of other models than {matches[0]}.")
        found.attrs |= {"origin": f"{origin}, where '{column}' is {matches[0]}.", "models": models}


def _labels(cells: Cells, found: Outcomes) -> dict[str, Column]:
    """`clicked`, from a label or a rating; or `impressions` and `clicks`; or nothing. A click rule asks for ratings."""
    mapping, rule = cells.mapping, cells.schema.click_from
    if rule is not None:
        require(mapping, "rating", file=cells.name, holds="the ratings that the click rule applies to")
    elif "clicked" in mapping:
        if "impressions" in mapping:
            found.notes.append(
                f"'{mapping['impressions']}' is not used as a count, since each row has a click label. "
                "If a row stands for that many alike, map it to 'weight'."
            )
        return {"clicked": cells.read("clicked", values.labels)}
    elif "impressions" in mapping and ("clicks" in mapping or "rating" not in mapping):
        return _counts(cells, found)
    if "rating" not in mapping:
        found.notes.append(NO_LABELS)
        return {}
    read = partial(ratings_of, cells.schema)
    ratings = cells.read("rating", read)
    given = read(cells.distinct(["rating"])["rating"], mapping["rating"], cells.name).dropna()
    scale = scale_of(given.min(), given.max()) if len(given) else (0.0, 1.0)
    rule = click_rule(given, scale) if rule is None else rule
    found.attrs |= {"click_from": rule, "scale": list(scale)}
    found.notes.append(f"A rating of {rule:g} or more counts as a click.")
    return {"clicked": (ratings >= rule).astype(float).where(ratings.notna())}


def _counts(cells: Cells, found: Outcomes) -> dict[str, Column]:
    """Impressions and clicks, without a row that holds the totals of the others."""
    read: dict[str, Column] = {
        name: cells.read(name, values.counts) for name in ("impressions", "clicks") if name in cells.mapping
    }
    if "clicks" in read:
        problem = f"is more than the row's '{cells.mapping['impressions']}'. Correct one of them."
        found.attrs["counted"] = True
        cells.refuse("clicks", read["clicks"] > read["impressions"], problem)
    else:
        found.notes.append(NO_LABELS)
    sums = cells.summarise({name: ("sum", column) for name, column in read.items()})
    halves = [(column * 2 - sums[name]).abs() < 0.5 for name, column in read.items()]
    is_total, labels = halves[0] & halves[-1], [name for name in cells.mapping if name not in OUTCOMES[1:]]
    if sums["rows"] > 2 and labels and len(row := cells.first(is_total, labels)):
        words = [values.text(row[name]).iloc[0] for name in labels]
        if 2 * pd.isna(words).sum() > len(words) or any(TOTAL.fullmatch(str(word)) for word in words):
            found.notes.append(
                f"Left out 1 row of {cells.name} as the total of the others{_first_row(cells, is_total)}."
            )
            cells.keep(~is_total)
    return read


def _usable_rows(cells: Cells, read: Mapping[str, Column], found: Outcomes) -> None:
    """Refuse impossible numbers, and leave out the rows that lack a score, a label or any weight."""
    wrong = {
        (name, values.INFINITE): read[name].abs() >= np.inf
        for name in read
        if name not in ("clicked", "clicks")
    }
    if "weight" in read:
        wrong["weight", "is negative. A weight is a number from 0 up."] = read["weight"] < 0
    if "propensity" in read:
        problem = "is not a propensity, which is above 0 and at most 1. Correct it, or switch the role off."
        wrong["propensity", problem] = (read["propensity"] <= 0) | (read["propensity"] > 1)
    usable, lacking = None, {}
    for name in (name for name in read if name not in ("raw_score", "threshold")):
        has = read[name] > 0 if name in ("weight", "impressions") else read[name].notna()
        lacking[name], usable = (~has, has) if usable is None else (usable & ~has, usable & has)
    terms = {f"wrong{place}": condition for place, condition in enumerate(wrong.values())} | lacking
    counts = cells.summarise({name: ("sum", condition) for name, condition in terms.items()})
    for place, ((name, problem), condition) in enumerate(wrong.items()):
        if counts[f"wrong{place}"]:
            cells.refuse(name, condition, problem)
    notes = [
        f"Left out {count(int(counts[name]), 'row')} of {cells.name} with no "
        f"'{cells.mapping.get(name) or cells.mapping['rating']}'{_first_row(cells, condition)}."
        for name, condition in lacking.items()
        if counts[name]
    ]
    found.rows = int(counts["rows"] - sum(counts[name] for name in lacking))
    if not found.rows:
        raise InputError(
            " ".join([f"{cells.name} has no rows with a score and a label.", *notes, "Fill them in."])
        )
    if notes:
        cells.keep(usable)
    found.notes += notes
    if "clicks" in read:
        sums = cells.summarise({name: ("sum", read[name]) for name in ("impressions", "clicks")})
        found.notes.append(
            f"The rows stand for {sums['impressions']:,.0f} impressions and {sums['clicks']:,.0f} clicks."
        )


def _weights(cells: Cells, read: dict[str, Column], found: Outcomes) -> None:
    """Make `weight` the counts times the sampling weights, and scale the latter to Kish's effective size.

    Counts add evidence and sampling weights do not, so the scale of those changes nothing.
    """
    counts = [read.pop("impressions")] if "impressions" in read and "clicks" not in read else []
    sampling: list[Column] = []
    if "weight" in read:
        kind = found.attrs["weight_kind"] = _weight_kind(cells, read["weight"])
        (counts if kind == "counts" else sampling).append(read.pop("weight"))
        found.notes.append(
            f"Each row counts as many times as its '{cells.mapping['weight']}' says."
            if kind == "counts"
            else f"'{cells.mapping['weight']}' is read as a sampling weight, so its scale changes nothing."
        )
    if "propensity" in read:
        sampling.append(1 / read.pop("propensity"))
        found.notes.append(
            f"Each row is weighted by 1 / '{cells.mapping['propensity']}', its chance of being served."
        )
    if sampling:
        each = prod(sampling)
        total = prod([each, *counts, *([read["impressions"]] if "clicks" in read else [])])
        sums = cells.summarise(
            {
                "total": ("sum", total),
                "square": ("sum", total * each),
                "low": ("min", each),
                "high": ("max", each),
            }
        )
        counts += [each * (sums["total"] / sums["square"])] if sums["low"] < sums["high"] else []
    if counts:
        read["weight"] = prod(counts)


def _weight_kind(cells: Cells, weight: Column) -> str:
    column = cells.mapping["weight"]
    if kind := cells.schema.weight_kind or ("sampling" if key(column) in _SAMPLING_NAMES else None):
        return kind
    seen = cells.summarise(
        {"low": ("min", weight), "high": ("max", weight), "parts": ("sum", weight % 1 > 0)}
    )
    is_chosen = any(role_of(entry.rpartition(":")[2]) == "weight" for entry in cells.schema.columns)
    if (
        key(column) == "weight"
        and not is_chosen
        and BODY_WEIGHTS[0] <= seen["low"] < seen["high"] <= BODY_WEIGHTS[1]
    ):
        raise AmbiguousError(
            f"{cells.name}, column '{column}' runs from {seen['low']:g} to {seen['high']:g}, so it could be body "
            "weight. If it is, switch the role off with `columns`, as in weight=. If it weights the rows, set "
            "`weight_kind` to counts or sampling.",
            {
                "Body weight": {"columns": {"weight": ""}},
                "How many rows each stands for": {"weight_kind": "counts"},
                "Sampling weights": {"weight_kind": "sampling"},
            },
        )
    return "sampling" if seen["parts"] else "counts"


def _thresholds(cells: Cells, read: dict[str, Column], found: Outcomes) -> None:
    """Take the table's own threshold. Where it varies, shift the scores so that the lowest one decides alike."""
    if (own := read.pop("threshold", None)) is None:
        return
    seen = cells.summarise({"low": ("min", own), "high": ("max", own)})
    if seen["low"] < seen["high"]:
        cells.refuse("threshold", ~own.notna(), "is no threshold, and the other rows' differ. Fill it in.")
        found.attrs["own_thresholds"] = True
        read.setdefault("raw_score", read["score"])
        read["score"] = read["score"] - own + seen["low"]
        found.notes.append(
            f"'{cells.mapping['threshold']}' runs from {seen['low']:g} to {seen['high']:g}. Each score is shifted, "
            f"so that it reaches {seen['low']:g} exactly where it reaches its own row's threshold."
        )
    if not np.isnan(seen["low"]):
        found.attrs["threshold"] = seen["low"]
