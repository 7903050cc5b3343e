"""The scan's tests: each group's gap to everyone else in its slice, as columns of the scan's table."""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np
import pandas as pd

from adscore.data.groups import JOINER
from adscore.fairness.counts import Counts, GroupedTally, Tally
from adscore.fairness.metrics import Metric
from adscore.fairness.rates import Columns, Measured, Moments, Rate, binomial_variance
from adscore.fairness.verdicts import Tolerance, either_side, labels_between, worst_label
from adscore.stats.arrays import divide
from adscore.stats.intervals import FEWEST_PEOPLE, LEAST_DF, Estimate, tail


def by_person(
    grouped: GroupedTally, metrics: Sequence[Metric], tolerance: Tolerance
) -> Iterator[tuple[Columns, np.ndarray]]:
    """Test one grouping. Gives columns, and each tested gap's influence by person, in standard errors."""
    for block, counts in zip(grouped.blocks(apart=True), grouped.counts(apart=True), strict=True):
        people, rest, enough = _people(grouped, counts, block.slices)
        part, group = present = np.nonzero(people)
        names = {
            "group": np.array(grouped.groups, object)[group],
            "slice": np.array(grouped.slices, object)[block.slices][part],
        }
        everyone, smaller = people.sum(-1, keepdims=True), np.minimum(people, rest) * enough
        for metric in metrics:
            rates = [one.rate(counts) for one in metric.judged_by]
            sides = [(rate, rate.of_others()) for rate in rates]
            measured = reduce(Measured.mean_with, [rate.against(others) for rate, others in sides])
            gap = measured.gap[present]
            drawn = [_as_drawn(_whole(rate), everyone, rate.moments, people) for rate in rates]
            pooled = _variance_of_mean(drawn)[present]
            p = np.maximum(gap.p_value(), _normal_p(gap.value, pooled))
            verdicts = [labels_between(*pair, tolerance.of(metric), smaller) for pair in sides]
            tested = enough[present] & ~np.isnan(gap.value)
            error = np.sqrt(np.maximum(gap.variance, pooled))[tested, None]
            columns = {"metric": np.full(len(group), metric.name, object), "people": people[present]}
            columns |= {"others": rest[present], "value": measured.value.value[present]}
            columns |= _judged(gap, worst_label(verdicts)[present], tested, p)
            directions = (gap.influence[tested] / error).astype(np.float32)
            yield names | columns, block.spread(directions, part[tested], grouped.units)


def screen(
    counted: Tally,
    pairs: Sequence[tuple[str, ...]],
    slicing: str | None,
    metrics: Sequence[Metric],
    tolerance: Tolerance,
) -> pd.DataFrame:
    """Test many pairs of people's attributes at once, from each group's totals alone.

    No `p` here is above the one that `by_person` gives, so a gap that does not stand out here cannot there.
    """
    whole = counted.grouped([], slicing)
    names, part, counts, people = _pair_totals(whole, pairs)
    everyone = whole.people[part, 0]
    smaller, tables = np.minimum(people, everyone - people), []
    for metric in metrics:
        sides = []
        for one in metric.judged_by:
            of_slices = [one.rate(block).moments for block in whole.counts(apart=True)]
            of_slice = Moments(*map(np.concatenate, zip(*of_slices, strict=True))).at((part, 0))
            assert one.counts is not None
            hits, trials = one.counts(counts)
            sides.append(_as_drawn(of_slice, everyone, of_slice._replace(hits=hits, trials=trials), people))
        value, others = (np.mean([side.value for side in each], 0) for each in zip(*sides, strict=True))
        no_influence, df = np.empty((len(value), 0)), np.fmax(smaller - 1, LEAST_DF)
        gap = Estimate(value - others, no_influence, df, _variance_of_mean(sides))
        verdict = worst_label(
            [either_side(*pair, np.zeros(1), tolerance.of(metric), smaller) for pair in sides]
        )
        tested = (smaller >= FEWEST_PEOPLE) & ~np.isnan(gap.value)
        columns = {"metric": metric.name, "people": people, "others": everyone - people, "value": value}
        tables.append(
            names.assign(**columns, **_judged(gap, verdict, tested, _normal_p(gap.value, gap.variance)))
        )
    return pd.concat(tables, ignore_index=True)


