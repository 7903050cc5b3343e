"""Two sets of scores, compared when they show the same number of ads.

Accuracy rewards showing nothing where clicks are rare, and clicks reward showing everything. At equal volume
only the order of the scores matters, so no increasing transformation of them changes a figure.
"""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from adscore.cache import Cache
from adscore.data import JOINER, Key, Log, Only
from adscore.data.logs.frame import FrameLog
from adscore.data.logs.log import MEASURES, Distinct
from adscore.data.logs.queries import sql_number
from adscore.errors import InputError
from adscore.fairness.asking import singled_out
from adscore.fairness.counts import Counts, GroupedTally, Tally, keys_and_filter, tally
from adscore.fairness.rates import Rate
from adscore.fairness.rows import highest, require_people, rows_of
from adscore.fairness.thresholds import score_showing
from adscore.question import Question
from adscore.stats.arrays import divide
from adscore.stats.intervals import Estimate, sum_squares
from adscore.stats.ranking import Ranking
from adscore.words import count, signed

SAMPLE_LINES = 200_000
"""A log of up to this many lines is sorted whole. A larger one is sampled by person."""
MOST_GROUPS = 50
"""An attribute with more groups than this is compared only when it is named."""
PAIRED = "The tables hold the same rows, so changes are paired: measured person by person."
UNPAIRED = "The tables hold different rows, so changes are unpaired, and their intervals are wider."


class LogView(Log):
    """A log with some rows left out or with other scores. Its own engine does the work, so any size will do."""

    def __init__(self, log: Log, keys: Sequence[Key], *, score: str = "score", where: str = "") -> None:
        """`score` and `where` are SQL over the log's measures and over `keys`, as `k0`, `k1` and so on."""
        vars(self).update({name: value for name, value in vars(log).items() if name != "profile"})
        self.source, self.people, self.notes = None, log.people, log.notes
        self._whole, self._own_keys, self._score, self._where = log, keys, score, where or "TRUE"
        self.attrs: dict[str, Any] = {}

    def query(self, select: str, keys: Sequence[Key] = ()) -> dict[str, np.ndarray]:
        measures = [f"{self._score} AS score" if name == "score" else name for name in MEASURES]
        codes = [f"k{len(self._own_keys) + index} AS k{index}" for index in range(len(keys))]
        rows = f"(SELECT {', '.join([*measures, *codes])} FROM (SELECT * FROM log WHERE {self._where}) AS s)"
        return self._whole.query(select.replace("FROM log", f"FROM {rows} AS v"), [*self._own_keys, *keys])

    def part_way(self, share: float) -> "LogView":
        """The view whose scores have moved only a share of the way from the log's own."""
        score = f"score + {sql_number(share)} * ({self._score} - score)"
        return LogView(self._whole, self._own_keys, score=score, where=self._where)

    def _distinct(self, column: str) -> Distinct:
        return self._whole._distinct(column)

    def _coding(self, distinct: Distinct, places: np.ndarray, codes: np.ndarray) -> Any:
        return self._whole._coding(distinct, places, codes)

    def collect(self, keys: Sequence[Key], purpose: str) -> Mapping[str, np.ndarray]:
        raise _not_in_memory(self, purpose)

    def numbers(self, column: str, purpose: str, keys: Sequence[Key] = ()) -> np.ndarray:
        raise _not_in_memory(self, purpose)


def in_memory(log: Log, purpose: str) -> FrameLog:
    """The log itself, if its rows are in memory. Otherwise `purpose` is refused."""
    if not isinstance(log, FrameLog):
        raise _not_in_memory(log, purpose)
    return log


def _not_in_memory(log: Log, purpose: str) -> InputError:
    return InputError(
        f"{purpose} needs every row in memory, and {log.name} is streamed. "
        "Use one file with all the rows of a sample of its people."
    )


def in_top_k(person_item: np.ndarray, person: np.ndarray, score: np.ndarray, k: int) -> np.ndarray:
    """Whether each row's item is among its person's `k` best. `person_item` numbers those pairs from 0.

    An item stands at the best of its rows' scores. Ties are broken by a hash, as the rows' order may follow clicks.
    """
    best, one_row = highest(person_item, score)
    owner = person[one_row]
    higher, tied = Ranking(owner, best).places()
    split = np.flatnonzero((higher < k) & (higher + tied > k))
    if len(split):
        higher[split] += Ranking(owner[split], pd.util.hash_array(split).astype(float)).places()[0]
    return (higher < k)[person_item]


