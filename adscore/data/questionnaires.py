"""Big Five questionnaires: their scoring keys, and which columns of a table are their items.

An item is given a name that says how it is scored: `tipi_3` in a known questionnaire, and
`openness_plus_q7` or `openness_minus_q8` under a user's own key. So a study needs no other record of its
questionnaire, and reads the same after it has been written.
"""

import csv
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from adscore.data.columns import TRAITS, tidy
from adscore.data.columns import key as bare
from adscore.errors import AmbiguousError, InputError
from adscore.words import listed

NO_QUESTIONNAIRE = "none"
"""The choice that scores no items, and leaves numbered columns such as `q1` as ordinary attributes."""
UNSCORED = "unscored_"
"""What starts the name of an item that has no key."""
FEWEST_ITEMS = 10
"""So many columns such as `q1`, `q2`, … may be a questionnaire, and are asked about."""

OwnKey: TypeAlias = tuple[tuple[str, str, bool], ...]
"""Each item's column, its trait, and whether it is reversed."""


@dataclass(frozen=True)
class Questionnaire:
    """A published questionnaire.

    Args:
        title: Its usual name.
        prefix: What our names of its items start with.
        scale: The lowest and highest answer, as published.
        key: The numbers of each trait's items, in the order of `TRAITS`. `R` marks a reversed item.
    """

    title: str
    prefix: str
    scale: tuple[float, float]
    key: tuple[str, str, str, str, str]

    @property
    def items(self) -> dict[str, "Item"]:
        """Its items in order, by our names."""
        by_number = {
            int(number.removesuffix("R")): Item(trait, number.endswith("R"), self)
            for trait, numbers in zip(TRAITS, self.key, strict=True)
            for number in numbers.split()
        }
        return {f"{self.prefix}_{number}": by_number[number] for number in sorted(by_number)}


class Item(NamedTuple):
    """How one question is scored.

    Args:
        trait: The trait that it measures.
        reversed: Whether agreeing means less of the trait.
        questionnaire: Where it is from, or None under a user's own key.
    """

    trait: str
    reversed: bool
    questionnaire: Questionnaire | None


# TIPI and IPIP-50 are published with emotional stability. Their keys are turned round here for neuroticism.
QUESTIONNAIRES = {
    "bfi10": Questionnaire("BFI-10", "bfi", (1, 5), ("5R 10", "3R 8", "1R 6", "2 7R", "4R 9")),
    "tipi": Questionnaire("TIPI", "tipi", (1, 7), ("5 10R", "3 8R", "1 6R", "2R 7", "4 9R")),
    "mini_ipip": Questionnaire(
        "Mini-IPIP",
        "mini_ipip",
        (1, 5),
        ("5 10R 15R 20R", "3 8R 13 18R", "1 6R 11 16R", "2 7R 12 17R", "4 9R 14 19R"),
    ),
    "bfi44": Questionnaire(
        "BFI-44",
        "bfi44",
        (1, 5),
        (
            "5 10 15 20 25 30 35R 40 41R 44",
            "3 8R 13 18R 23R 28 33 38 43R",
            "1 6R 11 16 21R 26 31R 36",
            "2R 7 12R 17 22 27R 32 37R 42",
            "4 9R 14 19 24R 29 34R 39",
        ),
    ),
    "ipip50": Questionnaire(
        "IPIP-50",
        "ipip50",
        (1, 5),
        (
            "5 10R 15 20R 25 30R 35 40 45 50",
            "3 8R 13 18R 23 28R 33 38R 43 48",
            "1 6R 11 16R 21 26R 31 36R 41 46R",
            "2R 7 12R 17 22R 27 32R 37 42 47",
            "4 9R 14 19R 24 29 34 39 44 49",
        ),
    ),
    "bfi2": Questionnaire(
        "BFI-2",
        "bfi2",
        (1, 5),
        (
            "5R 10 15 20 25R 30R 35 40 45R 50R 55R 60",
            "3R 8R 13 18 23R 28R 33 38 43 48R 53 58R",
            "1 6 11R 16R 21 26R 31R 36R 41 46 51R 56",
            "2 7 12R 17R 22R 27 32 37R 42R 47R 52 57",
            "4R 9R 14 19 24R 29R 34 39 44R 49R 54 59",
        ),
    ),
}
_ITEMS = {name: item for known in QUESTIONNAIRES.values() for name, item in known.items.items()}
_LENGTHS = {name: len(known.items) for name, known in QUESTIONNAIRES.items()}
_BY_STEM = {name.replace("_", ""): name for name in QUESTIONNAIRES}
_OWN_ITEM = re.compile(rf"({'|'.join(TRAITS)})_(plus|minus)_\w+")

