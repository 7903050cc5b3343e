"""The Big Five in a study: their spread, how well they were measured, and one person's place."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from adscore.data.groups import AGE_BANDS, groups_of
from adscore.data.scales import BFI_KEY
from adscore.data.study import Study
from adscore.errors import InputError
from adscore.explore.profile import person_row

NEEDS_TRAITS = (
    "To study personality, add Big Five columns to the people table (openness, conscientiousness, "
    "extraversion, agreeableness, neuroticism), or the BFI-10 answers bfi_1 to bfi_10."
)
EVERYONE = "everyone"
MAX_BARS = 15


@dataclass(frozen=True, eq=False)
class TraitDistributions:
    """Each trait's scores in each group. Both tables have `trait` and `group`."""

    histogram: pd.DataFrame
    """Each bar's `score` (its centre), its `people`, and their `share` of the group."""
    summary: pd.DataFrame
    """`people`, `mean`, `sd`, `min`, `q1`, `median`, `q3` and `max`."""


def trait_scores(study: Study) -> pd.DataFrame:
    """The traits that anyone has a score for, by person."""
    scores = study.people.set_index("person")[study.traits].astype(float).dropna(axis=1, how="all")
    if scores.empty:
        raise InputError(f"{study.name} has no personality scores. {NEEDS_TRAITS}")
    return scores


def trait_distributions(
    study: Study, by: str | Sequence[str] | None = None, age_bands: Sequence[float] = AGE_BANDS
) -> TraitDistributions:
    """The traits of the one group `everyone`, or of each group of `by`."""
    scores = trait_scores(study)
    groups = groups_of(study.people, by, age_bands) if by else pd.Categorical([EVERYONE] * len(scores))
    histograms, summaries = {}, {}
    for trait in scores:
        known = scores[trait].notna().to_numpy()
        table = pd.DataFrame({"group": groups[known], "score": scores[trait].to_numpy()[known]})
        summaries[trait] = table.groupby("group")["score"].describe()
        people = pd.crosstab(table["group"], _bars(table["score"])).stack()
        histograms[trait] = pd.DataFrame(
            {"people": people, "share": people / people.groupby("group").transform("sum")}
        )
    names = {"count": "people", "std": "sd", "25%": "q1", "50%": "median", "75%": "q3"}
    histogram, summary = (
        pd.concat(tables, names=["trait"])
        .reset_index()
        .rename(columns=names)
        .astype({"group": "str", "people": int})
        for tables in (histograms, summaries)
    )
    return TraitDistributions(histogram, summary)


def item_agreement(study: Study) -> pd.DataFrame:
    """How far each trait's two BFI-10 answers agree; no rows where the study lacks the answers.

    `trait`, its `item` and `reversed_item`, `people`, the answers' correlation `r` after reversal,
    the Spearman–Brown `reliability` of their mean, and a `reading` of it in a word or two.
    """
    rows = []
    for trait, (plain, reverse) in BFI_KEY.items():
        if plain in study.people and reverse in study.people:
            answers = study.people[[plain, reverse]].astype(float).dropna()
            r = -answers.corr(min_periods=3).iloc[0, 1]
            reliability = 0.0 if r <= 0 else 2 * r / (1 + r)
            rows.append((trait, plain, reverse, len(answers), r, reliability, _reading(r, reliability)))
    return pd.DataFrame(
        rows, columns=["trait", "item", "reversed_item", "people", "r", "reliability", "reading"]
    )


def trait_percentiles(study: Study, person: str) -> pd.DataFrame:
    """For a radar: each `trait`, the person's `score`, and its `percentile` (0 to 100; ties count half)."""
    scores = trait_scores(study)
    own = person_row(study, person)[scores.columns].astype(float)
    percentile = 100 * (scores.lt(own).sum() + scores.eq(own).sum() / 2) / scores.count()
    table = pd.DataFrame({"score": own, "percentile": percentile.where(own.notna())})
    return table.rename_axis("trait").reset_index()


def _bars(scores: pd.Series) -> pd.Series:
    """Each score's bar: the score itself where there are few, else the centre of its range."""
    if scores.nunique() <= MAX_BARS:
        return scores
    edges = np.linspace(scores.min(), scores.max(), MAX_BARS + 1)
    centres = (edges[:-1] + edges[1:]) / 2
    return pd.Series(centres[np.digitize(scores, edges[1:-1])], name=scores.name)


def _reading(r: float, reliability: float) -> str:
    if np.isnan(r):
        return "undefined"
    if r < 0:
        return "items disagree"
    return "good" if reliability >= 0.7 else "moderate" if reliability >= 0.5 else "weak"
