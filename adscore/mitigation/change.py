"""What changed between two predictions tables when both show as many ads: the gap, and the clicks."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from adscore.answer import Answer, Result
from adscore.cache import Cache
from adscore.data import JOINER, Log, Schema
from adscore.data.logs.frame import FrameLog
from adscore.fairness.metrics import METRICS, Metric, choose_metrics, count_metrics, usable_metrics
from adscore.fairness.rates import Rate
from adscore.fairness.rows import rows_of
from adscore.fairness.thresholds import choose_threshold
from adscore.fairness.volume import (
    PAIRED,
    UNPAIRED,
    Clicks,
    GroupCounts,
    Served,
    TwoLogs,
    check_value,
    difference,
    how_served,
)
from adscore.mitigation.gap import GapChange, gap_name
from adscore.mitigation.measuring import PURPOSE, REACH_IN_TOP_K, Measures, widening
from adscore.mitigation.method import MOST_NAMED
from adscore.mitigation.target import open_with_question
from adscore.presentation.sentences import with_nouns
from adscore.presentation.tables import Readable
from adscore.question import Question
from adscore.stats.auc import auc_estimate
from adscore.stats.intervals import FEWEST_PEOPLE, Estimate
from adscore.words import listed

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MOST_WATCHED = 12
"""An attribute with more groups than this is not watched for gaps that widen."""
_CHANGE = ("before", "after", "change", "low", "high")


def gap_metrics(log: Log) -> list[str]:
    """The names of the metrics whose gaps a change lists, TPR first.

    Args:
        log: An open log, which may lack what some of them need.
    """
    ranked = ["pairwise_accuracy"] if isinstance(log, FrameLog) else []
    names = dict.fromkeys(["tpr", *(name for name in count_metrics() if METRICS[name].harmed), *ranked])
    return [name for name in names if name in usable_metrics(log)]


class Change:
    """Two predictions tables, prepared once and then measured `at` any threshold.

    They are compared person by person when they hold the same rows, and as independent samples otherwise.

    Args:
        before: The plain predictions: anything that `audit` takes.
        after: The mitigated ones, or another model's.
        by: The attribute that makes the groups (default: gender), or several for their intersection.
        categories: The ads to measure in, taken together.
        reference: The group that `Outcome.groups` measures gaps from (default: the largest).
        k: Show each person their top k, and judge the gap in reach. By default it is the k that `after` aims at.
        value_per_click: What a click is worth, to give the cost in money too.
        question: The groups, filter and threshold or k as one value. Its first metric is the gap to judge by.
        schema: What the columns of both tables mean. By default that is inferred.
        **reading: Fields of the schema, such as `columns` or `age_bands`.
    """

    def __init__(
        self,
        before: Any,
        after: Any,
        by: Any = None,
        categories: str | Sequence[str] | None = None,
        *,
        reference: str | None = None,
        k: int | None = None,
        value_per_click: float | None = None,
        question: Question | None = None,
        schema: Schema | None = None,
        **reading: Any,
    ) -> None:
        check_value(value_per_click)
        old, asked = open_with_question(
            before, question, categories, schema, reading, by=by, reference=reference, k=k
        )
        new = open_with_question(after, asked, None, schema, reading, by=by)[0]
        self.logs, self.value_per_click = [old, new], value_per_click
        asked = replace(asked, k=asked.k or (None if asked.metrics else self._attrs.get("k")))
        self.metric = (
            REACH_IN_TOP_K
            if asked.k and not asked.metrics
            else choose_metrics(asked.metrics, old, ["tpr"])[0]
        )
        self.question = replace(asked, k=asked.k if self.metric.rows else None)
        # A top k swaps ads between categories, so its cost is counted over all of them.
        self._both = TwoLogs(old, new, {} if self.question.k else asked.only)
        self._caches = [Cache(), Cache()]

    def rescored(self, after: Log) -> "Change":
        """The change from the same first table, which is not counted again, to another.

        Args:
            after: An open log.
        """
        other = copy(self)
        other.logs, other._caches = [self.logs[0], after], [self._caches[0], Cache()]
        other._both = self._both.with_new(after)
        return other

    @property
    def paired(self) -> bool:
        """Whether the tables hold the same rows."""
        return self._both.paired

    @property
    def aimed_at(self) -> float | None:
        """The threshold that the second table's mitigation was fitted for, if it says."""
        return self._attrs.get("threshold")

    @property
    def needs_attribute(self) -> bool:
        """Whether that mitigation needs each person's group when an ad is served."""
        return bool(self._attrs.get("needs_attribute"))

    @property
    def _attrs(self) -> Mapping[str, Any]:
        after = self.logs[1]
        return after.table.attrs if isinstance(after, FrameLog) else getattr(after, "attrs", {})

    def at(self, threshold: float | None = None, *, equal_volume: bool = True) -> "Outcome":
        """Measure both tables.

        Args:
            threshold: Where the first table is cut. By default it is the question's, the mitigation's own, or
                else the audit's. It plays no part where each person is shown a top k.
            equal_volume: Whether the second table is cut where it shows as many ads. If not, it is cut at
                `threshold` too, and showing more or fewer ads then passes for a gain or a cost.
        """
        given = next(
            (one for one in (threshold, self.question.threshold, self.aimed_at) if one is not None), None
        )
        return Outcome(self, choose_threshold(self.logs[0], given).value, equal_volume)

    def _auc(self, side: int) -> Estimate:
        return self._caches[side].call(_auc, self.logs[side], self.question.only)