_TRAIT_NAMES = {trait: trait for trait in TRAITS} | {
    "opennesstoexperience": "openness",
    "openmindedness": "openness",
    "intellect": "openness",
    "extroversion": "extraversion",
    "negativeemotionality": "neuroticism",
    "emotionalstability": "neuroticism",
}
_REVERSED = dict.fromkeys(("true", "yes", "y", "1", "r"), True) | dict.fromkeys(
    ("false", "no", "n", "0", "", "nan", "none", "<na>"), False
)

# A numbered column is a stem, a number, perhaps an R, and perhaps a range: `BFI 6R (1-5)`.
_NUMBERED = re.compile(
    r"(.*?)[\W_]*(\d{1,3})([\W_]*(?:r|rev|reversed))?(?:\s*[(\[]-?\d+ ?[-–] ?\d+[)\]])?\W*"
)
_GENERAL_STEM = re.compile(r"((mini)?ipip|bfi|tipi|big5|bigfive|personality).*|b5|ocean|ffm")
_PERSONALITY_STEM = re.compile(
    rf"{_GENERAL_STEM.pattern}|(neo(ffi|pir?)?|hexaco)\d*|({'|'.join(_TRAIT_NAMES)})(item|q)?"
)
_QUESTION_STEM = re.compile(r"q\d*|question\d*|item|answer")
_STEMS_BY_TRAIT = ({"e", "a", "c", "n", "o"}, {"ext", "agr", "csn", "est", "opn"})
"""Stems that are items only when all five are there."""
_SENTENCE = re.compile(r"iseemyselfas|iamsomeonewho")


def item_of(name: str) -> Item | None:
    """Look up how a column is scored. A column that is not a keyed item gives None.

    Args:
        name: Our name for the column.

    >>> item_of("tipi_6")[:2], item_of("openness_plus_q7")[:2], item_of("age")
    (('extraversion', True), ('openness', False), None)
    """
    if own := _OWN_ITEM.fullmatch(name):
        return Item(own[1], own[2] == "minus", None)
    return _ITEMS.get(name)


def is_item(name: str) -> bool:
    """Whether a column holds the answers to a question on personality, with a key or without.

    Args:
        name: Our name for the column.
    """
    return name.startswith(UNSCORED) or item_of(name) is not None


def items_by_trait(names: Iterable[str]) -> dict[str, list[str]]:
    """Group the items among some columns by trait. A trait that lacks one of its items is left out.

    Args:
        names: Our names for the columns.

    >>> items_by_trait(["age", "bfi_1", "bfi_6", "bfi_2"])
    {'extraversion': ['bfi_1', 'bfi_6']}
    """
    items = {name: item for name in names if (item := item_of(name))}
    known = {item.questionnaire for item in items.values()}
    lacking = {
        item.trait for name, item in _ITEMS.items() if item.questionnaire in known and name not in items
    }
    found = {trait: [name for name, item in items.items() if item.trait == trait] for trait in TRAITS}
    return {trait: names for trait, names in found.items() if names and trait not in lacking}


