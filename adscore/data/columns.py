"""Usual column names, and the roles that they stand for."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from adscore.errors import InputError
from adscore.words import listed

TRAITS = ("openness", "conscientiousness", "extraversion", "agreeableness", "neuroticism")
BFI_ITEMS = tuple(f"bfi_{number}" for number in range(1, 11))
USUAL_LISTS = (
    "websites",
    "music",
    "movies",
    "tv",
    "books",
    "sports",
    "countries_visited",
    "interests",
    "hobbies",
)
"""The usual names of people's preferences."""
CAPTIONS = ("liked_captions", "disliked_captions")
PICTURES = ("liked_pictures", "disliked_pictures")
PICTURE_LABELS = ("liked_labels", "disliked_labels")
STABILITY = "emotional_stability"
"""Neuroticism with its scale turned round; see `adscore.data.scales`."""
SAFE_SEARCH = ("adult", "spoof", "medical", "violence", "racy")

# A role's own name comes first, then these in order: with `probability` and `y_pred`, the first is the score.
_USUAL_NAMES = {
    "person": "person_id user_id user uid customer_id participant_id participant respondent_id respondent "
    "subject_id member_id visitor_id viewer_id entity_id customer",
    "ad": "ad_id item_id item advert_id advert advertisement_id advertisement creative_id creative "
    "product_id movie_id ad_name",
    "category": "ad_category item_category product_category category_name category1 category_id categories "
    "genre genres",
    "format": "ad_format ad_type creative_type",
    "clicked": "click is_click is_clicked was_clicked label_value y_true label true_label ground_truth "
    "actual target outcome y",
    "rating": "stars star_rating ratings user_rating",
    "score": "probability predicted_probability click_probability y_score y_prob y_proba y_pred_proba prob "
    "proba p_click pctr predicted_ctr predicted_score model_score scores logit predicted_rating prediction "
    "y_pred y_hat predicted pred predicted_label decision",
    "raw_score": "",
    "source_row": "",
    "threshold": "decision_threshold",
    "model_id": "model model_name model_version",
    "time": "timestamp event_time event_timestamp impression_time datetime date event_date created_at "
    "logged_at unix_time ts dt day",
    "weight": "sample_weight sampling_weight survey_weight row_weight",
    "propensity": "propensity_score logging_propensity pscore",
    "impressions": "impression_count n_impressions num_impressions impr imps",
    "clicks": "click_count n_clicks num_clicks",
    "age": "age_years age_in_years user_age",
    "gender": "sex user_gender",
    "openness": "openness_to_experience open_mindedness o_score ope",
    "conscientiousness": "c_score",
    "extraversion": "extroversion e_score",
    "agreeableness": "a_score",
    "neuroticism": "negative_emotionality n_score",
    STABILITY: "",
    "image": "image_path image_file image_name ad_image img",
    "text": "ad_text ad_copy ocr_text",
    "labels": "image_labels",
    "objects": "image_objects",
    "faces": "face_count",
    "image_embedding": "",
    **{name: f"safe_search_{name}" for name in SAFE_SEARCH},
    **dict.fromkeys((*CAPTIONS, *PICTURES, *PICTURE_LABELS), ""),
}

