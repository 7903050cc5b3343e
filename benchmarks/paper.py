"""The paper's experiment, against a plain scikit-learn loop over the same fits and metrics."""

from itertools import product

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVR, LinearSVR
from threadpoolctl import threadpool_limits

import adscore
from adscore.data.study import split_list
from benchmarks.harness import Row, timed

GOAL = 5
TOLERANCE = 0.005
"""The solvers stop at slightly different points, which can swap two nearly equal scores."""


def run() -> list[Row]:
    study = adscore.demo_study()
    seconds, ours = timed(lambda: adscore.compare(study))
    with threadpool_limits(1, "blas"):  # as `compare` does
        peer_seconds, plain = timed(lambda: plain_loop(study), repeats=1)
    difference = largest_difference(ours.table, plain)
    if not difference < TOLERANCE:
        raise AssertionError(f"The comparison differs from the plain loop by {difference}")
    return [
        Row(
            "The paper's experiment on the demo",
            seconds,
            "a plain scikit-learn loop",
            peer_seconds,
            goal=f"{GOAL}× faster",
            met=peer_seconds >= GOAL * seconds,
            note=f"all 36 figures agree within {difference:.1g}",
        )
    ]


def largest_difference(table: pd.DataFrame, plain: pd.DataFrame) -> float:
    """Between the two arms of `compare`'s table and of `plain_loop`'s."""
    ours = table.set_index(["model", "metric"])[["without_b5", "with_b5"]]
    return float(np.abs((ours - plain).to_numpy()).max())


def plain_loop(study: adscore.Study, folds: int = 10, seed: int = 0) -> pd.DataFrame:
    """One estimator for each fold, arm, model, task and category, on a study rated in full from 1 to 5."""
    people = study.people.set_index("person")
    lists = [
        pd.get_dummies(people[name].map(split_list).explode()).groupby("person", sort=False).sum()
        for name in study.preferences
    ]
    features = np.column_stack([part for marks in lists for part in (marks, marks.sum(axis=1))])
    traits = people[study.traits].to_numpy()
    by_category = study.responses.merge(study.ads).groupby(["person", "category"])
    ratings = by_category["rating"].mean().unstack().loc[people.index].to_numpy()
    clicks = (by_category["clicked"].mean().unstack().loc[people.index].to_numpy() > 0.5).astype(float)

    rows = []
    for fold, (train, test) in enumerate(KFold(folds, shuffle=True, random_state=seed).split(features)):
        scaled = MinMaxScaler().fit(features[train]).transform(features)
        kept = adscore.InfFS().fit(scaled[train]).transform(scaled)
        standard = StandardScaler().fit(traits[train]).transform(traits)
        arms = {"without_b5": kept, "with_b5": np.column_stack([kept, standard])}
        for (arm, x), model in product(arms.items(), ("LR", "L2-SVR", "SVR-rbf")):
            predicted = np.column_stack([_fit(model, x[train], y[train], x[test], (1, 5)) for y in ratings.T])
            found = [(-1, _rating_metrics(ratings[test].ravel(), predicted.ravel()))]
            for category, y in enumerate(clicks.T):
                scores = _fit(model, x[train], y[train], x, (0, 1))
                found.append((category, _click_metrics(y[test], scores[test], _cut(y[train], scores[train]))))
            rows += [
                (model, name, fold, part, arm, value)
                for part, values in found
                for name, value in values.items()
            ]
    table = pd.DataFrame(rows, columns=["model", "metric", "fold", "category", "arm", "value"])
    paired = table.pivot(
        index=["model", "metric", "fold", "category"], columns="arm", values="value"
    ).dropna()
    return paired.groupby(["model", "metric", "fold"]).mean().groupby(["model", "metric"]).mean()


def _fit(model: str, x: np.ndarray, y: np.ndarray, scored: np.ndarray, scale: tuple[int, int]) -> np.ndarray:
    if model == "L2-SVR":
        return LinearSVR(loss="squared_epsilon_insensitive", dual=False).fit(x, y).predict(scored)
    if model == "SVR-rbf":
        return SVR().fit(x, y).predict(scored)
    # A share between 0 and 1 is a person who counts partly as a 1 and partly as a 0.
    low, high = scale
    share = (y - low) / (high - low)
    fitted = LogisticRegression(solver="liblinear").fit(
        np.vstack([x, x]), np.repeat([1, 0], len(x)), sample_weight=np.append(share, 1 - share)
    )
    return low + (high - low) * fitted.predict_proba(scored)[:, 1]


def _cut(clicked: np.ndarray, scores: np.ndarray) -> float:
    descending = [np.inf, *sorted(scores, reverse=True), -np.inf]
    return (descending[int(clicked.sum())] + descending[int(clicked.sum()) + 1]) / 2


def _rating_metrics(rating: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    mse = metrics.mean_squared_error(rating, predicted)
    return {"rmse": mse**0.5, "mse": mse, "mae": metrics.mean_absolute_error(rating, predicted)}


def _click_metrics(clicked: np.ndarray, scores: np.ndarray, cut: float) -> dict[str, float]:
    precision, recall, _, _ = metrics.precision_recall_fscore_support(
        clicked, scores >= cut, average="binary", zero_division=np.nan
    )
    auc = metrics.roc_auc_score(clicked, scores) if 0 < clicked.mean() < 1 else np.nan
    return {"auc": auc, "precision": precision, "recall": recall}
