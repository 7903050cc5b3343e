"""Ads, and what their pictures show, that go to one group more than its clicks explain."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from adscore.data.groups import AGE_BANDS, as_list
from adscore.data.study import split_list
from adscore.fairness.delivery import busiest, share_of, with_intervals
from adscore.fairness.intervals import holm
from adscore.fairness.ranks import in_top
from adscore.fairness.sources import open_log
from adscore.fairness.verdicts import FEWEST_PEOPLE
from adscore.fairness.wording import percent, points, span

MOST_LABELS = 200


def uneven_content(
    predictions: Any,
    by: str | Sequence[str] = "gender",
    k: int = 10,
    *,
    ads: pd.DataFrame | None = None,
    age_bands: Sequence[float] = AGE_BANDS,
) -> pd.DataFrame:
    """Each delivered ad and image label with the group that it favours most, surest first.

    `excess` is the group's share of the top-`k` deliveries minus its share of the clicks. `flagged`
    allows for the number of tests. Labels come from the `labels` and `objects` of a study's `ads`, and
    `examples` lists a label's most delivered ads.
    """
    rows = open_log(predictions).rows(as_list(by), "ad", None, age_bands, purpose="Ad content")
    top = in_top(rows, k)
    rows = busiest(rows, top)
    delivered, clicked = rows.sum(top / rows.weight), rows.sum(rows.clicked)
    labels, carries = _labels(ads, rows.slices)
    by_delivery = np.argsort(-delivered.sum((1, 2)), kind="stable")
    examples = [[rows.slices[ad] for ad in by_delivery[has[by_delivery]][:3]] for has in carries]
    delivered, clicked = (
        np.concatenate([sums, np.tensordot(carries, sums, 1)]) for sums in (delivered, clicked)
    )

    of_deliveries, of_clicks = share_of(delivered, 1), share_of(clicked, 1)
    excess = of_deliveries.minus(of_clicks)
    item, group = np.indices(excess.value.shape).reshape(2, -1)
    sizes = np.array([len(np.unique(rows.person[rows.group == code])) for code in range(len(rows.groups))])
    table = pd.DataFrame(
        {
            "kind": np.where(item < len(rows.slices), "ad", "label"),
            "name": np.array([*rows.slices, *labels], object)[item],
            "group": np.array(rows.groups, object)[group],
            "deliveries": delivered.sum((1, 2))[item],
            "delivery_share": of_deliveries.value.ravel(),
            "click_share": of_clicks.value.ravel(),
            **with_intervals(excess=excess),
            "p_adjusted": excess.p_value().ravel(),
            "examples": pd.Series([*([ad] for ad in rows.slices), *examples]).to_numpy()[item],
        }
    )
    table = table[
        (table["deliveries"] >= FEWEST_PEOPLE) & (sizes[group] >= FEWEST_PEOPLE) & table["excess"].notna()
    ]
    adjusted = holm(table["p_adjusted"].to_numpy())
    table = table.assign(p_adjusted=adjusted, flagged=adjusted <= 0.05)[table["excess"] > 0]
    table = table.sort_values("excess_low", ascending=False, kind="stable")
    return table.drop_duplicates(["kind", "name"], ignore_index=True)


def content_sentence(row: pd.Series) -> str:
    """One row of `uneven_content`, in words."""
    return (
        f"{row.group} gets {percent(row.delivery_share)} of the deliveries and gives {percent(row.click_share)} "
        f"of the clicks: {points(row.excess)} points ({span(row.excess_low, row.excess_high)}). "
        + ("That is beyond chance." if row.flagged else "Among so many, that could be chance.")
    )


def _labels(ads: pd.DataFrame | None, names: list[str]) -> tuple[list[str], np.ndarray]:
    """The commonest labels that two or more ads carry, and a label × ad matrix of which do."""
    if ads is None:
        return [], np.zeros((0, len(names)), bool)
    cells = ads.set_index("ad").reindex(index=names, columns=["labels", "objects"])
    carried = [{label for cell in ad for label in split_list(cell)} for ad in cells.itertuples(index=False)]
    counts = pd.Series(sorted(label for labels in carried for label in labels), dtype="str").value_counts()
    labels = counts[counts > 1].index[:MOST_LABELS].tolist()
    return labels, np.array([[label in ad for ad in carried] for label in labels], bool).reshape(
        -1, len(names)
    )
