"""Out-of-fold predictions: every response is scored by a model that did not train on it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from adscore.data.study import Study
from adscore.models.base import Model
from adscore.models.catalogue import DEFAULT_MODEL, new_model
from adscore.models.data import Data, Prepared
from adscore.models.splits import assign_folds
from adscore.progress import Progress, silent


@dataclass(frozen=True, eq=False)
class Fold:
    """One split of a study, encoded by what its training side teaches."""

    number: int
    count: int
    """How many folds there are."""
    train: Data
    test: Data
    train_rows: np.ndarray
    """The positions of the training responses in `study.responses`."""
    test_rows: np.ndarray


NewModel = Callable[[], Model]
FoldScorer = Callable[[Fold, NewModel], Mapping[str, np.ndarray]]
"""Fits on a fold's training side, and returns `score` and any other columns for its test side."""


def make_folds(prepared: Prepared, folds: int = 10, seed: int = 0) -> Iterator[Fold]:
    """The folds of a study, one at a time."""
    fold_of = assign_folds(prepared.bare, folds, seed)
    count = int(fold_of.max()) + 1
    for number in range(count):
        train_rows, test_rows = np.flatnonzero(fold_of != number), np.flatnonzero(fold_of == number)
        data, _ = prepared.encode(train_rows)
        yield Fold(number, count, data.take(train_rows), data.take(test_rows), train_rows, test_rows)


def score_with(model: Model, test: Data) -> dict[str, np.ndarray]:
    """A fitted model's `score` and `stars` columns."""
    probability = model.probability(test)
    return {"score": probability, "stars": model.stars(probability)}


def fit_and_score(fold: Fold, new: NewModel) -> dict[str, np.ndarray]:
    """The plain FoldScorer."""
    return score_with(new().fit(fold.train), fold.test)


def out_of_fold(
    study: Study,
    model: str = DEFAULT_MODEL,
    split: str = "people",
    folds: int = 10,
    seed: int = 0,
    *,
    features: Sequence[str] | None = None,
    drop: Sequence[str] = (),
    embedding: str = "words",
    settings: Mapping[str, float] | None = None,
    scorer: FoldScorer = fit_and_score,
    progress: Progress = silent,
) -> pd.DataFrame:
    """The predictions table of a model, in the order of `study.responses`.

    `features` names the feature groups to use (all by default), and `drop` columns to leave out of them.
    """
    new = partial(new_model, model, seed, settings)
    columns: dict[str, np.ndarray] = {}
    with threadpool_limits(1, "blas"):  # on matrices this small, more threads only wait for each other
        for fold in make_folds(Prepared(study, split, features, drop, embedding), folds, seed):
            progress(fold.number / fold.count, f"Fitting {model}, fold {fold.number + 1} of {fold.count}")
            scored = {**scorer(fold, new), "fold": np.full(len(fold.test), fold.number)}
            for name, values in scored.items():
                if name not in columns:
                    columns[name] = np.zeros(len(study.responses), values.dtype)
                columns[name][fold.test_rows] = values
    progress(1.0, f"Fitted {model}")
    return predictions_table(study, columns)


def predictions_table(study: Study, columns: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """The responses with their ad's category and format, the given columns, and their person's attributes.

    An attribute that shares its name with another column gets the prefix `person_`.
    """
    responses = study.responses.reset_index(drop=True)
    ads = study.ads.set_index("ad").filter(["category", "format"])
    table = responses[["person", "ad"]].join(ads, on="ad").assign(clicked=responses["clicked"], **columns)
    if study.has_ratings:
        table["rating"] = responses["rating"]
    else:
        table = table.drop(columns="stars", errors="ignore")
    people = study.people.set_index("person")[[*study.attributes, *study.traits]]
    return table.join(people.rename(columns={name: f"person_{name}" for name in table}), on="person")
