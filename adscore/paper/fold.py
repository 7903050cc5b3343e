"""One fold of the experiment. Every step that learns from data is here, and sees training people only."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import clone

from adscore.features.inffs import InfFS
from adscore.paper import engines
from adscore.paper.inputs import Inputs

ARMS = ("without_b5", "with_b5")
MAX_FEATURES = 500
"""Inf-FS ranks at most this many features: those that the most training people have."""


@dataclass(frozen=True)
class Fold:
    """What one fold predicts for its held-out people."""

    test: np.ndarray
    """Their rows in the inputs."""
    scores: dict[tuple[str, str, str], np.ndarray]
    """By task, model and arm: held-out people × categories."""
    cuts: dict[tuple[str, str], np.ndarray]
    """By model and arm: the click score from which each category is recommended."""
    means: dict[str, np.ndarray]
    """By task: the training people's mean in each category; NaN if none of them answered it."""
    ranking: pd.DataFrame
    """`feature`, `score`, `rank` and `kept`."""


def fit_fold(inputs: Inputs, train: np.ndarray, test: np.ndarray, selector: InfFS) -> Fold:
    """Select features and fit each model, with and without traits, on the rows `train`."""
    targets = {task: values[train] for task, values in inputs.targets.items()}
    features, ranking = _select(inputs, train, selector)
    arms = {"without_b5": features}
    if inputs.traits.shape[1]:
        arms["with_b5"] = np.column_stack([features, _standardise(inputs.traits, train)])

    scores, cuts = {}, {}
    for arm, columns in arms.items():
        for model in engines.MODELS:
            predicted = _predict(model, columns[train], targets, columns, inputs.scale)
            scores |= {(task, model, arm): values[test] for task, values in predicted.items()}
            cuts[model, arm] = _cuts(predicted["click"][train], targets["click"])
    means = {task: pd.DataFrame(values).mean().to_numpy() for task, values in targets.items()}
    return Fold(test, scores, cuts, means, ranking)


def _select(inputs: Inputs, train: np.ndarray, selector: InfFS) -> tuple[np.ndarray, pd.DataFrame]:
    """Everyone's kept features, scaled to the training people's range, and the ranking."""
    holders = np.bincount(inputs.features[train].indices, minlength=len(inputs.names))
    common = np.sort(np.argsort(-holders, kind="stable")[:MAX_FEATURES])
    values = inputs.features[:, common].toarray()
    low, high = np.fmin.reduce(values[train]), np.fmax.reduce(values[train])
    varying = high > low
    if not varying.any():
        return values[:, varying], pd.DataFrame(columns=["feature", "score", "rank", "kept"], dtype=float)
    scaled = (values - low)[:, varying] / (high - low)[varying]
    scaled = np.where(np.isnan(scaled), np.nanmean(scaled[train], axis=0), scaled)
    fitted = clone(selector).fit(scaled[train], inputs.targets["click"][train])
    ranking = {"score": fitted.scores_, "rank": fitted.ranking_, "kept": fitted.support_}
    return scaled[:, fitted.support_], pd.DataFrame({"feature": inputs.names[common[varying]], **ranking})


def _standardise(traits: np.ndarray, train: np.ndarray) -> np.ndarray:
    deviation = traits[train].std(axis=0)
    return (traits - traits[train].mean(axis=0)) / np.where(deviation > 1e-12, deviation, np.inf)


def _predict(
    model: str,
    train: np.ndarray,
    targets: dict[str, np.ndarray],
    everyone: np.ndarray,
    scale: tuple[float, float] | None,
) -> dict[str, np.ndarray]:
    """Everyone's scores by task. The tasks' targets stand side by side, so that one fit serves both."""
    joined = np.hstack(list(targets.values()))
    if model == "LR":
        ranges = np.array([_range(task, values, scale) for task, values in targets.items()])
        low, high = ranges.repeat(targets["click"].shape[1], axis=0).T
        span = np.where(high > low, high - low, 1)
        scores = low + span * engines.logistic(train, (joined - low) / span, everyone)
    elif model == "L2-SVR":
        scores = engines.linear_svr(train, joined, everyone)
    elif len(everyone) > engines.EXACT_PEOPLE:
        scores = engines.approximate_kernel_svr(train, joined, everyone)
    else:
        scores = engines.kernel_svr(train, joined, everyone)
    # Rounded, so that people with the same features tie exactly.
    return dict(zip(targets, np.hsplit(scores.round(10), len(targets)), strict=True))


def _range(task: str, values: np.ndarray, scale: tuple[float, float] | None) -> tuple[float, float]:
    if task == "click":
        return 0, 1
    return scale or (np.nanmin(values), np.nanmax(values))


def _cuts(scores: np.ndarray, clicked: np.ndarray) -> np.ndarray:
    """In each category, the score that recommends it to as many training people as clicked.

    It lies midway between the last person in and the first out: a flexible model leaves a wide gap there.
    """
    clickers, categories = (clicked == 1).sum(axis=0), np.arange(clicked.shape[1])
    descending = -np.sort(np.where(np.isnan(clicked), np.inf, -scores), axis=0)
    descending = np.vstack([descending, np.full(len(categories), -np.inf)])
    midway = (descending[clickers - 1, categories] + descending[clickers, categories]) / 2
    return np.where(clickers > 0, midway, np.inf)
