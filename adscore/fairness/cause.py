"""Why one group is shown fewer ads than another: an error of the model, or the groups' own clicks.

A calibrated model has gaps wherever groups click at different rates, so a gap alone shows no error. The test is
whether the group that is shown less clicks more than the other at the same score.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from adscore.answer import Answer, Cause, Result
from adscore.data.groups import ALL, JOINER, as_list
from adscore.data.logs.log import Log, Only
from adscore.fairness.counts import tally
from adscore.fairness.rates import Rate, with_intervals
from adscore.fairness.thresholds import score_quantiles
from adscore.presentation.sentences import OTHERS, people_with, with_nouns
from adscore.presentation.tables import Readable, readable
from adscore.stats.arrays import divide
from adscore.stats.intervals import FEWEST_PEOPLE, Estimate, ratio, upper_tail
from adscore.stats.many_tests import ALPHA
from adscore.words import percent, span

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

CURVE_POINTS = 10


@dataclass(frozen=True, eq=False)
class Reason:
    """The clicks of two groups by score bin. The first group is the one that is shown less."""

    attribute: str
    groups: tuple[str, str]
    clicked: np.ndarray
    """By (bin, group, unit)."""
    rows: np.ndarray
    scores: np.ndarray
    """A typical score in each bin."""

    def underrating(self) -> Estimate:
        """How much more often the first group clicks than the second at the same score.

        It is the slope of a regression of the label on the group, with an intercept for each bin.
        """
        in_bin = self.rows.sum(-1, keepdims=True)
        everyone = in_bin.sum(1, keepdims=True)
        first = np.nan_to_num(divide(in_bin[:, :1], everyone))
        rate = np.nan_to_num(divide(self.clicked.sum((1, 2), keepdims=True), everyone))
        centred = np.array([1, 0])[:, None] - first
        squares = centred**2 * self.rows
        slope = ratio((centred * (self.clicked - rate * self.rows)).sum((0, 1)), squares.sum((0, 1)))
        return slope.floored(divide((squares * rate * (1 - rate)).sum(), squares.sum() ** 2))

    def click_rates(self) -> Rate:
        """Each group's click rate at any score."""
        return Rate(self.clicked.sum(0), self.rows.sum(0))

    def cause(self, findings: int = 1) -> Cause:
        """The cause. A claim holds at 5% over as many `findings` as are explained together."""
        if ((self.rows.sum(0) > 0).sum(-1) < FEWEST_PEOPLE).any():
            return "unclear"

        def is_shown(more: Estimate) -> bool:
            return bool(
                upper_tail(divide(more.value, np.sqrt(more.variance)), more.df) * findings <= ALPHA / 2
            )

        if is_shown(self.underrating()):
            return "model"
        return "clicks" if is_shown(self.click_rates().against(0).gap[1]) else "unclear"

    def sentences(self, cause: Cause) -> tuple[str, str]:
        """A cause in a few words, and the figures behind it."""
        first, second = self.groups
        they, others = people_with(self.attribute, first, second), people_with(self.attribute, second)
        if cause == "model":
            more = self.underrating()
            low, high = more.interval()
            return (
                f"The model underrates {they}, so a fix can gain clicks.",
                f"At the same score they click {abs(float(more.value)) * 100:.2g} points more often than {others} "
                f"(95% interval {span(float(low), float(high))}).",
            )
        if cause == "clicks":
            own, theirs = self.click_rates().estimate.value
            return (
                "This gap follows from clicks, so closing it would cost clicks.",
                f"{they[0].upper()}{they[1:]} click {percent(own)} of these ads, against {percent(theirs)} for "
                f"{others}, and the model is not shown to underrate them. Past clicks can carry past bias.",
            )
        return (
            "The cause of this gap is unclear.",
            f"It is not shown that the model underrates {they}, nor that they click less than {others}.",
        )

    def curves(self) -> pd.DataFrame:
        """By `group` and tenth of the scores: the `predicted` score, and the `observed` click rate."""
        in_bin = self.rows.sum((1, 2))
        tenth = np.minimum((np.cumsum(in_bin) - in_bin / 2) / in_bin.sum() * CURVE_POINTS, CURVE_POINTS - 1)
        merge = np.arange(CURVE_POINTS)[:, None] == tenth.astype(int)
        clicked, rows, scores = (
            np.tensordot(merge, sums, 1)
            for sums in (self.clicked, self.rows, self.rows * self.scores[:, None, None])
        )
        table = pd.DataFrame(
            {
                "group": list(self.groups) * CURVE_POINTS,
                "rows": rows.sum(-1).ravel(),
                "predicted": divide(scores.sum(-1), rows.sum(-1)).ravel(),
                **with_intervals(observed=Rate(clicked, rows).estimate),
            }
        )
        return table[(rows > 0).sum(-1).ravel() >= FEWEST_PEOPLE].reset_index(drop=True)


class Reasons:
    """A log tallied once in about a hundred score bins, to explain any gap between the groups of `by`."""

    def __init__(
        self,
        log: Log,
        by: Sequence[str],
        only: Only,
        within: str | None = None,
        edges: np.ndarray | None = None,
        once: Only | None = None,
    ) -> None:
        edges = score_quantiles(log) if edges is None else edges
        counted = tally(
            log, as_list([*by, *as_list(within)]), edges, only=only, once=once, count_people=False
        )
        self._attribute, self._grouped = JOINER.join(by), counted.grouped(by, within)
        ends = np.r_[log.profile.lowest, edges, log.profile.highest]
        self._scores = (ends[:-1] + ends[1:]) / 2

    def between(self, lower: str, higher: str, exposure: int, part: str = ALL) -> Reason:
        """Explain a gap in one slice, between the groups with the lower and the higher value of a metric.

        Either may be everyone else. `exposure` is the metric's; at 0, the scores say who is shown less.
        """
        grouped, names = self._grouped, (lower, higher)[:: exposure or 1]
        side = np.full(
            len(grouped.groups), next((at for at in (0, 1) if names[at] not in grouped.groups), -1)
        )
        for at, name in enumerate(names):
            if name not in OTHERS or name in grouped.groups:
                side[grouped.groups.index(name)] = at
        in_slice = grouped.slice.codes == grouped.slices.index(part)
        clicked, unclicked = grouped.by_bin(np.where(in_slice, side[grouped.group.codes], -1), 2)
        rows = clicked + unclicked
        mean_bin = divide(np.arange(len(rows)) @ rows.sum(-1), rows.sum((0, 2)))
        order = [1, 0] if not exposure and mean_bin[0] > mean_bin[1] else [0, 1]
        pair = names[order[0]], names[order[1]]
        return Reason(self._attribute, pair, clicked[:, order], rows[:, order], self._scores)


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Result):
    """Whether the model underrates the group that is shown less.

    Attributes:
        answer: Its `cause` is `model`, `clicks` or `unclear`. Its verdict is `yes` for the first, and `unclear`
            for the others, as an underrating that is not shown may still be there.
        table: By `group` and tenth of the scores: the `predicted` score, and the `observed` click rate.
    """

    answer: Answer
    table: pd.DataFrame

    def plot(self) -> "Figure":
        """Click rate against score, with a curve for each of the two groups."""
        from adscore.presentation.delivery import clicks_by_score

        return clicks_by_score(with_nouns(self.table, self.answer.question.by))

    def readable(self) -> Readable:
        """The points of the curves."""
        shares = dict.fromkeys(["observed", "observed_low", "observed_high"], "percent")
        return readable(self.table, formats=shares | {"rows": "count"})
