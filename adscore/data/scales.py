"""Answer scales: the click rule of ratings, codes for no answer, and traits scored from answers."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from adscore.data import values
from adscore.data.columns import STABILITY, TRAITS
from adscore.data.questionnaires import UNSCORED, item_of, items_by_trait
from adscore.data.schema import for_column
from adscore.errors import AmbiguousError, InputError
from adscore.words import count, listed

Scale: TypeAlias = tuple[float, float]
Codes: TypeAlias = Mapping[str, Collection[float]]

MISSING_CODES = (0, -1, -9, -98, -99, -999, 98, 99, 999)
"""What surveys write for no answer. Each is a code only where the other values show that it is no answer."""
ITEM_CODES = (*MISSING_CODES, 9)
USUAL_SCALES = ((1, 5), (1, 6), (1, 7), (1, 10), (0, 4), (0, 6), (0, 10), (-3, 3))
ANSWERED_SHARE = 0.8
"""A person has a trait's score when they answered this share of its items."""
MANY_ANSWERS = 50
"""Among so many answers, one that nobody gave is taken not to be on the scale."""
MANY_VALUES = 20

_STRENGTHS = {
    **dict.fromkeys(("a little", "slightly", "somewhat"), 1),
    **dict.fromkeys(("", "moderately", "mostly"), 2),
    **dict.fromkeys(("strongly", "very", "a lot", "completely", "totally"), 3),
}
"""How far from the middle of a seven-point scale each adverb is."""
_SIDES = {"disagree": -1, "inaccurate": -1, "agree": 1, "accurate": 1}
_NO_ANSWER = ("don't know", "do not know", "no answer", "not applicable", "prefer not to answer")


def codes_in(numbers: pd.Series) -> list[float]:
    """Find the codes for no answer among scores on an unknown scale. Only the distinct values matter.

    Args:
        numbers: The scores.

    >>> codes_in(pd.Series([1, 3, 5, 0, -99])), codes_in(pd.Series([-1, 0, 1.5, 2]))
    ([0, -99], [])
    """
    distinct = numbers.dropna().unique()
    others = distinct[~np.isin(distinct, MISSING_CODES)]
    if not len(others):
        return []
    low, high, many = others.min(), others.max(), len(others) >= MANY_VALUES

    def is_code(code: float) -> bool:
        if code == 0:  # The others fill a scale of 1 to 5 or 1 to 7, or stop well short of zero.
            return low >= 1 and (math.ceil(high) in (5, 7) or (many and low >= high / 6))
        if code == -1:  # A scale that has −1 is centred on zero, and these values are not.
            return low > 0 and (high > 3 or many)
        if code < 0:
            return code < 2 * min(low, 0) and (low > 0 or code < -high)
        return high <= code / 9 or (many and high <= 0.8 * code)

    return [code for code in MISSING_CODES if code in distinct and is_code(code)]


def read_ratings(cells: pd.Series, column: str, file: str) -> pd.Series:
    """Read ratings as numbers. A code such as 99 or −1 among them is refused, and 0 is a rating.

    Args:
        cells: The ratings as they were read.
        column: What to call their column in an error.
        file: What to call their table in an error.
    """
    ratings = values.numbers(cells, column, file)
    distinct = ratings.dropna().unique()
    usual = distinct[(distinct >= 0) & (distinct <= 10)]
    stray = [code for code in codes_in(pd.Series(distinct)) if code]
    if len(distinct) - len(usual) <= 2 < len(usual) and usual.max() >= 4:
        stray += distinct[(distinct < 0) | (distinct > 20)].tolist()
    if stray:
        problem = "is far from the other ratings. Correct it, or leave the cell empty if it means not rated."
        values.refuse(ratings.isin(stray), cells, column, file, problem)
    return ratings


