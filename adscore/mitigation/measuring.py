"""Two tables as they are served, measured by slice and group, and the tests of whether a gap has changed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, reduce

import numpy as np
import pandas as pd

from adscore.cache import Cache
from adscore.data import ALL, JOINER, Log
from adscore.data.logs.log import position
from adscore.fairness.asking import DEFAULT_K, asked_groups, singled_out
from adscore.fairness.conclusions import places
from adscore.fairness.delivery import REACH
from adscore.fairness.metrics import Metric
from adscore.fairness.rates import GroupValues, Measured, Rate
from adscore.fairness.rows import Rows, rows_of
from adscore.fairness.top_k import best_places
from adscore.fairness.verdicts import Comparisons, Evidence, Tolerance, is_known
from adscore.fairness.volume import (
    GroupCounts,
    Served,
    difference,
)
from adscore.mitigation.gap import NOTICEABLE, GapChange, gap_name
from adscore.mitigation.method import MOST_NAMED
from adscore.presentation.sentences import people_with
from adscore.question import Question
from adscore.stats.intervals import FEWEST_PEOPLE, tail
from adscore.stats.many_tests import ALPHA, holm
from adscore.words import listed, points

PURPOSE = "Comparing two tables"


def _reach(rows: Rows, k: int) -> Rate:
    places = best_places(rows)
    return Rate(places.reached(k), places.items())


REACH_IN_TOP_K = replace(REACH, rows=_reach, needs_labels=False)


class Measures:
    """The metrics of two tables at one threshold or top k.

    `caches` keep each table's metrics that need every row, as no threshold changes those.
    """

    def __init__(
        self, served: Served, question: Question, logs: Sequence[Log], caches: Sequence[Cache]
    ) -> None:
        self.served, self._question, self._logs, self._caches = served, question, logs, caches
        self._cache, self._k = Cache(), question.k or DEFAULT_K

    @cached_property
    def counts(self) -> GroupCounts:
        """The counts of the question's groups."""
        question = self._question
        return self.served.by(question.by, question.group if question.against is None else None)

    @cached_property
    def asked(self) -> np.ndarray:
        """Which of them the question asks about."""
        return asked_groups(self._question, self.counts.groups)

    @cached_property
    def reference(self) -> int:
        """The group that gaps are measured from."""
        question, counts = self._question, self.counts
        named = (
            question.reference or question.against or (None if question.group is None else counts.groups[1])
        )
        return _largest(counts) if named is None else position(named, counts.groups, JOINER.join(question.by))

    def _rows(self, metric: Metric, side: int) -> Rows:
        """The rows of a metric that needs them all. Reach is sliced by the first table's categories."""
        within = "category" if metric is REACH_IN_TOP_K else None
        slices = self._rows(metric, 0).slices if side else None
        return self._caches[side].call(
            _rows_in, self._logs[side], self._question, within, self.counts.groups, slices
        )

    def _values(self, metric: Metric, side: int, part: int = 0) -> GroupValues:
        """A metric that is no average, by (1, group), in one of its slices."""
        if metric.rows:
            return self._caches[side].call(_in_slice, self._rows(metric, side), part, metric, self._k)
        return self._cache.call(self._rate, metric, side)

    def _rate(self, metric: Metric, side: int) -> Rate:
        return metric.rate(self.counts.counts[side][None])  # type: ignore[index]

    def _by_block(self, metric: Metric, side: int) -> Iterator[tuple[slice, GroupValues]]:
        """The same in every slice, a few at a time, so that memory does not grow with categories × groups."""
        if metric is REACH_IN_TOP_K:
            for parts, eligible, reached in best_places(self._rows(metric, side)).by_block(self._k):
                yield parts, Rate(reached, eligible)
        else:
            yield slice(None), self._values(metric, side)

    def slices(self, metric: Metric) -> tuple[list[str], np.ndarray]:
        """The names of a metric's slices, and the people by (slice, group)."""
        if not metric.rows:
            return [ALL], self.counts.people[None]
        before, after = (self._rows(metric, side) for side in (0, 1))
        return before.slices, np.minimum(before.people, after.people)

    def measured(self, metric: Metric, side: int, reference: int, part: int = 0) -> Measured:
        """One table's values of a metric in one slice, and their gaps to a group. Both are by (1, group)."""
        each = (self._values(one, side, part).against(reference) for one in metric.judged_by)
        return reduce(Measured.mean_with, each)

    def _evidence(self, metric: Metric, side: int, tolerance: Tolerance) -> tuple[Evidence, float]:
        """Every comparison of two groups in one table, and the widest of their gaps."""
        evidence, widest, (slices, people) = Evidence(), 0.0, self.slices(metric)
        for one in metric.judged_by:
            for parts, values in self._by_block(one, side):
                pairs = Comparisons.of_every_pair(values, tolerance.of(one), people[parts])
                evidence.add(one, pairs, slices[parts], self.counts.groups, people[parts], self.asked)
                judged = np.where(self.asked & (people[parts] >= FEWEST_PEOPLE), values.moments.value, np.nan)
                widest = np.fmax.reduce(np.fmax.reduce(judged, 1) - np.fmin.reduce(judged, 1), initial=widest)
        return evidence, float(widest)

    def gap(self, metric: Metric) -> GapChange | None:
        """What happened to the gap that the audit would quote. It is None if no pair can be judged."""
        return self._cache.call(self._gap, metric)

    def _gap(self, metric: Metric) -> GapChange | None:
        question, groups, slices = self._question, self.counts.groups, self.slices(metric)[0]
        evidence, widest = self._evidence(metric, 0, Tolerance(question.band, question.ratio))
        if (lead := evidence.leading_gap) is None:
            return None
        part, pair = slices.index(lead.slice), [groups.index(name) for name in lead.groups]
        values = self.measured(metric, 0, pair[0], part).value.value[0]
        lower, higher = sorted(pair, key=lambda group: values[group])
        was, now = (self.measured(metric, side, lower, part) for side in (0, 1))
        before, after = was.gap[0, higher], now.gap[0, higher]
        if np.isnan(before.value + after.value):
            return None
        # Its size has shrunk if it has fallen, and has not passed as far to the other side. Fitting also closes
        # a gap that is only chance, but then the second test fails.
        fall, total = (difference(before, after.times(sign), self.served.paired) for sign in (1, -1))
        total = replace(total, added_variance=np.maximum(total.added_variance, 2 * before.added_variance))
        if not metric.rows and not self.served.shows_the_same:
            # Where clicks are few, none may happen to move. So one more row's worth is allowed in each group.
            trials = np.array([self._values(one, 0).moments.trials[0, pair] for one in metric.judged_by])
            fall = replace(fall, added_variance=fall.added_variance + (trials**-2.0).sum() / len(trials) ** 2)
        with np.errstate(divide="ignore", invalid="ignore"):
            p = max(tail(np.nan_to_num(one.value / np.sqrt(one.variance)), one.df) for one in (fall, total))

        pairs = evidence.tests // 2 // len(metric.judged_by)
        order = [higher, lower] if metric.harmed == "higher" else [lower, higher]
        (least, most), extent = fall.interval(), metric.limits[1] - metric.limits[0]
        return GapChange(
            metric,
            JOINER.join(question.by),
            lead.slice,
            places(lead, replace(question, within=None if lead.slice == ALL else "category")),
            (groups[order[0]], groups[order[1]]),
            *(tuple(side.value.value[0, order].tolist()) for side in (was, now)),  # type: ignore[arg-type]
            before=float(before.value),  # type: ignore[misc]
            after=float(after.value),
            low=max(-float(most), -extent - float(before.value)) + 0.0,
            high=min(-float(least), extent - float(before.value)) + 0.0,
            p=min(float(p) * max(pairs, 1), 1.0),
            reversal_shown=bool(after.interval()[1] < 0),
            others_wider=not metric.parts
            and self._evidence(metric, 1, Tolerance(widest, 0))[0].verdict == "yes",
        )