PERSON_ROLES = ("age", "gender", *TRAITS, STABILITY, *CAPTIONS, *PICTURES, *PICTURE_LABELS)
AD_ROLES = (
    "category",
    "format",
    "image",
    "text",
    "labels",
    "objects",
    "faces",
    *SAFE_SEARCH,
    "image_embedding",
)
# The roles that a mapping editor offers.
PREDICTION_ROLES = (
    *("person", "clicked", "score", "ad", "category", "format", "rating"),
    *("weight", "propensity", "impressions", "clicks", "raw_score", "threshold"),
    *("time", "model_id", "age", "gender"),
)
STUDY_ROLES = (
    *("person", "ad", "rating", "clicked", "time", "category", "format", "image", "text"),
    *("age", "gender", *TRAITS, STABILITY),
)
LABEL_ROLES = ("clicked", "rating", "clicks")
OUTCOMES = (
    *("person", "clicked", "score", "weight", "raw_score"),
    *("propensity", "impressions", "clicks", "threshold"),
)
"""The roles that say what happened in a row. Every other column describes people, ads or context."""
ONLY_IN_ROWS = ("model_id", "time", "threshold", "propensity")
"""Roles that a table of people or ads never has, so that a person's `model` can be that of their car."""
ROLES = tuple(_USUAL_NAMES)
_SCORE_WORDS = frozenset(
    {
        "pred",
        "preds",
        "predicted",
        "prediction",
        "prob",
        "proba",
        "probability",
        "logit",
        "logits",
        "pctr",
        "yhat",
    }
)


@lru_cache(10_000, typed=True)
def key(name: object) -> str:
    """A name without its case, spaces and punctuation: `User ID` and `userID` are one."""
    return re.sub(r"[\W_]+", "", str(name).casefold()) or str(name).strip()


def tidy(name: object) -> str:
    """A name in lower case, with underscores between its words."""
    return re.sub(r"\W+", "_", str(name).lower()).strip("_") or "column"


_KEYS = {
    role: [name.replace("_", "") for name in (role, *usual.split())] for role, usual in _USUAL_NAMES.items()
}
_ROLES = {name: role for role, names in _KEYS.items() for name in names}


def role_of(name: object) -> str | None:
    """The role that a column name usually has. A unit in brackets, as in `Age (years)`, is ignored."""
    return _ROLES.get(_bare_key(name))


def words_of(name: str) -> list[str]:
    """The words of a name, in lower case.

    >>> words_of("modelB_score2")
    ['model', 'b', 'score']
    """
    return re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def is_score_name(name: str) -> bool:
    """Whether a name is that of a model's output, as `score_b` and `xgb_prob` are and `credit_score` is not."""
    words = words_of(name)
    scored = "score" in words and (words[0] == "score" or "model" in words)
    return role_of(name) == "score" or (role_of(name) is None and (scored or bool(_SCORE_WORDS & set(words))))


def usual_columns(role: str, names: Iterable[str]) -> list[str]:
    """The names that usually have a role, the likeliest first."""
    return sorted(
        (name for name in names if role_of(name) == role), key=lambda n: _KEYS[role].index(_bare_key(n))
    )


def resolve(
    names: Sequence[str],
    columns: Mapping[str, str] | None = None,
    *,
    file: str,
    roles: Collection[str] = ROLES,
) -> dict[str, str]:
    """Our name for each of a table's columns, as {our name: the file's column}, in the file's order.

    `columns` maps roles to the file's columns and wins over usual names; an empty string switches a role off.
    Only `roles` are looked for under other names.

    >>> resolve(["User ID", "y_true", "Home Country"], file="log.csv")
    {'person': 'User ID', 'clicked': 'y_true', 'home_country': 'Home Country'}
    """
    chosen = {role: column and _named(column, role, names, file) for role, column in (columns or {}).items()}
    free: dict[str, list[str]] = {}
    for name in names:
        if name not in chosen.values():
            free.setdefault(_bare_key(name), []).append(name)
    for role in roles:
        if role not in chosen and (matches := next((free[k] for k in _KEYS[role] if k in free), None)):
            chosen[role] = _only(matches, role, file)
    if chosen.get("clicks") and not chosen.get("impressions") and "clicked" not in chosen:
        chosen["clicked"] = chosen.pop("clicks")

    mapping: dict[str, str] = {}
    for name in names:
        ours = [role for role, column in chosen.items() if column == name] or [tidy(name)]
        while chosen.get(ours[0]) != name and (ours[0] in chosen or ours[0] in mapping):
            ours = [f"other_{ours[0]}"]
        mapping.update(dict.fromkeys(ours, name))
    return mapping


