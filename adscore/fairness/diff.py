"""Two models, or two arms of an experiment: is the new one better, and who is worse off?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from adscore.answer import Answer, Result, Verdict
from adscore.data import JOINER, Log, Only, Schema, as_list, open_log
from adscore.data.logs.frame import FrameLog
from adscore.data.logs.log import position
from adscore.errors import InputError
from adscore.fairness.delivery import usual_k
from adscore.fairness.thresholds import choose_threshold
from adscore.fairness.verdicts import is_known
from adscore.fairness.volume import PAIRED, UNPAIRED, Clicks, Served, TwoLogs, check_value, how_served
from adscore.presentation.sentences import people_with, sentence
from adscore.presentation.tables import Readable
from adscore.question import Question
from adscore.stats.intervals import FEWEST_PEOPLE, upper_tail
from adscore.stats.many_tests import ALPHA, holm
from adscore.words import count

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

EVERYONE = "everyone"


@dataclass(frozen=True, eq=False, repr=False)
class Diff(Result):
    """What a new model changes, in clicks, when it shows as many ads as the old one.

    Attributes:
        answer: Its verdict is `yes` if the new model is shown to win clicks, and `no` if it is shown not to.
        table: A row for everyone and for each group: `attribute`, `group`, `people`, `clicks_before` and
            `clicks_change` per 1,000 ads shown, the change as a `clicks_share`, their `_low` and `_high`, and
            `p_adjusted` and `worse_off` for a loss.
        paired: Whether the tables hold the same rows, and so were compared person by person.
    """

    answer: Answer
    table: pd.DataFrame
    paired: bool

    @property
    def worse_off(self) -> pd.DataFrame:
        """The groups that are shown to lose clicks, allowing for how many were looked at. The surest is first."""
        groups = self.table.iloc[1:]
        return groups[groups["worse_off"]].sort_values("p_adjusted", kind="stable", ignore_index=True)

    def plot(self) -> "Figure":
        """The change in clicks for everyone, and for the groups that come nearest to a loss."""
        from adscore.presentation.mitigation import clicks_by_group

        return clicks_by_group(self._surest_first)

    def readable(self) -> Readable:
        """Everyone, and then the groups from the surest loss on."""
        from adscore.presentation.mitigation import clicks_table

        return clicks_table(self._surest_first, ["attribute", "group", "people"], ["worse_off"])

    @property
    def _surest_first(self) -> pd.DataFrame:
        groups = self.table.iloc[1:]
        in_widths = groups["clicks_change"] / (groups["clicks_change_high"] - groups["clicks_change"])
        groups = groups.iloc[np.lexsort((in_widths, groups["p_adjusted"]))]
        return pd.concat([self.table.iloc[:1], groups], ignore_index=True)


def diff(
    old: Any,
    new: Any,
    by: str | Sequence[str] | None = None,
    k: int | None = None,
    *,
    threshold: float | None = None,
    only: Only | None = None,
    group: str | None = None,
    value_per_click: float | None = None,
    question: Question | None = None,
    schema: Schema | None = None,
    **reading: Any,
) -> Diff:
    """Is the new model better when it shows as many ads as the old one, and is some group worse off?

    Tables with the same rows are compared person by person, and others as two arms of an experiment.

    Args:
        old: The old model's predictions: anything that `audit` takes.
        new: The new model's predictions.
        by: The attributes whose groups are watched (default: all). Several are also crossed.
        k: How many ads each person is shown (default: 10, or a quarter of their rows if that is fewer).
        threshold: Show ads from this score of the old model, in the place of a top k. The new model is cut
            where it shows as many. This is the default for streamed logs and for logs without people.
        only: The rows to keep, as in `{"category": "Books"}`.
        group: The one group of `by` to watch.
        value_per_click: What a click is worth, to give the change in money too.
        question: The groups, filter and k or threshold as one value.
        schema: What the columns of both tables mean. By default that is inferred.
        **reading: Fields of the schema, such as `columns` or `age_bands`.

    >>> old = pd.DataFrame({"person": np.repeat(range(20), 2), "clicked": [1, 0] * 20, "score": [0.2, 0.4] * 20})
    >>> change = diff(old, old.assign(score=1 - old["score"]), k=1)
    >>> change.answer.verdict, change.table["clicks_change"].tolist()
    ('yes', [1000.0])
    """
    check_value(value_per_click)
    if k is not None and threshold is not None:
        raise InputError("Give `k` or `threshold`, not both: ads are shown by rank, or by score.")
    logs = [open_log(source, schema, **reading) for source in (old, new)]
    for log in logs:
        if not log.has_labels:
            raise InputError(f"A diff counts clicks, and {log.name} has no labels. Add a 'clicked' column.")
    asked = Question.of(question, by=by, only=only, group=group, k=k, threshold=threshold)
    asked = _completed(replace(asked, k=None) if threshold is not None else asked, logs)
    both = TwoLogs(logs[0], logs[1], asked.only)
    columns = list(asked.by) or both.attributes()
    served = both.top(asked.k, columns) if asked.k else both.at(asked.threshold or 0.0, columns)

    crossed = [columns] if len(asked.by) > 1 else []
    watched = [columns] if asked.group is not None else [*([column] for column in columns), *crossed]
    parts = [_rows(served, attributes, asked, value_per_click) for attributes in ([], *watched)]
    table = pd.concat([rows for rows, _ in parts], ignore_index=True)
    # The claim that it is better gets half of the 5%, and all the claims of a loss share the other half.
    table["p_adjusted"] = np.minimum(2 * holm(table["p_adjusted"].to_numpy()), 1)
    table["worse_off"] = table["p_adjusted"] <= ALPHA
    origins = [f"{name}: {log.origin}" for name, log in zip(("Old", "New"), logs, strict=True)]
    notes = (*origins, PAIRED if served.paired else UNPAIRED, how_served(served, asked.k))
    answer = _conclude(table, parts[0][1], served, value_per_click)
    return Diff(replace(answer, notes=notes, question=asked), table, served.paired)


def _completed(asked: Question, logs: Sequence[Log]) -> Question:
    """The question in the logs' own column names, with either a k or a threshold."""
    if asked.group is not None and not asked.by:
        raise InputError("`group` needs `by`, the attribute that it is a group of.")
    can_rank = all(isinstance(log, FrameLog) and log.has_people for log in logs)
    k = asked.k or (usual_k(logs[0]) if can_rank and asked.threshold is None else None)
    return Question(
        by=tuple(logs[0].key(name).column for name in as_list(asked.by)),
        group=asked.group,
        only=asked.only,
        k=k,
        threshold=None if k else choose_threshold(logs[0], asked.threshold).value,
    )


