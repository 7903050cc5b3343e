"""Running methods so that every score is held out: retraining in a model's folds, and cross-fitted corrections."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from adscore import models
from adscore.answer import Answer, Result
from adscore.data import JOINER, Log, Study, open_log
from adscore.data.logs.frame import FrameLog
from adscore.data.logs.queries import sql_number
from adscore.errors import InputError
from adscore.fairness.asking import groups_in
from adscore.fairness.counts import keys_and_filter
from adscore.fairness.delivery import usual_k
from adscore.fairness.thresholds import choose_threshold
from adscore.fairness.volume import LogView
from adscore.mitigation.change import Change, Outcome
from adscore.mitigation.method import (
    Folds,
    Method,
    Record,
    Retraining,
    ScoreCorrection,
    TrainingRows,
    notes_of,
    table_of,
)
from adscore.mitigation.target import Correction, Placed, Target
from adscore.parallel import in_parallel
from adscore.presentation.tables import Readable, readable
from adscore.progress import Progress, silent
from adscore.question import Question
from adscore.words import count

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

BYTES_A_ROW = 250
"""About the memory that fitting one fold of a correction needs for each row."""


@dataclass(frozen=True, eq=False, repr=False)
class Mitigated(Result):
    """Held-out predictions under a mitigation, and how they came about.

    Attributes:
        predictions: A predictions table. Its `attrs` hold `mitigation`, `origin`, `held_out`, `notes` and the
            `threshold` or `k` that was aimed at. For a streamed log it is a Log, which `audit` takes.
        by_fold: `method`, `fold`, `group`, `quantity` and `value`: each fold's thresholds, weights and the like.
        notes: What was assumed, and what could not be done.
        question: The groups and rows that it is for.
    """

    predictions: Any
    by_fold: pd.DataFrame
    notes: tuple[str, ...]
    question: Question
    _plain: Callable[[], Log]

    @property
    def table(self) -> pd.DataFrame:
        """`method`, `group`, `quantity`, and its mean `value`, `lowest` and `highest` over the folds."""
        values = self.by_fold.groupby(["method", "group", "quantity"], sort=False)["value"]
        return values.agg(value="mean", lowest="min", highest="max").reset_index()

    @cached_property
    def log(self) -> Log:
        """The predictions as an open log."""
        table, plain = self.predictions, self._plain()
        if not isinstance(plain, FrameLog):
            return table
        # A retrained model's table has the study's names, where a log has `other_threshold` for `threshold`.
        ours = {own: name for name, own in plain.source_columns.items() if name == f"other_{own}"}
        return plain.rescored(
            table.rename(columns={own: ours[own] for own in ours if ours[own] not in table})
        )

    @cached_property
    def outcome(self) -> Outcome:
        """The plain predictions against these."""
        return Change(self._plain(), self.log, question=self.question).at()

    @property
    def answer(self) -> Answer:  # type: ignore[override]
        """Whether the gap is shown to narrow, and what that costs in clicks."""
        found = self.outcome.answer
        return replace(found, notes=(self._plain().origin, *found.notes))

    def plot(self) -> "Figure":
        """Each group's rates, before and after."""
        return self.outcome.plot()

    def readable(self) -> Readable:
        """What was learned, as the mean and range over the folds."""
        return readable(self.table)

    def at_strength(self, strength: float) -> "Mitigated":
        """Move each score a share of the way from the plain one to this. Nothing is fitted again.

        Args:
            strength: That share.
        """
        if strength == 1:
            return self
        full, plain = self.predictions, self._plain()
        if isinstance(plain, FrameLog):
            sources = {
                "score": "score",
                "stars": "stars",
                "raw_score": "raw_score" if plain.shifted else "score",
            }
            starts = {name: plain.table[own].to_numpy() for name, own in sources.items() if name in full}
            mixed = full.assign(
                **{n: start + strength * (full[n].to_numpy() - start) for n, start in starts.items()}
            )
        else:
            mixed = full.part_way(strength)
        note = f"At strength {strength:g}, each score moves that share of the way from the plain model's."
        mixed.attrs = full.attrs | {"notes": (*full.attrs["notes"], note)}
        cut, values = full.attrs.get("threshold", np.nan), self.by_fold["value"].to_numpy()
        values = np.where(self.by_fold["quantity"] == "threshold", cut + strength * (values - cut), values)
        return replace(
            self, predictions=mixed, by_fold=self.by_fold.assign(value=values), notes=(*self.notes, note)
        )