def _rows_in(
    log: Log, question: Question, within: str | None, groups: Sequence[str], slices: list[str] | None
) -> Rows:
    """A log's rows in the given groups, and in any given slices."""
    rows = rows_of(log, question.by, within, question.only, purpose=PURPOSE, once=singled_out(question))
    if question.group is not None and question.against is None:
        rows = rows.singling_out(question.group, JOINER.join(question.by))
    slices = slices or rows.slices
    part = pd.Index(slices).get_indexer(rows.slices)[rows.slice]
    group = pd.Index(groups).get_indexer(rows.groups)[rows.group]
    counted = rows.counted & (part >= 0)
    return replace(rows, group=group, groups=list(groups), slice=part.clip(0), slices=slices, counted=counted)


def _in_slice(rows: Rows, part: int, metric: Metric, k: int) -> GroupValues:
    """A metric in one slice. The rows of the others still take their places in each person's ranking."""
    assert metric.rows is not None
    if len(rows.slices) > 1:
        rows = replace(rows, counted=rows.counted & (rows.slice == part)).in_one_slice()
    return metric.rows(rows, k)


def widening(served: Served, names: Sequence[str], metrics: Sequence[Metric]) -> str:
    """Other attributes' gaps to their largest group that grew noticeably, and by more than chance (Holm)."""
    moves = []
    for name in names:
        counts = served.by([name])
        reference = _largest(counts)
        judged = is_known(counts.groups) & (
            np.minimum(counts.people, counts.people[reference]) >= FEWEST_PEOPLE
        )
        for metric in metrics:
            before, after = (metric.measure(side, reference).gap for side in counts.counts)
            p = difference(after, before, served.paired).p_value()
            moves += [
                (
                    name,
                    metric,
                    counts.groups[at],
                    counts.groups[reference],
                    before.value[at],
                    after.value[at],
                    p[at],
                )
                for at in np.flatnonzero(judged)
                if at != reference
            ]
    table = pd.DataFrame(moves, columns=["attribute", "metric", "group", "reference", "before", "after", "p"])
    growth = (table["after"].abs() - table["before"].abs()).astype(float)
    grown = table[(holm(table["p"]) <= ALPHA) & (growth >= NOTICEABLE)]
    if grown.empty:
        return ""
    worst = grown.loc[growth[grown.index].idxmax()]
    also = [name for name in grown["attribute"].unique() if name != worst["attribute"]]
    they, others = (people_with(worst["attribute"], worst[side]) for side in ("group", "reference"))
    return (
        f"It widens another attribute's gap: the {gap_name(worst['metric'])} of {they} against {others} goes from "
        f"{points(worst['before'])} to {points(worst['after'])} points."
    ) + (f" Gaps also widen by {listed(also, MOST_NAMED)}." if also else "")


def _largest(counts: GroupCounts) -> int:
    """The known group with the most people."""
    return int((counts.people * is_known(counts.groups)).argmax())
