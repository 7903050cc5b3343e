"""Which of a predictions table's columns say what happened, whether the table is held or streamed."""

from collections.abc import Mapping
from typing import Literal

import pandas as pd

from adscore.data.columns import require
from adscore.data.scales import checked_click_rule, click_rule, scale_of

LabelSource = Literal["clicked", "clicks", "rating"]
NUMBERS = ("score", "raw_score", "weight")
POSITIVE = ("weight", "impressions")
"""A row counts only where these are above 0."""
NO_PERSON = (
    "There is no person column, so each row counts as a person. If people have several rows, "
    "the intervals are too narrow and chance gaps look real: add a person column."
)
BAD_WEIGHT = "is negative or infinite. A weight is a number from 0 up."
TOO_MANY_CLICKS = "is more than the row's '{impressions}'. Correct one of them."


def label_source(mapping: Mapping[str, str], click_from: float | None, file: str) -> LabelSource:
    """Where labels come from: a label, `clicks` out of `impressions`, or a rating. A click rule asks for the last.

    >>> label_source({"score": "p", "rating": "stars", "clicked": "y"}, None, "log.csv")
    'clicked'
    """
    require(mapping, "score", file=file, holds="the model's probability, rating or decision")
    if click_from is not None:
        require(mapping, "rating", file=file, holds="the ratings that the click rule applies to")
    elif "impressions" in mapping and "clicks" in mapping and "clicked" not in mapping:
        return "clicks"
    require(mapping, "clicked", "rating", file=file, holds="1 for a click and 0 for none")
    return "clicked" if "clicked" in mapping and click_from is None else "rating"


def rating_rule(ratings: pd.Series, click_from: float | None) -> float:
    """The lowest rating that is a click: the one given, or the usual one for these ratings."""
    if click_from is None and ratings.notna().any():
        return click_rule(ratings, scale_of(ratings.min(), ratings.max()))
    return checked_click_rule(click_from or 0)


def outcome_notes(mapping: Mapping[str, str], source: LabelSource, rule: float | None) -> list[str]:
    """How the rows are counted and labelled."""
    notes = []
    if "weight" in mapping:
        notes.append(f"Each row counts as many times as its '{mapping['weight']}' says.")
    if source == "clicked" and "impressions" in mapping:
        notes.append(
            f"'{mapping['impressions']}' is not used as a count, since each row has a click label. "
            "If a row stands for that many alike, map it to 'weight'."
        )
    if source == "rating":
        notes.append(f"A rating of {rule:g} or more counts as a click.")
    return notes
