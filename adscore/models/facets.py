"""The ways in which ads differ, and that people's tastes may follow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from adscore.features.block import Block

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
    """How a person's tastes add up to a shift at each level. The last row, for no level, is zero."""

    @classmethod
    def of(cls, levels: Callable[[Block], np.ndarray], count: int) -> "Facet":
        """A facet whose tastes sum to zero over its levels, and are otherwise unrelated."""
        return cls(levels, count, np.vstack([np.eye(count) - 1 / count, np.zeros(count)]))


def _same(ads: Block) -> np.ndarray:
    return np.zeros(len(ads), int)


def _by_onehot(columns: np.ndarray, ads: Block) -> np.ndarray:
    return np.column_stack([ads.values[:, columns], np.full(len(ads), 0.5)]).argmax(axis=1)


def _by_nearest(columns: np.ndarray, centres: np.ndarray, ads: Block) -> np.ndarray:
    return (ads.values[:, columns] @ centres.T - np.square(centres).sum(axis=1) / 2).argmax(axis=1)


def _by_id(ids: np.ndarray, ads: Block) -> np.ndarray:
    return ads.positions_in(ids) % (len(ids) + 1)


EVERY_AD = Facet(_same, 1, np.array([[1.0], [0.0]]))


def column_facets(ads: Block, sources: Sequence[str]) -> list[Facet]:
    """The facets that the named columns of the ads make, where they have two values or more."""
    found = (ads.where(source=source, kind="onehot") for source in sources)
    return [Facet.of(partial(_by_onehot, columns), len(columns)) for columns in found if len(columns) > 1]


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
