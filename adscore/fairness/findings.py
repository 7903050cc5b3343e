"""A scan's result. Its flagged rows repeat a few facts, which are merged here into findings, each with its cause."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from adscore.answer import Answer, ResultTable
from adscore.data.groups import ALL, JOINER
from adscore.data.logs.log import Log
from adscore.fairness.cause import Reason, Reasons
from adscore.fairness.counts import EVERYONE_ELSE
from adscore.fairness.metrics import METRICS
from adscore.fairness.thresholds import score_quantiles
from adscore.fairness.verdicts import WITHIN, Tolerance
from adscore.presentation.sentences import gap_figures, people_with, sentence
from adscore.presentation.tables import Readable, readable
from adscore.question import Question
from adscore.stats.intervals import FEWEST_PEOPLE
from adscore.words import count, listed

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

GAPS_DRAWN = 4
NEW_FACT = 2
"""A gap in a narrower group or slice is a fact of its own if it is this many times the size of the broader one."""
_PLACE = ["attribute", "within", "slice", "group"]


class Scan(ResultTable):
    """A DataFrame with a row for each attribute, group, slice and metric, the surest gap first.

    `flagged` marks the gaps whose `p_adjusted` is at most 5%, and rows with too few people are not `tested`.
    Flagged rows that are one fact share the number of their `finding`.

    Attributes:
        answer: Its verdict is `yes` if some gap stands out from chance, and `no` if every tested gap is shown
            to be within the tolerance. Its cause is that of the first finding.
    """

    @property
    def findings(self) -> pd.DataFrame:
        """One row for each fact, as `adscore.fairness.findings.findings` gives them."""
        return findings(self)

    @property
    def coverage(self) -> str:
        """A sentence on how many slices were tested, and how many could not be."""
        return coverage(self)

    def figure(self) -> "Figure":
        """The first findings or, where there are none, the gaps that came nearest."""
        from adscore.presentation.fairness import scanned_gaps

        rows = self.findings
        return scanned_gaps(
            _titled((rows if len(rows) else self[self["tested"]]).head(GAPS_DRAWN), plain=True)
        )

    def heat_map(self, metric: str, attribute: str | None = None) -> "Figure":
        """Every tested gap in one metric as a heat map, with a dot on each that is flagged.

        Args:
            metric: One of the scan's metrics.
            attribute: One attribute or pair. By default the map holds every single attribute.
        """
        from adscore.presentation.fairness import gap_heat_map

        singles = ~self["attribute"].str.contains(JOINER, regex=False)
        chosen = (
            self["tested"]
            & (self["metric"] == metric)
            & (self["attribute"] == attribute if attribute else singles)
        )
        return gap_heat_map(self[chosen])

    def readable(self) -> Readable:
        """Every gap, the surest first."""
        columns = ["attribute", "group", "slice", "metric", "people", "value", "gap", "gap_low", "gap_high"]
        return readable(_titled(self), [*columns, "p_adjusted", "flagged"], {"value": "percent"})


def findings(table: pd.DataFrame, echoes: bool = False) -> pd.DataFrame:
    """A scan's findings: errors of the model first, and then the surest.

    Each is the row that tells one fact best. It also has `harmed` (its group, or everyone else), `cause`,
    `sentence`, `repeats` (how many more flagged rows say the same) and `question`, which audits it.

    Args:
        table: What `scan` gives.
        echoes: Whether to list those other rows too, after the findings, with `echo` true.
    """
    flagged = pd.DataFrame(table[table["flagged"]])
    flagged["repeats"] = flagged.groupby("finding")["finding"].transform("size") - 1
    rows = flagged[echoes | ~flagged["echo"]].sort_values(
        ["echo", "finding"], kind="stable", ignore_index=True
    )
    asked = table.answer.question if isinstance(table, Scan) else Question()
    questions = [
        replace(
            asked,
            by=tuple(row.attribute.split(JOINER)),
            group=row.group,
            within=None,
            only={} if row.within == ALL else {row.within: (row.slice,)},
            metrics=(row.metric,),
            threshold=row.threshold,
        )
        for row in rows.itertuples()
    ]
    sentences = [_sentence(row) + _also_harmed(row, flagged) for row in rows.itertuples()]
    return rows.assign(sentence=pd.array(sentences, "str"), question=pd.Series(questions, dtype=object))


def coverage(table: pd.DataFrame) -> str:
    """A sentence on how many slices a scan tested, and how many it could not.

    Args:
        table: What `scan` gives.
    """
    undefined = _undefined(table)
    few = ~table["tested"] & ~undefined
    return (
        f"{table['tested'].sum():,} slices were tested, with the chance of any false finding held at 5%. "
        f"{few.sum():,} had too few people"
        + (f", and {undefined.sum():,} no defined rate." if undefined.any() else ".")
    )


def tell(table: pd.DataFrame, log: Log, question: Question, notes: Sequence[str], lopsided: str) -> Scan:
    """Merge a scan's flagged rows into findings, explain each, and answer."""
    stories = _stories(_facts(table)) if table["flagged"].any() else []
    reasons = _reasons(log, stories)
    causes = [reason.cause(len(stories)) if reason else "unclear" for reason in reasons]
    order = sorted(
        range(len(stories)),
        key=lambda at: (stories[at].row.verdict == WITHIN, causes[at] != "model", stories[at].row.Index),
    )
    finding, echo = np.zeros(len(table), int), table["flagged"].to_numpy().copy()
    texts = {name: np.full(len(table), "", object) for name in ("harmed", "cause")}
    for number, at in enumerate(order, 1):
        story, lead = stories[at], stories[at].row.Index
        finding[story.rows], echo[lead] = number, False
        texts["harmed"][lead] = story.row.group if story.is_harmed else EVERYONE_ELSE
        texts["cause"][lead] = causes[at] if reasons[at] else ""
    table = table.assign(
        finding=finding, echo=echo, **{name: pd.array(cells, "str") for name, cells in texts.items()}
    )
    return Scan(table, replace(_answer(table, question, lopsided), notes=(*notes, coverage(table))))


