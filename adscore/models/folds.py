"""The folds of a study: what each one holds out, and its responses as encoded by what the rest teach."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd

from adscore.data import Study
from adscore.errors import InputError, check_whole
from adscore.models.base import Model
from adscore.models.data import Data, Prepared
from adscore.parallel import in_parallel, one_blas_thread
from adscore.progress import Progress

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Fold:
    """One split of a study, encoded by what its training side teaches.

    Args:
        number: Which fold it is, from 0.
        count: How many folds there are.
        train: The responses to fit on.
        test: The responses to score.
        train_rows: The positions of the training responses in `study.responses`.
        test_rows: The positions of the test responses.
    """

    number: int
    count: int
    train: Data
    test: Data
    train_rows: np.ndarray
    test_rows: np.ndarray


def held_out_with(data: Data) -> np.ndarray:
    """For each response, the number of the person, ad or row that it is held out with.

    Args:
        data: The responses. Under the `time` split they are all in the past, so single rows are held out.
    """
    return {"people": data.person, "ads": data.ad}.get(data.split, np.arange(len(data)))


def assign_folds(data: Data, folds: int, seed: int) -> np.ndarray:
    """Draw each response's fold, from 0. With fewer people, rows or ads than folds, each is its own fold.

    The draw ignores the outcomes, so a person's answers cannot move their own score.

    Args:
        data: The responses.
        folds: How many folds to make.
        seed: The seed of the draw.
    """
    # scikit-learn's GroupKFold took 55 times as long on 1M responses (benchmarks/plumbing.py).
    check_whole("folds", folds, 2)
    check_whole("seed", seed, 0)
    units = held_out_with(data)
    present = np.flatnonzero(np.bincount(units))
    if len(present) < 2:
        raise InputError(f"Holding out {data.split} needs responses for at least two {data.split}. Add more.")
    fold = np.zeros(present[-1] + 1, int)
    fold[present] = np.random.default_rng(seed).permutation(len(present)) % min(folds, len(present))
    return fold[units]


def _periods(study: Study, folds: int) -> np.ndarray:
    """Cut the responses into up to `folds` + 1 periods of about equal size. One without a time gets -1.

    scikit-learn's TimeSeriesSplit cuts by position, so it would train on responses from the moment it scores.
    """
    check_whole("folds", folds, 2)
    if "time" not in study.responses:
        raise InputError(
            f"The split 'time' needs the time of each response, and {study.name} has none. "
            "Add a `time` column to its responses, or choose another split."
        )
    moment, moments = pd.factorize(study.responses["time"], sort=True)
    if len(moments) < 2:
        raise InputError(f"The split 'time' needs two different times, and {study.name} has {len(moments)}.")
    sizes = np.bincount(moment[moment >= 0])
    middle = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    period = np.unique((middle * (folds + 1)).astype(int), return_inverse=True)[1]
    return np.where(moment >= 0, period[moment], -1)


def make_folds(prepared: Prepared, folds: int = 10, seed: int = 0) -> Iterator[Fold]:
    """Make the folds of a study, one at a time.

    Under the `time` split, a fold trains on all earlier periods, and no fold scores the first.

    Args:
        prepared: The study, with its split and features.
        folds: How many folds to make.
        seed: The seed that draws them.
    """
    return (make() for make in _fold_makers(prepared, folds, seed))


def _fold_makers(prepared: Prepared, folds: int, seed: int) -> list[Callable[[], Fold]]:
    by_time = prepared.bare.split == "time"
    check_whole("seed", seed, 0)
    fold_of = _periods(prepared.study, folds) - 1 if by_time else assign_folds(prepared.bare, folds, seed)
    total = int(fold_of.max()) + 1

    def make(number: int) -> Fold:
        trained = (fold_of >= -1) & (fold_of < number) if by_time else fold_of != number
        return _fold(prepared, number, total, np.flatnonzero(trained), np.flatnonzero(fold_of == number))

    return [partial(make, number) for number in range(total)]


def over_folds(
    work: Callable[[Fold], T],
    prepared: Prepared,
    folds: int,
    seed: int,
    progress: Progress,
    step: str,
    bytes_each: float,
) -> list[T]:
    """Do some work on each fold of a study, on every core."""
    makers = _fold_makers(prepared, folds, seed)

    def report(done: int) -> None:
        progress(done / len(makers), f"{step}, fold {done + 1} of {len(makers)}")

    return in_parallel(lambda make: work(make()), makers, report, bytes_each)


def _fold(prepared: Prepared, number: int, total: int, train_rows: np.ndarray, test_rows: np.ndarray) -> Fold:
    data, _ = prepared.encode(train_rows)
    return Fold(number, total, data.take(train_rows), data.take(test_rows), train_rows, test_rows)


def held_out_scores(
    prepared: Prepared, model: Model, train_rows: np.ndarray, test_rows: np.ndarray
) -> np.ndarray:
    """Fit a model on some of a study's responses, and return its click probabilities for others."""
    with one_blas_thread():
        fold = _fold(prepared, 0, 1, train_rows, test_rows)
        return model.fit(fold.train).probability(fold.test)