def checked_questionnaire(choice: Any) -> str | OwnKey | None:
    """Check a user's choice of questionnaire, and put it in the plain form that a schema keeps.

    Args:
        choice: None, `none`, a name in `QUESTIONNAIRES`, or a key. A key is a table with the columns `item`,
            `trait` and `reversed`, as a DataFrame, the path of a CSV file, or rows or their JSON.

    >>> checked_questionnaire("Mini-IPIP"), checked_questionnaire([("Q1", "Emotional stability", "no")])
    ('mini_ipip', (('Q1', 'neuroticism', True),))
    """
    if choice is None or (isinstance(choice, str) and bare(choice) == NO_QUESTIONNAIRE):
        return choice and NO_QUESTIONNAIRE
    if isinstance(choice, str) and bare(choice) in _BY_STEM:
        return _BY_STEM[bare(choice)]
    if isinstance(choice, str | os.PathLike):
        choice = _read_key(os.fspath(choice))
    rows = choice.to_dict("records") if hasattr(choice, "to_dict") else choice
    key = tuple(map(_key_row, rows)) if isinstance(rows, Iterable) else ()
    items = [tidy(item) for item, _, _ in key]
    if not key or len(set(items)) < len(items):
        raise InputError("A questionnaire's key needs one row for each item, and no item twice.")
    return key


def item_names(
    columns: Iterable[str], questionnaire: str | OwnKey | None = None, *, file: str = "The table"
) -> dict[str, str]:
    """Find the items among a table's columns, and give our name for each.

    Args:
        columns: The columns, as the file spells them.
        questionnaire: The user's choice, as `checked_questionnaire` gives it.
        file: What to call the table in an error.

    Raises:
        AmbiguousError: The columns could be one of several questionnaires, or none.

    >>> item_names(["age", "TIPI 01", "neo_7"])
    {'TIPI 01': 'tipi_1', 'neo_7': 'unscored_neo_7'}
    """
    columns = list(columns)
    series, items = _numbered_series(columns)
    if questionnaire == NO_QUESTIONNAIRE:
        keyed = {}
    elif isinstance(questionnaire, tuple):
        keyed = _by_own_key(columns, questionnaire, file)
    else:
        keyed = _by_known_key(series, items, questionnaire, file)
    keyed = keyed or {column: column for column in columns if _OWN_ITEM.fullmatch(column)}
    return keyed | {column: UNSCORED + tidy(column) for column in items if column not in keyed}


def _numbered_series(columns: list[str]) -> tuple[dict[str, dict[int, str]], list[str]]:
    """Each stem's columns by their numbers, and the columns whose names show that they are items."""
    series: dict[str, dict[int, str]] = defaultdict(dict)
    stems = {}
    for column in columns:
        if (match := _NUMBERED.fullmatch(str(column).casefold().strip())) and not _OWN_ITEM.fullmatch(column):
            stems[column] = bare(match[1])
            if not match[3]:  # A column such as `bfi_6r` may have been reversed already, so it is not scored.
                series[stems[column]].setdefault(int(match[2]), column)
    by_trait = {stem for five in _STEMS_BY_TRAIT if five <= set(stems.values()) for stem in five}
    items = [
        column
        for column in columns
        if stems.get(column) in by_trait
        or _PERSONALITY_STEM.fullmatch(stems.get(column, ""))
        or _SENTENCE.search(bare(column))
    ]
    return series, items


def _by_known_key(
    series: Mapping[str, Mapping[int, str]], items: list[str], chosen: str | None, file: str
) -> dict[str, str]:
    named = {stem: name for stem in series if (name := _named_by(stem, max(series[stem])))}
    if chosen is None:
        for stem, numbers in series.items():
            if not named and len(numbers) >= FEWEST_ITEMS:
                _ask_about(stem, numbers, file)
        stems = list(named)
    else:
        fitting = [stem for stem in series if set(series[stem]) == set(range(1, _LENGTHS[chosen] + 1))]
        stems = [stem for stem in named if named[stem] == chosen] or fitting
    if len(stems) > 1:
        both = " and ".join(_span(series[stem]) for stem in stems)
        raise InputError(
            f"{file} has more than one questionnaire: {both}. Choose one with `questionnaire`, give a key "
            "that names its columns, or remove the others."
        )
    if not stems and chosen and items:
        raise InputError(
            f"{file} lacks the {_LENGTHS[chosen]} items of {QUESTIONNAIRES[chosen].title}, numbered from 1. "
            f"It has: {listed(items)}. Choose another `questionnaire`, or give a key."
        )
    if not stems:
        return {}
    prefix = QUESTIONNAIRES[chosen or named[stems[0]]].prefix
    return {column: f"{prefix}_{number}" for number, column in series[stems[0]].items() if number}