@dataclass
class _Fact:
    """What one group's flagged rows in one slice say, and the rows of other facts that only repeat it."""

    row: Any
    """The row that tells it best."""
    is_harmed: bool
    size: float
    rows: list[int]
    values: Mapping[str, str] = field(init=False)

    def __post_init__(self) -> None:
        names = self.row.attribute.split(JOINER)
        self.values = dict(zip(names, self.row.group.split(JOINER, len(names) - 1), strict=False))

    @property
    def precedence(self) -> tuple[int, bool, float]:
        """Broad facts come first. A harmed group leads, unless a favoured one has a far wider gap."""
        return len(self.values), self.row.within != ALL, -self.size * (NEW_FACT if self.is_harmed else 1)

    def repeats(self, story: "_Fact") -> bool:
        """Whether it adds nothing to an earlier fact, which is about as many attributes or fewer."""
        own, other = self.row, story.row
        same_slice = (own.within, own.slice) == (other.within, other.slice)
        if (
            same_slice
            and (own.people, own.metric) == (other.people, other.metric)
            and np.isclose(own.gap, other.gap)
        ):
            return True  # The same people, under the name of another attribute.
        shared = self.values.keys() & story.values.keys()
        # It agrees if it says the same of the same group, or the opposite of another group.
        agrees = any(
            (self.values[name] == story.values[name]) == (self.is_harmed == story.is_harmed)
            for name in shared
        )
        if same_slice and own.attribute == other.attribute and len(shared) == 1:
            return True  # What one group gets less of, another gets more of.
        if same_slice and len(self.values) > 1:
            agrees = bool(shared)
        return agrees and (same_slice or other.within == ALL) and self.size <= NEW_FACT * story.size


def _facts(table: pd.DataFrame) -> list[_Fact]:
    """One fact for each group and slice that has a flagged row."""
    places = table.merge(table.loc[table["flagged"], _PLACE].drop_duplicates(), how="left", indicator=True)
    by_place: dict[tuple[str, ...], dict[str, Any]] = {}
    for row in table[(places["_merge"] == "both").to_numpy()].itertuples():
        by_place.setdefault(tuple(getattr(row, name) for name in _PLACE), {})[row.metric] = row
    facts = []
    for rows in by_place.values():
        flagged = [row for row in rows.values() if row.flagged]
        lead = next((row for row in flagged if row.metric in ("tpr", "selection_rate")), flagged[0])
        size = max(abs(row.gap) for row in flagged)
        facts.append(_Fact(lead, _is_harmed(lead, rows.get("tpr")), size, [row.Index for row in flagged]))
    return facts


def _is_harmed(row: Any, tpr: Any) -> bool:
    """Whether a row's group is the one that is served worse.

    A higher FPR alone is a harm. Where the TPR may be as much higher, the group is simply shown more ads.
    """
    if row.metric == "fpr" and tpr is not None:
        only_unwanted = tpr.gap_high < row.gap if row.gap > 0 else tpr.gap_low > row.gap
        return (row.gap > 0) == only_unwanted
    return (row.gap > 0) == (METRICS[row.metric].harmed == "higher")


def _stories(facts: Sequence[_Fact]) -> list[_Fact]:
    """The facts that repeat no broader one, each with the rows of those that repeat it."""
    stories: list[_Fact] = []
    for fact in sorted(facts, key=lambda fact: fact.precedence):
        if story := next((story for story in stories if fact.repeats(story)), None):
            story.rows += fact.rows
        else:
            stories.append(fact)
    return stories


