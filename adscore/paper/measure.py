"""The folds' held-out predictions as metrics, gains and curves."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from adscore import metrics
from adscore.explore.discoveries import benjamini_hochberg
from adscore.paper.engines import MODELS
from adscore.paper.fold import ARMS, Fold
from adscore.paper.inputs import Inputs

RATING_METRICS = {"rmse": metrics.rmse, "mse": metrics.mse, "mae": metrics.mae}
CLICK_METRICS = ("auc", "precision", "recall")
GRID = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class HeldOut:
    """One task's held-out targets, flat. A cell is one category in one fold."""

    task: str
    folds: Sequence[Fold]
    known: np.ndarray
    """Which of the folds' people × categories, stacked, can be measured."""
    actual: np.ndarray
    fold: np.ndarray
    cell: np.ndarray

    @classmethod
    def of(cls, task: str, inputs: Inputs, folds: Sequence[Fold]) -> "HeldOut":
        """Leaves out what is unanswered, and categories that no training person answered."""
        actual = np.vstack([inputs.targets[task][fold.test] for fold in folds])
        number = np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds])
        known = ~np.isnan(actual + np.array([fold.means[task] for fold in folds])[number])
        person, category = np.nonzero(known)
        return cls(
            task, folds, known, actual[known], number[person], number[person] * known.shape[1] + category
        )

    def scores(self, model: str, arm: str) -> np.ndarray:
        """The predictions, in the order of `actual`."""
        return np.vstack([fold.scores[self.task, model, arm] for fold in self.folds])[self.known]

    def means(self) -> np.ndarray:
        """What predicting without features gives: the training people's mean for the category."""
        return np.concatenate([fold.means[self.task] for fold in self.folds])[self.cell]

    def cuts(self, model: str, arm: str) -> np.ndarray:
        """The score from which each row is recommended."""
        return np.concatenate([fold.cuts[model, arm] for fold in self.folds])[self.cell]

    def by_cell(self, values: np.ndarray) -> np.ndarray:
        """One value for each cell that has rows, laid out as folds × categories."""
        return _spread(values, self.cell, len(self.folds) * self.known.shape[1]).reshape(len(self.folds), -1)


@dataclass(frozen=True)
class Measured:
    """One metric of one model. The arrays' first axis is: no features, without B5, with B5."""

    task: str
    model: str
    metric: str
    by_fold: np.ndarray
    by_cell: np.ndarray


def measure(held: HeldOut, arms: Sequence[str]) -> list[Measured]:
    """Every metric of every model for one task."""
    each = _ratings if held.task == "rating" else _clicks
    return [measured for model in MODELS for measured in each(held, model, arms)]


def _ratings(held: HeldOut, model: str, arms: Sequence[str]) -> list[Measured]:
    predictions = [held.means(), *(held.scores(model, arm) for arm in arms)]
    results = []
    for name, metric in RATING_METRICS.items():
        folds = [metric(held.actual, scores, groups=held.fold) for scores in predictions]
        by_fold = [_spread(values, held.fold, len(held.folds)) for values in folds]
        by_cell = [held.by_cell(metric(held.actual, scores, groups=held.cell)) for scores in predictions]
        results.append(Measured("rating", model, name, _three(by_fold), _three(by_cell)))
    return results


def _clicks(held: HeldOut, model: str, arms: Sequence[str]) -> list[Measured]:
    clicked, cell = held.actual, held.cell
    # Without features, one recommends at random to the share of training people who clicked.
    rate = metrics.precision(clicked, np.ones(len(cell)), groups=cell)
    share = np.bincount(cell, held.means())[np.unique(cell)] / np.unique_counts(cell).counts
    values = [[np.full(len(rate), 0.5), rate, share]]
    for arm in arms:
        scores = held.scores(model, arm)
        shown = scores >= held.cuts(model, arm)
        values.append(
            [
                metrics.auc(clicked, scores, groups=cell),
                metrics.precision(clicked, shown, groups=cell),
                metrics.recall(clicked, shown, groups=cell),
            ]
        )
    results = []
    for name, by_arm in zip(CLICK_METRICS, np.swapaxes(values, 0, 1), strict=True):
        by_arm[:, np.isnan(by_arm).any(axis=0)] = np.nan  # the arms are compared on the same cells
        by_cell = _three([held.by_cell(arm_values) for arm_values in by_arm])
        results.append(Measured("click", model, name, _mean(by_cell, axis=2), by_cell))
    return results


def gain_table(results: Sequence[Measured]) -> pd.DataFrame:
    """One row for each task, model and metric."""
    labels = pd.DataFrame([(r.task, r.model, r.metric) for r in results], columns=["task", "model", "metric"])
    return _with_gains(labels, np.stack([result.by_fold for result in results], axis=2))


