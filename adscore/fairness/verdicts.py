"""The one rule behind every headline and the gate: do two groups differ by more than the tolerance?

Two values differ materially when they are more than `band` apart, or the lower is under `ratio` of the higher.
The verdict is `yes` when some pair of groups is shown to, at 5% over all the comparisons. It is `no` when
every pair is shown not to, which needs no correction for their number. Anything else is `unclear`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from adscore.answer import Verdict
from adscore.data.groups import JOINER, UNKNOWN
from adscore.fairness.metrics import Metric
from adscore.fairness.rates import GroupValues, Moments
from adscore.stats.arrays import divide
from adscore.stats.intervals import FEWEST_PEOPLE, Estimate, upper_tail
from adscore.stats.many_tests import ALPHA

OUTSIDE, INCONCLUSIVE, WITHIN = "outside band", "inconclusive", "within band"
TOO_FEW, UNDEFINED = "too few people", "undefined"
WORST_FIRST = (OUTSIDE, TOO_FEW, UNDEFINED, INCONCLUSIVE, WITHIN)


@dataclass(frozen=True)
class Tolerance:
    """How far two values may differ.

    Args:
        band: The largest acceptable gap, in a metric's own units.
        ratio: The lowest acceptable ratio, or 0 for none.
    """

    band: float
    ratio: float

    def of(self, metric: Metric, scale: float = 1.0) -> "Tolerance":
        """The tolerance for one metric.

        Args:
            metric: The metric.
            scale: The span of its values, such as that of the stars.
        """
        return Tolerance(self.band * scale, self.ratio if metric.ratio else 0.0)

    def of_errors_in(self, rate: float) -> "Tolerance":
        """The tolerance for errors in predicting a rate. They have no ratio, so it applies to the rate itself.

        Args:
            rate: The rate that is predicted.

        >>> print(Tolerance(0.1, 0.8).of_errors_in(0.04), Tolerance(0.1, 0.8).of_errors_in(0.6), sep=", ")
        0.8 points, 10 points
        """
        widest = float(self.widest_gap(np.array(rate), np.array(rate)))
        return Tolerance(min(float(f"{widest:.2g}"), self.band) or self.band, 0.0)

    def widest_gap(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The widest gap that is acceptable between values of this size.

        Args:
            first: One group's values.
            second: The other group's.
        """
        by_ratio = (1 - self.ratio) * np.maximum(first, second) if self.ratio else np.inf
        return np.fmin(np.full(np.broadcast(first, second).shape, self.band), by_ratio)

    def __str__(self) -> str:
        points = f"{self.band * 100:g} point{'' if self.band == 0.01 else 's'}"
        return f"{points}, or a ratio of {self.ratio:g}" if self.ratio else points


