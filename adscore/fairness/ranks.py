"""The metrics that need ranks or raw scores, and so every row."""

import numpy as np

from adscore.checks import check_whole
from adscore.errors import InputError
from adscore.fairness.rates import Measured, Rate
from adscore.logs.rows import Rows
from adscore.stats.intervals import Estimate, ratio
from adscore.stats.ranking import Ranking, worth

ROW_METRICS = ("pairwise_accuracy", "top_k", "recall_at_k", "auc", "calibration")


def in_top(rows: Rows, k: int) -> np.ndarray:
    """1 for the rows in their person's top `k`. Ties share the last places."""
    check_whole("k", k, 1)
    return worth(*Ranking(rows.person, rows.score).places(), k)


def pairwise_accuracy(rows: Rows) -> Rate:
    """How often a clicked ad outranks the same person's unclicked one, by the clicked row's group."""
    won, pairs = Ranking(rows.person, rows.score).beats((1 - rows.clicked) * rows.weight)
    return Rate(rows.sum(rows.clicked * won), rows.sum(rows.clicked * pairs))


def auc(rows: Rows) -> Estimate:
    """The AUC of each slice and group, with an exact jackknife."""
    clicked, unclicked = rows.clicked * rows.counted, (1 - rows.clicked) * rows.counted
    in_cell = Ranking(rows.cell, rows.raw_score)
    won = rows.sum(clicked * in_cell.beats(unclicked * rows.weight)[0])
    beaten, rivals = in_cell.beats(clicked * rows.weight)
    lost = rows.sum(unclicked * (rivals - beaten))
    own = rows.sum(clicked * Ranking(rows.entry, rows.raw_score).beats(unclicked * rows.weight)[0])
    yes, no = rows.sum(clicked), rows.sum(unclicked)
    all_yes, all_no = yes.sum(-1, keepdims=True), no.sum(-1, keepdims=True)
    pairs = yes * all_no + no * all_yes - yes * no
    return ratio(won + lost - own, pairs, (won.sum(-1), (all_yes * all_no)[..., 0]))


def calibration(rows: Rows) -> Estimate:
    """The mean predicted probability minus the click rate."""
    if rows.raw_score.min() < 0 or rows.raw_score.max() > 1:
        raise InputError("The metric calibration needs scores that are probabilities, from 0 to 1.")
    return ratio(rows.sum(rows.raw_score - rows.clicked), rows.sum(np.ones(len(rows.score))))


def measure_rows(rows: Rows, metric: str, reference: int, k: int = 10) -> Measured:
    """One of ROW_METRICS, for every slice and group and against the group at index `reference`."""
    if metric == "pairwise_accuracy":
        return pairwise_accuracy(rows).against(reference)
    if metric in ("top_k", "recall_at_k"):
        counted = rows.clicked if metric == "recall_at_k" else np.ones(len(rows.score))
        return Rate(rows.sum(counted * in_top(rows, k)), rows.sum(counted)).against(reference)
    value = auc(rows) if metric == "auc" else calibration(rows)
    gap = value.minus(value[:, [reference]])
    return Measured(value, gap, np.full_like(gap.value, np.nan))