def bare_log(study: Study) -> Log:
    """A study's responses as a log without scores, which has the same groups as its predictions will."""
    return open_log(models.predictions_table(study, {"score": np.zeros(len(study.responses))}))


def retrain(
    study: Study, methods: Sequence[Retraining], question: Question, plain: Callable[[], Log], **fitting: Any
) -> Mitigated:
    """Fit a model in each fold on what the methods make of its training side. `fitting` is for `out_of_fold`.

    Responses outside the question's filter keep the `plain` model's scores.
    """
    log = bare_log(study)
    assert isinstance(log, FrameLog)
    rows = Placed(Target.of(log, question), log.table)
    named = [log.source_columns.get(name, name) for name in question.by]
    sources = [
        name if name in (*study.people, *study.ads) else name.removeprefix("person_") for name in named
    ]
    groups, group_of_row = rows.target.groups, rows.group
    by_fold: dict[int, list[Record]] = {}

    def score_fold(fold: "models.Fold", new: "models.NewModel") -> Mapping[str, np.ndarray]:
        train, test = fold.train, fold.test
        grouped = TrainingRows.of(
            train.person, group_of_row[fold.train_rows], train.clicked, len(groups), sources
        )
        by_fold[fold.number] = [Record(groups) for _ in methods]
        for method, record in zip(methods, by_fold[fold.number], strict=True):
            train, transform = method.prepare(train, grouped, record)
            test = transform(test)
        return new().fit(train).predict(test)

    table = pd.DataFrame(scored := models.out_of_fold(study, scorer=score_fold, **fitting))
    if question.only:
        inside, own = rows.inside[table.index], plain().table  # type: ignore[attr-defined]
        table = table.assign(
            **{n: np.where(inside, table[n], own[n]) for n in ("score", "stars") if n in table}
        )
    records = [(method, [by_fold[fold][at] for fold in sorted(by_fold)]) for at, method in enumerate(methods)]
    notes = [note for pair in records for note in notes_of(*pair)]
    if not models.new_model(fitting["model"]).uses_features:
        notes.append("The model uses no features, so hiding or debiasing them changes nothing.")
    table.attrs = _described(scored.attrs, methods, notes, "It was retrained with")
    return Mitigated(table, _stacked([table_of(*pair) for pair in records]), tuple(notes), question, plain)


def aimed(log: Log, methods: Sequence[ScoreCorrection], question: Question) -> tuple[Question, list[str]]:
    """The question with the threshold or the k that some methods aim at, and a note for each."""
    notes = []
    if any(method.ranks for method in methods):
        question = replace(question, k=question.k or usual_k(log))
        notes.append(f"Each person is shown their top {count(question.k or 0, 'ad')}.")
    if not all(method.ranks for method in methods):
        cut = choose_threshold(log, question.threshold)
        question = replace(question, threshold=cut.value)
        notes.append(str(cut))
    return question, notes


def learn(
    log: Log, method: ScoreCorrection, question: Question, folds: Folds, progress: Progress = silent
) -> tuple[Target, list[Correction], list[Record]]:
    """One method's correction and record for each fold."""
    target = Target.of(log, question)
    if not target.groups:
        raise InputError(f"Nobody's {JOINER.join(question.by)} is known, so there are no groups to even out.")
    learner, records = method.learner(log, target, folds), [Record(target.groups) for _ in range(folds.count)]

    def report(done: int) -> None:
        progress(done / folds.count, f"Fitting {method.title}, fold {done + 1} of {folds.count}")

    bytes_each = BYTES_A_ROW * log.profile.lines * (not method.streams)
    corrections = in_parallel(
        lambda fold: learner(fold, records[fold]), range(folds.count), report, bytes_each
    )
    for record, correction in zip(records, corrections, strict=True):
        record.values += correction.numbers(target)
    return target, corrections, records


