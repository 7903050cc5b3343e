"""Early stopping and calibration for flexible models, on parts of the training data held out in turn."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from adscore.models.base import Model, click_rate, shift_to_click_rate, sigmoid
from adscore.models.data import Data
from adscore.models.history import History
from adscore.models.splits import assign_folds, held_out_with

MEMBERS = 3
CHUNK = 32_768
"""The most responses that are written out as rows at once for scoring."""
MIN_SLOPE = 0.25
"""Calibration on few people is noisy; it may flatten a ranking this far, and never reverses it."""


@dataclass(frozen=True, eq=False)
class FeatureRows:
    """Responses whose feature rows are put together on demand."""

    data: Data
    people: np.ndarray
    ads: np.ndarray
    history: np.ndarray

    def __len__(self) -> int:
        return len(self.data)

    def rows(self, which: slice | np.ndarray = slice(None)) -> np.ndarray:
        """The given responses, a row each."""
        parts = self.people[self.data.person[which]], self.ads[self.data.ad[which]], self.history[which]
        return np.hstack(parts, dtype=np.float32)

    def apply(self, score: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """A function of rows, over all responses, a chunk at a time."""
        return np.concatenate([score(self.rows(slice(at, at + CHUNK))) for at in range(0, len(self), CHUNK)])


Scorer = Callable[[np.ndarray], np.ndarray]
"""From feature rows to log-odds."""


class Bagged(Model):
    """The mean of three members, each stopped by, and calibrated on, the third that it did not train on.

    The thirds are of people, rows or ads, as `data.split` says.
    """

    def _fit(self, data: Data) -> None:
        rate = click_rate(data)
        self._members: list[tuple[History, Scorer]] = []
        self._slope, self._intercept = 0.0, np.log(rate / (1 - rate))
        if not np.ptp(data.clicked):
            return
        third = assign_folds(
            data if np.ptp(held_out_with(data)) else replace(data, split="rows"), MEMBERS, self.seed
        )
        honest = np.full(len(data), self._intercept)
        for number in range(third.max() + 1):
            train, held = data.take(third != number), data.take(third == number)
            if np.ptp(train.clicked):
                history = History(train, self.seed)
                checks = self._inputs(held, history(held))
                member = self._fit_member(self._inputs(train, history.training), checks, self.seed + number)
                self._members.append((history, member))
                honest[third == number] = checks.apply(member)
        if self._members:
            self._calibrate(honest, data)

    def _calibrate(self, honest: np.ndarray, data: Data) -> None:
        platt = LogisticRegression().fit(honest[:, None], data.clicked, sample_weight=data.weight)
        members = self._logits(data)
        mean = members.mean(axis=0)
        # The mean follows clicks as closely as one member does, with less noise, so it needs less flattening.
        steadier = np.clip(members.var(axis=1).mean() / (mean.var() + 1e-12), 1, MEMBERS)
        self._slope = max(platt.coef_[0, 0] * steadier, MIN_SLOPE)
        self._intercept = shift_to_click_rate(self._slope * mean, data)

    def _logits(self, data: Data) -> np.ndarray:
        logits = [self._inputs(data, history(data)).apply(member) for history, member in self._members]
        return np.array(logits) if logits else np.zeros((1, len(data)))

    def probability(self, data: Data) -> np.ndarray:
        return sigmoid(self._intercept + self._slope * self._logits(data).mean(axis=0))

    def _inputs(self, data: Data, history: np.ndarray) -> FeatureRows:
        return FeatureRows(
            data, data.people.values.astype(np.float32), data.ads.values.astype(np.float32), history
        )

    @abstractmethod
    def _fit_member(self, train: FeatureRows, held: FeatureRows, seed: int) -> Scorer:
        """Train until the loss on `held` stops falling."""