def scale_of(low: float, high: float) -> Scale:
    """Find the smallest usual scale that holds some answers.

    Args:
        low: The lowest answer.
        high: The highest answer.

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


def click_rule(ratings: pd.Series, scale: Scale) -> float:
    """Find the lowest rating above the middle of a scale. Whole stars count from 1, even if some are 0.

    Args:
        ratings: The ratings.
        scale: Their lowest and highest possible values.
    """
    whole = (ratings.dropna() % 1 == 0).all()
    low = 1 if whole and tuple(scale) in ((0, 5), (0, 7)) else scale[0]
    middle = low / 2 + scale[1] / 2
    above = ratings[ratings > middle]
    return float(math.floor(middle) + 1 if whole or above.empty else above.min())


def derivable(columns: Collection[str]) -> dict[str, Sequence[str]]:
    """List the traits that `add_traits` would add to a table, each with the columns that it comes from.

    Args:
        columns: Our names for the table's columns.
    """
    sources: dict[str, Sequence[str]] = {**items_by_trait(columns)}
    if STABILITY in columns:
        sources["neuroticism"] = [STABILITY]
    return {trait: parts for trait, parts in sources.items() if trait not in columns}


def add_traits(
    table: pd.DataFrame,
    like: pd.DataFrame | None = None,
    *,
    scale: Scale | None = None,
    missing: Codes | None = None,
    file: str = "The table",
) -> tuple[pd.DataFrame, list[str]]:
    """Read a table's traits and answers as numbers, and add every trait that they give.

    Codes for no answer become empty cells, and items without a key are left out.

    Args:
        table: People under our column names, with their items and traits as they were read.
        like: People who have been read already, and who answered on the same scales.
        scale: The lowest and highest answer to an item. By default the answers show it.
        missing: For any column, its codes for no answer, in place of the usual ones.
        file: What to call the table in an error.

    Returns:
        The table, and notes on what was done.
    """
    like = pd.DataFrame() if like is None else like
    notes = []
    if unscored := [name for name in table if name.startswith(UNSCORED)]:
        table = table.drop(columns=unscored)
        notes.append(
            f"Left out {count(len(unscored), 'personality item')} with no key in use "
            f"({listed((name.removeprefix(UNSCORED) for name in unscored), 3)}). "
            "To score them, give a key as `questionnaire`."
        )
    table, score_notes = _read_scores(table, like, missing or {}, file)
    table, item_notes = _score_items(table, like, scale, missing or {}, file)
    return table, [*notes, *score_notes, *item_notes]


def _read_scores(
    table: pd.DataFrame, like: pd.DataFrame, missing: Codes, file: str
) -> tuple[pd.DataFrame, list[str]]:
    """Read the trait scores that a table has, and turn emotional stability into neuroticism."""
    names = [name for name in (*TRAITS, STABILITY) if name in table]
    if not names:
        return table, []
    scores, known = _as_numbers(table[names], file), _pooled(like.filter(TRAITS))
    usual = set(codes_in(pd.concat([_pooled(scores), known]))) - set(known)
    scores, notes = _without_codes(scores, usual, missing)
    table = table.assign(**scores)
    if STABILITY in table and "neuroticism" in table:
        return table.drop(columns=STABILITY), [
            *notes,
            "Left out emotional stability, since neuroticism is given.",
        ]
    if STABILITY in table:
        given = pd.concat([_pooled(scores), known])
        low, high = scale_of(given.min(), given.max()) if len(given) else (1, 5)
        table = table.assign(**{STABILITY: low + high - table[STABILITY]})
        table = table.rename(columns={STABILITY: "neuroticism"})
        notes.append(f"Neuroticism is emotional stability reversed, on a scale of {low:g} to {high:g}.")
    return table, notes


def _score_items(
    table: pd.DataFrame, like: pd.DataFrame, scale: Scale | None, missing: Codes, file: str
) -> tuple[pd.DataFrame, list[str]]:
    """Read a table's items, and score each trait that it lacks as the mean of the trait's items."""
    items = {name: item for name in table if (item := item_of(name))}
    if not items:
        return table, []
    questionnaire = next(iter(items.values())).questionnaire
    title, published = (questionnaire.title, questionnaire.scale) if questionnaire else ("keyed", (1, 5))
    codes = set(ITEM_CODES)
    if len(_pooled(earlier := like.filter(list(items)))):
        # Among a few new people, 0 and −1 are as likely to be answers on another scale.
        scale, codes = scale or _scale_shown_by(earlier, published), codes - {0, -1}
    cells, scale = _without_words(table[list(items)], scale, published, file)
    given, notes = _without_codes(_as_numbers(cells, file), (), missing)
    scale = scale or _scale_shown_by(given, published)
    wanted = {trait: names for trait, names in items_by_trait(items).items() if trait not in table}
    if scale is None and not wanted:
        return table.assign(**given), notes
    if scale is None:
        raise _which_scale(np.unique(_pooled(given)), f"{file}: the {title} answers")
    low, high = scale
    given, more = _without_codes(given, [code for code in codes if not low <= code <= high], missing)
    problem = (
        f"is outside the scale. Give answers from {low:g} to {high:g} and leave the cell empty for no answer, "
        "or set `answer_scale`."
    )
    for name in given:
        values.refuse((given[name] < low) | (given[name] > high), given[name], name, file, problem)
    keyed = given.assign(**{name: low + high - given[name] for name, item in items.items() if item.reversed})
    scores = {
        trait: keyed[names].mean(axis=1).where(keyed[names].notna().mean(axis=1) >= ANSWERED_SHARE)
        for trait, names in wanted.items()
    }
    notes += more
    if scores:
        notes.append(f"Scored {', '.join(scores)} from {title} answers on a scale of {low:g} to {high:g}.")
    if partial := sorted({item.trait for item in items.values()} - {*scores, *table}):
        notes.append(f"Did not score {', '.join(partial)}, as some of the {title} items have no column.")
    return table.assign(**given, **scores), notes


def _scale_shown_by(given: pd.DataFrame, published: Scale) -> Scale | None:
    """The scale of some answers, whatever codes are among them. None if they could be on several."""
    pooled = _pooled(given.drop_duplicates())
    seen = set(pooled[pooled.between(-3, 8)])
    if not seen:
        return published
    low, high, many = min(seen), math.ceil(max(seen)), len(pooled) >= MANY_ANSWERS
    if low <= 0 and high <= 3:
        return (-2, 2) if low >= -2 and high <= 2 else (-3, 3) if low <= -2 and high == 3 else None
    if 0 in seen and high in (4, 6):
        return (0, 4) if many and high == 4 else None
    if high <= 5:
        return (1, 5) if many and high == 5 else published
    return (1, 7) if high <= 7 and (published == (1, 7) or {6, 7} <= seen) else None


def _which_scale(seen: np.ndarray, subject: str) -> AmbiguousError:
    """The question to ask of answers that do not show their scale, with the scales that could hold them."""
    answers = seen[~np.isin(seen, ITEM_CODES)]
    fitting = [(low, high) for low, high in USUAL_SCALES if ((answers >= low) & (answers <= high)).all()]
    return AmbiguousError(
        f"{subject} have the values {listed(f'{value:g}' for value in seen)}, which do not show their scale. "
        "Set `answer_scale` to the lowest and highest answer, such as 1, 5, and list any codes for no answer "
        "under `missing`.",
        {f"Answers run from {low} to {high}": {"answer_scale": (low, high)} for low, high in fitting},
    )


def _without_words(
    cells: pd.DataFrame, scale: Scale | None, published: Scale, file: str
) -> tuple[pd.DataFrame, Scale | None]:
    """Put numbers for answers such as `Agree a little`. Also gives the scale, if it is known by now."""
    texts = cells.select_dtypes(exclude="number").apply(lambda column: values.text(column).str.lower())
    written = set(_pooled(texts))
    words = {text: meaning for text in written if (meaning := _meaning(text))}
    numbers: dict[str, str | None] = dict.fromkeys(_NO_ANSWER)
    numbers |= {text: match[1] for text in written if (match := re.match(r"(-?\d+)\W+[a-z]", text))}
    if words:
        levels = {(side, _STRENGTHS[adverb]) for side, adverb in words.values()}
        if len(levels) < len(set(words.values())):
            raise InputError(
                f"{file}: the order of the answers {listed(sorted(words))} is not clear. Give them as numbers."
            )
        seven = "6" in written or any({(side, 1), (side, 2)} <= levels for side in (-1, 1))
        scale = scale or ((1, 7) if seven else published)
        steps = (scale[1] - scale[0]) / 2
        if steps not in ((3,) if seven else (2, 3)):
            raise InputError(
                f"{file}: the answers {listed(sorted(words))} do not fit a scale of {scale[0]:g} to "
                f"{scale[1]:g}. Give them as numbers."
            )
        for text, (side, adverb) in words.items():
            distance = _STRENGTHS[adverb] if steps == 3 else max(_STRENGTHS[adverb] - 1, 1)
            numbers[text] = f"{scale[0] + steps + side * distance:g}"
    return cells.assign(**{name: texts[name].replace(numbers) for name in texts}), scale


def _meaning(text: str) -> tuple[int, str] | None:
    """An answer's side (−1, 0 or 1) and its adverb, or None if it is not such an answer."""
    if text.startswith(("neither", "neutral")):
        return 0, ""
    for word, side in _SIDES.items():
        if word in text.split() and (adverb := text.replace(word, "").strip()) in _STRENGTHS:
            return side, adverb
    return None


def _without_codes(
    numbers: pd.DataFrame, usual: Collection[float], missing: Codes
) -> tuple[pd.DataFrame, list[str]]:
    """Empty the cells that hold a column's own codes, or the usual ones where it has none."""
    own = {name: for_column(missing, name) for name in numbers}
    coded = numbers.isin({name: list(usual if codes is None else codes) for name, codes in own.items()})
    if not coded.any(axis=None):
        return numbers, []
    codes = listed(f"{code:g}" for code in np.unique(_pooled(numbers.where(coded))))
    note = (
        f"Read {codes} as no answer in {listed(numbers.columns[coded.any()], 5)}; `missing` sets other codes."
    )
    return numbers.mask(coded), [note]


def _as_numbers(cells: pd.DataFrame, file: str) -> pd.DataFrame:
    return pd.DataFrame({name: values.numbers(cells[name], name, file) for name in cells})


def _pooled(table: pd.DataFrame) -> pd.Series:
    """Every cell of a table that has a value."""
    return pd.Series(table.to_numpy().ravel()).dropna()
