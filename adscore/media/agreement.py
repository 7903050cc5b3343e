"""How far two readings of the same ad images agree, beside what takes no reading at all."""

import re
from collections import Counter
from collections.abc import Callable
from math import nan
from typing import Any

import pandas as pd

from adscore.errors import InputError

COLUMNS = ["reading", "measure", "ads", "value", "constant", "shuffled"]


def _words(cell: Any) -> set[str]:
    return set() if pd.isna(cell) else set(re.findall(r"[^\W_]+", str(cell).casefold()))


# Every measure turns a cell into a set, and divides the matches by the size of our sets or the reference's.
_MEASURES: list[tuple[str, str, Callable[[Any], set[Any]], bool]] = [
    ("text", "word precision", _words, True),
    ("text", "word recall", _words, False),
    ("faces", "same count", lambda count: {count}, True),
    ("faces", "same on any face", lambda count: {count > 0}, True),
    ("faces", "any-face precision", lambda count: {True} if count else set(), True),
    ("faces", "any-face recall", lambda count: {True} if count else set(), False),
    ("objects", "word precision", _words, True),
    ("objects", "word recall", _words, False),
    ("labels", "word precision", _words, True),
    ("labels", "word recall", _words, False),
]


def agreement(ads: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    """Compare annotated `ads` with a `reference` that has `ad` and any of the four annotation columns.

    One row per reading and measure, pooled over the `ads` that both tables cover. Beside `value` stand
    two baselines: `constant` gives every ad the reference's commonest answer (its commonest words, as
    many as it has for an average ad), and `shuffled` is our readings dealt to the ads at random.
    A blank reference cell means no words; 0/0 is NaN.
    """
    ours, theirs = _by_ad(ads, "The ads table"), _by_ad(reference, "The reference")
    shared = ours.index.intersection(theirs.index)
    if shared.empty:
        raise InputError("The reference shares no `ad` with the study. Use the same ad ids in both.")
    rows = []
    for reading, measure, as_set, of_ours in _MEASURES:
        if reading in ours and reading in theirs:
            pairs = pd.DataFrame({"ours": ours.loc[shared, reading], "theirs": theirs.loc[shared, reading]})
            pairs = pairs.dropna(subset=["ours", "theirs"] if reading == "faces" else ["ours"])
            found, expected = ([as_set(cell) for cell in pairs[side]] for side in pairs)
            rows.append([reading, measure, len(pairs), *_scores(found, expected, of_ours)])
    if not rows:
        raise InputError(
            "The ads and the reference share none of the columns `text`, `faces`, `objects` and `labels`. "
            "Read the images first, and give the reference's columns these names."
        )
    return pd.DataFrame(rows, columns=COLUMNS)


def _by_ad(table: pd.DataFrame, name: str) -> pd.DataFrame:
    if "ad" not in table or table["ad"].duplicated().any():
        raise InputError(f"{name} needs an `ad` column with each ad once.")
    table = table.set_index(table["ad"].astype(str))
    if "faces" in table:
        try:
            table["faces"] = pd.to_numeric(table["faces"])
        except ValueError as error:
            raise InputError(f"{name} needs counts in its `faces` column: {error}.") from error
    return table


def _scores(found: list[set[Any]], expected: list[set[Any]], of_ours: bool) -> tuple[float, float, float]:
    """The measure for our readings, the constant answer, and our readings shuffled (its exact mean)."""
    if not found:
        return nan, nan, nan
    ads = len(found)
    ours, theirs = (Counter(item for items in side for item in items) for side in (found, expected))
    commonest = [count for _, count in theirs.most_common(max(1, round(theirs.total() / ads)))]

    def share(matches: float, answers: int) -> float:
        total = answers if of_ours else theirs.total()
        return matches / total if total else nan

    return (
        share(sum(len(a & b) for a, b in zip(found, expected, strict=True)), ours.total()),
        share(sum(commonest), len(commonest) * ads),
        share(sum(count * theirs[item] for item, count in ours.items()) / ads, ours.total()),
    )