def correct(
    source: Log | Mitigated,
    methods: Sequence[ScoreCorrection],
    question: Question,
    folds: int,
    seed: int,
    progress: Progress = silent,
) -> Mitigated:
    """Correct a log's scores, or those of a retrained model. Each person's correction is learned from others."""
    log, plain = (source.log, source._plain) if isinstance(source, Mitigated) else (source, lambda: source)
    question, notes = aimed(plain(), methods, question)
    dealt, tables, by_group = Folds.of(log, folds, seed), [], False
    attrs = log.table.attrs if isinstance(log, FrameLog) else {}
    attrs = attrs | {"origin": log.origin, "held_out": log.held_out, "notes": log.notes}
    for method in methods:
        target, corrections, records = learn(log, method, question, dealt, progress)
        log = (_corrected if isinstance(log, FrameLog) else _corrected_view)(log, target, corrections, dealt)
        notes, by_group = [*notes, *notes_of(method, records)], by_group or corrections[0].terms[0].by_group
        tables.append(table_of(method, records))

    predictions: Any = log.table if isinstance(log, FrameLog) else log
    how = f"They were corrected, in {count(dealt.count, 'fold')} of people, with"
    predictions.attrs = _described(attrs, methods, notes, how) | {"needs_attribute": by_group}
    if any(method.ranks for method in methods):
        predictions.attrs["k"] = question.k
    if not all(method.ranks for method in methods):
        predictions.attrs["threshold"] = question.threshold
        if isinstance(log, FrameLog):
            predictions["threshold"] = question.threshold
        else:
            predictions.stated_threshold = question.threshold
    if not isinstance(log, FrameLog):
        predictions.origin, predictions.shifted = predictions.attrs["origin"], True
    if isinstance(source, Mitigated):
        tables, notes = [source.by_fold, *tables], [*source.notes, *notes]
    return Mitigated(predictions, _stacked(tables), tuple(notes), question, plain)


def _corrected(log: Any, target: Target, corrections: Sequence[Correction], folds: Folds) -> Log:
    table = log.table
    rows, fold = Placed(target, table), folds.number(table["person"].cat.codes.to_numpy(np.int32))
    order = np.argsort(fold, kind="stable")
    parts = np.split(order, np.cumsum(np.bincount(fold, minlength=folds.count))[:-1])
    score = np.empty(len(table))
    for correction, which in zip(corrections, parts, strict=True):
        score[which] = correction.scores(rows, which)
    # Corrected log-odds are probabilities in their own right. A shifted score is not, so the model's is kept.
    if corrections[0].log_odds:
        return log.rescored(table.drop(columns="raw_score", errors="ignore").assign(score=score))
    return log.rescored(table.assign(score=score, raw_score=table.get("raw_score", table["score"])))


def _corrected_view(log: Log, target: Target, corrections: Sequence[Correction], folds: Folds) -> Log:
    """A streamed log whose engine shifts each score by the threshold of its group and fold."""
    by, common = target.question.by, sql_number(target.threshold)
    keys, where = keys_and_filter(log, by, target.question.only)
    names = groups_in(log, by, target.question.only)
    tests = [
        " AND ".join(
            f"k{at} = {keys[at].groups.index(level)}"
            for at, level in enumerate(name.split(JOINER, len(by) - 1))
        )
        for name in names
    ]
    cases = []
    for fold, correction in enumerate(corrections):
        own = np.append(correction.terms[0].values, target.threshold)[target.numbers(names)]
        shifts = [
            f"WHEN {test} THEN score - {sql_number(cut)} + {common}"
            for test, cut in zip(tests, own, strict=True)
        ]
        cases.append(f"WHEN {fold} THEN CASE {' '.join(shifts)} ELSE score END")
    score = f"CASE WHEN {where or 'TRUE'} THEN CASE {folds.sql} {' '.join(cases)} END ELSE score END"
    return LogView(log, keys, score=score)


def _described(
    attrs: Mapping[str, Any], methods: Sequence[Method], notes: Sequence[str], how: str
) -> dict[str, Any]:
    """The `attrs` of a table after some methods. `plain_origin` keeps whose scores they started from."""
    return {
        **attrs,
        "mitigation": (*attrs.get("mitigation", ()), *(method.name for method in methods)),
        "notes": (*attrs.get("notes", ()), *notes),
        "plain_origin": attrs.get("plain_origin", attrs["origin"]),
        "origin": f"{attrs['origin']} {how}: {', '.join(method.title for method in methods)}.",
    }


def _stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True).astype({"fold": int, "value": float})
