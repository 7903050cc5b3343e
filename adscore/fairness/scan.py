"""Search every slice for gaps, with the chance of any false finding held at 5%."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations, product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from adscore.data.groups import ALL, JOINER, MAX_GROUPS, as_list, check_columns
from adscore.data.logs.log import Log
from adscore.data.logs.sources import open_log
from adscore.data.schema import Schema
from adscore.errors import InputError, check_whole
from adscore.fairness.asking import reading_notes, with_series
from adscore.fairness.counts import MOST_LINES, GroupedTally, Tally, tally, with_people
from adscore.fairness.findings import Scan, tell
from adscore.fairness.gaps import Columns, by_person, screen
from adscore.fairness.metrics import Metric, choose_metrics, count_metrics
from adscore.fairness.thresholds import choose_threshold, click_rate, lopsided, share_shown
from adscore.fairness.verdicts import Tolerance
from adscore.progress import Progress, silent
from adscore.question import Question
from adscore.stats.intervals import BUCKETS, MOST_UNITS
from adscore.stats.many_tests import ALPHA
from adscore.words import listed

SCAN_METRICS = ("tpr", "fpr")
DRAWS = 1000
FEW_PAIRS, FEW_PAIR_TESTS = 21, 20_000
"""Up to so many pairs, which seven attributes make, and so many tests, each is made by person. More are screened."""
MOST_PAIR_TESTS = 1_000_000
"""Attributes are paired, in their order, as long as the pairs' groups × slices × metrics stay within this."""
MOST_ITEMS = 100
"""Each item of a list takes its own passes over the log, so longer lists are scanned only when they are named."""
ROWS_A_LINE = 20
"""Where a tally by every column at once has a line for this many rows or more, it serves every slicing."""
Grouping = tuple[str, ...]


def scan(
    predictions: Any,
    by: Any = None,
    metrics: str | Sequence[str] | None = None,
    threshold: float | None = None,
    seed: int = 0,
    *,
    within: str | Sequence[str] | None = None,
    pairs: bool = True,
    band: float | None = None,
    ratio: float | None = None,
    question: Question | None = None,
    schema: Schema | None = None,
    progress: Progress = silent,
    **reading: Any,
) -> Scan:
    """Does any gap stand out from chance? Each group is set against everyone else, in every slice.

    Args:
        predictions: Anything that `audit` takes.
        by: The attributes to search. By default, all that describe people.
        metrics: Metrics that need no ranks (default: tpr and fpr).
        threshold: The score from which an ad counts as shown. By default it suits the scores.
        seed: The seed of the bootstrap that allows for the number of tests.
        within: The columns to slice by (default: category and format).
        pairs: Whether to search every pair of attributes too.
        band: The largest acceptable gap (default: 0.1).
        ratio: The lowest acceptable ratio of two rates (default: 0.8).
        question: The attributes, slices, metrics, threshold and tolerance as one value.
        schema: What the columns mean. By default that is inferred.
        progress: Called with the share of the work that is done.
        **reading: Fields of the schema, such as `columns` or `age_bands`.
    """
    check_whole("seed", seed, 0)
    predictions, by = with_series(predictions, by)
    question = Question.of(question, by=by, metrics=metrics, threshold=threshold, band=band, ratio=ratio)
    if question.only or question.group:
        raise InputError(
            "A scan searches every group and slice, so its question cannot name one. Use `audit`."
        )
    within = question.within if within is None else within
    slicings = as_list(("category", "format") if within is None else within)
    log = open_log(predictions, schema, keep=[*question.by, *slicings] if question.by else None, **reading)
    slicings = [log.key(column).column for column in slicings if within is not None or column in log.columns]
    chosen_metrics = choose_metrics(question.metrics, log, SCAN_METRICS, count_metrics())
    chosen = choose_threshold(log, question.threshold)
    question = replace(
        question, metrics=tuple(metric.name for metric in chosen_metrics), threshold=chosen.value
    )
    room = MOST_PAIR_TESTS // _tests_a_group(log, slicings, chosen_metrics) if pairs else 0
    groupings, skipped = _groupings(log, question.by, room)
    table = _tested(log, groupings, slicings, chosen_metrics, question, seed, progress)
    singles = [grouping[0] for grouping in groupings if len(grouping) == 1]
    notes = (*reading_notes(log, singles), str(chosen), *skipped)
    return tell(table, log, question, notes, lopsided(share_shown(log, chosen.value), click_rate(log)))


