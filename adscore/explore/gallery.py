"""Each ad's record, to browse."""

from collections.abc import Collection

import pandas as pd

from adscore.data.study import Study

ORDERS = {
    "Most clicked": ("click_rate", False),
    "Least clicked": ("click_rate", True),
    "Most responses": ("responses", False),
    "Ad id": ("ad", True),
}
"""The gallery's orders: the column, and whether it ascends."""
SEARCHED = ("ad", "category", "text", "labels")


def ad_statistics(study: Study) -> pd.DataFrame:
    """The ads' table with each ad's `responses`, `click_rate` and, given ratings, `mean_rating`."""
    by_ad = study.responses.groupby("ad", sort=False)
    measured = {"responses": by_ad.size(), "click_rate": by_ad["clicked"].mean()}
    if study.has_ratings:
        measured["mean_rating"] = by_ad["rating"].mean()
    table = study.ads.assign(**{name: study.ads["ad"].map(values) for name, values in measured.items()})
    return table.fillna({"responses": 0}).astype({"responses": int})


def filter_ads(
    statistics: pd.DataFrame,
    categories: Collection[str] = (),
    formats: Collection[str] = (),
    search: str = "",
    order: str = "Most clicked",
) -> pd.DataFrame:
    """The rows of `ad_statistics` that pass every filter given, in one of ORDERS.

    Each word of `search` must occur, in any case, in the ad's id, category, text or labels.
    """
    ads = statistics
    for column, wanted in (("category", categories), ("format", formats)):
        if wanted and column in ads:
            ads = ads[ads[column].isin(wanted)]
    for word in search.split():
        texts = ads.filter(SEARCHED).astype("str")
        found = {name: texts[name].str.contains(word, case=False, regex=False) for name in texts}
        ads = ads[pd.DataFrame(found).any(axis=1)]
    column, ascending = ORDERS[order]
    return ads.sort_values(column, ascending=ascending, kind="stable", ignore_index=True)