def _pair_totals(
    whole: GroupedTally, pairs: Sequence[tuple[str, ...]]
) -> tuple[pd.DataFrame, np.ndarray, Counts, np.ndarray]:
    """For each group of each pair in each slice that has any: its names, slice, counts and people."""
    counted, slices = whole.tally, len(whole.slices)
    place = whole.slice.codes.astype(np.intp) * 2 + (counted.bin > 0)
    people = counted.people
    if people is None:
        people = ~pd.Index(counted.unit * slices + whole.slice.codes).duplicated()
    columns = {name: counted.columns[name] for pair in pairs for name in pair}
    groups = {name: list(column.categories) for name, column in columns.items()}
    steps = {name: column.codes.astype(np.intp) * 2 * slices for name, column in columns.items()}
    summed, totals, names = np.array([counted.clicked, counted.unclicked, people], float), [], []
    for first, second in pairs:
        own = [f"{one}{JOINER}{other}" for one in groups[first] for other in groups[second]]
        cell = steps[first] * len(groups[second]) + steps[second] + place
        totals.append([np.bincount(cell, values, len(own) * slices * 2) for values in summed])
        names += [(f"{first}{JOINER}{second}", name) for name in own]
    clicked, unclicked, members = np.concatenate(totals, axis=1).reshape(3, -1, 2)
    present = np.flatnonzero(members.sum(1))
    clicked, unclicked, (group, part) = clicked[present], unclicked[present], np.divmod(present, slices)
    table = pd.DataFrame(names, columns=["attribute", "group"]).take(group)
    return (
        table.assign(slice=whole.slice.categories.array.take(part)),
        part,
        Counts(clicked.sum(1), unclicked.sum(1), clicked[:, 1], unclicked[:, 1]),
        members[present].sum(1).astype(int),
    )


def _whole(rate: Rate) -> Moments:
    return Rate(rate.hits.sum(-2, keepdims=True), rate.trials.sum(-2, keepdims=True)).moments


def _as_drawn(
    whole: Moments, everyone: np.ndarray, own: Moments, people: np.ndarray
) -> tuple[Moments, Moments]:
    """A group and everyone else, with the variances that they would have as random draws from the whole slice.

    A small group's own jackknife is too sure of itself whenever its people happen to be alike, and
    among thousands of slices some always are. So a gap must stand out against these variances too.
    """
    binomial = binomial_variance(whole.hits, whole.trials)
    clustering = np.fmax(whole.variance * whole.trials / binomial - 1, 0)

    def side(hits: np.ndarray, trials: np.ndarray, members: np.ndarray) -> Moments:
        inflation = 1 + clustering * divide(trials * everyone, members * whole.trials)
        variance = divide(binomial * inflation, trials)
        return Moments(divide(hits, trials), variance, np.fmax(members - 1, LEAST_DF), hits, trials)

    others = side(whole.hits - own.hits, whole.trials - own.trials, everyone - people)
    return side(own.hits, own.trials, people), others


def _variance_of_mean(parts: Sequence[tuple[Moments, Moments]]) -> np.ndarray:
    """The most that the variance of the mean of some parts' gaps can be."""
    return np.mean([np.sqrt(own.variance + others.variance) for own, others in parts], axis=0) ** 2


def _normal_p(gap: np.ndarray, variance: np.ndarray) -> np.ndarray:
    return tail(divide(np.abs(gap), np.sqrt(variance)), np.inf)


def _judged(gap: Estimate, verdict: np.ndarray, tested: np.ndarray, p: np.ndarray) -> Columns:
    low, high = gap.interval(limits=(-1, 1))
    interval = {"gap": gap.value, "gap_low": low, "gap_high": high}
    return interval | {"verdict": verdict, "tested": tested, "p": np.where(tested, p, np.nan)}


def _people(grouped: GroupedTally, counts: Counts, part: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """People in and outside each group of a block of slices, and whether both are enough to test.

    Where an attribute varies within a person, sums over groups count that person again, and units do not.
    """
    rows = counts.rows
    inside, outside = (rows > 0).sum(-1), (rows < rows.sum(-2, keepdims=True)).sum(-1)
    enough = np.minimum(inside, outside) >= FEWEST_PEOPLE
    if grouped.tally.people is None:
        return inside, outside, enough
    people = grouped.people[part]
    return people, people.sum(-1, keepdims=True) - people, enough
