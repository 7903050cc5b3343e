"""A study at a glance: who is in it, and how they responded."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from adscore.data.groups import AGE_BANDS, UNKNOWN, groups_of
from adscore.data.study import Study
from adscore.errors import InputError
from adscore.explore.means import category_means, response_column
from adscore.stats.arrays import evenly_spaced
from adscore.words import count

MAX_LEVELS = 11
"""Responses with more distinct values than this are counted in ranges."""


def summary(study: Study) -> str:
    """The study in one sentence."""
    kind = "rating" if study.has_ratings else "response"
    rule = "were clicks" if study.click_from is None else f"count as clicks ({study.click_from:g} or more)"
    answered, responses = study.responses["person"].nunique(), count(len(study.responses), kind)
    people = ("" if answered == len(study.people) else f"{answered:,} of ") + count(
        len(study.people), "person", "people"
    )
    ads, categories = (
        count(len(study.ads), "ad"),
        count(study.ads["category"].nunique(), "category", "categories"),
    )
    share = study.responses["clicked"].mean()
    return f"{people} gave {responses} to {ads} in {categories}, and {share:.1%} of them {rule}."


def click_rules(study: Study) -> list[float | None]:
    """The ratings from which a click could be counted, the study's own rule among them."""
    ratings = study.responses["rating"].dropna()
    levels = (
        ratings.unique()
        if ratings.nunique() <= MAX_LEVELS
        else ratings.quantile(np.linspace(0, 1, MAX_LEVELS))
    )
    rules = {float(level) for level in levels if level > ratings.min()}
    return (
        [None, *sorted(rules)] if study.click_from is None else [*sorted({*rules, float(study.click_from)})]
    )


def group_counts(
    study: Study, by: str | Sequence[str], age_bands: Sequence[float] = AGE_BANDS
) -> pd.DataFrame:
    """For each `group`: its `people`, their `share`, their `responses` and the `click_rate` of those."""
    groups = groups_of(study.people, by, age_bands)
    size = len(groups.categories)
    of_response = groups.codes[study.person_rows]
    people, responses = np.bincount(groups.codes, minlength=size), np.bincount(of_response, minlength=size)
    clicks = np.bincount(of_response, study.responses["clicked"], size)
    table = pd.DataFrame(
        {"group": groups.categories, "people": people, "share": people / people.sum(), "responses": responses}
    )
    return table.assign(click_rate=clicks / table["responses"])


def response_distribution(study: Study, by: str = "category") -> pd.DataFrame:
    """How the ratings, or else the clicks, fall in each `slice` of the ads, best-liked slice first.

    One row for each slice and `response` (text, lowest first): its `count`, its `share` of the slice,
    and the slice's `mean`.
    """
    if by not in study.ads:
        raise InputError(f"The ads of {study.name} have no `{by}` column. Add one, or choose `category`.")
    values = study.responses[response_column(study)].to_numpy(float, na_value=np.nan)
    known = ~np.isnan(values)
    of_ad, slices = pd.factorize(study.ads[by].astype(object).fillna(UNKNOWN))
    part = of_ad[study.ad_rows][known]
    level, names = _levels(values[known], study.has_ratings)
    counts = np.bincount(part * len(names) + level, minlength=len(slices) * len(names)).reshape(
        len(slices), -1
    )
    totals = np.where(counts.any(axis=1), counts.sum(axis=1), np.nan)
    table = pd.DataFrame(
        {
            "slice": slices.astype(str).repeat(len(names)),
            "response": names * len(slices),
            "count": counts.ravel(),
            "share": (counts / totals[:, None]).ravel(),
            "mean": (np.bincount(part, values[known], len(slices)) / totals).repeat(len(names)),
        }
    )
    return table.dropna().sort_values("mean", ascending=False, kind="stable", ignore_index=True)


def response_matrix(study: Study, max_people: int = 200, max_categories: int = 50) -> pd.DataFrame:
    """Mean rating, or else click rate: people down, keenest first, and categories across, best-liked first.

    A larger study gives its most-answered categories, and people evenly spaced from keenest to least keen.
    """
    means = category_means(study)
    means = means[means.count().nlargest(max_categories).index].dropna(how="all")
    people = means.mean(axis=1).sort_values(ascending=False, kind="stable").index
    categories = means.mean().sort_values(ascending=False, kind="stable").index
    return means.loc[people[evenly_spaced(len(people), max_people)], categories]


def _levels(values: np.ndarray, ratings: bool) -> tuple[np.ndarray, list[str]]:
    """Each response's level, and the levels' names."""
    if not ratings:
        return values.astype(int), ["not clicked", "clicked"]
    level, distinct = pd.factorize(values, sort=True)
    if len(distinct) <= MAX_LEVELS:
        return level, [f"{value:g}" for value in distinct]
    edges = np.linspace(distinct[0], distinct[-1], MAX_LEVELS)
    return np.digitize(values, edges[1:-1]), [f"{low:.4g} to {high:.4g}" for low, high in pairwise(edges)]
