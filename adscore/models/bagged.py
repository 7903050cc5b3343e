"""Early stopping and calibration for flexible models, on parts of the training data held out in turn."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from adscore.models.base import Model, click_rate, shift_to_click_rate
from adscore.models.data import Data
from adscore.models.folds import assign_folds, held_out_with
from adscore.models.rows import FeatureRows, TargetEncoder
from adscore.stats.logistic import sigmoid

MEMBERS = 3
MIN_SLOPE = 0.25
"""Calibration on few people is noisy; it may flatten a ranking this far, and never reverses it."""


Scorer = Callable[[np.ndarray], np.ndarray]
"""From feature rows to log-odds."""


class Bagged(Model):
    """The mean of three members, each stopped by, and calibrated on, the third that it did not train on.

    The thirds are of people, rows or ads, as `data.split` says.
    """

    def _fit(self, data: Data) -> None:
        rate = click_rate(data)
        self._members: list[tuple[TargetEncoder, Scorer]] = []
        self._slope, self._intercept = 0.0, np.log(rate / (1 - rate))
        if not np.ptp(data.clicked):
            return
        third = assign_folds(
            data if np.ptp(held_out_with(data)) else replace(data, split="rows"), MEMBERS, self.seed
        )
        out_of_bag = np.full(len(data), self._intercept)
        for number in range(third.max() + 1):
            train, held = data.take(third != number), data.take(third == number)
            if np.ptp(train.clicked):
                rates = TargetEncoder(train, self.seed)
                checks = self._inputs(held, rates(held))
                member = self._fit_member(self._inputs(train, rates.training), checks, self.seed + number)
                self._members.append((rates, member))
                out_of_bag[third == number] = checks.apply(member)
        if self._members:
            self._calibrate(out_of_bag, data)

    def _calibrate(self, out_of_bag: np.ndarray, data: Data) -> None:
        platt = LogisticRegression().fit(out_of_bag[:, None], data.clicked, sample_weight=data.weight)
        members = self._logits(data)
        mean = members.mean(axis=0)
        # The mean follows clicks as closely as one member does, with less noise, so it needs less flattening.
        steadier = np.clip(members.var(axis=1).mean() / (mean.var() + 1e-12), 1, MEMBERS)
        self._slope = max(platt.coef_[0, 0] * steadier, MIN_SLOPE)
        self._intercept = shift_to_click_rate(self._slope * mean, data)

    def _logits(self, data: Data) -> np.ndarray:
        logits = [self._inputs(data, rates(data)).apply(member) for rates, member in self._members]
        return np.array(logits) if logits else np.zeros((1, len(data)))

    def probability(self, data: Data) -> np.ndarray:
        return sigmoid(self._intercept + self._slope * self._logits(data).mean(axis=0))

    def _inputs(self, data: Data, rates: np.ndarray) -> FeatureRows:
        return FeatureRows.of(data, rates)

    @abstractmethod
    def _fit_member(self, train: FeatureRows, held: FeatureRows, seed: int) -> Scorer:
        """Train until the loss on `held` stops falling."""