def _rows(
    served: Served, attributes: Sequence[str], asked: Question, value_per_click: float | None
) -> tuple[pd.DataFrame, Clicks]:
    """The groups that some attributes make or, for none, everyone. `p_adjusted` is not yet adjusted."""
    counts, attribute = served.by(attributes), JOINER.join(attributes)
    clicks = counts.clicks(of_shown=bool(asked.k) or not attributes)
    change = clicks.change
    with np.errstate(divide="ignore", invalid="ignore"):
        p = upper_tail(-change.value / np.sqrt(change.variance), change.df)
    judged = (counts.people >= FEWEST_PEOPLE) & np.isfinite(change.value)
    table = pd.DataFrame(
        {
            "attribute": attribute,
            "group": counts.groups if attributes else EVERYONE,
            "people": counts.people,
            **clicks.columns(value_per_click),
            "p_adjusted": np.where(judged, p, np.nan),
        }
    )
    if attributes and asked.group is not None:
        return table.iloc[[position(asked.group, counts.groups, attribute)]], clicks
    return table[is_known(counts.groups)], clicks


def _conclude(table: pd.DataFrame, overall: Clicks, served: Served, value_per_click: float | None) -> Answer:
    everyone, groups = table.iloc[0], table.iloc[1:]
    detail = f"With as many ads shown, {overall.sentence(0, value_per_click)}."
    share = float(served.old.volume[0].value)
    if everyone["people"] < FEWEST_PEOPLE:
        return Answer("unclear", "There are too few people to tell.", detail)
    if share == 0 or (share == 1 and served.paired):
        shown = "every ad" if share else "no ad"
        return Answer(
            "unclear", f"Both models show {shown}, so this cannot tell.", "Choose another k or threshold."
        )

    verdict: Verdict = "unclear"
    headline = "This data cannot tell whether the new model is better"
    if everyone["clicks_change_low"] > 0:
        verdict, headline = "yes", "The new model is better"
    elif everyone["worse_off"]:
        verdict, headline = "no", "The new model is worse"
    elif everyone["clicks_change_high"] < 0 or served.shows_the_same:
        verdict, headline = "no", "The new model is not better"

    losers, judged = groups[groups["worse_off"]], int(groups["p_adjusted"].notna().sum())
    if losers.empty:
        none = f" None of the {judged:,} groups is shown to be worse off." if judged > 1 else ""
        return Answer(verdict, f"{headline}.", detail + none)
    worst = losers.loc[losers["clicks_share_high"].fillna(0).idxmin()]
    they, others = people_with(worst["attribute"], worst["group"]), len(losers) - 1
    also = f" and {count(others, 'other group')}" if others else ""
    lost, most, least = (-100 * worst[f"clicks_share{end}"] for end in ("", "_low", "_high"))
    figures = f"{they} lose {lost:.1f}% of their clicks (95% interval {least:.1f} to {most:.1f})"
    allowing = f", which holds allowing for the {judged:,} groups" if judged > 1 else ""
    return Answer(
        verdict,
        f"{headline}, {'and' if verdict == 'no' else 'but'} {they}{also} are worse off.",
        f"{detail} {sentence(figures + allowing)}",
    )
