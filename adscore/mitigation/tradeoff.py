"""Several methods against one baseline: what each costs in clicks, and which to choose."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from adscore.answer import Answer, Result
from adscore.errors import InputError
from adscore.mitigation.catalogue import METHODS
from adscore.mitigation.change import Change, Outcome
from adscore.mitigation.gap import gap_name, size
from adscore.presentation.sentences import sentence
from adscore.presentation.tables import Readable
from adscore.stats.many_tests import ALPHA, holm
from adscore.words import signed

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

NONE = "none"
RULE = (
    "The method that is recommended is the one that costs the fewest clicks, of those that are shown to narrow "
    "the gap and that do so by more than serving a group worse."
)


@dataclass(frozen=True, eq=False, repr=False)
class TradeOff(Result):
    """Clicks against the gap, for no mitigation and for each method.

    Attributes:
        answer: Its verdict is `yes` if some method is recommended.
        table: A row for `none` and for each `method`: its `title`; the size of the `gap`, and the signed
            `gap_change`; `clicks_change` per 1,000 ads shown, that as a `clicks_share`, and any `money`; the `_low`
            and `_high` of those; `accuracy`; `p_adjusted`, `helps`, `levels_down`, `needs_attribute`, `frontier`
            and `recommended`.
        recommended: The name of the method that is recommended, if any.
    """

    answer: Answer
    table: pd.DataFrame
    recommended: str | None
    _gap_name: str

    @property
    def recommendation(self) -> str:
        """The answer's sentences as one text."""
        return self.headline

    def plot(self) -> "Figure":
        """Each method's change in clicks against the gap that it leaves."""
        from adscore.presentation.mitigation import frontier

        return frontier(self.table, self._gap_name)

    def readable(self) -> Readable:
        """Each method's gap and cost."""
        from adscore.presentation.mitigation import clicks_table

        after = ["helps", "levels_down", "needs_attribute"]
        return clicks_table(self.table.rename(columns={"gap": "gap_left"}), ["title", "gap_left"], after)


def trade_off(
    changes: Mapping[str, Change], threshold: float | None = None, metric: str | None = None
) -> TradeOff:
    """Which method narrows a gap for the fewest clicks?

    A method `helps` if it is shown to narrow the gap, allowing for how many were tried (Holm). Of those that help
    and do not only level down, the one that keeps the most clicks at equal volume is recommended.

    Args:
        changes: For each method's name, its change from the same plain predictions.
        threshold: Where the plain predictions are cut. By default it is the one that the methods aim at.
        metric: The gap to judge by. By default it is that of the changes' question, or else `tpr`.
    """
    if not changes:
        raise InputError("A trade-off needs at least one method's predictions.")
    aimed = [change.aimed_at for change in changes.values() if change.aimed_at is not None]
    first = next(iter(changes.values())).at(aimed[0] if aimed and threshold is None else threshold)
    outcomes = {name: change.at(first.threshold) for name, change in changes.items()}
    tried, gap = [_row(name, outcome, metric) for name, outcome in outcomes.items()], first.gap(metric)
    plain: dict[str, Any] = dict.fromkeys(tried[0], 0.0) | {"levels_down": False, "needs_attribute": False}
    plain |= {"method": NONE, "title": "No mitigation", "p_adjusted": np.nan}
    plain |= {"gap": gap.before if gap else np.nan, "accuracy": _accuracy(first, "before")}
    table = pd.DataFrame([plain | {"clicks_before": tried[0]["clicks_before"]}, *tried])
    table["p_adjusted"] = holm(table["p_adjusted"].to_numpy())
    table["helps"] = table["p_adjusted"] <= ALPHA
    table["frontier"] = on_frontier(table["clicks_change"].to_numpy(), table["gap"].to_numpy())
    eligible = table[table["helps"] & ~table["levels_down"]]
    best = eligible.sort_values(["clicks_change", "gap"], ascending=[False, True]).index[:1]
    table["recommended"] = table.index.isin(best)

    asked = first.answer_on(metric)
    name = gap_name(gap.metric) if gap else "gap"
    chosen = table.loc[best[0], "method"] if len(best) else None
    answer = _recommend(table, outcomes[chosen] if chosen else first, metric, name)
    return TradeOff(
        replace(answer, notes=(RULE, asked.notes[0]), question=asked.question), table, chosen, name
    )


