"""A fix that ships: fitted on everyone, saved as JSON, and applied to new rows."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from adscore.answer import Answer, Result
from adscore.data import JOINER, Log, Only, Schema, read_rows, replace_file
from adscore.data.columns import PREDICTION_ROLES, role_of
from adscore.data.parts import is_spark
from adscore.errors import InputError
from adscore.fairness.volume import check_value, in_memory, in_top_k
from adscore.mitigation.catalogue import METHODS, choose_methods
from adscore.mitigation.change import Change, Outcome
from adscore.mitigation.fitting import aimed, correct, learn
from adscore.mitigation.method import GOALS, Folds, Options, ScoreCorrection, notes_of
from adscore.mitigation.sql import decision_sql, select_sql
from adscore.mitigation.target import Bins, Correction, Placed, Target, Term, open_with_question
from adscore.mitigation.thresholds import GroupThresholds
from adscore.presentation.tables import Readable, readable
from adscore.question import Question

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

VERSION = 1
_MARK = "adscore_policy"


@dataclass(frozen=True, eq=False, repr=False)
class Policy(Result):
    """A fitted fix, which decides new rows. `fit_policy` and `load_policy` make one.

    A row outside its filter, or in a group that it has not seen or that is unknown, keeps its score. Where it
    sets one group against everyone else, those count as everyone else.

    Attributes:
        method: The name of the mitigation.
        strength: The share of the way that scores move.
        schema: How the rows that it was fitted on were read. `apply` reads new ones alike.
        columns: For each column that it reads, the name that the column had in those rows.
        notes: What was assumed, and what could not be done.
    """

    method: str
    strength: float
    schema: Schema
    columns: Mapping[str, str]
    notes: tuple[str, ...]
    _target: Target
    _correction: Correction
    _measured: Callable[[], Outcome] | Answer

    @property
    def question(self) -> Question:
        """Its groups and filter, and the `threshold` or `k` at which ads are shown."""
        return self._target.question

    @property
    def outcome(self) -> Outcome | None:
        """Its effect on people whom it was not fitted on, by cross-fitting. A loaded policy has only the answer."""
        return None if isinstance(self._measured, Answer) else self._measured()

    @cached_property
    def answer(self) -> Answer:  # type: ignore[override]
        """Whether it is shown to narrow the gap on people whom it was not fitted on, and what that costs."""
        if isinstance(self._measured, Answer):
            return self._measured
        found = self._measured().answer_on()
        return replace(found, notes=(*self.notes, *found.notes[2:]))

    @property
    def table(self) -> pd.DataFrame:
        """`group`, `quantity` and `value`: each threshold, or else each offset and slope at full strength."""
        numbers = self._correction.numbers(self._target)
        return pd.DataFrame(numbers, columns=["group", "quantity", "value"]).astype({"value": float})

    @property
    def has_sql(self) -> bool:
        """Whether it is a set of thresholds, and so can be written as SQL."""
        return self._correction.is_thresholds

    def plot(self) -> "Figure":
        """Its thresholds, or its largest offsets."""
        from adscore.presentation.mitigation import policy_values

        return policy_values(self.table, self.question.threshold if self.has_sql else 0.0)

    def readable(self) -> Readable:
        """Its `table`."""
        return readable(self.table)

    def apply(self, rows: Any, schema: Schema | None = None, **reading: Any) -> Any:
        """Decide some rows: they come back in order, with a boolean `shown`. They need no labels.

        A row without a score is not shown. A column that is already called `shown` becomes `shown_before`.

        Args:
            rows: A DataFrame, a file, an open log or a list of tables to join; for thresholds, a Spark DataFrame.
            schema: What the columns mean. By default it is the policy's own.
            **reading: Fields of the schema, such as `columns`.
        """
        if is_spark(rows):
            from pyspark.sql.functions import expr

            decision = decision_sql(self._target, self._thresholds, self.columns, "spark")
            return rows.withColumnRenamed("shown", "shown_before").withColumn("shown", expr(decision))
        given, table = self._read(rows, Schema.of(schema or self.schema, **reading))
        if lacking := [own for name, own in self.columns.items() if name not in table and name != "ad"]:
            raise InputError(
                f"The policy reads '{lacking[0]}', and the rows have no such column. Add it, or map it."
            )
        shown = self._decide(table if "ad" in table or "ad" not in self.columns else table.assign(ad=None))
        return given.rename(columns={"shown": "shown_before"}).assign(shown=shown)

    def _read(self, rows: Any, schema: Schema) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The rows as given, and as read. Of a table with the fit's own columns, only those are read."""
        if isinstance(rows, Log):
            table = in_memory(rows, "Deciding rows").table
            return table, table
        own = list(self.columns.values())
        if isinstance(rows, pd.DataFrame) and schema == self.schema and set(own) <= set(rows):
            return rows, read_rows(rows[own], schema)[1]
        return read_rows(rows, schema)

    def _decide(self, table: pd.DataFrame) -> np.ndarray:
        if (lowest := self._target.lowest_own) is not None and (table["threshold"] != lowest).any():
            table = table.assign(score=table["score"] - table["threshold"] + lowest)
        placed, correction, k = Placed(self._target, table), self._correction, self.question.k
        if self.has_sql:
            return placed.score >= correction.terms[0].of(placed, slice(None), self._target.threshold)
        if correction.log_odds and ((placed.score < 0) | (placed.score > 1)).any():
            raise InputError(
                "The policy was fitted on probabilities, and some of these scores are not from 0 to 1."
            )
        score = correction.scores(placed)
        if self.strength != 1:
            score = placed.score + self.strength * (score - placed.score)
        return _top_k(table, score, k) if k else score >= self._target.threshold

    def to_sql(self, table: str = "predictions", dialect: str = "duckdb") -> str:
        """A query that gives a table's rows with the `shown` that `apply` gives. It is for thresholds only.

        Args:
            table: The table's name, with dots after any database and schema.
            dialect: The database, as SQLGlot calls it: `duckdb`, `postgres`, `spark`, `bigquery`, `snowflake`, ….
        """
        return select_sql(self._target, self._thresholds, self.columns, table, dialect)

    def to_json(self) -> str:
        """The policy as the text of its file."""
        target, correction = self._target, self._correction
        saved = {
            _MARK: VERSION,
            "method": self.method,
            "question": self.question.to_params(),
            "groups": target.groups,
            "strength": self.strength,
            "log_odds": correction.log_odds,
            "terms": [_term_as_dict(term, target) for term in correction.terms],
            "bins": {name: vars(bins) for name, bins in target.bins.items()},
            "lowest_own_threshold": target.lowest_own,
            "columns": dict(self.columns),
            "schema": self.schema.to_dict(),
            "answer": self.answer.to_dict(),
        }
        return json.dumps(saved, indent=2, ensure_ascii=False) + "\n"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the policy as JSON, with its measured answer.

        Args:
            path: The file to write or replace.
        """
        replace_file(path, self.to_json())

    @property
    def _thresholds(self) -> np.ndarray:
        if not self.has_sql:
            raise InputError(
                f"Only thresholds can be written as SQL, and this policy is {self.method}. Use `apply`."
            )
        return self._correction.terms[0].values.ravel()


def fit_policy(
    predictions: Any,
    by: Any = None,
    goal: str | None = None,
    *,
    mitigation: str | None = None,
    k: int | None = None,
    threshold: float | None = None,
    categories: str | Sequence[str] | None = None,
    only: Only | None = None,
    strength: float = 1.0,
    slack: float = Options.slack,
    blind: bool = False,
    value_per_click: float | None = None,
    folds: int = 10,
    seed: int = 0,
    question: Question | None = None,
    schema: Schema | None = None,
    **reading: Any,
) -> Policy:
    """Fit a fix to any model's scores, on everyone. Its answer is measured by cross-fitting, when first read.

    Args:
        predictions: Anything that `audit` takes. The scores should be of people whom the model did not train on.
        by: The attribute that makes the groups (default: gender), or several for their intersection.
        goal: `equal_opportunity` (the default), `equalized_odds` or `equal_selection`, for a threshold for each
            group; `calibrate`; or `equal_reach`.
        mitigation: In the place of a goal, any method that corrects scores, such as the `equalized_odds` constraint.
        k: For `equal_reach`, how many ads each person is shown (default: 10, or a quarter of their rows if fewer).
        threshold: For the others, the score from which an ad is shown today. By default it is the audit's.
        categories: The ads to act on, taken together. Others keep their scores.
        only: Any other rows to act on, as in `{"format": "video"}`.
        strength: The share of the way that scores move.
        slack: The gap that a constraint allows.
        blind: Whether a constraint must do without the attribute when it is applied.
        value_per_click: What a click is worth, to give the cost in money too.
        folds: How many folds of people measure it.
        seed: The seed of the folds.
        question: The groups, filter, metric and threshold or k as one value.
        schema: What the columns mean. By default that is inferred.
        **reading: Fields of the schema, such as `columns` or `age_bands`.

    >>> log = pd.DataFrame({"person": range(200), "gender": ["F", "M"] * 100, "clicked": 1})
    >>> log["score"] = np.arange(200) // 2 / 200 + np.where(log["gender"] == "M", 0.4, 0.1)
    >>> policy = fit_policy(log, "gender", threshold=0.5)
    >>> policy.table.round(2)
      group   quantity  value
    0     F  threshold   0.36
    1     M  threshold   0.64
    >>> policy.apply(pd.DataFrame({"gender": ["F", "M", "X"], "score": 0.45}))["shown"].tolist()
    [True, False, False]
    """
    check_value(value_per_click)
    if mitigation is None and goal in METHODS and goal not in GOALS:
        mitigation, goal = goal, None
    parts = {"by": by, "only": only, "threshold": threshold, "k": k}
    log, asked = open_with_question(predictions, question, categories, schema, reading, **parts)
    options = Options(strength, slack, goal, blind=blind)
    (method,) = choose_methods(mitigation or GroupThresholds.name, log, options, seed)
    assert isinstance(method, ScoreCorrection)
    if k is not None and not method.ranks:
        raise InputError(f"`k` is for the goal equal_reach. {method.title} aims at a threshold.")
    Folds.of(log, folds, seed)
    asked = replace(asked, threshold=None, metrics=()) if method.ranks else replace(asked, k=None)
    asked, notes = aimed(log, [method], asked)
    target, (correction,), records = learn(log, method, asked, Folds())
    if correction.is_thresholds and strength != 1:
        moved = target.threshold + strength * (correction.terms[0].values - target.threshold)
        correction = Correction([Term("threshold", moved)])

    @cache
    def measure() -> Outcome:
        mitigated = correct(log, [method], asked, folds, seed).at_strength(strength)
        return Change(log, mitigated.log, question=asked, value_per_click=value_per_click).at()

    by_group = correction.terms[0].by_group
    read = [
        "score",
        *asked.by * by_group,
        *asked.only,
        *(term.column for term in correction.terms if term.column),
    ]
    read += ["person", *["ad"] * ("ad" in log.columns)] if method.ranks else []
    read += ["threshold"] * log.own_thresholds
    columns = {name: log.source_columns.get(name, name) for name in read}
    # New rows have no labels, and one score, so only the roles that the policy reads are kept.
    roles = {name: own for name, own in columns.items() if name != own and name in PREDICTION_ROLES}
    # A column that had a role's usual name without that role, such as the `model` of a car, stays without it.
    roles |= {role: "" for role in map(role_of, columns.values()) if role and role not in columns}
    roles |= {role: "" for role, own in log.schema.columns.items() if not own}
    for_rows = replace(log.schema, columns=roles, model_id=None, click_from=None)
    notes += [
        *notes_of(method, records),
        *([f"It needs each person's {JOINER.join(asked.by)} to decide."] * by_group),
    ]
    return Policy(method.name, strength, for_rows, columns, (log.origin, *notes), target, correction, measure)


def load_policy(path: str | os.PathLike[str]) -> Policy:
    """Read a saved policy.

    Args:
        path: The file that `Policy.save` or `adscore policy` wrote.
    """
    try:
        saved = json.loads(Path(path).read_bytes())
        if (version := saved.get(_MARK)) != VERSION:
            raise ValueError(f"'{_MARK}' is {version}, and this release reads version {VERSION}")
        bins = {name: Bins(**fields) for name, fields in saved["bins"].items()}
        lowest = None if (own := saved.get("lowest_own_threshold")) is None else float(own)
        target = Target(Question.from_params(saved["question"]), list(saved["groups"]), bins, lowest)
        terms = [_term_of(term, target) for term in saved["terms"]]
        asked = target.question
        if (
            not terms
            or (asked.threshold is None) == (asked.k is None)
            or {*asked.by, *asked.only} - bins.keys()
        ):
            raise ValueError("it lacks its terms, its bins, or one of a threshold and k")
        told = saved["answer"] | {"notes": tuple(saved["answer"]["notes"])}
        answer = Answer(**told | {"question": Question.from_params(told["question"])})
        correction = Correction(terms, bool(saved["log_odds"]))
        schema, strength = Schema.of(**saved["schema"]), Options(saved["strength"]).strength
        return Policy(
            saved["method"],
            strength,
            schema,
            dict(saved["columns"]),
            answer.notes,
            target,
            correction,
            answer,
        )
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        problem = f"it has no {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(
            f"The policy {path} cannot be read ({problem}). `adscore policy` writes a valid one."
        ) from error


def _term_as_dict(term: Term, target: Target) -> dict[str, Any]:
    """A term whose values are by group, and then by level where it has a column."""

    def by_level(values: np.ndarray) -> Any:
        if term.column is None:
            return float(values[0])
        return {
            level: v for level, v in zip(target.bins[term.column].levels, values.tolist(), strict=True) if v
        }

    lines = dict(zip(target.groups, map(by_level, term.values), strict=True)) if term.by_group else None
    values = by_level(term.values[0]) if lines is None else lines
    return {"quantity": term.quantity, "by_group": term.by_group, "column": term.column, "values": values}


def _term_of(saved: Mapping[str, Any], target: Target) -> Term:
    column, quantity = saved["column"], saved["quantity"]
    lines = [saved["values"][group] for group in target.groups] if saved["by_group"] else [saved["values"]]
    levels = [] if column is None else target.bins[column].levels
    values = np.array(
        [[line.get(level, 0) for level in levels] if levels else [line] for line in lines], float
    )
    if quantity not in ("threshold", "offset", "slope") or not np.isfinite(values).all():
        raise ValueError("a term must be a threshold, an offset or a slope, with finite numbers")
    return Term(quantity, values, bool(saved["by_group"]), column)


def _top_k(table: pd.DataFrame, score: np.ndarray, k: int) -> np.ndarray:
    """Whether each row is in its person's top k. A row without a person or an ad stands alone."""
    shown, scored = np.zeros(len(score), bool), np.flatnonzero(~np.isnan(score))
    if not len(scored):
        return shown

    def numbered(column: str) -> np.ndarray:
        codes = pd.factorize(table[column])[0][scored] if column in table else np.full(len(scored), -1)
        return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)

    person, ad = numbered("person"), numbered("ad")
    shown[scored] = in_top_k(pd.factorize(person * (ad.max() + 1) + ad)[0], person, score[scored], k)
    return shown