def _tested(
    log: Log,
    groupings: list[Grouping],
    slicings: list[str],
    metrics: Sequence[Metric],
    question: Question,
    seed: int,
    progress: Progress,
) -> pd.DataFrame:
    """The scan's table, up to its findings."""
    tolerance, threshold = Tolerance(question.band, question.ratio), question.threshold or 0.0
    groups = [prod(len(log.key(column).groups) for column in pair) for pair in groupings if len(pair) == 2]
    tests = sum(groups) * _tests_a_group(log, slicings, metrics)
    has_many_pairs = len(groups) > FEW_PAIRS or tests > FEW_PAIR_TESTS
    by_people = _TestsByPerson(metrics, tolerance, seed, [1] if has_many_pairs else [1, 2])
    of_people = set(log.attributes) if has_many_pairs else set()
    lists = [grouping[0] for grouping in groupings if log.key(grouping[0]).overlaps]
    plain = [grouping for grouping in groupings if grouping[0] not in lists]
    items = [(column, item) for column in lists for item in log.key(column).groups]
    screened: list[pd.DataFrame] = []
    done, total = 0, (len(plain) + len(items)) * (len(slicings) + 1)
    for slicing, counted, held in _tallies(log, plain, slicings, threshold):
        start, done = done, done + len(held)
        if pairs := [grouping for grouping in held if len(grouping) == 2 and of_people.issuperset(grouping)]:
            progress(start / total, "Screening pairs of attributes")
            rows, settled = _screened(counted, pairs, slicing, metrics, tolerance)
            screened.append(rows)
            held = [grouping for grouping in held if grouping not in settled]
        for at, grouping in enumerate(held):
            progress((start + (done - start) * at / len(held)) / total, f"Testing {JOINER.join(grouping)}")
            by_people.add(counted.grouped(grouping, slicing), grouping, slicing)
    # The groups of a list overlap, so each is counted by itself, beside the rows that do not have it.
    for at, ((column, item), slicing) in enumerate(product(items, (None, *slicings))):
        if slicing != column:
            progress((done + at) / total, f"Testing {column}")
            counted = tally(log, as_list([column, *as_list(slicing)]), [threshold], once={column: item})
            by_people.add(
                counted.grouped([column], slicing).singling_out(item, column), (column,), slicing, item
            )
    table = pd.concat([by_people.table, *screened], ignore_index=True)
    return _adjusted(table, by_people.extremes).assign(threshold=question.threshold)


def _screened(
    counted: Tally,
    pairs: Sequence[Grouping],
    slicing: str | None,
    metrics: Sequence[Metric],
    tolerance: Tolerance,
) -> tuple[pd.DataFrame, set[Grouping]]:
    """The rows of the pairs in which no gap could be flagged, and those pairs."""
    rows = screen(counted, pairs, slicing, metrics, tolerance)
    promising = set(rows.loc[rows["p"] * rows["tested"].sum() <= ALPHA, "attribute"])
    settled = {pair for pair in pairs if JOINER.join(pair) not in promising}
    return rows[~rows["attribute"].isin(promising)].assign(within=slicing or ALL, size=2), settled


