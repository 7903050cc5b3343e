"""The random effects of the mixed models: how much ads, people and people's tastes vary.

A person's keenness is how much they click in general. Their tastes are how they depart from that at each level
of a facet, which is one way of sorting the ads, such as by category.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from adscore.features.block import Block
from adscore.models.base import click_rate
from adscore.models.data import Data

MIN_VARIANCE = 0.01
CONTENT_CLUSTERS = 8
FEW_ADS = 60
"""Up to this many ads, people may have a taste for each single ad."""


@dataclass(frozen=True, eq=False)
class Facet:
    """A sorting of ads into levels, such as their categories."""

    levels: Callable[[Block], np.ndarray]
    """Each ad's level, from 0; `count` for an ad that has none."""
    count: int
    loadings: np.ndarray
    """How a person's tastes add up to a shift at each level."""
    several: np.ndarray | None = None
    """Where an ad can be at several levels, the columns that mark them. `levels` then gives one of them."""

    def shares(self, ads: Block) -> np.ndarray:
        """How much of each ad is at each level. An ad with several is divided evenly among them."""
        if self.several is None:
            return np.eye(self.count + 1, self.count)[self.levels(ads)]
        marks = ads.values[:, self.several]
        return marks / np.maximum(marks.sum(axis=1, keepdims=True), 1)

    @classmethod
    def of(cls, levels: Callable[[Block], np.ndarray], count: int) -> "Facet":
        """A facet whose tastes sum to zero over its levels, and are otherwise unrelated."""
        return cls(levels, count, np.eye(count) - 1 / count)


def _same(ads: Block) -> np.ndarray:
    return np.zeros(len(ads), int)


def _by_marks(columns: np.ndarray, ads: Block) -> np.ndarray:
    """The level that each ad marks. Of several, its id picks one arbitrarily, so that none is favoured."""
    arbitrary = 2 + np.cos(np.outer(ads.ids + 2, np.arange(1, len(columns) + 1)))
    return np.column_stack([ads.values[:, columns] * arbitrary, np.full(len(ads), 0.5)]).argmax(axis=1)


def _by_nearest(columns: np.ndarray, centres: np.ndarray, ads: Block) -> np.ndarray:
    return (ads.values[:, columns] @ centres.T - np.square(centres).sum(axis=1) / 2).argmax(axis=1)


def _by_id(ids: np.ndarray, ads: Block) -> np.ndarray:
    return ads.positions_in(ids) % (len(ids) + 1)


EVERY_AD = Facet(_same, 1, np.ones((1, 1)))
"""The facet with one level, whose effect is keenness."""


def column_facets(ads: Block, sources: Sequence[str]) -> list[Facet]:
    """The facets that the named columns of the ads make, where they have two values or more."""
    facets = []
    for columns in (ads.where(source=source) for source in sources):
        if len(columns) > 1:
            facet = Facet.of(partial(_by_marks, columns), len(columns))
            facets.append(
                replace(facet, several=columns) if ads.columns[columns[0]].kind == "list" else facet
            )
    return facets


def fine_facets(ads: Block, seed: int) -> list[Facet]:
    """A facet within categories: each ad itself where ads are few, else clusters of like content."""
    from scipy.cluster.vq import kmeans

    if len(ads) <= FEW_ADS:
        finer = len(ads) > max(len(ads.where(source="category")), 1)
        return [Facet.of(partial(_by_id, ads.ids), len(ads))] if finer else []
    columns = ads.where(group="content")
    if not len(columns):
        return []
    centres = kmeans(ads.values[:, columns], CONTENT_CLUSTERS, iter=2, seed=np.random.default_rng(seed))[0]
    return [Facet.of(partial(_by_nearest, columns, centres), len(centres))] if len(centres) > 1 else []