class Comparisons:
    """One-sided tests of whether a second value is above a first one. Every result is an array of pairs."""

    def __init__(self, first: Moments, second: Moments, covariance: np.ndarray, tolerance: Tolerance) -> None:
        self.first, self.second, self.tolerance = first, second, tolerance
        self._variances = first.variance_beside(second), second.variance_beside(first)
        self._covariance = covariance

    @staticmethod
    def of_every_pair(values: GroupValues, tolerance: Tolerance, people: np.ndarray | None = None) -> "Pairs":
        """Every ordered pair of groups in each slice or, given their `people`, of those with enough to judge."""
        moments, influence = values.moments, values.jackknife.influence
        among = np.broadcast_to(np.arange(moments.value.shape[1]), moments.value.shape)
        if people is not None and (most := (people >= FEWEST_PEOPLE).sum(1).max()) < people.shape[1]:
            among = np.argsort(people < FEWEST_PEOPLE, kind="stable")[:, : max(most, 1)]
            kept = np.arange(len(among))[:, None], among
            moments, influence = moments.at(kept), influence[kept]
        covariance = influence @ influence.swapaxes(-1, -2)
        pairs = Pairs(moments.at(np.s_[..., :, None]), moments.at(np.s_[..., None, :]), covariance, tolerance)
        pairs.among = among
        return pairs

    def contrast(self, weight: float = 1.0) -> Estimate:
        """`weight` × the second value − the first, on Welch's degrees of freedom."""
        first, second = self._variances[0], weight**2 * self._variances[1]
        df = divide((first + second) ** 2, first**2 / self.first.df + second**2 / self.second.df)
        variance = np.maximum(first + second - 2 * weight * self._covariance, 0)
        value = weight * self.second.value - self.first.value
        return Estimate(
            value,
            np.empty((*value.shape, 0)),
            np.fmax(df, np.minimum(self.first.df, self.second.df)),
            variance,
        )

    @cached_property
    def gap(self) -> Estimate:
        """The second value minus the first."""
        return self.contrast()

    @cached_property
    def _beyond(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For the band and for the ratio: how many standard errors the gap is beyond it, and their df."""
        limits = [(self.gap, self.tolerance.band)]
        limits += [(self.contrast(self.tolerance.ratio), 0.0)] if self.tolerance.ratio else []
        return [(_t(contrast, limit), contrast.df) for contrast, limit in limits]

    @cached_property
    def excess(self) -> np.ndarray:
        """How many standard errors the gap is beyond the tolerance. Below 0, it is inside."""
        return np.max([t for t, _ in self._beyond], axis=0)

    @cached_property
    def p_beyond(self) -> np.ndarray:
        """The p-value of the second being above the first by more than the tolerance."""
        return np.min([upper_tail(t, df) for t, df in self._beyond], axis=0)

    @cached_property
    def p_under_ratio(self) -> np.ndarray:
        """The p-value of the first being under `ratio` of the second. It is 1 where there is no ratio."""
        return upper_tail(*self._beyond[1]) if self.tolerance.ratio else np.ones_like(self.excess)

    @cached_property
    def p_above(self) -> np.ndarray:
        """The p-value of the second being above the first at all."""
        return upper_tail(_t(self.gap, 0.0), self.gap.df)

    @cached_property
    def within(self) -> np.ndarray:
        """Whether the 95% intervals show that the second is not above the first by more than the tolerance."""
        return np.all([upper_tail(-t, df) <= ALPHA / 2 for t, df in self._beyond], axis=0)


class Pairs(Comparisons):
    """Comparisons by (slice, first group, second group)."""

    among: np.ndarray
    """By slice, the index of each group that is compared."""

    def of_groups(self, values: np.ndarray) -> np.ndarray:
        """Values by (slice, group), for the groups that are compared."""
        return np.take_along_axis(values, self.among, 1)


def labels_between(
    own: GroupValues, other: GroupValues, tolerance: Tolerance, people: np.ndarray
) -> np.ndarray:
    """The `labels` of each group's gap to its counterpart, which may lie on either side of it."""
    covariance = np.einsum("...u,...u->...", own.jackknife.influence, other.jackknife.influence)
    return either_side(own.moments, other.moments, covariance, tolerance, people)


def either_side(
    own: Moments, other: Moments, covariance: np.ndarray, tolerance: Tolerance, people: np.ndarray
) -> np.ndarray:
    """`labels_between`, from the moments alone."""
    below = Comparisons(own, other, covariance, tolerance)
    above = Comparisons(other, own, covariance, tolerance)
    return labels(
        np.minimum(below.p_beyond, above.p_beyond), below.within & above.within, below.gap.value, people
    )


def _t(contrast: Estimate, limit: float) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return (contrast.value - limit) / np.sqrt(contrast.variance)


def labels(p_beyond: np.ndarray, within: np.ndarray, gap: np.ndarray, people: np.ndarray) -> np.ndarray:
    """What each gap's own 95% interval says, as a table's `verdict` column. `people` is the smaller group."""
    tests = [np.isnan(gap), people < FEWEST_PEOPLE, p_beyond < ALPHA / 2, within]
    names = np.array([UNDEFINED, TOO_FEW, OUTSIDE, WITHIN, INCONCLUSIVE], object)
    return names[np.select(tests, [0, 1, 2, 3], 4)]


def worst_label(each: Sequence[np.ndarray]) -> np.ndarray:
    """For each gap, the worst of several `labels`."""
    if len(each) == 1:
        return each[0]
    has = [np.any([one == label for one in each], axis=0) for label in WORST_FIRST]
    return np.array(WORST_FIRST, object)[np.argmax(has, axis=0)]


def is_known(groups: Sequence[str]) -> np.ndarray:
    """Which groups have a value for each of their attributes."""
    return np.array([UNKNOWN not in group.split(JOINER) for group in groups])


@dataclass(frozen=True)
class Gap:
    """One pair of groups in one slice and metric. Each pair of fields is (the lower group, the higher one)."""

    metric: Metric
    slice: str
    groups: tuple[str, str]
    values: tuple[float, float]
    people: tuple[int, int]
    interval: tuple[float, float]
    """The 95% interval of the higher value minus the lower."""
    tolerance: Tolerance
    label: str
    """What its own interval says, as `labels` gives it."""
    excess: float
    p_beyond: float
    p_above: float

    @property
    def harmed(self) -> int:
        """Which of the two is served worse: 0 or 1."""
        return int(self.metric.harmed == "higher")


@dataclass
class Evidence:
    """Every comparison behind one answer. `add` each metric's, then read the `verdict`."""

    tests: int = 0
    """How many one-sided comparisons were made: two for each pair of groups, slice and metric."""
    all_within: bool = True
    undefined: list[Metric] = field(default_factory=list)
    """The metrics that some group with enough people has no value for."""
    gaps: list[Gap] = field(default_factory=list)
    """The strongest of each set of comparisons."""
    _p_by_slice: dict[str, float] = field(default_factory=dict)

    def add(
        self,
        metric: Metric,
        pairs: Pairs,
        slices: Sequence[str],
        groups: Sequence[str],
        people: np.ndarray,
        asked: np.ndarray,
    ) -> None:
        """Take in every pair of the `asked` groups that have enough `people`, which is by (slice, group)."""
        judged, people = pairs.of_groups(asked & (people >= FEWEST_PEOPLE)), pairs.of_groups(people)
        wanted = judged[:, :, None] & judged[:, None, :] & ~np.eye(judged.shape[1], dtype=bool)
        made = wanted & ~np.isnan(pairs.gap.value)
        if (wanted != made).any() and metric not in self.undefined:
            self.undefined.append(metric)
        if not made.any():
            return
        self.tests += int(made.sum())
        self.all_within = self.all_within and bool(pairs.within[made].all())
        p_beyond, p_above = np.where(made, pairs.p_beyond, 2), np.where(made, pairs.p_above, 2)
        for name, p in zip(slices, p_beyond.min(axis=(1, 2)).tolist(), strict=True):
            self._p_by_slice[name] = min(self._p_by_slice.get(name, 2), p)
        rising = np.flatnonzero(made & (pairs.gap.value >= 0))
        excess = np.nan_to_num(pairs.excess.flat[rising], nan=-np.inf)
        for p_values in (p_beyond, p_above):
            index = np.unravel_index(rising[np.lexsort((-excess, p_values.flat[rising]))[0]], made.shape)
            part, lower, higher = map(int, index)
            low, high = pairs.gap[index].interval()
            self.gaps.append(
                Gap(
                    metric,
                    slices[part],
                    (groups[pairs.among[part, lower]], groups[pairs.among[part, higher]]),
                    (float(pairs.first.value[part, lower, 0]), float(pairs.second.value[part, 0, higher])),
                    (int(people[part, lower]), int(people[part, higher])),
                    (float(low), float(high)),
                    pairs.tolerance,
                    str(labels(p_beyond[index], pairs.within[index], low, people[part, lower])),
                    float(pairs.excess[index]),
                    float(p_beyond[index]),
                    float(p_above[index]),
                )
            )

    def is_shown(self, p: "float | np.ndarray") -> "bool | np.ndarray":
        """Whether a one-sided p-value holds at 5% over all the comparisons (Bonferroni)."""
        return p * max(self.tests, 1) <= ALPHA

    @property
    def verdict(self) -> Verdict:
        """Whether some pair of groups differs by more than the tolerance."""
        if self.slices_beyond:
            return "yes"
        return "no" if self.tests and self.all_within and not self.undefined else "unclear"

    @property
    def slices_beyond(self) -> list[str]:
        """The slices in which some pair is shown to differ by more than the tolerance."""
        return [name for name, p in self._p_by_slice.items() if self.is_shown(p)]

    @property
    def groups_differ(self) -> bool:
        """Whether some pair is shown to differ at all, however little."""
        return any(self.is_shown(gap.p_above) for gap in self.gaps)

    @property
    def has_gap(self) -> bool:
        """Whether a gap is shown that may be beyond the tolerance, and so is worth explaining."""
        return self.verdict == "yes" or (
            self.verdict == "unclear" and self.groups_differ and not self.all_within
        )

    @property
    def leading_gap(self) -> Gap | None:
        """The gap to quote. Among those that are shown, missing out on ads comes before other harms."""
        beyond = [gap for gap in self.gaps if self.is_shown(gap.p_beyond)]
        shown = beyond or [gap for gap in self.gaps if self.is_shown(gap.p_above)]
        if not shown:
            return max(self.gaps, key=lambda gap: np.nan_to_num(gap.excess, nan=-np.inf), default=None)
        return max(shown, key=lambda gap: (_is_missing_out(gap.metric), gap.metric.needs_labels, gap.excess))


def _is_missing_out(metric: Metric) -> bool:
    """Whether the group that a metric calls harmed is the one that is shown less."""
    return (metric.harmed, metric.exposure) in (("lower", 1), ("higher", -1))