class _TestsByPerson:
    """Gathers tests by person, and the most extreme one that each draw of a bootstrap gives.

    `sizes` says which families are drawn: 1 for single attributes, and 2 for pairs.
    """

    def __init__(
        self, metrics: Sequence[Metric], tolerance: Tolerance, seed: int, sizes: Sequence[int]
    ) -> None:
        self._metrics, self._tolerance = metrics, tolerance
        self._blocks: list[Columns] = []
        self.extremes = {size: np.zeros(DRAWS, np.float32) for size in sizes}
        # A unit has the same weights however many units there are.
        self._weights = cache(
            lambda units: np.random.default_rng(seed).standard_normal((units, DRAWS), np.float32)
        )

    def add(
        self, grouped: GroupedTally, grouping: Grouping, slicing: str | None, group: str | None = None
    ) -> None:
        """Test each of a tally's groups, or only one `group` of two."""
        names = {"attribute": JOINER.join(grouping), "within": slicing or ALL, "size": len(grouping)}
        for block, directions in by_person(grouped, self._metrics, self._tolerance):
            if (extremes := self.extremes.get(len(grouping))) is not None:
                drawn = np.abs(directions @ self._weights(directions.shape[1])).max(0, initial=0)
                np.maximum(extremes, drawn, out=extremes)
            if group is not None:
                block = {name: cells[block["group"] == group] for name, cells in block.items()}
            size = len(block["gap"])
            self._blocks.append({name: np.full(size, cell, object) for name, cell in names.items()} | block)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each test so far."""
        columns = {name: np.concatenate([block[name] for block in self._blocks]) for name in self._blocks[0]}
        return pd.DataFrame(columns).astype({"size": int})


def _tests_a_group(log: Log, slicings: list[str], metrics: Sequence[Metric]) -> int:
    return len(metrics) * (1 + sum(len(log.key(column).groups) for column in slicings))


def _groupings(log: Log, by: Sequence[str], room: int) -> tuple[list[Grouping], list[str]]:
    """The attributes to test, and their pairs, for whose groups there is so much `room`. Notes name the rest."""
    sizes, skipped = {}, []
    for column in by or log.attributes:
        try:
            key = log.key(column)
            if key.overlaps and len(key.groups) > MOST_ITEMS and not by:
                raise InputError(
                    f"'{column}' lists {len(key.groups):,} items. A list of over {MOST_ITEMS} is scanned when named."
                )
            sizes[key.column] = len(key.groups)
        except InputError as error:
            if by:
                raise
            skipped.append(f"Not scanned: {error}")
    check_columns(list(sizes), [*log.attributes, *sizes])
    if not by and (others := [*log.context, *log.identifiers]):
        skipped.append(f"Not scanned, as they are not attributes of people: {listed(others, 10)}.")
    groupings: list[Grouping] = [(column,) for column in sizes]
    varied = [column for column in sizes if sizes[column] > 1] if room else []
    if len(varied) > 1 and (lists := [column for column in varied if log.key(column).overlaps]):
        skipped.append(
            f"Not scanned: pairs with a list ({listed(lists, 10)}). Each item is scanned by itself."
        )
        varied = [column for column in varied if column not in lists]
    for at, column in enumerate(varied):
        room -= sum(n for other in varied[:at] if (n := sizes[other] * sizes[column]) <= MAX_GROUPS)
        if room < 0:
            skipped.append(
                f"Not scanned: pairs with {column} or a later attribute ({len(varied) - at:,} of {len(varied):,}), "
                f"as pairs are held to {MOST_PAIR_TESTS:,} tests. Name fewer attributes to pair those."
            )
            del varied[at:]
            break
    for pair in combinations(varied, 2):
        if sizes[pair[0]] * sizes[pair[1]] <= MAX_GROUPS:
            groupings.append(pair)
        else:
            skipped.append(f"Not scanned: {JOINER.join(pair)} has over {MAX_GROUPS:,} combinations.")
    return groupings, skipped


def _tallies(
    log: Log, groupings: list[Grouping], slicings: list[str], threshold: float
) -> Iterator[tuple[str | None, Tally, list[Grouping]]]:
    """For each slicing, as few tallies as stay small, each with the groupings that it serves."""
    attributes = as_list([column for grouping in groupings for column in grouping])
    sizes = {name: len(log.key(name).groups) for name in (*attributes, *slicings)}

    def lines(columns: Iterable[str]) -> int:
        return 2 * BUCKETS * prod(sizes[name] for name in columns)

    whole = None
    is_long = lines(sizes) <= min(log.profile.lines // ROWS_A_LINE, MOST_LINES) and log.people > MOST_UNITS
    if attributes and is_long and not any(log.key(slicing).overlaps for slicing in slicings):
        whole = tally(log, list(sizes), [threshold], count_people=False)
    for slicing in (None, *slicings):
        waiting = [grouping for grouping in groupings if slicing not in grouping]
        while waiting:
            columns = as_list([*waiting[0], *as_list(slicing)])
            for column in as_list([column for grouping in waiting for column in grouping]):
                wider = as_list([*columns, column])
                if min(lines(wider), log.profile.lines) <= MOST_LINES or log.people <= MOST_UNITS:
                    columns = wider
            counted = with_people(log, whole, columns) if whole else tally(log, columns, [threshold])
            is_held = set(columns).issuperset
            yield slicing, counted, list(filter(is_held, waiting))
            waiting = [grouping for grouping in waiting if not is_held(grouping)]


def _adjusted(table: pd.DataFrame, extremes: dict[int, np.ndarray]) -> pd.DataFrame:
    """Judge each p-value against the most extreme that chance gives anywhere in its family.

    Single attributes and pairs are a family each and share ALPHA equally, so that thousands of thin
    pairs do not drown a plain gap. Beyond the draws' resolution, and in a family without draws, Bonferroni's
    bound takes over.
    """
    from scipy.special import ndtri

    p, size = table["p"].to_numpy(), table.pop("size").to_numpy()
    families = {key: family for key in (1, 2) if (family := (size == key) & ~np.isnan(p)).any()}
    adjusted = np.full(len(p), np.nan)
    for key, family in families.items():
        own = p[family] * family.sum()
        if key in extremes:
            beyond = DRAWS - np.searchsorted(np.sort(extremes[key]), -ndtri(p[family] / 2))
            own = np.minimum((beyond + 1) / (DRAWS + 1), own)
        adjusted[family] = np.minimum(np.maximum(own, p[family]) * len(families), 1)
    table = table.assign(p_adjusted=adjusted, flagged=adjusted <= ALPHA, within=table.pop("within"))
    text = dict.fromkeys(["attribute", "group", "slice", "metric", "verdict", "within"], "str")
    return table.astype(text).sort_values(["p_adjusted", "p"], kind="stable", ignore_index=True)
