"""Groups and gaps in plain words. Every sentence is plain text, to be escaped by whatever shows it."""

import re
from collections.abc import Iterable, Sequence

import pandas as pd

from adscore.data.groups import ALL, JOINER, THIRDS
from adscore.words import percent, points, signed

OTHERS = ("everyone else", "the other groups")
"""What the rest are called, where one group is set against them."""
GENDER = ("gender", "sex")
NOUNS = dict.fromkeys(["f", "female", "woman", "women"], "women") | dict.fromkeys(
    ["m", "male", "man", "men"], "men"
)


def people_with(attribute: str, group: str, other: str = "") -> str:
    """A group as the subject of a sentence. For everyone else, `other` is the group that they are not.

    >>> people_with("gender", "F"), people_with("sex × age × openness", "Male × > 30 × low")
    ('women', 'men aged over 30 with low openness')
    >>> people_with("country × hours", "UK × Part time"), people_with("format", "video")
    ('people whose country is UK and whose hours are Part time', 'people offered video ads')
    >>> people_with("job", "everyone else", "nurse"), people_with("age", "everyone else", "≤ 20")
    ('people whose job is not nurse', 'people other than those aged 20 or under')
    """
    if group in OTHERS:
        return _everyone_but(attribute, other) if other else group
    names = attribute.split(JOINER)
    noun, aged, levels, offered, facts = "people", "", [], [], []
    for name, value in zip(names, group.split(JOINER, len(names) - 1), strict=False):
        if name in GENDER and noun == "people" and value.lower() in NOUNS:
            noun = NOUNS[value.lower()]
        elif name == "age" and (years := re.fullmatch(r"(≤ |> )?(\d[\d.–-]*\+?)", value)):
            aged = " aged " + {"≤ ": "{} or under", "> ": "over {}", None: "{}"}[years[1]].format(years[2])
        elif name in ("category", "format"):
            offered.append(slice_name(value))
        elif value in THIRDS:
            levels.append(f"{value} {name}")
        else:
            facts.append(f"{_whose(name)} {value}")
    parts = [
        noun + aged,
        f"with {' and '.join(levels)}" * bool(levels),
        f"offered {' '.join(offered)} ads" * bool(offered),
        " and ".join(facts),
    ]
    return " ".join(filter(None, parts))


def _whose(name: str) -> str:
    is_plural = name.endswith("s") and not name.endswith(("ss", "us", "is", "os"))
    return f"whose {name} {'are' if is_plural else 'is'}"


def _everyone_but(attribute: str, group: str) -> str:
    left_out = people_with(attribute, group)
    if left_out == f"people {_whose(attribute)} {group}":
        return f"people {_whose(attribute)} not {group}"
    if left_out.startswith("people with") and JOINER not in attribute:
        return left_out.replace("with", "without", 1)
    return f"people other than {left_out.replace('people', 'those', 1)}"


def with_nouns(table: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """A table for a chart, with `women` and `men` in the place of codes for gender.

    >>> with_nouns(pd.DataFrame({"group": ["F", "M", "X"]}), ["gender"])["group"].tolist()
    ['women', 'men', 'X']
    """
    if len(by) != 1 or by[0] not in GENDER:
        return table
    columns = {name: table[name].tolist() for name in ("group", "reference") if name in table}
    nouns = {code: NOUNS.get(code.lower(), code) for codes in columns.values() for code in set(codes)}
    if len(set(nouns.values())) < len(nouns):  # Two codes for one noun would become one group.
        return table
    return table.assign(
        **{name: pd.array([nouns[code] for code in codes], "str") for name, codes in columns.items()}
    )


def slice_name(name: str) -> str:
    """A slice's name, which as a bare number would read badly."""
    return f"no. {name}" if name.isdigit() else name


def sentence(text: str, slices: Iterable[str] = ()) -> str:
    """A clause as a sentence, after the slices that it is about.

    >>> sentence("people differ", ["Books", "all"]), sentence("people differ")
    ('In Books, people differ.', 'People differ.')
    """
    where = ", ".join(slice_name(name) for name in dict.fromkeys(slices) if name != ALL)
    return f"In {where}, {text}." if where else f"{text[:1].upper()}{text[1:]}."


def most_exposed(exposure: pd.DataFrame, k: int) -> tuple[str, str]:
    """A headline and a detail on the categories or ads whose share of the top places is furthest from their clicks."""
    rows = exposure.dropna(subset="excess").sort_values("excess")
    if len(rows) < 2:
        return "There is nothing to compare.", "This takes clicks, and two or more categories or ads."
    most, least = (
        f"{slice_name(row['name'])} gets {percent(row['exposure_share'])} of the exposure for "
        f"{percent(row['click_share'])} of the clicks"
        for row in (rows.iloc[-1], rows.iloc[0])
    )
    return (
        f"In each person's top {k}, {most}.",
        f"That is the most above its clicks. At the other end, {least}. The chart has each share's 95% interval.",
    )


def amount(value: float, is_share: bool) -> str:
    """A metric's value: in per cent if it is a share."""
    return percent(value) if is_share else f"{value:.3g}".replace("-", "−")


def gap_figures(
    first: float, second: float, low: float, high: float, people: int, is_share: bool = True
) -> str:
    """The gap of a first value to a second one, with its interval and the people behind the first.

    >>> gap_figures(0.003, 0.018, -0.02, -0.01, 500)
    'a gap of −1.5 points (95% interval −2.0 to −1.0; 500 people)'
    """
    tiny = is_share and max(abs(low), abs(high)) < 0.005

    def write(gap: float) -> str:
        return points(gap) if is_share and not tiny else signed(gap * (100 if tiny else 1), ".2g")

    return (
        f"a gap of {write(first - second)}{' points' * is_share} "
        f"(95% interval {write(low)} to {write(high)}; {people:,} people)"
    )
