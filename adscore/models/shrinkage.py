"""Empirical Bayes: how much to shrink each source of features, by the marginal likelihood of the training data.

The evidence is one row for each person (or ad), however many responses they gave.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.linalg.lapack import dtrtri

from adscore.features.block import Block
from adscore.features.text import axes_of, main_directions
from adscore.models.data import Data
from adscore.models.design import Term
from adscore.models.effects import EVERY_AD, Effect, Facet
from adscore.stats.arrays import evenly_spaced

EXPECTED_OF_PEOPLE = 0.1
"""The share of the variation between people that features are expected to explain, before any evidence."""
EXPECTED_OF_ADS = 0.5
PULL = 3
"""The weight of the prior, in pseudo-observations."""
ROUNDS = 6
MIN_AD_VARIANCE = 0.1
SAMPLE_PEOPLE = 20_000


def sample_of(data: Data) -> Data:
    """The responses of at most SAMPLE_PEOPLE people, which are plenty to learn a few variances from.

    Learning them takes tables of people × levels, which would not fit in memory for everyone.
    """
    if len(data.people) <= SAMPLE_PEOPLE:
        return data
    return data.take(np.isin(data.person, evenly_spaced(len(data.people), SAMPLE_PEOPLE)))


class TermLearner:
    """Learns terms that explain effects by a block's features. They share the work on the features alone."""

    def __init__(self, block: Block) -> None:
        self._centre = block.values.mean(axis=0)
        self._centred = centred = block.values - self._centre
        self._products = centred.T @ centred if len(block) > len(block.columns) else None
        self._sources = sources_of(block)
        self._spread = np.bincount(self._sources, np.einsum("ij,ij->j", centred, centred) / len(block))
        self._group = np.zeros(len(self._spread), int)
        self._group[self._sources] = pd.factorize(np.array([one.group for one in block.columns], object))[0]

    def term(self, effect: Effect, facet: Facet, shrinkage: float, prior: float = EXPECTED_OF_PEOPLE) -> Term:
        """The term for one effect. Nobody has an effect of their own in it yet."""
        variances, unexplained = self._variances(effect, prior)
        deviations = np.sqrt(variances / shrinkage)
        if self._products is None:
            axes = main_directions(self._centred * deviations)
            spread = np.square(self._centred * deviations @ axes).sum(axis=0)
        else:
            spread, axes = axes_of(self._products * np.outer(deviations, deviations))
        basis = deviations[:, None] * axes
        return Term(self._centre, basis, spread / len(self._centred), np.sqrt(unexplained), facet)

    def _variances(self, effect: Effect, prior: float) -> tuple[np.ndarray, float]:
        """The prior variance of each column's coefficient, and the variance of the effect that they leave.

        These are MacKay's evidence updates for a ridge regression of the effect on the features. Each source
        is drawn towards its feature group, and each group towards its part of the `prior` share of the
        variation, by PULL pseudo-observations.
        """
        sources, spread, group = self._sources, self._spread, self._group
        if not len(sources):
            return np.empty(0), effect.variance
        precision = effect.precision.mean(axis=1, dtype=float) + 1e-12
        varies = spread > 1e-12
        scale = (varies / (np.where(varies, spread, 1) * precision.mean()))[sources]
        y = (effect.values - effect.values.mean(axis=0)) / effect.variance / np.sqrt(precision)[:, None]
        ridge = _ridge(self._centred * np.sqrt(precision)[:, None], y)
        signal = effect.variance * precision.mean()  # the part of y's variance that is not sampling noise
        expected = prior * signal / len(spread)
        share = np.full(len(spread), expected)
        for _ in range(ROUNDS):
            slopes, settled, misfit = ridge(np.sqrt(share[sources] * scale))
            noise = (misfit + 1) / (y.size + 1)
            size = share * np.bincount(sources, np.square(slopes).sum(axis=1)) / noise
            determined = y.shape[1] * np.bincount(sources, settled)
            usual = (np.bincount(group, size) + PULL * expected) / (np.bincount(group, determined) + PULL)
            share = (size + PULL * usual[group]) / (determined + PULL)
        explained = noise * share[varies].sum() / precision.mean()
        return noise * share[sources] * scale, max(effect.variance - explained, 0.2 * effect.variance)


def ad_term(ads: Block, effect: Effect, shrinkage: float) -> Term:
    """The term for each ad's appeal, which is drawn towards what its features suggest."""
    term = TermLearner(ads).term(effect, EVERY_AD, 1.0, prior=EXPECTED_OF_ADS)
    return replace(term, deviation=np.sqrt(max(term.deviation**2, MIN_AD_VARIANCE) / shrinkage))


def sources_of(block: Block) -> np.ndarray:
    """A number for each column; those that share one share a variance. The lists' lengths are one source."""
    keys = ["" if column.kind == "count" else f"{column.kind} {column.source}" for column in block.columns]
    return pd.factorize(np.array(keys, object))[0]


def _ridge(x: np.ndarray, y: np.ndarray) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, float]]:
    """A ridge regression of `y` on `x`, as a function of the prior deviation of each column's slopes.

    It gives the slopes in those deviations, how far the data determine each column's, and the penalised misfit.
    It is solved over the rows or the columns, whichever are fewer.
    """

    def over_rows(deviations: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        scaled = x * deviations
        root = _root_of_inverse(scaled @ scaled.T)
        whitened, left = root @ scaled, root @ y
        return whitened.T @ left, np.square(whitened).sum(axis=0), float(np.vdot(left, left))

    def over_columns(deviations: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        root = _root_of_inverse(products * deviations * deviations[:, None])
        evidence = root @ (with_y * deviations[:, None])
        settled = 1 - np.einsum("ij,ij->j", root, root)
        return root.T @ evidence, settled, max(float(total - np.vdot(evidence, evidence)), 0)

    if x.shape[0] <= x.shape[1]:
        return over_rows
    products, with_y, total = x.T @ x, x.T @ y, np.vdot(y, y)
    return over_columns


def _root_of_inverse(products: np.ndarray) -> np.ndarray:
    """The triangular R for which R.T @ R inverts `products` + the identity. It takes half the time of the inverse."""
    return dtrtri(np.linalg.cholesky(products + np.eye(len(products))).T)[0].T
