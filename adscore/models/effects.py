"""How much ads, people and people's tastes vary, before any feature is used."""

from dataclasses import dataclass

import numpy as np

from adscore.models.base import click_rate, sigmoid
from adscore.models.data import Data
from adscore.models.facets import Facet

MIN_VARIANCE = 0.01


@dataclass(eq=False)
class Effect:
    """A table of shifts in the log-odds: a row for each ad or person, a column for each level of a facet."""

    cell: np.ndarray
    """Each response's place in the flattened table."""
    values: np.ndarray
    information: np.ndarray
    """The precision with which the responses measure each cell."""
    variance: float

    @classmethod
    def empty(cls, row: np.ndarray, rows: int, level: np.ndarray | int = 0, levels: int = 1) -> "Effect":
        """No shifts yet, for responses that fall in the given row and level."""
        zeros = np.zeros((rows, levels))
        return cls(row * levels + level, zeros, zeros, 1.0 if levels == 1 else 0.3)

    @property
    def precision(self) -> np.ndarray:
        """The precision of each cell as evidence about features, with the cell's own variation as noise."""
        return self.information / (1 + self.variance * self.information)

    def update(self, residual: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        """Take a Newton step, re-estimate the variance, and return each response's change in log-odds."""
        shape, size = self.values.shape, self.values.size
        self.information = np.bincount(self.cell, curvature, size).reshape(shape)
        evidence = np.bincount(self.cell, residual, size).reshape(shape) + self.information * self.values
        for _ in range(2):
            values, determined = self._shrink(evidence)
            self.variance = max((np.square(values).sum() + 0.1) / (determined + 1), MIN_VARIANCE)
        step = np.clip(self._shrink(evidence)[0] - self.values, -2, 2)
        self.values = self.values + step
        return step.ravel()[self.cell]

    def _shrink(self, evidence: np.ndarray) -> tuple[np.ndarray, float]:
        """The likeliest shifts, and how many of them the data rather than the prior determine."""
        doubt = 1 / (self.information + 1 / self.variance)
        values, determined = evidence * doubt, self.information * doubt
        if values.shape[1] > 1:  # a person's tastes sum to zero: their mean belongs to keenness
            share = doubt / doubt.sum(axis=1, keepdims=True)
            values, determined = values - share * values.sum(axis=1, keepdims=True), determined * (1 - share)
        return values, determined.sum()


def effects_of(data: Data, facets: list[Facet], sweeps: int) -> list[Effect]:
    """The ads' effect, then the people's for each facet, fitted in turn on what the others leave."""
    effects = [Effect.empty(data.ad, len(data.ads))]
    for facet in facets:
        level = facet.levels(data.ads)[data.ad]
        effects.append(Effect.empty(data.person, len(data.people), level, max(level.max() + 1, facet.count)))
    rate = click_rate(data)
    logit = np.full(len(data), np.log(rate / (1 - rate)))
    for _ in range(sweeps):
        for effect in effects:
            chance = sigmoid(logit)
            logit += effect.update(data.weight * (data.clicked - chance), data.weight * chance * (1 - chance))
        for effect in effects:
            if effect.values.shape[1] == 1:  # a shift shared by every row is the intercept's
                effect.values = effect.values - effect.values.mean()
    return effects
