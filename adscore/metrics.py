"""Rating, click and ranking metrics. An undefined value is NaN, never 0.

Each metric takes what happened, then what was predicted, and returns a float. With `groups`, one
label a row, it returns an array with one value a group, in the order of `np.unique(groups)`.

>>> auc([1, 0, 1, 0], [0.9, 0.2, 0.4, 0.6])
0.75
>>> auc([1, 0, 1, 1], [0.9, 0.2, 0.4, 0.6], groups=["ann", "ann", "bo", "bo"])
array([ 1., nan])
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from adscore.errors import InputError

Groups = ArrayLike | None
Value = Any
"""A float, or with `groups` an array of floats."""


class Curve(NamedTuple):
    """The points of a curve, or of one curve a group. Groups whose curve is undefined have no points."""

    x: np.ndarray
    y: np.ndarray
    group: np.ndarray
    """Each point's group, as its place in `np.unique(groups)`."""


def mse(rating: ArrayLike, predicted: ArrayLike, *, groups: Groups = None) -> Value:
    """Mean squared error."""
    rows = _Rows(rating, predicted, groups)
    return rows.mean((rows.actual - rows.score) ** 2)


def rmse(rating: ArrayLike, predicted: ArrayLike, *, groups: Groups = None) -> Value:
    """Root mean squared error."""
    return mse(rating, predicted, groups=groups) ** 0.5


def mae(rating: ArrayLike, predicted: ArrayLike, *, groups: Groups = None) -> Value:
    """Mean absolute error."""
    rows = _Rows(rating, predicted, groups)
    return rows.mean(np.abs(rows.actual - rows.score))


def precision(
    clicked: ArrayLike, score: ArrayLike, threshold: float = 0.5, *, groups: Groups = None
) -> Value:
    """The share clicked, of the ads with `score >= threshold`."""
    rows = _clicks(clicked, score, groups)
    return rows.mean(rows.actual, among=rows.score >= threshold)


def recall(clicked: ArrayLike, score: ArrayLike, threshold: float = 0.5, *, groups: Groups = None) -> Value:
    """The share with `score >= threshold`, of the ads clicked: the true positive rate."""
    rows = _clicks(clicked, score, groups)
    return rows.mean(rows.score >= threshold, among=rows.actual)


def fpr(clicked: ArrayLike, score: ArrayLike, threshold: float = 0.5, *, groups: Groups = None) -> Value:
    """The share with `score >= threshold`, of the ads not clicked: the false positive rate."""
    rows = _clicks(clicked, score, groups)
    return rows.mean(rows.score >= threshold, among=1 - rows.actual)


def log_loss(clicked: ArrayLike, probability: ArrayLike, *, groups: Groups = None) -> Value:
    """Mean negative log-likelihood, in nats."""
    rows = _clicks(clicked, probability, groups)
    if ((rows.score < 0) | (rows.score > 1)).any():
        raise InputError("log_loss needs probabilities from 0 to 1. For other scores, use auc.")
    likelihood = np.where(rows.actual == 1, rows.score, 1 - rows.score)
    return rows.mean(-np.log(np.maximum(likelihood, np.finfo(float).eps)))


def auc(clicked: ArrayLike, score: ArrayLike, *, groups: Groups = None) -> Value:
    """The chance that a clicked ad outscores one not clicked; a tie counts half."""
    rows = _clicks(clicked, score, groups)
    ties = _Ties(rows)
    positives, negatives = rows.sum(rows.actual), rows.sum(1 - rows.actual)
    beaten = (ties.size - ties.hits) * (ties.hits_so_far - ties.hits / 2)
    return rows.ratio(ties.sum(beaten), positives * negatives)


def roc_curve(clicked: ArrayLike, score: ArrayLike, *, groups: Groups = None) -> Curve:
    """False (x) and true (y) positive rates: the origin, then each distinct score from the highest."""
    rows = _clicks(clicked, score, groups)
    ties = _Ties(rows)
    positives, negatives = rows.sum(rows.actual)[ties.group], rows.sum(1 - rows.actual)[ties.group]
    kept = positives * negatives > 0
    group, hits, shown = ties.group[kept], ties.hits_so_far[kept], ties.rows_so_far[kept]
    present, starts = np.unique(group, return_index=True)
    return Curve(
        np.insert((shown - hits) / negatives[kept], starts, 0),
        np.insert(hits / positives[kept], starts, 0),
        np.insert(group, starts, present),
    )


