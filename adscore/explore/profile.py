"""Everything that a study knows about one person."""

from dataclasses import dataclass
from itertools import zip_longest

import pandas as pd

from adscore.data.groups import UNKNOWN
from adscore.data.study import CAPTIONS, PICTURES, Study, split_list
from adscore.errors import InputError
from adscore.explore.means import category_means


@dataclass(frozen=True, eq=False)
class PersonProfile:
    """One person."""

    summary: str
    attributes: pd.DataFrame
    """`attribute` and `value`, as text."""
    preferences: dict[str, list[str]]
    """The lists that the person filled in."""
    pictures: pd.DataFrame
    """`liked` (true or false), `image` (a name in `study.images`) and `caption`; either may be empty."""
    categories: pd.DataFrame
    """Favourite first: `category`, their `mean` rating (or click rate), and that of `everyone`."""


def person_profile(study: Study, person: str) -> PersonProfile:
    """The profile of the person with this id."""
    row = person_row(study, person)
    means = category_means(study)
    categories = pd.DataFrame({"mean": means.loc[person], "everyone": means.mean()}).dropna()
    categories = categories.sort_values("mean", ascending=False, kind="stable").reset_index()
    attributes = [(name, _text(row[name])) for name in study.attributes]
    return PersonProfile(
        summary=_summary(study, person),
        attributes=pd.DataFrame(attributes, columns=["attribute", "value"]),
        preferences={name: items for name in study.preferences if (items := split_list(row[name]))},
        pictures=_pictures(study, row),
        categories=categories,
    )


def persona_choices(study: Study, most: int = 100) -> dict[str, list[object]]:
    """For each attribute, its commonest values in order: what a persona can be built from."""
    return {
        name: sorted(study.people[name].value_counts().index[:most].tolist()) for name in study.attributes
    }


def person_row(study: Study, person: str) -> pd.Series:
    """The person's row in the table of people."""
    rows = study.people[study.people["person"] == person]
    if rows.empty:
        example = study.people["person"].iloc[0]
        raise InputError(
            f"{study.name} has no person '{person}'. Choose one of its ids, such as '{example}'."
        )
    return rows.iloc[0]


def _summary(study: Study, person: str) -> str:
    clicked = study.responses["clicked"]
    own = clicked[study.responses["person"] == person]
    if own.empty:
        return "This person responded to no ads."
    return (
        f"This person clicked {own.sum():,} of {len(own):,} ads ({own.mean():.1%}), "
        f"against {clicked.mean():.1%} for the whole study."
    )


def _pictures(study: Study, row: pd.Series) -> pd.DataFrame:
    rows = [
        (liked, image if image in study.images else "", caption)
        for liked, images, captions in zip((True, False), PICTURES, CAPTIONS, strict=True)
        for image, caption in zip_longest(
            split_list(row.get(images)), split_list(row.get(captions)), fillvalue=""
        )
    ]
    return pd.DataFrame([row for row in rows if any(row[1:])], columns=["liked", "image", "caption"])


def _text(value: object) -> str:
    if pd.isna(value):
        return UNKNOWN
    return f"{value:.15g}" if isinstance(value, float) else str(value)
