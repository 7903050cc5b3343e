"""Answer scales: the click rule of ratings, and traits from reversed or single answers."""

import math
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from adscore.data import values
from adscore.data.columns import STABILITY
from adscore.data.study import BFI_ITEMS, TRAITS
from adscore.errors import InputError

ANSWERS = (*TRAITS, STABILITY, *BFI_ITEMS)
BFI_KEY = {
    "openness": ("bfi_10", "bfi_5"),
    "conscientiousness": ("bfi_8", "bfi_3"),
    "extraversion": ("bfi_6", "bfi_1"),
    "agreeableness": ("bfi_2", "bfi_7"),
    "neuroticism": ("bfi_9", "bfi_4"),
}
"""Each trait's plain item and reversed item."""
_WORDINGS = (
    ("disagree strongly", "strongly disagree"),
    ("disagree a little", "disagree", "somewhat disagree"),
    ("neither agree nor disagree", "neutral"),
    ("agree a little", "agree", "somewhat agree"),
    ("agree strongly", "strongly agree"),
)
_AGREEMENT = {words: str(answer) for answer, wordings in enumerate(_WORDINGS, 1) for words in wordings}


def answers(name: str, cells: pd.Series, column: str, file: str) -> pd.Series:
    """One of ANSWERS as numbers. A questionnaire item may be in words, from `Disagree strongly` up."""
    if name not in BFI_ITEMS:
        return values.numbers(cells, column, file)
    if not pd.api.types.is_numeric_dtype(cells):
        cells = values.text(cells)
        cells = cells.str.lower().map(_AGREEMENT).astype("str").fillna(cells)
    read = values.numbers(cells, column, file)
    problem = "is not a BFI-10 answer. Use 1 to 5 or -2 to 2, and leave the cell empty for no answer."
    values.refuse((read < -3) | (read > 7), cells, column, file, problem)
    return read


def read_ratings(cells: pd.Series, column: str, file: str) -> pd.Series:
    """Ratings as numbers. A code such as 99 or −1 among stars is refused: it would move the click rule."""
    ratings = values.numbers(cells, column, file)
    distinct = ratings.dropna().unique()
    usual = distinct[(distinct >= 0) & (distinct <= 10)]
    stray = distinct[(distinct < 0) | (distinct > 20)]
    if len(distinct) - len(usual) <= 2 < len(usual) and usual.max() >= 4:
        problem = "is far from the other ratings. Correct it, or leave the cell empty if it means not rated."
        values.refuse(ratings.isin(stray), cells, column, file, problem)
    return ratings


def scale_of(low: float, high: float) -> tuple[float, float]:
    """The smallest usual scale that holds answers from `low` to `high`.

    >>> scale_of(2, 4), scale_of(1, 6.5), scale_of(-2, 1)
    ((1.0, 5.0), (1.0, 7.0), (-2.0, 2.0))
    """
    if low < 0:
        reach = float(math.ceil(max(-low, high)))
        return -reach, reach
    if high <= 1 and low < 1:
        return 0.0, 1.0
    top = next((top for top in (5, 7, 10, 100) if high <= top), math.ceil(high))
    return float(low >= 1 and top <= 10), float(top)


def click_rule(ratings: pd.Series, scale: tuple[float, float]) -> float:
    """The lowest rating above the scale's midpoint."""
    middle = scale[0] / 2 + scale[1] / 2
    above = ratings[ratings > middle]
    whole = (ratings.dropna() % 1 == 0).all()
    return float(math.floor(middle) + 1 if whole or above.empty else above.min())


def checked_click_rule(click_from: float) -> float:
    """A click rule that a user gave."""
    if not isinstance(click_from, int | float | np.number) or not math.isfinite(click_from):
        raise InputError(f"The click rule must be a rating, such as 4, not '{click_from}'.")
    return float(click_from)


def derivable(columns: Collection[str]) -> dict[str, Sequence[str]]:
    """The traits that are not among the columns but that `add_traits` gives, each with the columns it needs."""
    sources: dict[str, Sequence[str]] = {} if "bfi_11" in columns else {**BFI_KEY}
    sources |= {"neuroticism": [STABILITY]} if STABILITY in columns else {}
    return {
        trait: parts
        for trait, parts in sources.items()
        if trait not in columns and set(parts) <= set(columns)
    }


def add_traits(table: pd.DataFrame, like: pd.DataFrame | None = None) -> tuple[pd.DataFrame, list[str]]:
    """The table with every trait that its other columns give, and notes on how.

    `like` holds more people who answered on the same scales.
    """
    tables, notes = [table] if like is None else [table, like], []
    if "bfi_11" in table:
        table = table.loc[:, ~table.columns.str.fullmatch("bfi_[0-9]+")]
        notes.append(
            "Left out the questionnaire's items, which are more than BFI-10's. Give trait scores instead."
        )
    if STABILITY in table and "neuroticism" in table:
        table = table.drop(columns=STABILITY)
        notes.append("Left out emotional stability, since neuroticism is given.")
    elif STABILITY in table:
        low, high = _shared_scale(tables, (*TRAITS, STABILITY))
        table = table.assign(**{STABILITY: low + high - table[STABILITY]})
        table = table.rename(columns={STABILITY: "neuroticism"})
        notes.append(f"Neuroticism is emotional stability reversed, on a scale of {low:g} to {high:g}.")
    scorable = list(derivable(table.columns))
    if scorable:
        low, high = _shared_scale(tables, BFI_ITEMS)
        low, high = (0, 4) if (low, high) == (0, 5) else (low, high)
        for trait in scorable:
            plain, reverse = BFI_KEY[trait]
            table = table.assign(**{trait: (table[plain] + (low + high - table[reverse])) / 2})
        notes.append(f"Scored {', '.join(scorable)} from BFI-10 answers on a scale of {low:g} to {high:g}.")
    return table, notes


def _shared_scale(tables: Sequence[pd.DataFrame], names: Sequence[str]) -> tuple[float, float]:
    ends = pd.Series([end for t in tables for n in names if n in t for end in (t[n].min(), t[n].max())])
    return scale_of(ends.min(), ends.max()) if ends.notna().any() else (1.0, 5.0)
