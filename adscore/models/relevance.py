"""How far to trust each source of features, chosen by the marginal likelihood of the training data.

The evidence is one row for each person (or ad), however many responses they gave.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from adscore.features.block import Block
from adscore.models.effects import Effect

EXPECTED_SHARE = 0.1
"""The share of the variation that all features together are expected to explain, before any evidence."""
ROUNDS = 6


@dataclass(frozen=True, eq=False)
class Relevance:
    """What the features can explain of an effect."""

    variances: np.ndarray
    """The prior variance of each column's coefficient."""
    unexplained: float
    """The variance of the effect that features leave."""


def sources_of(block: Block) -> np.ndarray:
    """A number for each column; those that share one share a variance. The lists' lengths are one source."""
    keys = ["" if column.kind == "count" else f"{column.kind} {column.source}" for column in block.columns]
    return pd.factorize(np.array(keys, object))[0]


def learn_relevance(
    centred: np.ndarray, sources: np.ndarray, effect: Effect, targets: np.ndarray
) -> Relevance:
    """MacKay's evidence updates for a ridge regression of `targets` (shrunk effects) on the features."""
    if not centred.shape[1]:
        return Relevance(np.empty(0), effect.variance)
    precision = effect.precision.mean(axis=1) + 1e-12
    spread = np.bincount(sources, centred.var(axis=0)) * precision.mean()
    scale = np.where(spread > 1e-12 * precision.mean(), 1 / np.maximum(spread, 1e-300), 0)[sources]
    x = centred * np.sqrt(precision)[:, None] * np.sqrt(scale)
    y = (targets - targets.mean(axis=0)) / effect.variance / np.sqrt(precision)[:, None]
    cells, outside = y.size, 0.0
    if x.shape[0] > x.shape[1]:  # only the part of y within the features' span matters
        triangle = np.asarray(np.linalg.qr(np.hstack([x, y]), mode="r"))
        width = x.shape[1]
        x, y, outside = (
            triangle[:width, :width],
            triangle[:width, width:],
            np.square(triangle[width:, width:]).sum(),
        )
    expected = EXPECTED_SHARE / len(spread)
    share = np.full(len(spread), expected)
    for _ in range(ROUNDS):
        ratio = share[sources]
        inverse = np.linalg.inv((x * ratio) @ x.T + np.eye(len(x)))
        dual = inverse @ y
        noise = (np.vdot(y, dual) + outside + 1) / (cells + 1)
        size = np.bincount(sources, np.square(ratio[:, None] * (x.T @ dual)).sum(axis=1)) / noise
        determined = y.shape[1] * np.bincount(sources, ratio * (x * (inverse @ x)).sum(axis=0))
        share = (size + expected) / (determined + 1)
    explained = noise * share[spread > 0].sum() / precision.mean()
    return Relevance(noise * share[sources] * scale, max(effect.variance - explained, 0.2 * effect.variance))
