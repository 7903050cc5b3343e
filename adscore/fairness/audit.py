"""The audit: each group's metrics and gaps with by-person intervals, and whether some group is served worse."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from adscore.answer import Answer, Verdict
from adscore.cache import Cache
from adscore.data.groups import JOINER, MAX_GROUPS, as_list
from adscore.data.logs.log import Log, Only, position
from adscore.data.schema import Schema
from adscore.errors import InputError
from adscore.fairness.asking import DEFAULT_K, ask, asked_groups, reading_notes, singled_out
from adscore.fairness.audit_table import (
    OVERALL,
    Audit,
    columns_of,
    labels_against,
    row_of,
    stacked,
    value_columns,
)
from adscore.fairness.cause import Explanation, Reason, Reasons
from adscore.fairness.conclusions import conclude, question_about
from adscore.fairness.counts import GroupedTally, tally
from adscore.fairness.metrics import DEFAULT_METRICS, Metric, choose_metrics, count_metrics
from adscore.fairness.rates import Columns, GroupValues, Measured
from adscore.fairness.rows import Rows, rows_of
from adscore.fairness.thresholds import Thresholds, lopsided
from adscore.fairness.verdicts import Comparisons, Evidence, Gap, Tolerance, is_known, worst_label
from adscore.question import Question
from adscore.stats.intervals import FEWEST_PEOPLE, Estimate
from adscore.words import listed

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MOST_DRAWN = 6


def audit(
    predictions: Any,
    by: Any = None,
    within: str | None = None,
    threshold: float | None = None,
    reference: str | None = None,
    *,
    metrics: Any = None,
    band: float | None = None,
    ratio: float | None = None,
    only: Only | None = None,
    k: int | None = None,
    group: str | None = None,
    against: str | None = None,
    question: Question | None = None,
    schema: Schema | None = None,
    **reading: Any,
) -> Audit:
    """Is some group served worse than another, by more than the tolerance?

    Args:
        predictions: A DataFrame, a file, a folder of files, a Spark DataFrame, or a list of tables to join.
        by: The attribute that makes the groups (default: gender), or several for their intersection. For a
            DataFrame, a Series with the same index will do.
        within: A column, such as `category`, in each of whose slices the groups are compared.
        threshold: The score from which an ad counts as shown. By default it suits the scores.
        reference: The group that the table's gaps are measured from (default: the largest known one).
        metrics: Names of metrics, or functions of (labels, scores). By default, six rates at the threshold.
        band: The largest acceptable gap (default: 0.1).
        ratio: The lowest acceptable ratio of two rates (default: 0.8). 0 switches it off.
        only: The rows to keep, as in `{"category": "Books"}`.
        k: How many ads each person sees, for metrics of the top k (default: 10).
        group: One group to ask about, instead of every pair.
        against: The group that `group` is set against (default: everyone else).
        question: All of the above as one value. The other arguments replace its parts.
        schema: What the columns mean. By default that is inferred.
        **reading: Fields of the schema, such as `columns`, `age_bands` or `click_from`.

    >>> log = pd.DataFrame({"person": [1, 1, 2, 2], "gender": list("FFMM"),
    ...                     "clicked": [1, 1, 1, 1], "score": [0.9, 0.8, 0.7, 0.2]})
    >>> result = audit(log, metrics="tpr", threshold=0.5)
    >>> result[["group", "value", "gap", "verdict"]]
      group  value  gap         verdict
    0     F    1.0  0.0  too few people
    1     M    0.5 -0.5  too few people
    >>> result.answer.verdict, result.answer.headline
    ('unclear', 'There are too few people to tell.')
    """
    wanted = (
        []
        if metrics is None
        else [metrics]
        if isinstance(metrics, str | Metric) or callable(metrics)
        else metrics
    )
    parts: dict[str, Any] = {
        "within": within,
        "threshold": threshold,
        "reference": reference,
        "band": band,
        "ratio": ratio,
    }
    parts |= {"only": only, "k": k, "group": group, "against": against}
    wanted = list(wanted) or list(question.metrics if question else ())
    names = {name for name in wanted if isinstance(name, str)}
    also = None if names & {"rmse", "mae"} else ["ad"] * bool(names - set(count_metrics()))
    log, question = ask(predictions, question, schema, reading, also=also, by=by, **parts)
    return Auditor(log, question, wanted).at()


def explain(
    predictions: Any,
    by: Any = None,
    *,
    question: Question | None = None,
    schema: Schema | None = None,
    **reading: Any,
) -> Explanation:
    """Why is one group shown fewer ads than another: an error of the model, or the groups' own clicks?

    The gap that is explained is the one that `audit` quotes for the same question.

    Args:
        predictions: Anything that `audit` takes.
        by: The attribute that makes the groups (default: gender), or several for their intersection.
        question: The question to start from, such as an audit's or a finding's.
        schema: What the columns mean. By default that is inferred.
        **reading: Fields of the schema, such as `columns` or `age_bands`.
    """
    return Auditor(*ask(predictions, question, schema, reading, by=by)).explain()


class Auditor:
    """A log that is counted once for one question, and can then be audited `at` any of its thresholds.

    Args:
        log: An open log.
        question: What is asked.
        metrics: Names or functions to use in the place of the question's metrics.
        slider: The log's thresholds, to count at all of them as well as at the question's.
    """

    def __init__(
        self, log: Log, question: Question, metrics: Sequence[Any] = (), slider: Thresholds | None = None
    ) -> None:
        log, question = ask(log, question, None, {})
        self._log, self._cache = log, Cache()
        self._metrics = choose_metrics(metrics or question.metrics, log, DEFAULT_METRICS)
        self._thresholds = slider or Thresholds(log)
        own = self._thresholds.chosen(question.threshold).value
        self.question = replace(
            question, threshold=own, metrics=tuple(metric.name for metric in self._metrics)
        )
        self.thresholds: np.ndarray = np.unique(
            [own, *([slider.default.value, *slider.quantiles] if slider else [])]
        )
        self._attribute = JOINER.join(question.by)
        columns = as_list([*question.by, *as_list(question.within)])
        self._grouped = self._regrouped(
            tally(log, columns, self.thresholds, only=question.only, once=singled_out(question)).grouped(
                question.by, question.within
            )
        )
        self.groups: list[str] = self._grouped.groups
        if len(self.groups) > MAX_GROUPS:
            raise InputError(
                f"'{self._attribute}' makes {len(self.groups):,} groups; an audit takes {MAX_GROUPS:,}."
            )
        self._asked = asked_groups(question, self.groups)
        self._notes = reading_notes(log, columns)

    @cached_property
    def shown(self) -> np.ndarray:
        """The share of the rows that is shown at each of the `thresholds`."""
        within = self.question.within
        return (self._recounted(None) if within and self._log.key(within).overlaps else self._everyone).shown

    @cached_property
    def _everyone(self) -> GroupedTally:
        """All groups together. Their sum would count a row or a person again who is in several of them."""
        log, counted, by = self._log, self._grouped.tally, self.question.by
        adds_up = counted.people is None or (not self.question.only and counted.people.sum() == log.people)
        if self._groups_overlap or not (adds_up or set(by) <= set(log.attributes)):
            return self._recounted(self.question.within)
        return counted.grouped([], self.question.within)

    @property
    def _groups_overlap(self) -> bool:
        return any(self._log.key(column).overlaps for column in self.question.by)

    def _recounted(self, within: str | None) -> GroupedTally:
        return tally(self._log, as_list(within), self.thresholds, only=self.question.only).grouped([], within)

    @cached_property
    def default_reference(self) -> str:
        """What the question sets its group against, or else the known group with the most people."""
        question = self.question
        if question.group is not None:
            return self.groups[position(question.against or self.groups[1], self.groups, self._attribute)]
        whole = self._grouped
        if question.within:  # People are counted again in each slice.
            whole = tally(self._log, question.by, [], only=question.only).grouped(question.by)
        people = whole.people.sum(0)
        return whole.groups[int(np.where(is_known(whole.groups), people, people - people.sum() - 1).argmax())]

    def at(self, question: Question | None = None) -> Audit:
        """Audit the log, without reading it again.

        Args:
            question: Its threshold, which must be among `thresholds`, its reference and its tolerance are used.
        """
        return self._audited(question)[0]

    def explain(self, question: Question | None = None) -> Explanation:
        """Say why the gap that the audit quotes is there.

        Args:
            question: As for `at`.
        """
        if not self._log.has_labels:
            raise InputError(
                f"Explaining a gap needs to know what was clicked, and {self._log.name} has no labels."
            )
        audited, evidence = self._audited(question)
        gap = evidence.leading_gap
        if gap is None or audited.finding is None:
            return Explanation(audited.answer, pd.DataFrame(columns=["group", "predicted", "observed"]))
        reason = self._reason(gap)
        cause = reason.cause() if evidence.has_gap else "unclear"
        told = (
            reason.sentences(cause)
            if evidence.has_gap
            else ("No gap is shown that needs explaining.", audited.answer.headline)
        )
        verdict: Verdict = "yes" if cause == "model" else "unclear"
        return Explanation(
            Answer(verdict, *told, audited.answer.notes, audited.finding, cause), reason.curves()
        )

    def curve(self, group: str, against: str | None = None) -> pd.DataFrame:
        """The TPR and FPR gaps of one pair of groups, at every threshold.

        Args:
            group: One of `groups`.
            against: Another one. It may be left out where the question sets one group against everyone else.
        """
        return self._cache.call(self._curve, (group, against or self.groups[1]))

    def plot_scores(self, threshold: float | None = None) -> "Figure":
        """The scores of the largest groups, clicked and unclicked, with the threshold as a line through them.

        Args:
            threshold: Where the line is. By default it is at the question's threshold.
        """
        from adscore.presentation.fairness import scores

        at = self.question.threshold if threshold is None else threshold
        return scores(self._distributions, self._attribute, at or 0.0, self._log.has_labels)

    @cached_property
    def _distributions(self) -> dict[str, np.ndarray]:
        grouped, profile = self._grouped, self._log.profile
        people = np.where(self._asked, grouped.people.max(0), 0)
        drawn = np.sort(
            np.argsort(-people, kind="stable")[: min(MOST_DRAWN, (people >= FEWEST_PEOPLE).sum())]
        )
        edges = np.r_[
            profile.lowest, np.clip(self.thresholds, profile.lowest, profile.highest), profile.highest
        ]
        rows = np.stack(grouped.by_bin(grouped.renumbered(drawn), len(drawn))).sum(-1)
        return {
            "groups": np.array(self.groups, object)[drawn],
            "edges": edges,
            "rows": rows.transpose(2, 0, 1),
        }

    def _curve(self, names: tuple[str, str]) -> pd.DataFrame:
        counts = self._grouped.at_every_threshold([position(n, self.groups, self._attribute) for n in names])
        curves = []
        for metric in choose_metrics([], self._log, ["tpr", "fpr"]):
            gap = metric.measure(counts, 1).gap[:, 0]
            low, high = gap.interval(limits=(-1, 1))
            columns = {"threshold": self.thresholds, "gap": gap.value, "gap_low": low, "gap_high": high}
            curves.append(
                pd.DataFrame({"metric": metric.title, "group": names[0], "reference": names[1], **columns})
            )
        return pd.concat(curves, ignore_index=True)

    def _audited(self, question: Question | None) -> tuple[Audit, Evidence]:
        asked = question or self.question
        layout: dict[str, Any] = {"reference": asked.reference, "band": asked.band, "ratio": asked.ratio}
        return self._cache.call(
            self._audit, replace(Question.of(self.question, threshold=asked.threshold), **layout)
        )

    def _audit(self, question: Question) -> tuple[Audit, Evidence]:
        chosen, evidence = self._thresholds.chosen(question.threshold), Evidence()
        index = self.thresholds.tolist().index(chosen.value)
        reference = position(question.reference or self.default_reference, self.groups, self._attribute)
        by_group = self._measure(index, reference, question, evidence)

        gap = evidence.leading_gap
        answer = conclude(evidence, question, int(self._grouped.people.any(1).sum()), self._lopsided(index))
        if gap and gap.metric.exposure and evidence.has_gap and self._log.has_labels:
            reason = self._reason(gap)
            cause = reason.cause()
            answer = replace(answer, cause=cause, detail=f"{answer.detail} {reason.sentences(cause)[0]}")
        answer = replace(answer, notes=(*self._notes, str(chosen), *self._unjudged()))

        result = Audit(self._table(by_group, reference, question), answer)
        result.overall = self._overall(index, question)
        result.finding = question_about(gap, question) if gap else None
        result._titles = {
            part.name: (part.title, part.plain)
            for metric in self._metrics
            for part in (metric, *metric.judged_by)
        }
        result._tests = evidence.tests
        result._is_share = all(metric.unit == "share" for metric in self._metrics)
        result._pair = row_of(gap, chosen.value) if gap and self.groups[reference] not in gap.groups else None
        return result, evidence

    def _reason(self, gap: Gap) -> Reason:
        """The clicks by score that explain a gap. The log is read once for each slice that is explained."""
        only = question_about(gap, self.question).only
        reasons = self._cache.call(
            Reasons,
            self._log,
            self.question.by,
            only,
            edges=self._thresholds.quantiles,
            once=singled_out(self.question),
        )
        return reasons.between(*gap.groups, gap.metric.exposure)

    def _measure(
        self, index: int, reference: int, question: Question, evidence: Evidence
    ) -> dict[str, list[Columns]]:
        """Each metric's columns by group, a block of slices at a time. Fills in the evidence."""
        grouped, tolerance = self._grouped, Tolerance(question.band, question.ratio)
        by_group: dict[str, list[Columns]] = {metric.name: [] for metric in self._metrics}
        for part, metrics, values in self._values(grouped, index, self._rows):
            people, measured, verdicts, widest = grouped.people[part], {}, {}, {}
            for metric, own in values.items():
                limit = self._tolerance_of(metric, tolerance)
                pairs = Comparisons.of_every_pair(own, limit, people)
                evidence.add(metric, pairs, grouped.slices[part], self.groups, people, self._asked)
                measured[metric], verdicts[metric] = (
                    own.against(reference),
                    labels_against(own, reference, limit, people),
                )
                widest[metric] = limit.widest_gap(own.moments.value, own.moments.value[:, [reference]])
            for metric in metrics:
                parts = metric.judged_by
                columns = columns_of(
                    reduce(Measured.mean_with, [measured[p] for p in parts]), metric, reference
                )
                columns["verdict"] = worst_label([verdicts[p] for p in parts])
                columns["tolerance"] = np.mean([widest[p] for p in parts], axis=0)
                by_group[metric.name].append(columns)
        return by_group

    def _overall(self, index: int, question: Question) -> pd.DataFrame:
        """Each metric for everyone together."""
        overall: dict[str, list[Columns]] = {metric.name: [] for metric in self._metrics}
        for _, metrics, values in self._values(self._everyone, index, self._rows_of_everyone):
            for metric in metrics:
                value = reduce(Estimate.mean_with, [values[part].estimate for part in metric.judged_by])
                overall[metric.name].append(value_columns(value, metric))
        return stacked(overall, self._everyone, question).assign(group=OVERALL)

    def _values(
        self, grouped: GroupedTally, index: int, rows: Callable[[], Rows]
    ) -> Iterator[tuple[slice, list[Metric], dict[Metric, GroupValues]]]:
        """Some slices, some metrics, and the values that those are judged by."""
        counted, first = [metric for metric in self._metrics if metric.rows is None], 0
        for counts in grouped.counts(index, apart=True) if counted else ():
            parts = dict.fromkeys(part for metric in counted for part in metric.judged_by)
            yield slice(first, first + len(counts.rows)), counted, {part: part.rate(counts) for part in parts}
            first += len(counts.rows)
        for metric in self._metrics:
            if metric.rows is not None:  # It does not depend on the threshold.
                values = self._cache.call(
                    _of_rows, metric, self._cache.call(rows), self.question.k or DEFAULT_K
                )
                yield slice(None), [metric], {metric: values}

    def _rows(self) -> Rows:
        return self._regrouped(self._collected(self.question.by))

    def _rows_of_everyone(self) -> Rows:
        return self._collected(()) if self._groups_overlap else self._cache.call(self._rows).in_one_group()

    def _collected(self, by: Sequence[str]) -> Rows:
        question, purpose = self.question, f"The metric {next(m.name for m in self._metrics if m.rows)}"
        within, once = question.within, singled_out(question)
        return rows_of(self._log, by, within, question.only, purpose=purpose, once=once, apart=bool(within))

    def _regrouped(self, counted: Any) -> Any:
        """A tally or rows in the question's groups: where it names one alone, that one and everyone else."""
        question = self.question
        return counted.singling_out(question.group, self._attribute) if singled_out(question) else counted

    def _tolerance_of(self, metric: Metric, tolerance: Tolerance) -> Tolerance:
        if metric.name == "calibration":
            return tolerance.of_errors_in(self._click_rate)
        return tolerance.of(metric, self._rating_range if metric.unit == "stars" else 1.0)

    @property
    def _click_rate(self) -> float:
        counted = self._grouped.tally
        return float(counted.clicked.sum() / (counted.clicked.sum() + counted.unclicked.sum()))

    @cached_property
    def _rating_range(self) -> float:
        ratings = self._log.numbers("rating", "An error in ratings")
        return float(np.nanmax(ratings) - np.nanmin(ratings))

    def _lopsided(self, index: int) -> str:
        if not any(metric.rows is None and metric.harmed for metric in self._metrics):
            return ""
        return lopsided(self.shown[index], self._click_rate if self._log.has_labels else None)

    def _unjudged(self) -> list[str]:
        """A note on the groups that the verdict leaves out in every slice."""
        small = self._asked & (self._grouped.people < FEWEST_PEOPLE).all(0)
        notes = (
            [f"Groups of under {FEWEST_PEOPLE} people, which are not judged: {small.sum():,}."]
            if small.any()
            else []
        )
        if self.question.group is None and not self._asked.all():
            notes.append(
                f"People whose {listed(self.question.by)} is unknown are in the table, but not in the verdict."
            )
        return notes

    def _table(self, measured: dict[str, list[Columns]], reference: int, question: Question) -> pd.DataFrame:
        table = stacked(measured, self._grouped, question)
        table.insert(table.columns.get_loc("gap"), "reference", self.groups[reference])
        return table


def _of_rows(metric: Metric, rows: Rows, k: int) -> GroupValues:
    assert metric.rows is not None
    return metric.rows(rows, k)
