"""Each gap over time, and whether it has changed.

The rule is the audit's, with periods in the place of groups. A gap has changed materially when it has moved by
more than `band`, or when the ratio of its two rates has fallen under `ratio` of what it was, or risen as much.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from adscore.answer import Answer, Result
from adscore.data import JOINER, UNKNOWN, Log, Only, Schema
from adscore.data.logs.log import position
from adscore.errors import InputError
from adscore.fairness.asking import ask, asked_groups, reading_notes, singled_out
from adscore.fairness.counts import Counts, GroupedTally, tally
from adscore.fairness.metrics import METRICS, Metric, choose_metrics, count_metrics
from adscore.fairness.rates import GroupValues, Rate
from adscore.fairness.thresholds import choose_threshold, click_rate, lopsided
from adscore.fairness.verdicts import Comparisons, Evidence, Tolerance
from adscore.presentation.sentences import people_with, with_nouns
from adscore.presentation.tables import Readable, readable
from adscore.question import Question
from adscore.stats.intervals import FEWEST_PEOPLE, Estimate
from adscore.words import percent, points

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

PERIODS = ("month", "week", "day")
DEFAULT_METRICS = ("selection_rate", "tpr", "fpr")
MOST_CELLS = 20_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Drift(Result):
    """The gaps between groups, period by period.

    Attributes:
        answer: Its verdict says whether some gap has changed by more than the tolerance.
        table: By `metric`, `group` and `period`: `people`, the `value`, and its `gap` to the `reference` group
            with `gap_low` and `gap_high`.
        finding: The question about the one metric and pair of groups that the answer quotes, if any.
    """

    answer: Answer
    table: pd.DataFrame
    finding: Question | None

    def plot(self) -> "Figure":
        """Each group's gap to the reference over time, in the metric that the answer quotes."""
        from adscore.presentation.mitigation import gaps_over_time

        gaps = with_nouns(self._gaps, self.answer.question.by)
        return gaps_over_time(gaps[gaps["measure"].isin(gaps["measure"][:1])])

    def readable(self) -> Readable:
        """The gaps, from the metric that the answer quotes on."""
        return readable(self._gaps, ["measure", *self.table.columns[1:]], {"value": "percent"})

    @property
    def _gaps(self) -> pd.DataFrame:
        table = self.table[self.table["group"] != self.table["reference"]]
        quoted = self.finding.metrics if self.finding else ()
        table = table.assign(measure=[METRICS[name].plain for name in table["metric"]])
        return table.sort_values("metric", key=lambda names: ~names.isin(quoted), kind="stable")


def drift(
    predictions: Any,
    by: Any = None,
    every: str | None = None,
    *,
    metrics: str | Sequence[str] | None = None,
    threshold: float | None = None,
    band: float | None = None,
    ratio: float | None = None,
    only: Only | None = None,
    group: str | None = None,
    against: str | None = None,
    reference: str | None = None,
    question: Question | None = None,
    schema: Schema | None = None,
    **reading: Any,
) -> Drift:
    """Has the gap between some groups changed over time, by more than the tolerance?

    Every two periods are compared, and so are the earlier and the later half of them.

    Args:
        predictions: Anything that `audit` takes, with a time column.
        by: The attribute that makes the groups (default: gender), or several for their intersection.
        every: `day`, `week` or `month`. By default it is the longest of which the log spans three.
        metrics: Rates at the threshold (default: selection_rate, tpr and fpr).
        threshold: The score from which an ad counts as shown, in every period.
        band: The largest acceptable change in a gap (default: 0.1).
        ratio: The lowest acceptable ratio of two periods' ratios of rates (default: 0.8). 0 switches it off.
        only: The rows to keep, as in `{"category": "Books"}`.
        group: One group to ask about, instead of every pair.
        against: The group that `group` is set against (default: everyone else).
        reference: The group that the table's gaps are measured from (default: the one that the answer quotes last).
        question: All of the above as one value, with `every` as its `within`.
        schema: What the columns mean. By default that is inferred.
        **reading: Fields of the schema, such as `columns` or `time_format`.
    """
    parts: dict[str, Any] = {"metrics": metrics, "threshold": threshold, "band": band, "ratio": ratio}
    parts |= {"only": only, "group": group, "against": against, "reference": reference}
    question = question or Question()
    every = every or (question.within if question.within in PERIODS else None)
    log, asked = ask(
        predictions, replace(question, within=None), schema, reading, also=["time"], by=by, **parts
    )
    every = _period(log, every)
    chosen = choose_metrics(asked.metrics, log, DEFAULT_METRICS, count_metrics())
    judged_by = list(dict.fromkeys(part for metric in chosen for part in metric.judged_by))
    cut, attribute = choose_threshold(log, asked.threshold), JOINER.join(asked.by)
    asked = replace(asked, within=every, threshold=cut.value, metrics=tuple(m.name for m in chosen), k=None)

    once = singled_out(asked)
    grouped = tally(log, [*asked.by, every], [cut.value], only=asked.only, once=once).grouped(asked.by, every)
    if asked.group is not None and once:
        grouped = grouped.singling_out(asked.group, attribute)
    periods = _Periods.of(grouped, asked_groups(asked, grouped.groups))
    evidence, spans = Evidence(), [periods, *periods.halves()]
    for one in spans:
        for metric in judged_by:
            one.compare(metric, Tolerance(asked.band, asked.ratio).of(metric), evidence)

    answer, finding = _conclude(evidence, spans, asked, lopsided(grouped.shown[0], click_rate(log)))
    named = (
        asked.reference or (finding or asked).against or (None if asked.group is None else grouped.groups[1])
    )
    largest = int((periods.people.sum(0) * periods.asked).argmax())
    table = periods.table(judged_by, largest if named is None else position(named, grouped.groups, attribute))
    undated = ["Rows without a time are left out."] if UNKNOWN in grouped.slices else []
    notes = (*reading_notes(log, asked.by), str(cut), *undated)
    return Drift(replace(answer, notes=notes, question=asked), table, finding)


