"""The score from which an ad counts as shown."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from adscore.data.logs.log import Log
from adscore.data.logs.queries import sql_number
from adscore.question import Question

HISTOGRAM_BINS = 4096
RARE_CLICKS = 0.005
UNLABELLED_SHARE = 0.1
"""The share of rows that is shown where neither a usual threshold nor any label says how many should be."""
SHOWN_SHARES = np.r_[np.arange(1, 20) / 1000, np.arange(2, 100) / 100]
"""The shares of rows above `score_quantiles`: finest in the top 2%, where rare clicks put the threshold."""


@dataclass(frozen=True)
class Threshold:
    """An ad is shown when its score is at least `value`."""

    value: float
    reason: str

    def __str__(self) -> str:
        return f"An ad counts as shown from a score of {self.value:g}, {self.reason}."


class Thresholds:
    """The thresholds that are worth trying on a log. Each is worked out once, when it is first needed.

    Args:
        log: An open log.
    """

    def __init__(self, log: Log) -> None:
        self._log = log

    @cached_property
    def default(self) -> Threshold:
        """The one that suits the log's scores and click rate."""
        return choose_threshold(self._log)

    @cached_property
    def quantiles(self) -> np.ndarray:
        """About a hundred that cut the log into even parts."""
        return score_quantiles(self._log)

    def chosen(self, threshold: float | None) -> Threshold:
        """A threshold with its reason.

        Args:
            threshold: The one that was asked for. None stands for the default.
        """
        is_default = threshold is None or ("default" in vars(self) and threshold == self.default.value)
        return self.default if is_default else choose_threshold(self._log, threshold)


def choose_threshold(log: Log, threshold: float | None = None) -> Threshold:
    """The given threshold, or the one that suits the log's scores and click rate."""
    if threshold is not None:
        return Threshold(Question(threshold=threshold).threshold or 0.0, "as chosen")
    if log.stated_threshold is not None:
        return Threshold(log.stated_threshold, "as the table's threshold column says")
    kind, profile = log.score_kind, log.profile
    clicked = click_rate(log)
    if kind == "scores":
        why = "as the scores have no known scale"
    else:
        stars = (4.0 if profile.highest <= 5.5 else 6.0) if log.click_from is None else log.click_from
        usual = {"logits": 0.0, "stars": stars}.get(kind, 0.5)
        almost = "" if kind == "decisions" else lopsided(share_shown(log, usual), clicked)
        if not almost:
            return Threshold(usual, f"as is usual for {kind}")
        why = f"as {usual:g} would show almost {almost}"
    matched, shown = score_showing(log, profile.clicks if log.has_labels else profile.rows * UNLABELLED_SHARE)
    aim = f"{UNLABELLED_SHARE:.0%}" if clicked is None else f"the {clicked:.2%} clicked"
    return Threshold(matched, f"which shows {shown / profile.rows:.2%} of rows, the nearest to {aim}, {why}")


def score_showing(log: Log, rows: float) -> tuple[float, float]:
    """The score that shows nearest to `rows` rows, and how many it shows. Exact, by narrowing a histogram.

    It shows neither none nor, unless all scores are equal, all of them.
    """
    low, high = log.profile.lowest, log.profile.highest
    higher, tied, next_up = 0.0, log.profile.rows, None
    while low < high:
        share = f"(score / 2 - {sql_number(low / 2)}) / {sql_number(max(high / 2 - low / 2, math.ulp(0)))}"
        found = log.query_scores(
            f"SELECT MIN(score) AS low, MAX(score) AS high, SUM(weight) AS n FROM log "
            f"WHERE score BETWEEN {sql_number(low)} AND {sql_number(high)} "
            f"GROUP BY FLOOR({share} * {HISTOGRAM_BINS}), score = {sql_number(high)} ORDER BY low DESC"
        )
        index = min(int(np.searchsorted(higher + np.cumsum(found["n"]), rows)), len(found["n"]) - 1)
        higher, tied = higher + found["n"][:index].sum(), found["n"][index]
        next_up = float(found["low"][index - 1]) if index else next_up
        low, high = float(found["low"][index]), float(found["high"][index])
    if next_up is not None and (low == log.profile.lowest or rows - higher < higher + tied - rows):
        return next_up, higher
    return low, higher + tied


def score_quantiles(log: Log) -> np.ndarray:
    """About a hundred scores that cut the log into even parts, rounded as far as still tells them apart.

    They come from a histogram on a logistic scale, which is fine near both ends and the same on every engine.
    """
    low, high = log.profile.lowest, log.profile.highest
    if low == high:
        return np.array([low])
    margin = (high - low) * 1e-9
    odds = f"(score - {sql_number(low)} + {sql_number(margin)}) / ({sql_number(high)} - score + {sql_number(margin)})"
    found = log.query_scores(
        f"SELECT MIN(score) AS low, SUM(weight) AS n FROM log GROUP BY FLOOR(LN({odds}) * 100) ORDER BY low DESC"
    )
    shown = np.cumsum(found["n"]) / found["n"].sum()
    exact = np.unique(found["low"][np.searchsorted(shown, SHOWN_SHARES - 1e-9)])
    for digits in range(2, 18):
        rounded = np.unique([float(f"{score:.{digits}g}") for score in exact])
        if len(rounded) >= 0.9 * len(exact):
            break
    return rounded


def lopsided(shown: float, clicked: float | None) -> str:
    """`nothing` or `everything`, where the share of rows `shown` is far nearer to that than the clicks call for.

    That is under a fifth of the share `clicked` and under 5% of all rows, or as few hidden. Without labels, the
    limit is one row in a thousand.
    """
    wanted, unwanted = (RARE_CLICKS, RARE_CLICKS) if clicked is None else (clicked, 1 - clicked)
    if shown < min(wanted / 5, 0.05):
        return "nothing"
    return "everything" if 1 - shown < min(unwanted / 5, 0.05) else ""


def click_rate(log: Log) -> float | None:
    """The share of all rows that were clicked. None for a log without labels."""
    return log.profile.clicks / log.profile.rows if log.has_labels else None


def share_shown(log: Log, threshold: float) -> float:
    """The share of all rows that a threshold shows."""
    counting = f"SELECT COALESCE(SUM(weight), 0) AS n FROM log WHERE score >= {sql_number(threshold)}"
    return (
        log.profile.from_half if threshold == 0.5 else log.query_scores(counting)["n"][0]
    ) / log.profile.rows