def _ask_about(stem: str, numbers: Mapping[int, str], file: str) -> None:
    """Refuse a series of columns that may be items, or that may be those of a known questionnaire."""
    fitting = [name for name, length in _LENGTHS.items() if length == len(numbers) == max(numbers)]
    if not (_QUESTION_STEM.fullmatch(stem) or (fitting and _GENERAL_STEM.fullmatch(stem))):
        return
    titles = " or ".join(QUESTIONNAIRES[name].title for name in fitting) or "a personality questionnaire"
    choices = {QUESTIONNAIRES[name].title: name for name in fitting} | {"Score nothing": NO_QUESTIONNAIRE}
    raise AmbiguousError(
        f"{file}: the columns {_span(numbers)} could be {titles}, and the traits depend on how they are "
        f"scored. Set `questionnaire` to {''.join(f'{name}, ' for name in fitting)}a key of your own, "
        f"or {NO_QUESTIONNAIRE} to score nothing from them.",
        {label: {"questionnaire": name} for label, name in choices.items()},
    )


def _named_by(stem: str, last: int) -> str | None:
    """The questionnaire that a series of columns is, by its stem and its last number, if that is clear."""
    if stem in _BY_STEM:
        return _BY_STEM[stem] if last <= _LENGTHS[_BY_STEM[stem]] else None
    if stem in ("bfi", "b5") and last <= _LENGTHS["bfi10"]:
        return "bfi10"
    fitting = (name for name, length in _LENGTHS.items() if length == last and stem in ("bfi", "ipip"))
    return next((name for name in fitting if stem in name), None)


def _by_own_key(columns: list[str], key: OwnKey, file: str) -> dict[str, str]:
    spelt = {tidy(column): column for column in columns}
    lacking = [item for item, _, _ in key if tidy(item) not in spelt]
    if len(lacking) == len(key):
        return {}
    if lacking:
        raise InputError(f"{file} lacks these items of the key: {listed(lacking)}. Correct the key.")
    return {
        spelt[tidy(item)]: f"{trait}_{'minus' if reverse else 'plus'}_{tidy(item)}"
        for item, trait, reverse in key
    }


def _read_key(source: str) -> list[Any]:
    """The rows of a key, from their JSON or from the CSV file at a path."""
    try:
        if source.startswith("["):
            return json.loads(source)
        lines = Path(source).read_text("utf-8-sig").splitlines()
        lines = [line for line in lines if line.strip(" ,;\t")]
        return list(csv.DictReader(lines, dialect=csv.Sniffer().sniff("".join(lines[:1]), ",;\t")))
    except (OSError, ValueError, csv.Error) as error:
        raise InputError(
            f"There is no questionnaire '{source}', and no CSV file of that name can be read. Choose from: "
            f"{', '.join([*QUESTIONNAIRES, NO_QUESTIONNAIRE])}; or give a key as UTF-8 text."
        ) from error


def _key_row(row: Any) -> tuple[str, str, bool]:
    try:
        if isinstance(row, Mapping):
            cells = {bare(heading): cell for heading, cell in row.items()}
            row = cells["item"], cells["trait"], cells["reversed"]
        item, trait, mark = row
    except (KeyError, TypeError, ValueError):
        raise InputError("A questionnaire's key needs the columns `item`, `trait` and `reversed`.") from None
    if bare(trait) not in _TRAIT_NAMES:
        raise InputError(f"The key gives '{item}' the trait '{trait}'. Choose from: {', '.join(TRAITS)}.")
    reverse = _REVERSED.get(str(mark).strip().casefold().removesuffix(".0"))
    if reverse is None:
        raise InputError(f"The key has '{mark}' under `reversed` for '{item}'. Write yes or no.")
    return str(item), _TRAIT_NAMES[bare(trait)], reverse != (bare(trait) == "emotionalstability")


def _span(numbers: Mapping[int, str]) -> str:
    return f"'{numbers[min(numbers)]}' to '{numbers[max(numbers)]}'"