def on_frontier(clicks: np.ndarray, gap: np.ndarray) -> np.ndarray:
    """Which points no other matches on both clicks and gap, and beats on one.

    >>> on_frontier(np.array([0.8, 0.7, 0.6]), np.array([0.3, 0.1, 0.2])).tolist()
    [True, True, False]
    """
    more, less = np.subtract.outer(clicks, clicks), np.subtract.outer(gap, gap)
    beats = (more >= 0) & (less <= 0) & ((more > 0) | (less < 0))
    return ~beats.any(axis=0) & np.isfinite(gap)


def _accuracy(outcome: Outcome, when: str) -> float:
    return outcome.overall("accuracy")[when] if outcome.change.logs[0].has_labels else np.nan


def _row(name: str, outcome: Outcome, metric: str | None) -> dict[str, Any]:
    gap, clicks = outcome.gap(metric), outcome.clicks.columns(outcome.change.value_per_click)
    figures = (abs(gap.after), gap.after - gap.before, gap.low, gap.high) if gap else [np.nan] * 4
    return {
        "method": name,
        "title": METHODS[name].title if name in METHODS else name,
        **dict(zip(("gap", "gap_change", "gap_change_low", "gap_change_high"), figures, strict=True)),
        **{column: values[0] for column, values in clicks.items()},
        "accuracy": _accuracy(outcome, "after"),
        "p_adjusted": np.nan if gap is None else 1.0 if gap.verdict == "no" else gap.p,
        "levels_down": bool(gap and gap.levels_down),
        "needs_attribute": outcome.change.needs_attribute,
    }


def _recommend(table: pd.DataFrame, outcome: Outcome, metric: str | None, name: str) -> Answer:
    """The answer, given the outcome of the recommended method or, without one, of any."""
    gap, tried = outcome.gap(metric), len(table) - 1
    if gap is None:
        return Answer(
            "unclear", "No method can be judged.", "The gap is undefined, or rests on too few people."
        )
    unit, places = " points" * (gap.metric.unit == "share"), gap.places
    allowing = f", allowing for the {tried} tried" if tried > 1 else ""
    if not table["recommended"].any():
        if table["helps"].any():
            headline = "no method is recommended, as those that narrow the gap only serve a group worse"
            return Answer("no", sentence(headline, places), RULE)
        detail = (
            f"The {name} between {' and '.join(gap.subjects)} is {size(gap.before, gap.metric)}{unit}. "
            f"None narrows it by more than chance{allowing}."
        )
        return Answer("unclear", sentence("no method is shown to help on this many people", places), detail)

    best = table[table["recommended"]].iloc[0]
    share = best["clicks_share"]
    price = "" if np.isnan(share) else f" and {'wins' if share > 0 else 'costs'} {abs(share):.1%} of clicks"
    if best["clicks_share_low"] <= 0 <= best["clicks_share_high"]:
        price = ", with no clear change in clicks"
    narrows = f"from {size(gap.before, gap.metric)} to {size(best['gap'], gap.metric)}{unit}"
    # A slower method may be recommended once it has been tried too.
    only_quick = tried > 1 and all(one in METHODS and METHODS[one].quick for one in table["method"][1:])
    kind = "best quick" if only_quick else "recommended"
    headline = f"the {kind} fix is {best['title']}: it narrows the {name} {narrows}{price}"
    detail = (
        f"Of the methods that are shown to narrow it{allowing}, it costs the fewest clicks. {outcome.cost}"
    )
    detail += " It needs the attribute when an ad is served." * bool(best["needs_attribute"])
    eligible = table[table["helps"] & ~table["levels_down"]]
    furthest = eligible.loc[eligible["gap"].idxmin()]
    if best["gap"] - furthest["gap"] > gap.before / 10:
        detail += f" {furthest['title']} goes furthest, to {size(furthest['gap'], gap.metric)}{unit}"
        change = signed(furthest["clicks_share"], ".1%")
        detail += "." if np.isnan(furthest["clicks_share"]) else f", and changes clicks by {change}."
    return Answer("yes", sentence(headline, places), detail)