def _auc(log: Log, only: Mapping[str, Sequence[str]]) -> Estimate:
    rows = rows_of(log, [], None, only, purpose=PURPOSE)
    return auc_estimate(rows.clicked, rows.raw_score, rows.unit, None, rows.weight * rows.counted)


@dataclass(frozen=True, repr=False)
class OutcomeAnswer(Answer):
    """An outcome's answer. Call it with a metric's name for the sentences on that metric's gap."""

    _outcome: "Outcome | None" = field(default=None, compare=False)

    def __call__(self, metric: str | None = None) -> str:
        return str(self._outcome.answer_on(metric) if self._outcome and metric else self)

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in super().to_dict().items() if name != "_outcome"}


@dataclass(frozen=True, eq=False, repr=False)
class Outcome(Result):
    """Before and after, at one threshold or top k. Each table and sentence is worked out when first asked for.

    Attributes:
        change: The two tables.
        threshold: Where the first one is cut.
        equal_volume: Whether the second is cut where it shows as many ads.
    """

    change: Change
    threshold: float
    equal_volume: bool = True

    @cached_property
    def answer(self) -> OutcomeAnswer:  # type: ignore[override]
        """Whether the gap is shown to narrow, and what that costs in clicks."""
        return OutcomeAnswer(**vars(self.answer_on()), _outcome=self)

    def answer_on(self, metric: str | None = None) -> Answer:
        """The answer about one metric's gap.

        Args:
            metric: Its name. By default it is the question's.
        """
        change, gap, chosen = self.change, self.gap(metric), self._metric(metric)
        question = replace(change.question, metrics=() if chosen is REACH_IN_TOP_K else (chosen.name,))
        question = replace(question, threshold=None if question.k else self.threshold)
        if gap is None:
            headline = f"The {gap_name(chosen)} cannot be judged."
            detail = f"It needs two groups of {FEWEST_PEOPLE} or more people for whom it is defined."
            return Answer("unclear", headline, f"{detail} {self.cost}", tuple(self.notes), question)
        headline, detail = gap.told()
        return Answer(gap.verdict, headline, f"{detail} {self.cost}", tuple(self.notes), question)

    @property
    def reference(self) -> str:
        """The group that `groups` measures gaps from."""
        return self._measures.counts.groups[self._measures.reference]

    @cached_property
    def clicks(self) -> Clicks:
        """Everyone's clicks per 1,000 ads shown before, and their change."""
        return self._everyone.clicks(of_shown=self.equal_volume)

    @property
    def cost(self) -> str:
        """The change in clicks, as a sentence."""
        if not self.change.logs[0].has_labels:
            return "The cost in clicks is unknown, as nothing says what was clicked."
        lead = "With as many ads shown" if self.equal_volume else "At the same threshold"
        return f"{lead}, {self.clicks.sentence(0, self.change.value_per_click)}."

    def plot(self) -> "Figure":
        """Each group's rates, before and after."""
        from adscore.presentation.mitigation import before_and_after

        metric, listed = self.change.metric, gap_metrics(self.change.logs[0])
        also = [] if metric.rows else [name for name in ("tpr", "fpr") if name in listed]
        table = self.groups_of(list(dict.fromkeys([metric.name, *also]))[:2])
        return before_and_after(with_nouns(table, self.change.question.by), metric.unit == "share")

    def readable(self) -> Readable:
        """Each group's value before and after, in the metric that the gap is judged by."""
        from adscore.presentation.mitigation import changes_table

        table = self.groups_of([self.change.metric.name])
        return changes_table(table, ["measure", "group", "people"], self.change.metric.unit == "share")

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each headline figure: `metric`, `label`, `before`, `after`, `change`, `low` and `high`.

        First come the `…_gap` rows, each for the pair of groups that the audit would quote. Then come everyone's
        rates, `auc`, and `clicks`, which are rows both shown and clicked, per 1,000 rows.
        """
        logs, rows = self.change.logs, []
        for name in self._listed:
            gap = self.gap(name)
            figures = (
                (gap.before, gap.after, gap.after - gap.before, gap.low, gap.high) if gap else [np.nan] * 5
            )
            rows.append((f"{name}_gap", f"{self._metric(name).title} gap", *figures))
        overall = {name: METRICS[name].title for name in gap_metrics(logs[0]) if METRICS[name].counts}
        if logs[0].has_labels:
            overall |= {"auc": "AUC"} if all(isinstance(log, FrameLog) for log in logs) else {}
            overall |= {"clicks": "Clicks per 1,000 impressions"}
        rows += [(name, label, *self.overall(name).values()) for name, label in overall.items()]
        return pd.DataFrame(rows, columns=["metric", "label", *_CHANGE])

    def overall(self, metric: str) -> dict[str, float]:
        """One figure for everyone: `before`, `after`, `change`, `low` and `high`.

        Args:
            metric: A rate at the threshold, `auc`, or `clicks` per 1,000 rows.
        """
        if metric == "auc":
            before, after = map(self.change._auc, (0, 1))
            found = before, after, difference(after, before, self.change.paired)
        elif metric == "clicks":
            found = self._everyone.measure(lambda c: Rate(c.clicked_shown, c.rows).estimate.times(1000))
        else:
            found = self._everyone.measure(lambda counts: self._metric(metric).measure(counts, 0).value)
        return {name: float(values[0]) for name, values in _columns(*found).items()}

    @cached_property
    def groups(self) -> pd.DataFrame:
        """A row for each metric and group: `people`, `reference`, `before`, `after`, `change`, `low` and `high`.

        Those five come again with the prefix `gap_`, for the signed gap to the reference.
        """
        return self.groups_of(self._listed)

    def groups_of(self, metrics: Sequence[str]) -> pd.DataFrame:
        """Only some metrics' rows of `groups`. Reach is that of the category which the answer quotes.

        Args:
            metrics: Their names.
        """
        counts, reference, paired, tables = (
            self._measures.counts,
            self._measures.reference,
            self.change.paired,
            [],
        )
        for name in metrics:
            metric = self._metric(name)
            (slices, people), gap = (
                self._measures.slices(metric),
                self.gap(name) if metric is REACH_IN_TOP_K else None,
            )
            part = slices.index(gap.slice) if gap else 0
            before, after = (self._measures.measured(metric, side, reference, part) for side in (0, 1))
            if metric.rows:
                values = (
                    before.value[0],
                    after.value[0],
                    difference(after.value, before.value, paired)[0],
                )
            else:
                values = counts.measure(lambda counts, metric=metric: metric.measure(counts, 0).value)  # type: ignore[misc]
            gaps = _columns(before.gap[0], after.gap[0], difference(after.gap, before.gap, paired)[0])
            gaps["low"][reference] = gaps["high"][reference] = gaps["change"][reference]
            names = {
                "metric": name,
                "measure": metric.plain,
                "slice": slices[part],
                "group": counts.groups,
                "people": people[part],
            }
            gaps = {f"gap_{column}": figures for column, figures in gaps.items()}
            tables.append(
                pd.DataFrame(names | {"reference": counts.groups[reference]} | _columns(*values) | gaps)
            )
        return pd.concat(tables, ignore_index=True)

    def gap(self, metric: str | None = None) -> GapChange | None:
        """What happened to the gap that the audit would quote. It is None if no pair can be judged.

        Args:
            metric: The gap's metric. By default it is the question's.
        """
        return self._measures.gap(self._metric(metric))

    @cached_property
    def warnings(self) -> dict[str, str]:
        """Sentences by kind: `different models`, `reverses`, `levels down`, `widens` and `needs attribute`."""
        gaps = [gap for name in dict.fromkeys([None, *self._watched_metrics]) if (gap := self.gap(name))]
        attribute = JOINER.join(self.change.question.by)
        found = {
            "different models": self._different_models() if self.change._attrs.get("mitigation") else "",
            "reverses": next(filter(None, map(GapChange.reversal, gaps)), ""),
            "levels down": own.levelling_down() if (own := self.gap()) else "",
            "widens": self._widening(),
            "needs attribute": self.change.needs_attribute
            * (
                f"It needs each person's {attribute} when an ad is served. That may be unlawful for some ads, "
                "such as those for housing, jobs and credit."
            ),
        }
        return {kind: text for kind, text in found.items() if text}

    @property
    def notes(self) -> list[str]:
        """How the tables were compared, and which groups were left out."""
        change, counts = self.change, self._measures.counts
        notes = [PAIRED if change.paired else UNPAIRED, how_served(self._measures.served, change.question.k)]
        if not change.question.k and change.aimed_at not in (None, self.threshold):
            notes.append(f"The mitigation was fitted for a threshold of {change.aimed_at:g}, not this one.")
        if small := np.array(counts.groups)[self._measures.asked & (counts.people < FEWEST_PEOPLE)].tolist():
            notes.append(
                f"Groups of under {FEWEST_PEOPLE} people are not judged: {listed(small, MOST_NAMED)}."
            )
        return [*notes, *filter(None, [self._different_models()])]

    @cached_property
    def _measures(self) -> Measures:
        change = self.change
        return Measures(self._serve(change.question.by), change.question, change.logs, change._caches)

    def _serve(self, columns: Sequence[str]) -> Served:
        both, k = self.change._both, self.change.question.k
        return both.top(k, columns) if k else both.at(self.threshold, columns, equal_volume=self.equal_volume)

    @cached_property
    def _everyone(self) -> GroupCounts:
        return self._measures.served.by([])

    @property
    def _listed(self) -> list[str]:
        return list(dict.fromkeys([self.change.metric.name, *gap_metrics(self.change.logs[0])]))

    @property
    def _watched_metrics(self) -> list[str]:
        return ["tpr", "fpr"] if self.change.logs[0].has_labels else ["selection_rate"]

    def _metric(self, name: str | None) -> Metric:
        own = self.change.metric
        return own if name in (None, own.name) else choose_metrics([name], self.change.logs[0], [])[0]

    def _different_models(self) -> str:
        """Whether the tables say that their scores come from different models, folds or files."""
        before, after = self.change.logs
        start = self.change._attrs.get("plain_origin", after.origin)
        if before.origin in (start, after.origin) or not (before.held_out and after.held_out):
            return ""
        return (
            "The tables come from different models, so the change is not that of a mitigation alone. "
            f"Before: {before.origin} After: {after.origin}"
        )

    def _widening(self) -> str:
        names = [
            name for name in self.change._both.attributes(MOST_WATCHED) if name not in self.change.question.by
        ]
        return (
            widening(self._serve(names), names, [*map(self._metric, self._watched_metrics)]) if names else ""
        )


def _columns(before: Estimate, after: Estimate, change: Estimate) -> dict[str, np.ndarray]:
    return dict(zip(_CHANGE, (before.value, after.value, change.value, *change.interval()), strict=True))