def precision_recall_curve(clicked: ArrayLike, score: ArrayLike, *, groups: Groups = None) -> Curve:
    """Recall (x) and precision (y) at each distinct score, from the highest."""
    rows = _clicks(clicked, score, groups)
    ties = _Ties(rows)
    positives = rows.sum(rows.actual)[ties.group]
    kept = positives > 0
    hits = ties.hits_so_far[kept]
    return Curve(hits / positives[kept], hits / ties.rows_so_far[kept], ties.group[kept])


def precision_at_k(clicked: ArrayLike, score: ArrayLike, k: int = 10, *, groups: Groups = None) -> Value:
    """The share clicked, of the `k` best-scored ads, or of all if there are fewer. Ties share places."""
    rows = _clicks(clicked, score, groups)
    worth = np.ones(_places(k, rows))
    return rows.ratio(_Ties(rows).gain(worth), np.minimum(np.bincount(rows.group, minlength=1), k))


def ndcg_at_k(relevance: ArrayLike, score: ArrayLike, k: int = 10, *, groups: Groups = None) -> Value:
    """Discounted gain of the `k` best-scored ads, over that of the best order. Ties share places."""
    rows = _Rows(relevance, score, groups)
    if (rows.actual < 0).any():
        raise InputError("ndcg_at_k needs relevances of 0 or more. Subtract the lowest rating first.")
    worth = 1 / np.log2(2 + np.arange(_places(k, rows)))
    return rows.ratio(_Ties(rows).gain(worth), _Ties(rows, by=rows.actual).gain(worth))


class _Rows:
    """Checked input, and sums over its groups."""

    def __init__(self, actual: ArrayLike, score: ArrayLike, groups: Groups) -> None:
        try:
            self.actual, self.score = np.asarray(actual, float), np.asarray(score, float)
        except (TypeError, ValueError) as error:
            raise InputError(f"A metric needs numbers: {error}.") from error
        self.grouped = groups is not None
        labels = np.asarray(groups) if self.grouped else np.zeros(self.actual.shape, int)
        if self.actual.ndim != 1 or not self.actual.shape == self.score.shape == labels.shape:
            raise InputError("A metric needs flat lists of one length: outcomes, predictions and any groups.")
        if not (np.isfinite(self.actual).all() and np.isfinite(self.score).all()):
            raise InputError("A metric was given missing or infinite values. Leave those rows out first.")
        self.group, self.count = labels, 1
        if self.grouped:
            distinct, self.group = np.unique(labels, return_inverse=True)
            self.count = len(distinct)

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.group, values, self.count)

    def mean(self, values: np.ndarray, among: np.ndarray | None = None) -> Value:
        weights = np.ones(len(values)) if among is None else among
        return self.ratio(self.sum(values * weights), self.sum(weights))

    def ratio(self, top: np.ndarray, bottom: np.ndarray) -> Value:
        values = top / np.where(bottom > 0, bottom, np.nan)
        return values if self.grouped else float(values[0])


class _Ties:
    """Runs of equal score, from the highest score down within each group."""

    def __init__(self, rows: _Rows, by: np.ndarray | None = None) -> None:
        score = rows.score if by is None else by
        order = np.argsort(-score)
        # A stable sort of small integers is a radix sort, which makes this faster than lexsort.
        order = order[np.argsort(rows.group.astype(np.min_scalar_type(rows.count))[order], kind="stable")]
        group, score = rows.group[order], score[order]
        starts = np.flatnonzero(np.diff(group, prepend=-1) | (np.diff(score, prepend=np.inf) != 0))
        ends = np.append(starts, len(order))[1:]
        running = np.append(0, np.cumsum(rows.actual[order]))
        self.count = rows.count
        self.group = group[starts]
        first = np.searchsorted(group, np.arange(rows.count))[self.group]
        self.size, self.rows_so_far = ends - starts, ends - first
        self.hits, self.hits_so_far = running[ends] - running[starts], running[ends] - running[first]

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.group, values, self.count)

    def gain(self, worth: np.ndarray) -> np.ndarray:
        """Each group's outcomes times the worth of their places; later places are worth nothing."""
        total = np.append(0, np.cumsum(worth))
        before, after = np.minimum([self.rows_so_far - self.size, self.rows_so_far], len(worth))
        return self.sum(self.hits / self.size * (total[after] - total[before]))


def _clicks(clicked: ArrayLike, score: ArrayLike, groups: Groups) -> _Rows:
    rows = _Rows(clicked, score, groups)
    if ((rows.actual != 0) & (rows.actual != 1)).any():
        raise InputError("Clicks must be 0 or 1. Turn ratings into clicks first, as in `rating >= 2`.")
    return rows


def _places(k: int, rows: _Rows) -> int:
    if not isinstance(k, int | np.integer) or k < 1:
        raise InputError(f"k must be a whole number of 1 or more, not {k}.")
    return min(k, len(rows.actual))
