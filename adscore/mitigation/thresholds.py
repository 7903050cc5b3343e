"""A threshold for each group, such that a rate is even across groups and as many ads are shown as before.

They are found from counts alone, so a log of any size will do.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from adscore.data import Log, Only, Schema
from adscore.data.logs.queries import sql_number
from adscore.errors import InputError
from adscore.fairness.counts import Counts, Tally, tally
from adscore.fairness.metrics import METRICS, Metric, choose_metrics, count_metrics
from adscore.mitigation.fitting import Mitigated, correct
from adscore.mitigation.method import (
    CLICKED,
    GOALS,
    SETS_SHARES,
    UNCLICKED,
    Folds,
    Learner,
    Options,
    Record,
    ScoreCorrection,
    count_people,
)
from adscore.mitigation.target import Correction, Target, Term, open_with_question
from adscore.question import Question

EXACT_LINES = 100_000
"""Up to this many lines, every score is a candidate threshold. A larger log is counted on a fine grid."""
PER_LOG_ODDS = 200
"""The steps of that grid, and of the candidates that are kept, in one unit of log-odds."""


class GroupThresholds(ScoreCorrection):
    """Moves every group's rate to one level: that at which the number of ads shown stays the same."""

    name, title = "thresholds", "Group thresholds"
    explanation = "Gives each group its own threshold, and shows as many ads in all as before."
    reads, excludes = ("goal",), SETS_SHARES
    streams, needs_labels, quick = True, False, True

    def learner(self, log: Log, target: Target, folds: Folds) -> Learner:
        metric, question, groups = self._metric(log, target.question), target.question, len(target.groups)
        lines, score = _by_score(log, target, folds)
        candidates = _candidates(score, lines.clicked + lines.unclicked, target.threshold)
        group = _groups_of(lines, target)
        cell = group * (len(candidates) + 1) + np.searchsorted(candidates, score, side="right")
        members = tally(log, question.by, [], only=question.only, unit=f"person % {folds.CYCLE}")
        member, label = np.nonzero(np.c_[members.unclicked, members.clicked])
        person, member_of = members.unit[member], _groups_of(members, target)[member]
        fold_of_person = folds.number(person)

        def learn(fold: int, record: Record) -> Correction:
            training, trains = folds.training(fold, lines.unit), folds.training(fold, fold_of_person)
            at, kept = np.flatnonzero(training & (group >= 0)), trains & (member_of >= 0)
            clicked, unclicked = (
                np.bincount(cell[at], rows[at], groups * (len(candidates) + 1))
                .reshape(groups, len(candidates) + 1)[:, ::-1]
                .cumsum(1)[:, ::-1]
                for rows in (lines.clicked, lines.unclicked)
            )
            people = count_people(person[kept], member_of[kept], label[kept], groups)
            shrinkage, found = record.shrinkage(people, _needs(metric)), np.full(groups, target.threshold)
            if (moving := shrinkage > 0).any():
                clicked, unclicked = clicked[moving], unclicked[moving]
                counts = Counts(clicked[:, :1], unclicked[:, :1], clicked[:, 1:], unclicked[:, 1:])
                usual = int(np.searchsorted(candidates, target.threshold))
                found[moving] = candidates[_even_out(counts, metric, shrinkage[moving], usual)]
                if (found == target.threshold).all():
                    record.note("changed nothing, as no other thresholds make the groups more even")
            return Correction([Term("threshold", found[:, None])])

        return learn

    def _metric(self, log: Log, question: Question) -> Metric:
        """The rate to even out: the goal's, or else the question's if a threshold moves it."""
        movable = [
            name for name in question.metrics[:1] if name in count_metrics() and METRICS[name].exposure
        ]
        goal = self.options.goal
        return choose_metrics([GOALS.get(goal, goal)] if goal else movable, log, ["tpr"])[0]


def group_thresholds(
    predictions: Any,
    by: Any = None,
    goal: str | None = None,
    threshold: float | None = None,
    *,
    categories: str | Sequence[str] | None = None,
    only: Only | None = None,
    strength: float = 1.0,
    folds: int = 10,
    seed: int = 0,
    question: Question | None = None,
    schema: Schema | None = None,
    **reading: Any,
) -> Mitigated:
    """Shift a table's scores by group, and measure that on people whom their thresholds were not learned from.

    The result's `score` is to be cut at the one `threshold`, and the table's own is kept in `raw_score`. For
    thresholds to ship, use `fit_policy`.

    Args:
        predictions: Anything that `audit` takes.
        by: The attribute that makes the groups (default: gender), or several for their intersection.
        goal: `equal_opportunity` (the default), `equalized_odds`, `equal_selection`, or a rate such as `fpr`.
        threshold: The common threshold. By default it is the audit's.
        categories: The ads to act on, taken together. Others keep their scores.
        only: Any other rows to act on, as in `{"format": "video"}`.
        strength: The share of the way that each threshold moves.
        folds: How many folds of people to make.
        seed: The seed of the folds.
        question: The groups, filter, metric and threshold as one value.
        schema: What the columns mean. By default that is inferred.
        **reading: Fields of the schema, such as `columns` or `age_bands`.
    """
    method = GroupThresholds(Options(strength, goal=goal))
    parts = {"by": by, "only": only, "threshold": threshold}
    log, question = open_with_question(predictions, question, categories, schema, reading, **parts)
    if why := method.obstacle(log):
        raise InputError(why)
    return correct(log, [method], question, folds, seed).at_strength(strength)


