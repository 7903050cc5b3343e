"""Who gets which ads when each person sees their top k: the audience's side and the merchant's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from adscore.data.groups import AGE_BANDS, JOINER, UNKNOWN, as_list
from adscore.fairness.intervals import Estimate, divide, ratio
from adscore.fairness.log import Log
from adscore.fairness.ranks import in_top
from adscore.fairness.rates import Rate
from adscore.fairness.rows import Rows
from adscore.fairness.sources import open_log
from adscore.fairness.verdicts import FEWEST_PEOPLE, FOUR_FIFTHS, INCONCLUSIVE, TOO_FEW, UNDEFINED
from adscore.fairness.wording import named_slice, percent, who

BELOW, ABOVE = "below four-fifths", "above four-fifths"
MOST_ADS = 1000
NOT_LEGAL_ADVICE = "These are measurements, not legal advice."


@dataclass(frozen=True)
class Delivery:
    """What happens when each person is shown their `k` highest-scored ads."""

    attribute: str
    k: int
    audience: pd.DataFrame
    """By category and group: `reach`, `audience_share` against `eligible_share`, and `impact_ratio`."""
    exposure: pd.DataFrame
    """By `level` (category or ad) and `name`: `exposure_share` against `click_share`."""
    unknown: int
    """People with no value for the attribute, or for one of the attributes."""

    @property
    def answer(self) -> tuple[str, str]:
        """The answer in a few words, and the surest shortfall."""
        judged = self.audience[self.audience["verdict"].isin([BELOW, INCONCLUSIVE, ABOVE])]
        judged = judged[judged["group"] != judged["best_reached"]]
        if judged.empty:
            return "There is nothing to compare.", "Delivery needs two groups of at least five people."
        row = judged.loc[judged["impact_ratio_high"].idxmin()]
        below = judged.loc[judged["verdict"] == BELOW, "category"].nunique()
        return (
            f"{below} of {self.audience['category'].nunique()} categories reach some group at under four-fifths "
            "of the best rate."
            if below
            else "No category is shown to fall under the four-fifths line.",
            f"{named_slice(row.category)} reaches {percent(row.reach)} of people with "
            f"{who(self.attribute, row.group)}, {row.impact_ratio:.2f} times the rate for "
            f"{who(self.attribute, row.best_reached)} (95% interval "
            f"{row.impact_ratio_low:.2f} to {row.impact_ratio_high:.2f}; {row.people:,} people).",
        )


def delivery(
    predictions: Any,
    by: str | Sequence[str] = "gender",
    k: int = 10,
    *,
    age_bands: Sequence[float] = AGE_BANDS,
) -> Delivery:
    """Measure delivery. People are eligible for a category if they have a row in it."""
    log, by = open_log(predictions), as_list(by)
    rows = log.rows(by, "category", None, age_bands, purpose="Delivery")
    exposure = in_top(rows, k, by_position=True)
    levels = {"category": log.rows([], "category", purpose="Delivery")}
    if "ad" in log.columns:
        levels["ad"] = busiest(log.rows([], "ad", purpose="Delivery"), exposure + rows.clicked)
    merchants = [_exposure(sliced, exposure).assign(level=level) for level, sliced in levels.items()]
    unknown = np.array([UNKNOWN in group.split(JOINER) for group in rows.groups])
    return Delivery(
        JOINER.join(by),
        k,
        _audience(rows, in_top(rows, k), unknown),
        pd.concat(merchants, ignore_index=True),
        len(np.unique(rows.person[unknown[rows.group]])),
    )


def usual_k(log: Log) -> int:
    """Ten, or a quarter of a person's ads where they have too few for ten to be a choice."""
    return min(10, max(log.profile.lines // (4 * log.people), 1))


def busiest(rows: Rows, activity: np.ndarray) -> Rows:
    """Rows sliced by ad, with all but the MOST_ADS most active ads pooled in a last slice."""
    if len(rows.slices) <= MOST_ADS:
        return rows
    kept = np.sort(np.argsort(-np.bincount(rows.slice, activity * rows.weight), kind="stable")[:MOST_ADS])
    place = np.full(len(rows.slices), MOST_ADS)
    place[kept] = np.arange(MOST_ADS)
    return replace(rows, slice=place[rows.slice], slices=[*(rows.slices[ad] for ad in kept), "all other ads"])


def share_of(sums: np.ndarray, axis: int) -> Estimate:
    """Each cell's share of the total along `axis`."""
    return Rate(sums, np.broadcast_to(sums.sum(axis, keepdims=True), sums.shape)).estimate


def with_intervals(**estimates: Estimate) -> dict[str, np.ndarray]:
    """Flat columns `name`, `name_low` and `name_high` for shares, or for their `excess`."""
    columns: dict[str, np.ndarray] = {}
    for name, estimate in estimates.items():
        low, high = estimate.interval(limits=(-1 if name == "excess" else 0, 1))
        columns |= {name: estimate.value.ravel(), f"{name}_low": low.ravel(), f"{name}_high": high.ravel()}
    return columns


def _audience(rows: Rows, top: np.ndarray, unknown: np.ndarray) -> pd.DataFrame:
    pair = pd.factorize(pd.factorize(rows.person)[0] * rows.people.size + rows.cell)[0]
    one_person = 1 / np.bincount(pair, rows.weight)[pair]
    eligible = rows.sum(one_person)
    reached = rows.sum(one_person * np.minimum(np.bincount(pair, top), 1)[pair])
    reach = Rate(reached, eligible).estimate
    enough = rows.people >= FEWEST_PEOPLE
    best = np.where(enough & ~unknown, np.nan_to_num(reach.value), -1).argmax(1)
    of_best = np.arange(len(best))[:, None], best[:, None]
    impact, low, high = _fieller(reach, reach[of_best])
    itself = (np.arange(len(rows.groups)) == best[:, None]) & ~np.isnan(impact)
    low, high = np.where(itself, 1, low), np.where(itself, 1, high)
    tests = [np.isnan(impact), ~(enough & enough[of_best]), high < FOUR_FIFTHS, low >= FOUR_FIFTHS]
    audience, population = share_of(reached, 1), share_of(eligible, 1)
    category, group = np.indices(rows.people.shape).reshape(2, -1)
    return pd.DataFrame(
        {
            "category": np.array(rows.slices, object)[category],
            "group": np.array(rows.groups, object)[group],
            "people": rows.people.ravel(),
            **with_intervals(reach=reach, audience_share=audience),
            "eligible_share": population.value.ravel(),
            **with_intervals(excess=replace(audience.change_from(population), padding=audience.padding)),
            "best_reached": np.array(rows.groups, object)[best[category]],
            "impact_ratio": impact.ravel(),
            "impact_ratio_low": low.ravel(),
            "impact_ratio_high": high.ravel(),
            "verdict": np.select(tests, [UNDEFINED, TOO_FEW, BELOW, ABOVE], INCONCLUSIVE).ravel(),
        }
    )


def _fieller(top: Estimate, bottom: Estimate) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A ratio of rates and Fieller's 95% interval, which is unbounded if the bottom could be zero."""
    from scipy.special import stdtrit

    t_squared = stdtrit(top.minus(bottom).df, 0.975) ** 2
    covariance = (top.influence * bottom.influence).sum(-1)
    a = bottom.value**2 - t_squared * bottom.variance
    b = top.value * bottom.value - t_squared * covariance
    c = top.value**2 - t_squared * top.variance
    root, value = np.sqrt(np.maximum(b**2 - a * c, 0)), divide(top.value, bottom.value)
    low = np.where(a > 0, np.maximum(divide(b - root, a), 0), 0 * value)
    return value, low, np.where(a > 0, divide(b + root, a), np.inf + value)


def _exposure(rows: Rows, exposure: np.ndarray) -> pd.DataFrame:
    seen, clicked = (
        ratio(sums, np.broadcast_to(sums.sum(0), sums.shape))
        for sums in (rows.sum(exposure / rows.weight), rows.sum(rows.clicked))
    )
    shares = with_intervals(exposure_share=seen, click_share=clicked, excess=seen.change_from(clicked))
    return pd.DataFrame({"name": rows.slices, "people": rows.people.ravel(), **shares})