@dataclass(eq=False)
class Effect:
    """A table of shifts in the log-odds: a row for each ad or person, a column for each level of a facet.

    It only sets how much a model shrinks, so it is worked out in float32, which halves the time.
    """

    values: np.ndarray
    information: np.ndarray
    """The precision with which the responses measure each cell."""
    variance: float

    @classmethod
    def empty(cls, rows: int, levels: int = 1) -> "Effect":
        """No shifts yet."""
        zeros = np.zeros((rows, levels), np.float32)
        return cls(zeros, zeros, 1.0 if levels == 1 else 0.3)

    @property
    def precision(self) -> np.ndarray:
        """The precision of each cell as evidence about features, with the cell's own variation as noise."""
        return self.information / (1 + self.variance * self.information)

    def update(self, residual: np.ndarray, information: np.ndarray) -> np.ndarray:
        """Take a Newton step from each cell's totals, re-estimate the variance, and return the step."""
        self.information = information.reshape(self.values.shape)
        evidence = residual.reshape(self.values.shape) + self.information * self.values
        for _ in range(2):
            values, determined = self._shrink(evidence)
            self.variance = max((float(np.vdot(values, values)) + 0.1) / (determined + 1), MIN_VARIANCE)
        step = np.clip(self._shrink(evidence)[0] - self.values, -2, 2)
        self.values = self.values + step
        return step

    def _shrink(self, evidence: np.ndarray) -> tuple[np.ndarray, float]:
        """The posterior means of the shifts, and how many of them the data rather than the prior determine."""
        variance_left = 1 / (self.information + 1 / self.variance)
        values, determined = evidence * variance_left, self.information * variance_left
        if values.shape[1] > 1:  # a person's tastes sum to zero: their mean belongs to keenness
            # A product sums short rows several times faster than `sum`.
            each = np.ones((values.shape[1], 1), values.dtype)
            share = variance_left / (variance_left @ each)
            values, determined = values - share * (values @ each), determined * (1 - share)
        return values, float(determined.sum())


def effects_of(data: Data, facets: list[Facet], sweeps: int) -> list[Effect]:
    """The ads' effect, then the people's for each facet, fitted in turn on what the others leave."""
    weight, clicked = data.weight.astype(np.float32), data.clicked.astype(np.float32)
    effects, cells = [Effect.empty(len(data.ads))], [data.ad]
    for facet in facets:
        level = facet.levels(data.ads)[data.ad]
        levels = max(level.max() + 1, facet.count)
        effects.append(Effect.empty(len(data.people), levels))
        cells.append(data.person * levels + level)
    starts = np.arange(len(data) + 1, dtype=np.int32)
    totals = [  # A product with one of these sums the weighted responses of each cell.
        sparse.csc_array((weight, cell.astype(np.int32), starts), (effect.values.size, len(data)))
        for effect, cell in zip(effects, cells, strict=True)
    ]
    rate = click_rate(data)
    odds_against = np.full(len(data), (1 - rate) / rate, np.float32)
    for _ in range(sweeps):
        for effect, cell, total in zip(effects, cells, totals, strict=True):
            chance = 1 / (1 + odds_against)
            step = effect.update(total @ (clicked - chance), total @ (chance * (1 - chance)))
            odds_against *= np.exp(-step).take(cell)
        for effect in effects:
            if effect.values.shape[1] == 1:  # a shift shared by every row is the intercept's
                effect.values = effect.values - effect.values.mean()
    return effects


def correlated(facet: Facet, effect: Effect) -> Facet:
    """The facet, with tastes that go together half as much as they did among the training people.

    Its loadings are then principal components, with the strongest first.
    """
    apart = facet.loadings
    tastes = (effect.values - effect.values.mean(axis=0))[:, : facet.count] @ apart
    together = tastes.T @ tastes * (facet.count - 1) / (np.square(tastes).sum() + 1e-12)
    spread, axes = np.linalg.eigh((apart + together) / 2)
    components = (axes[:, 1:] * np.sqrt(spread[1:]))[:, ::-1]
    return replace(facet, loadings=components)