def _by_score(log: Log, target: Target, folds: Folds) -> tuple[Tally, np.ndarray]:
    """The tally by fold, group and score, and the lowest score that each of its lines can hold."""
    question, profile, common = target.question, log.profile, target.threshold
    if profile.lines <= EXACT_LINES or profile.lowest == profile.highest:
        lines = tally(log, question.by, [], only=question.only, unit=folds.sql, bins="score")
        return lines, np.asarray(lines.bin, float)
    # The grid is even in log-odds between the lowest and highest score, so it is fine near both ends. Its odd
    # start keeps round scores off its lines, and one more line passes through the common threshold.
    margin = (profile.highest - profile.lowest) * 1e-9
    low, high, start = profile.lowest - margin, profile.highest + margin, 0.37
    step = f"FLOOR(LN((score - {sql_number(low)}) / ({sql_number(high)} - score)) * {PER_LOG_ODDS} + {start})"
    bins = f"CAST({step} AS INTEGER) * 2 + CAST(score >= {sql_number(common)} AS INTEGER)"
    lines = tally(log, question.by, [], only=question.only, unit=folds.sql, bins=bins)
    steps, is_shown = np.divmod(lines.bin, 2)
    edge = low + (high - low) / (1 + np.exp((start - steps) / PER_LOG_ODDS))
    return lines, np.where(
        is_shown, np.maximum(edge, common), np.minimum(edge, np.nextafter(common, -np.inf))
    )


def _candidates(score: np.ndarray, rows: np.ndarray, common: float) -> np.ndarray:
    """A few thousand thresholds, chosen by rank and closest at both ends, with the common one and one above all."""
    distinct, place = np.unique(score, return_inverse=True)
    each = np.bincount(place, rows)
    below = np.clip((np.cumsum(each) - each / 2) / each.sum(), 1e-12, 1 - 1e-12)
    _, first = np.unique(np.floor(np.log(below / (1 - below)) * PER_LOG_ODDS), return_index=True)
    return np.unique(np.r_[distinct[first], common, np.nextafter(distinct[-1], np.inf)])


def _groups_of(lines: Tally, target: Target) -> np.ndarray:
    grouped = lines.grouped(target.question.by)
    return target.numbers(grouped.groups).astype(int).take(grouped.group.codes)


def _needs(metric: Metric) -> list[int]:
    """The labels that a group must have rows of, for a metric to be defined."""
    only = {CLICKED: Counts(*np.array([1, 0, 1, 0])), UNCLICKED: Counts(*np.array([0, 1, 0, 1]))}
    return [
        needed
        for needed, other in ((CLICKED, UNCLICKED), (UNCLICKED, CLICKED))
        if any(part.counts and not part.counts(only[other])[1] for part in metric.judged_by)
    ]


def _even_out(counts: Counts, metric: Metric, shrinkage: np.ndarray, usual: int) -> np.ndarray:
    """Each group's candidate, from the counts by (group, candidate). `usual` is the common threshold's place.

    A threshold moves TPR and FPR the same way, so the larger of their gaps is least when their mean is even.
    """
    rate = metric.exposure * np.mean(
        [np.divide(*p.counts(counts)) for p in metric.judged_by if p.counts], axis=0
    )
    start, shown, each = rate[:, usual], counts.shown, np.arange(len(rate))
    tie_break = 1e-12 * np.abs(np.arange(rate.shape[1]) - usual)

    def nearest(level: float) -> np.ndarray:
        aim = start + shrinkage * (level - start)
        return (np.abs(rate - aim[:, None]) + tie_break).argmin(axis=1)

    def surplus(level: float) -> float:
        return shown[each, nearest(level)].sum() - shown[:, usual].sum()

    low, high = start.min(), start.max()
    for _ in range(14):
        middle = (low + high) / 2
        low, high = (low, middle) if surplus(middle) > 0 else (middle, high)
    return nearest(min(low, high, key=lambda level: abs(surplus(level))))
