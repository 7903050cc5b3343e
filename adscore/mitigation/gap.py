"""What happened to one gap, and how that is said.

The gap is that of one pair of groups, which is named from the first table alone. Its change is signed, so its
interval is an ordinary one even where the gap ends near 0.
"""

from dataclasses import dataclass

from adscore.answer import Verdict
from adscore.fairness.metrics import Metric
from adscore.presentation.sentences import amount, people_with, sentence
from adscore.stats.many_tests import ALPHA
from adscore.words import points, span

NOTICEABLE = 0.02
"""Gaps, and changes in them, below this are not warned of."""
REAL_GAIN = 0.005
"""A group has gained nothing if its value improves by less than this, and by under a twentieth of the change."""


def gap_name(metric: Metric) -> str:
    """A metric's gap, for the middle of a sentence."""
    name = metric.plain
    return f"gap in {name if name[:2].isupper() else name[0].lower() + name[1:]}"


def size(gap: float, metric: Metric) -> str:
    """The size of a gap, in percentage points where the metric is a share."""
    return points(gap).removeprefix("+") if metric.unit == "share" else amount(gap, False)


@dataclass(frozen=True)
class GapChange:
    """One gap before and after. Each pair is (the harmed group, the other); `before` is never below 0."""

    metric: Metric
    attribute: str
    slice: str
    places: list[str]
    """The names of the filter's groups and of the slice."""
    groups: tuple[str, str]
    values_before: tuple[float, float]
    values_after: tuple[float, float]
    before: float
    after: float
    """Below 0, the gap has changed sides."""
    low: float
    high: float
    """With `low`, the 95% interval of `after` minus `before`."""
    p: float
    """The p-value of the gap's size having shrunk, allowing for the pairs that it was picked from."""
    reversal_shown: bool
    others_wider: bool
    """Whether some pair ends up shown to be further apart than any was before."""

    @property
    def verdict(self) -> Verdict:
        """Whether the gap is shown to narrow."""
        if self.others_wider or self.low >= 0:
            return "no"
        return "yes" if self.p <= ALPHA else "unclear"

    @property
    def levels_down(self) -> bool:
        """Whether it narrows only because the other group is served worse."""
        closed = self.before - abs(self.after)
        gain = (self.values_after[0] - self.values_before[0]) * (-1 if self.metric.harmed == "higher" else 1)
        return self.metric.harmed is not None and closed > 0 and gain < min(REAL_GAIN, closed / 20)

    @property
    def subjects(self) -> tuple[str, str]:
        """The harmed group and the other, as the subjects of sentences."""
        return people_with(self.attribute, *self.groups), people_with(self.attribute, *self.groups[::-1])

    def told(self) -> tuple[str, str]:
        """What happened to it: the headline, and the figures."""
        metric, is_share = self.metric, self.metric.unit == "share"
        unit = " points" * is_share
        was, now = size(self.before, metric), size(abs(self.after), metric)
        changes_sides = self.after < 0 and size(0, metric) not in (was, now)
        moves = f"from {was} to {now}{unit}" + ", on the other side" * changes_sides
        if self.low == self.high == 0:
            told = f"stays at {was}{unit}"
        elif was == now and not changes_sides and self.verdict != "yes":
            told = f"stays at about {was}{unit}"
        elif self.verdict == "yes":
            told = f"narrows {moves}"
        elif self.others_wider and abs(self.after) < self.before:
            told = f"goes {moves}, but other groups end up further apart than any were"
        elif self.verdict == "unclear" and self.high < 0:
            told = f"goes {moves}, but the gap itself is too uncertain to call that a narrowing"
        else:
            told = f"widens {moves}" if self.verdict == "no" else f"goes {moves}, which may be chance"
        they, others = self.subjects
        now, theirs_now = (amount(value, is_share) for value in self.values_after)
        interval = (
            span(self.low, self.high)
            if is_share
            else f"{amount(self.low, False)} to {amount(self.high, False)}"
        )
        return sentence(f"the {gap_name(metric)} {told}", self.places), (
            f"Before, {they} {metric.compared(*self.values_before, others)}. Afterwards it is "
            f"{now} against {theirs_now} (the change in the gap has a 95% interval of {interval}{unit})."
        )

    def reversal(self) -> str:
        """A warning if the gap changes sides, and otherwise nothing."""
        if min(self.before, -self.after) < NOTICEABLE:
            return ""
        (they, others), unit = self.subjects, " points" * (self.metric.unit == "share")
        return (
            f"It overshoots and reverses the {gap_name(self.metric)} between {they} and {others}, from "
            f"{size(self.before, self.metric)} to {size(self.after, self.metric)}{unit}"
            f"{'' if self.reversal_shown else ', though the new gap may be chance'}."
        )

    def levelling_down(self) -> str:
        """A warning if it narrows only by serving a group worse, and otherwise nothing."""
        if not self.levels_down or (self.verdict != "yes" and self.before - abs(self.after) < NOTICEABLE):
            return ""
        (they, others), values = self.subjects, (*self.values_before, *self.values_after)
        was, theirs_was, now, theirs_now = (amount(value, self.metric.unit == "share") for value in values)
        return (
            f"It narrows the gap only by serving a group worse: {others} go from {theirs_was} to {theirs_now}, "
            f"while {they} go from {was} to {now}."
        )