def difference(after: Estimate, before: Estimate, paired: bool) -> Estimate:
    """After minus before: person by person if `paired`, and otherwise as two independent samples."""
    if not paired:
        return _alone(after).minus(_alone(before))
    change = after.change_from(before)
    # Where clicks are rare, a change rests on the few people whose clicks moved. Satterthwaite's
    # approximation gives two degrees of freedom for each.
    movers = divide(change.variance**2, sum_squares(change.influence**2))
    return replace(change, df=np.fmin(change.df, 2 * movers))


def _alone(estimate: Estimate) -> Estimate:
    return replace(estimate, influence=estimate.influence[..., :0], added_variance=estimate.variance)


@dataclass(frozen=True)
class Shown:
    """A tally at four thresholds: one that shows more, two around the cut, and one that shows fewer."""

    tally: Tally
    """It leaves out the columns that put a row in several groups, so that every row is in it once."""
    recount: Callable[..., Tally]
    """Gives the same tally by other columns."""
    tied_shown: float = 1.0
    """The share that is shown of the rows whose score is exactly the cut."""

    @classmethod
    def of(cls, log: Log, columns: Sequence[str], thresholds: Sequence[float], only: Only) -> "Shown":
        """Count a log's rows that pass a filter, by some columns."""
        count = partial(tally, log, thresholds=thresholds, only=only)
        return cls(count([column for column in columns if not log.key(column).overlaps]), count)

    def grouped(self, columns: Sequence[str], group: str | None = None) -> GroupedTally:
        """The rows in the groups of some columns, or else in `group` and everyone else."""
        once = singled_out(Question(tuple(columns), group))
        is_counted = set(columns) <= set(self.tally.columns)
        grouped = (self.tally if is_counted else self.recount(columns, once=once)).grouped(columns)
        return grouped if group is None else grouped.singling_out(group, JOINER.join(columns))

    @property
    def threshold(self) -> float:
        """The cut."""
        return float(self.tally.thresholds[1])

    def counts(self, grouped: GroupedTally) -> tuple[Counts, Counts, Counts]:
        """By (group, unit): the counts at the cut, at the lower threshold and at the higher one."""
        each = grouped.at_every_threshold(range(len(grouped.groups)))
        at_cut = Counts(*(sums[2] + self.tied_shown * (sums[1] - sums[2]) for sums in vars(each).values()))
        return at_cut, each[0], each[3]

    @cached_property
    def volume(self) -> tuple[Estimate, float]:
        """The share of all rows that is shown, and how much more the lowest threshold shows than the highest."""
        at_cut, more, fewer = (Rate(c.shown, c.rows).jackknife for c in self.counts(self.grouped([])))
        return at_cut[0], float(more.value[0] - fewer.value[0])


