"""The design matrix of the mixed models, as an operator that is never written out.

log-odds = intercept + the ad's term + the person's terms. A term turns features, and the identity of those
who were seen in training, into a shift. A person has one term for keenness and one for each facet of the ads.

Written out, it would be 32,400 responses by thousands of columns in each fold of the demo.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from adscore.features.block import Block
from adscore.models.data import Data
from adscore.models.effects import EVERY_AD, Facet
from adscore.models.matches import Match

INTERCEPT_DEVIATION = 10.0
"""The prior of the intercept, which is wide enough for any click rate."""


@dataclass(frozen=True, eq=False)
class Term:
    """One sum in the log-odds, scaled so that each of its coefficients has a standard normal prior."""

    centre: np.ndarray
    basis: np.ndarray
    """From centred features to uncorrelated directions."""
    spread: np.ndarray
    """The variance of each direction among the people or ads."""
    deviation: float
    """The standard deviation of the effect that the features leave unexplained."""
    facet: Facet = EVERY_AD
    ids: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    """The people or ads that have a random effect of their own."""
    rank: int = 0
    """How many of the facet's loadings those effects use."""

    def with_own_effects(self, block: Block, responses: int) -> "Term":
        """The term with a random effect for each row of `block`.

        A row gets at most two coefficients for each response that it has on average. More could not be
        learned, and would make memory grow with people × categories.
        """
        rank = min(self.facet.loadings.shape[1], max(2 * responses // len(block), 1))
        return replace(self, ids=block.ids, rank=rank)


class Side:
    """The columns of the ad's term, or of all the person's terms, which share their features and their ids.

    Coefficients become a table of effects, with a row for each loading of each facet and a column for each ad or
    person. The loadings turn those into shifts at each level, and a sparse matrix adds up each response's shifts.
    The coefficients are each term's slopes (loadings × directions), and then the own effects (all the ranks × ids).
    """

    def __init__(self, terms: Sequence[Term], block: Block, row: np.ndarray, data: Data, dtype: Any) -> None:
        self.terms, self._places = terms, block.positions_in(terms[0].ids)
        self.features = np.subtract(block.values, terms[0].centre, dtype=dtype, order="C")
        self.bases = [term.basis.astype(dtype, order="C") for term in terms]
        self.loadings = block_diag(*(term.facet.loadings for term in terms)).astype(dtype)
        self._widths = [term.facet.loadings.shape[1] for term in terms]
        self.parts = [slice(*ends) for ends in pairwise(np.cumsum([0, *self._widths]))]
        """Each term's rows of the table of effects."""
        self.owned = np.concatenate(
            [np.arange(width) < t.rank for t, width in zip(terms, self._widths, strict=True)]
        )
        """Which rows of that table the own effects add to."""
        self.deviations = np.repeat([t.deviation for t in terms], self._widths).astype(dtype)[
            self.owned, None
        ]
        self._ends = np.cumsum(np.multiply(self._widths, [basis.shape[1] for basis in self.bases]))
        self.own_size = len(self.deviations) * len(terms[0].ids)
        self.size = self._ends[-1] + self.own_size
        shares = np.hstack([term.facet.shares(data.ads) for term in terms], dtype=dtype)
        picked, levels = sparse.csr_array(shares)[data.ad], shares.shape[1]
        first_cell = (row * levels).astype(np.int32 if len(block) * levels < 2**31 else np.int64)
        cells = picked.indices + np.repeat(first_cell, np.diff(picked.indptr))
        self.cells = sparse.csr_array((picked.data, cells, picked.indptr), (len(row), len(block) * levels))
        """Each response's share of each level of its ad or person."""

    def logit(self, coefficients: np.ndarray) -> np.ndarray:
        """This side's part of each response's log-odds."""
        slopes, own = self.split(coefficients)
        effects = self.explained(slopes)
        if own.size:
            effects[self.owned] += self.deviations * (self._places >= 0) * own.take(self._places, axis=1)
        return self.by_response(effects)

    def split(self, coefficients: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """Each term's slopes, and the own effects."""
        *pieces, own = np.split(coefficients, self._ends)
        slopes = [piece.reshape(width, -1) for piece, width in zip(pieces, self._widths, strict=True)]
        return slopes, own.reshape(len(self.deviations), len(self.terms[0].ids) or len(self.features))

    def explained(self, slopes: Sequence[np.ndarray]) -> np.ndarray:
        """The table of effects that the features explain."""
        return (
            np.vstack([one @ basis.T for one, basis in zip(slopes, self.bases, strict=True)])
            @ self.features.T
        )

    def by_response(self, effects: np.ndarray) -> np.ndarray:
        """What a table of effects adds to each response's log-odds."""
        return self.cells @ (effects.T @ self.loadings.T).ravel()


class Design:
    """The linear map from coefficients to the log-odds of the responses in `data`.

    Every coefficient has a standard normal prior.
    Fitting is bound by the speed of memory, so it uses a `dtype` of float32. That moves a score by about 0.000001.
    """

    def __init__(
        self,
        ad_term: Term,
        person_terms: Sequence[Term],
        data: Data,
        matches: Sequence[Match] = (),
        dtype: Any = float,
    ) -> None:
        self.dtype = dtype
        intercept = np.full(len(data), INTERCEPT_DEVIATION)
        self.plain = np.array([intercept, *(match.column(data) for match in matches)], dtype)
        """The columns that are written out, a row each. Their coefficients come first."""
        self.sides = (
            Side([ad_term], data.ads, data.ad, data, dtype),
            Side(person_terms, data.people, data.person, data, dtype),
        )
        ends = np.cumsum([len(self.plain), *(side.size for side in self.sides)])
        self.parts = [slice(*pair) for pair in pairwise(ends)]
        """Each side's coefficients."""
        self.size = int(ends[-1])

    def constant(self, logit: float) -> np.ndarray:
        """The coefficients that give every response the same log-odds."""
        coefficients = np.zeros(self.size, self.dtype)
        coefficients[0] = logit / INTERCEPT_DEVIATION
        return coefficients

    def logit(self, coefficients: np.ndarray) -> np.ndarray:
        """The log-odds of each response."""
        coefficients = coefficients.astype(self.dtype, copy=False)
        logit = np.dot(coefficients[: len(self.plain)], self.plain)
        for side, part in zip(self.sides, self.parts, strict=True):
            logit += side.logit(coefficients[part])
        return logit

    def forgetting(self, coefficients: np.ndarray, ads: bool, people: bool) -> np.ndarray:
        """The coefficients without the ads' own effects, or the people's, as if they were new."""
        kept = coefficients.copy()
        for side, part, is_new in zip(self.sides, self.parts, (ads, people), strict=True):
            kept[part.stop - is_new * side.own_size : part.stop] = 0
        return kept