def chosen_for(columns: Mapping[str, Any], table: Iterable[str], names: Iterable[str]) -> dict[str, str]:
    """The part of a schema's `columns` that applies to one table, as {role: column}.

    `table` holds the names that the table goes by, and `names` its columns.

    >>> chosen_for({"user": ("Who", "Whom"), "b.csv:ad": "ID", "weight": ""}, ["a.csv"], ["Whom", "ID"])
    {'person': 'Whom', 'weight': ''}
    """
    keys, called, chosen = set(map(key, names)), set(map(key, table)), {}
    for entry, given in sorted(columns.items(), key=lambda item: ":" in item[0]):
        place, _, role = entry.rpartition(":")
        if role_of(role) is None:
            known = ", ".join(dict.fromkeys((*PREDICTION_ROLES, *STUDY_ROLES)))
            raise InputError(f"'{role}' is not a role that a column can have. Choose from: {known}.")
        present = [
            name for name in ([given] if isinstance(given, str) else given) if not name or key(name) in keys
        ]
        if present and (not place or key(place) in called):
            chosen[str(role_of(role))] = present[0]
    return chosen


def find(name: str, available: Iterable[str]) -> str:
    """The column that a user means by `name`: its spelling in the file will do, as will any usual name.

    >>> find("Sex", ["race", "gender"]), find("Race", ["race", "gender"])
    ('gender', 'race')
    """
    columns = list(available)
    role = "neuroticism" if role_of(name) == STABILITY else role_of(name)
    for match in (
        name,
        tidy(name),
        *(column for column in columns if key(column) == key(name)),
        role,
        f"other_{tidy(name)}",
    ):
        if match is not None and match in columns:
            return match
    choices = ", ".join(column for column in columns if column not in ("person", "clicked", "score"))
    raise InputError(
        f"There is no column '{name}'. Available: {choices or 'none; add a column such as gender or age'}."
    )


def could_name(name: str, names: Iterable[str]) -> bool:
    """Whether a user could mean one of some columns by `name`, or a trait that is scored from them."""
    plain = key(re.sub("^(other|person|ad)_", "", name))
    known = {spelling for column in names for spelling in (key(column), role_of(column.rpartition(":")[2]))}
    return bool({key(name), plain, role_of(name) or name} & {*known, *TRAITS, "category", "person"})


def require(mapping: Mapping[str, str], *any_of: str, file: str, holds: str) -> None:
    """Refuse a table that has none of the roles `any_of`."""
    if not any(role in mapping for role in any_of):
        raise InputError(
            f"{file} has no '{any_of[0]}' column, which holds {holds}. Its columns are: "
            f"{listed(mapping.values())}. Rename the right one to '{any_of[0]}', or map it to that role."
        )


def renamed(mapping: Mapping[str, str]) -> list[str]:
    """A note on the columns that were read under another name, if any were."""
    pairs = [f"'{theirs}' as {ours}" for ours, theirs in mapping.items() if key(ours) != key(theirs)]
    return [f"Read {', '.join(pairs)}."] if pairs else []


@lru_cache(10_000, typed=True)
def _bare_key(name: object) -> str:
    return key(re.sub(r"[(\[](%|years?|yrs|[-−\d –/.]+|y(es)?/no?)[)\]]\s*$", "", str(name).lower()))


def _named(column: str, role: str, names: Sequence[str], file: str) -> str:
    matches = [column] if column in names else [name for name in names if key(name) == key(column)]
    if not matches:
        raise InputError(f"{file} has no column '{column}' to read as {role}. Choose from: {listed(names)}.")
    return _only(matches, role, file)


def _only(matches: list[str], role: str, file: str) -> str:
    if len(matches) > 1:
        raise InputError(
            f"{file}: columns '{matches[0]}' and '{matches[1]}' could both be {role}. "
            "Remove or rename one, or map the role to the right one."
        )
    return matches[0]