class Scores:
    """One log's rows that pass a filter, ready to be cut at a threshold or at a share of them."""

    def __init__(self, log: Log, only: Only) -> None:
        self.log, self._only, self._cache = log, only, Cache(4)

    def at(self, threshold: float, columns: Sequence[str]) -> Shown:
        """The rows from a threshold on, counted by some columns."""
        return self._cache.call(self._at, threshold, columns)

    def showing(self, share: float, columns: Sequence[str]) -> Shown:
        """The best `share` of the rows, counted by some columns."""
        cut = self._lowest_of(share)
        counted = self._around(cut, np.nextafter(cut, np.inf), columns)
        _, with_tied, without, _ = counted.grouped([]).shown
        tied_shown = np.nan_to_num(divide(share - without, with_tied - without))
        return replace(counted, tied_shown=float(np.clip(tied_shown, 0, 1).round(6)))

    def top(self, k: int, columns: Sequence[str], by_ad: bool) -> Shown:
        """Each person's `k` best items, counted by some columns. If `by_ad`, an ad's rows take one place."""
        return self._cache.call(self._top, k, columns, by_ad)

    @cached_property
    def outcomes(self) -> np.ndarray:
        """Each unit's clicked and unclicked rows, by which two logs are known to hold the same ones."""
        counted = tally(self.log, [], [], only=self._only, count_people=False)
        return np.stack([np.bincount(counted.unit, rows) for rows in (counted.clicked, counted.unclicked)])

    def _at(self, threshold: float, columns: Sequence[str]) -> Shown:
        return self._around(threshold, threshold, columns)

    def _top(self, k: int, columns: Sequence[str], by_ad: bool) -> Shown:
        purpose = "Comparing each person's top k"
        require_people(self.log, purpose)
        log = in_memory(self.log, purpose)
        rows = rows_of(log, [], purpose=purpose)
        if "ad" in log.columns and not by_ad:
            rows = replace(rows, item=pd.factorize(rows.item + 1j * rows.score)[0])
        shown = in_top_k(rows.person_item, rows.person, rows.score, k)
        return Shown.of(log.rescored(log.table.assign(score=shown * 1.0)), columns, [1] * 4, self._only)

    def _around(self, cut: float, above: float, columns: Sequence[str]) -> Shown:
        scores, shares = self._sample
        share = np.r_[0, shares][np.searchsorted(-scores, -cut, side="right")]
        reach = min(share, 1 - share) / 2
        lower, higher = scores[
            np.searchsorted(shares, [share + reach, share - reach]).clip(0, len(scores) - 1)
        ]
        return Shown.of(self.log, columns, [min(lower, cut), cut, above, max(higher, above)], self._only)

    def _lowest_of(self, share: float) -> float:
        """The lowest score among the best `share` of the rows."""
        if self._every == 1:
            scores, shares = self._sample
            return float(scores.take(np.searchsorted(shares, share * (1 - 1e-12)), mode="clip"))
        wanted = share * self._kept.profile.rows * (1 - 1e-12)
        nearest, rows = score_showing(self._kept, wanted)
        if rows >= wanted:
            return nearest
        next_down = f"SELECT COALESCE(MAX(score), {sql_number(nearest)}) AS score FROM log"
        return float(self._kept.query(f"{next_down} WHERE score < {sql_number(nearest)}")["score"][0])

    @cached_property
    def _kept(self) -> Log:
        keys, where = keys_and_filter(self.log, [], self._only)
        return LogView(self.log, keys, where=where) if keys else self.log

    @cached_property
    def _every(self) -> int:
        return max(min(-(-self._kept.profile.lines // SAMPLE_LINES), self.log.people // 1000), 1)

    @cached_property
    def _sample(self) -> tuple[np.ndarray, np.ndarray]:
        """Distinct scores from the highest down, and the share of rows that each one shows."""
        found = self._kept.query(f"SELECT score, weight FROM log WHERE person % {self._every} = 0")
        if not len(found["score"]):
            found = self._kept.query(f"SELECT score, weight FROM log LIMIT {SAMPLE_LINES}")
        scores, place = np.unique(-np.asarray(found["score"]), return_inverse=True)
        rows = np.cumsum(np.bincount(place, found["weight"]))
        return -scores, rows / rows[-1]


class TwoLogs:
    """An old log and a new one, among the rows that pass a filter."""

    def __init__(self, old: Log, new: Log, only: Only) -> None:
        self.old, self.new, self._only = Scores(old, only), Scores(new, only), only
        if not self.paired:
            self.new = Scores(new.binned_like(old), only)

    def with_new(self, new: Log) -> "TwoLogs":
        """The same old log, which is not counted again, against another new one."""
        other = copy(self)
        other.new = Scores(new, self._only)
        return other

    @property
    def paired(self) -> bool:
        """Whether the same people have the same outcomes in both, in any order of rows."""
        old, new = self.old.outcomes, self.new.outcomes
        return old.shape == new.shape and np.allclose(old, new, rtol=1e-9, atol=0)

    def attributes(self, most_groups: int = MOST_GROUPS) -> list[str]:
        """The attributes of people that both logs have, with 2 to `most_groups` groups."""
        old, new = self.old.log, self.new.log

        def groups_in(name: str) -> int:
            try:
                return max(len(log.key(name).groups) for log in (old, new))
            except InputError:
                return 0

        return [
            name for name in old.attributes if name in new.attributes and 1 < groups_in(name) <= most_groups
        ]

    def at(self, threshold: float, columns: Sequence[str], *, equal_volume: bool = True) -> "Served":
        """The old log at a threshold, and the new one where it shows the same share of rows."""
        old = self.old.at(threshold, columns)
        share = float(old.volume[0].value)
        new = self.new.showing(share, columns) if equal_volume else self.new.at(threshold, columns)
        return Served(old, new, self.paired, equal_volume)

    def top(self, k: int, columns: Sequence[str]) -> "Served":
        """Each person's `k` best items in each log."""
        by_ad = "ad" in self.old.log.columns and "ad" in self.new.log.columns
        return Served(self.old.top(k, columns, by_ad), self.new.top(k, columns, by_ad), self.paired, False)


@dataclass(frozen=True)
class Served:
    """What two logs show."""

    old: Shown
    new: Shown
    paired: bool
    same_share: bool
    """Whether the new cut was chosen to show the old share, so that chance in that share cancels."""

    @cached_property
    def shows_the_same(self) -> bool:
        """Whether both logs show every person as many clicked and as many unclicked ads."""
        old, new = self.by([]).counts
        return self.paired and all(np.allclose(one, vars(new)[name]) for name, one in vars(old).items())

    def by(self, columns: Sequence[str], group: str | None = None) -> "GroupCounts":
        """Both logs' counts in one list of groups: those of some columns, or else `group` and everyone else."""
        grouped = [side.grouped(columns, group) for side in (self.old, self.new)]
        names = list(dict.fromkeys(name for one in grouped for name in one.groups))
        old, new = (replace(one, group=one.group.set_categories(names)) for one in grouped)
        people = np.minimum(old.people[0], new.people[0])
        return GroupCounts(self, names, people, (self.old.counts(old), self.new.counts(new)))


@dataclass(frozen=True)
class GroupCounts:
    """Two logs' counts by (group, unit). `people` are those of the log in which a group has fewer."""

    served: Served
    groups: list[str]
    people: np.ndarray
    _counts: tuple[tuple[Counts, Counts, Counts], ...]

    @property
    def counts(self) -> list[Counts]:
        """The old counts and the new ones."""
        return [at_cut for at_cut, _, _ in self._counts]

    def measure(self, estimate: Callable[[Counts], Estimate]) -> tuple[Estimate, Estimate, Estimate]:
        """Each group's old value, new value and change.

        A sample that happens to show more ads has its cut raised to match, which takes part of the chance away.
        So each person's influence on the value is reduced by their influence on the volume, times its slope.
        """
        sides = []
        for shown, (at_cut, more, fewer) in zip(
            (self.served.old, self.served.new), self._counts, strict=True
        ):
            found = estimate(at_cut)
            if self.served.same_share:
                volume, width = shown.volume
                slope = np.nan_to_num(divide(estimate(more).value - estimate(fewer).value, width))
                found = replace(found, influence=found.influence - slope[:, None] * volume.influence)
            sides.append(found)
        return sides[0], sides[1], difference(sides[1], sides[0], self.served.paired)

    def clicks(self, *, of_shown: bool = True) -> "Clicks":
        """Each group's clicks. If a group's own volume may change, they are counted per row, not `of_shown`."""
        before, _, change = self.measure(
            lambda c: Rate(c.clicked_shown, c.shown if of_shown else c.rows).estimate
        )
        old = self.counts[0]
        scale = 1000 * (
            np.ones(len(self.groups)) if of_shown else divide(old.rows.sum(-1), old.shown.sum(-1))
        )
        return Clicks(before.value * scale, change.times(scale))


@dataclass(frozen=True)
class Clicks:
    """Clicks per 1,000 of the ads that were shown before, and their change, for each of some groups."""

    before: np.ndarray
    change: Estimate

    def columns(self, value_per_click: float | None = None) -> dict[str, np.ndarray]:
        """`clicks_before`; then `clicks_change`, `clicks_share` and any `money`, each with `_low` and `_high`."""
        low, high = self.change.interval()
        ends = {"": self.change.value, "_low": np.maximum(low, -self.before), "_high": high}
        factors = {"clicks_change": 1, "clicks_share": divide(1, self.before)}
        factors |= {} if value_per_click is None else {"money": value_per_click}
        scaled = {name + end: values * by for name, by in factors.items() for end, values in ends.items()}
        return {"clicks_before": self.before, **scaled}

    def sentence(self, index: int = 0, value_per_click: float | None = None) -> str:
        """The change of one group, as a clause."""
        row = {name: float(values[index]) for name, values in self.columns(value_per_click).items()}
        if np.isnan(row["clicks_change"]):
            return "clicks cannot be compared, as no ads are shown"
        if row["clicks_change_low"] == row["clicks_change_high"] == 0:
            return "clicks stay the same"

        def told(name: str, form: str) -> str:
            value, low, high = (signed(row[name + end], form) for end in ("", "_low", "_high"))
            return f"{value} (95% interval {low} to {high})"

        per_1000 = signed(row["clicks_change"], ".1f")
        change = told("clicks_share", ".1%") + f", or {per_1000}" if row["clicks_before"] else per_1000
        money = "" if value_per_click is None else f", which is worth {told('money', ',.2f')}"
        return f"clicks change by {change} per 1,000 ads shown{money}"


def check_value(value_per_click: object) -> None:
    """Refuse a value per click that is not a number from 0 up."""
    if value_per_click is not None and not (
        isinstance(value_per_click, int | float | np.number) and 0 <= value_per_click < np.inf
    ):
        raise InputError(f"`value_per_click` must be a number from 0 up, not {value_per_click}.")


def how_served(served: Served, k: int | None) -> str:
    """A note on which ads count as shown in each log."""
    if k:
        return f"Each person is shown their top {count(k, 'ad')} under each set of scores."
    old, new, share = served.old.threshold, served.new.threshold, float(served.old.volume[0].value)
    if not served.same_share:
        return f"Both sets of scores are cut at {old:g}, so they may show different numbers of ads."
    return f"The old scores are cut at {old:g} and the new ones at {new:.4g}, so that both show {share:.1%} of rows."