def _reasons(log: Log, stories: Sequence[_Fact]) -> list[Reason | None]:
    """What explains each story. The log is read once for each attribute and way of slicing that has any."""
    reasons: list[Reason | None] = [None] * len(stories)
    views: dict[tuple[str, str, str | None], list[int]] = {}
    for at, story in enumerate(stories):
        if log.has_labels and METRICS[story.row.metric].exposure:
            is_list = len(story.values) == 1 and log.key(story.row.attribute).overlaps
            item = story.row.group if is_list else None
            views.setdefault((story.row.attribute, story.row.within, item), []).append(at)
    edges = score_quantiles(log) if views else None
    for (attribute, within, item), members in views.items():
        only = {} if within == ALL else {within: [stories[at].row.slice for at in members]}
        once = None if item is None else {attribute: item}
        tallied = Reasons(log, attribute.split(JOINER), only, next(iter(only), None), edges, once)
        for at in members:
            row = stories[at].row
            lower, higher = (row.group, EVERYONE_ELSE) if row.gap < 0 else (EVERYONE_ELSE, row.group)
            reasons[at] = tallied.between(lower, higher, METRICS[row.metric].exposure, row.slice)
    return reasons


def _answer(table: pd.DataFrame, question: Question, lopsided: str) -> Answer:
    tested = table[table["tested"]]
    if table["flagged"].any():
        found = findings(table)
        first, errors = found.iloc[0], int((found["cause"] == "model").sum())
        headline = f"{count(len(found), 'gap stands', 'gaps stand')} out from chance"
        are_errors = "it is an error" if len(found) == 1 else count(errors, "is an error", "are errors")
        headline += f", and {are_errors} of the model." if errors else "."
        return Answer(
            "yes", headline, first["sentence"], question=question, cause=first["cause"] or "unclear"
        )
    if tested.empty:
        told = (
            "No slice could be tested.",
            f"A test needs {FEWEST_PEOPLE} people in a group and as many outside it.",
        )
    elif lopsided:
        told = f"This threshold shows almost {lopsided}, so a scan cannot tell.", "Choose another threshold."
    elif (tested["verdict"] == WITHIN).all() and not _undefined(table).any():
        detail = (
            f"Every gap that was tested is within the tolerance ({Tolerance(question.band, question.ratio)})."
        )
        return Answer("no", "No gap stands out from chance.", detail, question=question)
    else:
        told = (
            "No gap stands out from chance.",
            "That does not show that there is none: with few people, only large gaps can be found.",
        )
    return Answer("unclear", *told, question=question)


def _sentence(row: Any) -> str:
    """A finding in words, from the side of the group that is harmed."""
    metric, own, others = METRICS[row.metric], row.value, row.value - row.gap
    subject, other = people_with(row.attribute, row.group), EVERYONE_ELSE
    figures = (own, others, row.gap_low, row.gap_high, row.people)
    if row.harmed == EVERYONE_ELSE:
        subject, other = people_with(row.attribute, EVERYONE_ELSE, row.group), subject
        figures = (others, own, -row.gap_high, -row.gap_low, row.others)
    values = metric.compared(figures[0], figures[1], other)
    # Where a lower FPR is told as the harm, it stands for being shown less.
    shown_less = row.harmed and metric.name == "fpr" and figures[0] < figures[1]
    told = sentence(
        f"{subject} {'are shown fewer ads: they ' * bool(shown_less)}{values}: {gap_figures(*figures)}",
        [row.slice],
    )
    less = subject if (figures[0] < figures[1]) == (metric.exposure > 0) else other
    why = {
        "model": f" The model underrates {'them' if less == subject else less}.",
        "clicks": " That follows from how often they click.",
        "unclear": " Its cause is unclear.",
    }
    return told + why.get(row.cause, "") + " It is within the tolerance." * (row.verdict == WITHIN)


def _also_harmed(row: Any, flagged: pd.DataFrame) -> str:
    """A sentence on the attribute's other groups that are flagged on the same side in a finding's slice."""
    if row.harmed != row.group or not row.repeats:
        return ""
    alike = flagged[(flagged["finding"] == row.finding) & (flagged["gap"] * row.gap > 0)]
    alike = alike[
        (alike[["attribute", "slice", "metric"]] == [row.attribute, row.slice, row.metric]).all(axis=1)
    ]
    others = [people_with(row.attribute, group) for group in alike["group"] if group != row.group]
    named = " and ".join(others) if len(others) == 2 else listed(others, 5)
    return " " + sentence(f"{named} are behind too") if others else ""


def _undefined(table: pd.DataFrame) -> pd.Series:
    """The rows that have enough people but no gap."""
    return table["gap"].isna() & (table[["people", "others"]].min(axis=1) >= FEWEST_PEOPLE)


def _titled(rows: pd.DataFrame, plain: bool = False) -> pd.DataFrame:
    return rows.assign(
        metric=rows["metric"].map(
            {name: metric.plain if plain else metric.title for name, metric in METRICS.items()}
        )
    )
