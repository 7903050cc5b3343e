"""Who gets which ads when each person sees their top k: the audience's side, and the merchant's."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from adscore.answer import Answer, Result
from adscore.cache import Cache
from adscore.data.groups import JOINER
from adscore.data.logs.log import Log
from adscore.data.schema import Schema
from adscore.fairness.asking import DEFAULT_K, ask, asked_groups, reading_notes, singled_out
from adscore.fairness.conclusions import conclude, question_about
from adscore.fairness.counts import check_cells
from adscore.fairness.metrics import Metric
from adscore.fairness.rates import Rate, share_of, with_intervals
from adscore.fairness.rows import require_people, rows_of
from adscore.fairness.top_k import Places, best_places, item_places, with_few_ads
from adscore.fairness.verdicts import (
    INCONCLUSIVE,
    TOO_FEW,
    UNDEFINED,
    Comparisons,
    Evidence,
    Gap,
    Pairs,
    Tolerance,
    is_known,
)
from adscore.presentation.sentences import people_with, slice_name, with_nouns
from adscore.presentation.tables import Readable, readable
from adscore.question import Question
from adscore.stats.intervals import FEWEST_PEOPLE, Estimate, fieller, ratio
from adscore.words import percent

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

REACH = Metric("reach", "Reach", "are reached {} of the time", "are reached less", exposure=1)
NOT_LEGAL_ADVICE = "These are measurements, not legal advice."
FOUR_FIFTHS = 0.8
_COLUMNS = (
    *("category", "group", "people", "reach", "audience_share", "eligible_share"),
    *("impact_ratio", "impact_ratio_low", "impact_ratio_high", "verdict"),
)


def delivery(
    predictions: Any,
    by: Any = None,
    k: int | None = None,
    *,
    band: float | None = None,
    ratio: float | None = None,
    question: Question | None = None,
    schema: Schema | None = None,
    **reading: Any,
) -> "Delivery":
    """Does some category reach some group too little, when each person is shown their top k ads?

    Args:
        predictions: Anything that `audit` takes, with `person` and `category` columns.
        by: The attribute that makes the groups (default: gender), or several for their intersection.
        k: How many distinct ads each person is shown (default: 10).
        band: The largest acceptable gap in reach (default: 0.1).
        ratio: The lowest acceptable impact ratio (default: 0.8).
        question: The groups, categories, k and tolerance as one value.
        schema: What the columns mean. By default that is inferred.
        **reading: Fields of the schema, such as `columns` or `age_bands`.
    """
    parts = {"by": by, "k": k, "band": band, "ratio": ratio}
    return Deliveries(*ask(predictions, question, schema, reading, also=["category", "ad"], **parts)).at()


@dataclass(frozen=True, eq=False, repr=False)
class Delivery(Result):
    """Both sides of showing each person their `k` highest-scored ads.

    Attributes:
        answer: Its verdict says whether some category's reach differs between two groups beyond the tolerance.
        audience: By category and group: `reach`, `audience_share` against `eligible_share`, and `impact_ratio`.
        unknown: The people with no value for the attribute, or for one of the attributes.
        finding: The question about the one category and pair of groups that the answer quotes, if any.
    """

    answer: Answer
    audience: pd.DataFrame
    unknown: int
    finding: Question | None
    _exposure: Callable[[], pd.DataFrame]

    @property
    def k(self) -> int:
        """How many ads each person is shown."""
        return self.answer.question.k or DEFAULT_K

    @cached_property
    def exposure(self) -> pd.DataFrame:
        """By `level` (category or ad) and `name`: `exposure_share` against `click_share`."""
        return self._exposure()

    @property
    def shortfalls(self) -> pd.DataFrame:
        """The rows of `audience` that are judged against a better-reached group, the surest first."""
        table = self.audience
        judged = ~table["verdict"].isin([TOO_FEW, UNDEFINED]) & (table["group"] != table["best_reached"])
        return table[judged].sort_values("impact_ratio_high", kind="stable")

    def plot(self) -> "Figure":
        """The lowest impact ratios, against the lowest that is acceptable."""
        from adscore.presentation.delivery import impact_ratios

        return impact_ratios(with_nouns(self.shortfalls, self.answer.question.by), self.answer.question.ratio)

    def readable(self, category: str | None = None) -> Readable:
        """The shortfalls, the surest first.

        Args:
            category: A category whose every group is wanted instead.
        """
        rows = self.shortfalls if category is None else self.audience[self.audience["category"] == category]
        return readable(rows, _COLUMNS)


class Deliveries:
    """A log that is ranked once, and can then be measured `at` any k.

    People are eligible for a category if they have a row in it.

    Args:
        log: An open log.
        question: What is asked.
    """

    def __init__(self, log: Log, question: Question) -> None:
        require_people(log, "Delivery")
        log, question = ask(log, replace(question, within="category", metrics=(), threshold=None), None, {})
        self._log, self._question, self._cache = log, question, Cache()
        rows = rows_of(
            log, question.by, "category", question.only, purpose="Delivery", once=singled_out(question)
        )
        if question.group is not None and question.against is None:
            rows = rows.singling_out(question.group, JOINER.join(question.by))
        self._categories, self._groups = rows.slices, rows.groups
        check_cells(len(rows.slices), len(rows.groups))
        self._asked = asked_groups(question, rows.groups)
        self._unknown = len(pd.unique(rows.person[~is_known(rows.groups)[rows.group]]))
        self._places = best_places(rows)
        self._notes = (
            *reading_notes(log, question.by),
            f"People whose group is unknown: {self._unknown:,}.",
            NOT_LEGAL_ADVICE,
        )

    def at(self, k: int | None = None) -> Delivery:
        """Measure delivery, without ranking the log again.

        Args:
            k: How many distinct ads each person is shown. By default it is the question's.
        """
        k = k or self._question.k or DEFAULT_K
        question = replace(self._question, k=k)
        evidence = Evidence()
        parts = [self._measure(*block, evidence) for block in self._places.by_block(k)]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        line = "four-fifths" if question.ratio == FOUR_FIFTHS else "the ratio"
        tests = {
            UNDEFINED: np.isnan(columns["impact_ratio"]),
            TOO_FEW: columns.pop("too_few"),
            f"below {line}": evidence.is_shown(columns.pop("p_under_ratio")),
            f"above {line}": columns["impact_ratio_low"] >= question.ratio,
        }
        table = pd.DataFrame(
            columns | {"verdict": np.select(list(tests.values()), list(tests), INCONCLUSIVE)}
        )
        present = columns["people"].reshape(len(self._categories), -1).any(1)
        table = table[present.repeat(len(self._groups))].reset_index(drop=True)
        gap, everyone = evidence.leading_gap, bool(table["reach"].min() >= 1 - 1e-9)
        answer = conclude(evidence, question, int(present.sum()))
        answer = self._answer(answer, evidence, gap, int(present.sum()), everyone) if gap else answer
        finding = replace(question_about(gap, question), metrics=()) if gap else None
        return Delivery(
            replace(answer, notes=self._notes), table, self._unknown, finding, partial(self._exposures, k)
        )

    def exposure(self, level: str, k: int) -> pd.DataFrame:
        """By `name`: `exposure_share`, `click_share`, and the `excess` of the first over the second.

        Args:
            level: `category` or `ad`.
            k: How many distinct ads each person is shown.
        """
        names, people, places, clicked = self._cache.call(_merchants, self._log, level)
        seen = _shares(places.in_top(k, discounted=True))
        shares = with_intervals(exposure_share=seen, click_share=clicked, excess=seen.change_from(clicked))
        return pd.DataFrame({"name": names, "people": people, **shares, "level": level})

    @property
    def levels(self) -> list[str]:
        """What exposure can be measured for."""
        return [column for column in ("category", "ad") if column in self._log.columns]

    def _exposures(self, k: int) -> pd.DataFrame:
        return pd.concat([self.exposure(level, k) for level in self.levels], ignore_index=True)

    def _measure(
        self, part: slice, eligible: np.ndarray, reached: np.ndarray, evidence: Evidence
    ) -> dict[str, np.ndarray]:
        """The audience's columns for some categories. Fills in the evidence."""
        categories, people, reach = self._categories[part], eligible.sum(-1), Rate(reached, eligible)
        pairs = Comparisons.of_every_pair(reach, Tolerance(self._question.band, self._question.ratio), people)
        evidence.add(REACH, pairs, categories, self._groups, people, self._asked)
        audience, population = share_of(reached, 1), share_of(eligible, 1)
        excess = replace(audience.change_from(population), added_variance=audience.added_variance)
        return {
            "category": np.array(categories, object).repeat(len(self._groups)),
            "group": np.tile(np.array(self._groups, object), len(categories)),
            "people": people.ravel().astype(int),
            **with_intervals(reach=reach.estimate, audience_share=audience),
            "eligible_share": population.value.ravel(),
            **with_intervals(excess=excess),
            **self._impact(reach.estimate, people, pairs),
        }

    def _impact(self, reach: Estimate, people: np.ndarray, pairs: Pairs) -> dict[str, np.ndarray]:
        """Each group's reach over the best-reached group's, and the p-value of its being under the ratio."""
        judged = (people >= FEWEST_PEOPLE) & self._asked
        best = np.where(judged, np.nan_to_num(reach.value), -1).argmax(1)
        of_best = np.arange(len(best))[:, None], best[:, None]
        impact, low, high = fieller(reach, reach[of_best])
        itself = (np.arange(len(self._groups)) == best[:, None]) & ~np.isnan(impact)
        p, to_judged = np.ones(people.shape), pairs.of_groups(judged)[:, None, :]
        np.put_along_axis(p, pairs.among, pairs.p_under_ratio.min(-1, where=to_judged, initial=1), 1)
        return {
            "best_reached": np.array(self._groups, object)[best].repeat(len(self._groups)),
            "impact_ratio": impact.ravel(),
            "impact_ratio_low": np.where(itself, 1, low).ravel(),
            "impact_ratio_high": np.where(itself, 1, high).ravel(),
            "too_few": ((people < FEWEST_PEOPLE) | ~judged[of_best]).ravel(),
            "p_under_ratio": p.ravel(),
        }

    def _answer(
        self, answer: Answer, evidence: Evidence, gap: Gap, categories: int, everyone: bool
    ) -> Answer:
        """The audit's verdict, in the words of delivery."""
        question, (lower, higher) = answer.question, gap.values
        attribute, limit = JOINER.join(question.by), Tolerance(question.band, question.ratio)
        detail = (
            f"{slice_name(gap.slice)} reaches {percent(lower)} of {people_with(attribute, *gap.groups)}, against "
            f"{percent(higher)} of {people_with(attribute, gap.groups[1])}"
            + (f": an impact ratio of {lower / higher:.2f}" if higher else "")
            + f" (the gap's 95% interval is {gap.interval[0] * 100:.1f} to {min(gap.interval[1], 1) * 100:.1f} "
            f"points; {gap.people[0]:,} people)."
        ).replace(" -", " −")
        if everyone:
            headline = f"A top {question.k} holds every category for everyone, so it cannot tell. Choose a smaller k."
            return replace(answer, verdict="unclear", headline=headline, detail="")
        if answer.verdict == "yes":
            short = len(evidence.slices_beyond)
            of_all = f"{short} of {categories:,} categories" if categories > 1 else slice_name(gap.slice)
            headline = f"{of_all} {'reaches' if short == 1 else 'reach'} some group too little."
            detail += f" That is beyond the tolerance ({limit}), allowing for the number of comparisons."
        elif answer.verdict == "no":
            headline = f"Every category reaches the groups alike, to within the tolerance ({limit})."
        else:
            headline = "This data cannot tell whether some category reaches some group too little."
            detail += (
                f" They differ, but it is not shown, over all the comparisons, to be beyond the tolerance ({limit})."
                if evidence.groups_differ
                else " Among so many comparisons, that may be chance."
            )
        return replace(answer, headline=headline, detail=detail)


def usual_k(log: Log) -> int:
    """Ten, or a quarter of a person's rows where they have too few for ten to be a choice.

    Args:
        log: An open log.
    """
    return min(DEFAULT_K, max(log.profile.lines // (4 * log.people), 1))


def _merchants(log: Log, level: str) -> tuple[list[str], np.ndarray, Places, Estimate]:
    """Each category's or ad's name, people, places and share of the clicks."""
    rows = rows_of(log, [], level, purpose="Delivery")
    rows = with_few_ads(rows) if level == "ad" else rows
    return rows.slices, rows.people.ravel(), item_places(rows), _shares(rows.sum(rows.clicked))


def _shares(sums: np.ndarray) -> Estimate:
    return ratio(sums, np.broadcast_to(sums.sum(0), sums.shape))