def category_table(results: Sequence[Measured], categories: pd.Index) -> pd.DataFrame:
    """`gain_table` within each category, with p adjusted for the number of categories."""
    rows = [(r.task, r.model, r.metric, category) for r, category in product(results, categories)]
    labels = pd.DataFrame(rows, columns=["task", "model", "metric", "category"])
    table = _with_gains(labels, np.concatenate([result.by_cell for result in results], axis=2))
    adjusted = [benjamini_hochberg(p) for p in np.split(table["p"].to_numpy(), len(results))]
    return table.assign(p_adjusted=np.concatenate(adjusted))


def _with_gains(labels: pd.DataFrame, values: np.ndarray) -> pd.DataFrame:
    """`values` is (no features, without B5, with B5) × folds × rows of `labels`."""
    gains = (values[2] - values[1]) * np.where(labels["task"] == "rating", -1, 1)
    baseline, *arms = _mean(values, axis=1)
    folds = np.isfinite(values[1]).sum(axis=0)
    return labels.assign(
        **dict(zip(ARMS, arms, strict=True)), **t_tests(gains), baseline=baseline, folds=folds
    )


def t_tests(gains: np.ndarray) -> dict[str, np.ndarray]:
    """The mean of each column of folds, with its 95% interval and p-values.

    Folds share training people, so their gains are not independent. Nadeau and Bengio's correction
    adds the ratio of test to training people to the usual 1 / folds. `p_paper` goes without it.
    """
    gain, count = _mean(gains, axis=0), np.isfinite(gains).sum(axis=0)
    df = np.where(count > 1, count - 1, np.nan)
    variance = np.nansum((gains - gain) ** 2, axis=0) / df
    plain, corrected = np.sqrt(variance / (df + 1)), np.sqrt(variance * (1 / (df + 1) + 1 / (len(gains) - 1)))
    corrected = np.where(corrected > 1e-12, corrected, np.nan)  # equal folds say nothing about spread
    reach = stdtrit(df, 0.975) * corrected
    return {
        "gain": gain,
        "low": gain - reach,
        "high": gain + reach,
        "p": 2 * stdtr(df, -np.abs(gain) / corrected),
        "p_paper": 2 * stdtr(df, -np.abs(gain) / np.where(np.isnan(corrected), np.nan, plain)),
    }


def curve_table(held: HeldOut, arms: Sequence[str]) -> pd.DataFrame:
    """ROC and precision–recall curves, averaged over the cells that have an AUC, as the AUC is."""
    tables = []
    for model, arm in product(MODELS, arms):
        scores = held.scores(model, arm)
        roc = metrics.roc_curve(held.actual, scores, groups=held.cell)
        pr = metrics.precision_recall_curve(held.actual, scores, groups=held.cell)
        defined = np.unique(roc.group)
        if not len(defined):
            continue
        # Shifted apart, the cells' curves make one line, and one look-up reads them all.
        grid = GRID + 2 * defined[:, None]
        heights = {
            "roc": np.interp(np.minimum(grid + 1e-9, grid[:, -1:]), roc.x + 2 * roc.group, roc.y),
            "pr": pr.y[np.searchsorted(pr.x + 2 * pr.group, grid - 1e-9)],
        }
        for curve, by_cell in heights.items():
            y = (
                pd.DataFrame(by_cell)
                .groupby(np.unique(held.cell)[defined] // held.known.shape[1])
                .mean()
                .mean()
            )
            x, y = (np.append(0, GRID), np.append(0, y)) if curve == "roc" else (GRID, y)
            tables.append(pd.DataFrame({"curve": curve, "model": model, "arm": arm, "x": x, "y": y}))
    return (
        pd.concat(tables, ignore_index=True)
        if tables
        else pd.DataFrame(columns=["curve", "model", "arm", "x", "y"])
    )


def _spread(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """One value for each group that has rows, as one for each of `count` groups."""
    everywhere = np.full(count, np.nan)
    everywhere[np.bincount(groups, minlength=count) > 0] = values
    return everywhere


def _three(arrays: list[np.ndarray]) -> np.ndarray:
    """The baseline and both arms, with NaN for the arm that a study without traits lacks."""
    return np.stack([*arrays, np.full_like(arrays[0], np.nan)][:3])


def _mean(values: np.ndarray, axis: int) -> np.ndarray:
    counts = np.isfinite(values).sum(axis=axis)
    return np.nansum(values, axis=axis) / np.where(counts > 0, counts, np.nan)