def _period(log: Log, every: str | None) -> str:
    if not log.periods:
        raise InputError(
            f"Drift needs the time of each row, and {log.name} has none. Add a 'time' column, or map one to 'time'."
        )
    if every is not None and every not in PERIODS:
        raise InputError(f"`every` takes day, week or month, not '{every}'.")
    spanned = (name for name in PERIODS if len(set(log.key(name).groups) - {UNKNOWN}) >= 3)
    return every or next(spanned, PERIODS[-1])


@dataclass(frozen=True)
class _Periods:
    """Counts by (period, group, unit), and `people` by (period, group)."""

    names: list[str]
    groups: list[str]
    asked: np.ndarray
    counts: Counts
    people: np.ndarray

    @classmethod
    def of(cls, grouped: GroupedTally, asked: np.ndarray) -> "_Periods":
        kept = np.flatnonzero(grouped.rows.any(1) & (np.array(grouped.slices) != UNKNOWN))
        groups = len(grouped.groups)
        if len(kept) * groups * max(len(kept) * groups / 2, grouped.units) > MOST_CELLS:
            raise InputError(
                f"{groups:,} groups in {len(kept):,} periods are too many to compare. "
                "Choose longer periods, or one group."
            )
        blocks = [vars(block).values() for block in grouped.counts()]
        counts = Counts(*(np.concatenate(sums)[kept] for sums in zip(*blocks, strict=True)))
        return cls([grouped.slices[at] for at in kept], grouped.groups, asked, counts, grouped.people[kept])

    def halves(self) -> "list[_Periods]":
        """The earlier and the later half as two periods, which show a slow drift that no two short ones do."""
        if len(self.names) < 4:
            return []
        starts, names = [0, len(self.names) // 2], self.names
        spans = [f"{names[0]} to {names[starts[1] - 1]}", f"{names[starts[1]]} to {names[-1]}"]
        counts = Counts(*(np.add.reduceat(sums, starts) for sums in vars(self.counts).values()))
        return [_Periods(spans, self.groups, self.asked, counts, np.maximum.reduceat(self.people, starts))]

    def compare(self, metric: Metric, tolerance: Tolerance, evidence: Evidence) -> None:
        """Add every two periods' gaps to the evidence. Its slices are pairs of groups, named by their indexes."""
        rate, asked = metric.rate(self.counts), np.flatnonzero(self.asked)
        logs = _logarithm(rate)
        for at, first in enumerate(asked[:-1]):
            others = asked[at + 1 :]
            gaps = [(rate.against(int(first)).gap, tolerance.band)]
            gaps += [(logs.minus(logs[:, [first]]), -np.log(tolerance.ratio))] if tolerance.ratio else []
            people = np.minimum(self.people[:, others], self.people[:, [first]]).T
            pairs = [f"{first} {other}" for other in others]
            for gap, limit in gaps:
                by_pair = GroupValues(_periods_second(gap[:, others]))
                compared = Comparisons.of_every_pair(by_pair, Tolerance(limit, 0))
                evidence.add(metric, compared, pairs, self.names, people, np.ones(len(self.names), bool))

    def table(self, metrics: Sequence[Metric], reference: int) -> pd.DataFrame:
        """A row for each metric, group and period."""
        tables = []
        group, period = np.indices(self.people.T.shape).reshape(2, -1)
        for metric in metrics:
            measured = metric.measure(self.counts, reference)
            low, high = measured.gap.interval(limits=(-1, 1))
            low[:, reference] = high[:, reference] = measured.gap.value[:, reference]
            columns = {"people": self.people, "value": measured.value.value, "gap": measured.gap.value}
            columns |= {"gap_low": low, "gap_high": high}
            table = pd.DataFrame({name: values[period, group] for name, values in columns.items()})
            names = {"group": np.array(self.groups)[group], "period": np.array(self.names)[period]}
            tables.append(table.assign(metric=metric.name, reference=self.groups[reference], **names))
        order = ["metric", "group", "period", "people", "value", "reference", "gap", "gap_low", "gap_high"]
        return pd.concat(tables, ignore_index=True)[order]


def _logarithm(rate: Rate) -> Estimate:
    """The logarithm of a rate, with half a hit added so that a rate of 0 has one."""
    eased = (rate.moments.hits + 0.5) / (rate.moments.trials + 1) + 0 * rate.moments.value
    return replace(rate.estimate.times(np.nan_to_num(1 / eased)), value=np.log(eased))


def _periods_second(gap: Estimate) -> Estimate:
    return Estimate(gap.value.T, gap.influence.swapaxes(0, 1), gap.df.T, gap.added_variance.T)


def _conclude(
    evidence: Evidence, spans: Sequence[_Periods], asked: Question, shows_almost: str
) -> tuple[Answer, Question | None]:
    """The answer, and the question about the gap that it quotes."""
    lead, limit = evidence.leading_gap, Tolerance(asked.band, asked.ratio)
    if lead is None:
        needs = f"two groups with {FEWEST_PEOPLE} people or more in each of two periods"
        return Answer(
            "unclear", "There is too little to tell whether a gap has changed.", f"It takes {needs}."
        ), None

    periods = next(one for one in spans if lead.groups[0] in one.names)
    times, pair = sorted(map(periods.names.index, lead.groups)), [int(at) for at in lead.slice.split()]
    rate = lead.metric.rate(periods.counts)
    values = rate.moments.value[times]
    # The group that is worse off in the later period comes first.
    pair.sort(key=lambda at: values[1, at], reverse=lead.metric.harmed == "higher")
    gaps = rate.against(pair[1]).gap[:, pair[0]]
    low, high = gaps[times[1]].minus(gaps[times[0]]).interval()
    attribute, (first, second) = JOINER.join(asked.by), (periods.groups[at] for at in pair)
    they, others = people_with(attribute, first, second), people_with(attribute, second)
    (was, theirs_was), (now, theirs_now) = values[:, pair]
    detail = (
        f"In {periods.names[times[0]]}, {they} {lead.metric.compared(was, theirs_was, others)}. "
        f"In {periods.names[times[1]]}, it is {percent(now)} against {percent(theirs_now)}: the gap moves by "
        f"{points(np.diff(gaps.value[times])[0])} points (95% interval {points(float(low))} to {points(float(high))})."
    )
    verdict = evidence.verdict
    if verdict == "yes":
        headline = f"The gap between {they} and {others} has changed."
        detail += f" That is beyond the tolerance ({limit}), allowing for the number of comparisons."
    elif shows_almost:
        verdict, headline = "unclear", f"This threshold shows almost {shows_almost}, so it cannot tell."
    elif verdict == "no":
        headline = f"The gaps are steady, to within the tolerance ({limit})."
    elif evidence.groups_differ:
        headline = f"A gap has moved, but it is not shown whether by more than the tolerance ({limit})."
    else:
        headline = f"This data cannot tell whether a gap has changed by more than the tolerance ({limit})."
        detail += " Among so many comparisons, that may be chance."
    about = {"group": first, "against": second} if asked.group is None else {}
    finding = replace(asked, within=None, reference=None, metrics=(lead.metric.name,), **about)  # type: ignore[arg-type]
    return Answer(verdict, headline, detail), finding
