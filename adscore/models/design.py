"""The design matrix of a person × ad regression, as an operator that is never written out.

log-odds = intercept + the ad's term + the person's terms. A term maps features, and the identity of
those seen in training, to a shift. A person has one term for keenness and one for each facet of ads.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from adscore.features.block import Block
from adscore.models.base import click_rate, sigmoid
from adscore.models.data import Data
from adscore.models.facets import EVERY_AD, Facet
from adscore.models.matching import Match

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""From every response's log-odds to a loss, summed over responses, and its gradient in those log-odds."""


@dataclass(frozen=True, eq=False)
class Term:
    """One sum in the log-odds, scaled so that each of its coefficients has a standard normal prior."""

    centre: np.ndarray
    basis: np.ndarray
    """From centred features to uncorrelated directions."""
    ids: np.ndarray
    """The people or ads that have an effect of their own."""
    own: float
    """The standard deviation of those effects."""
    facet: Facet = EVERY_AD

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of its coefficients: directions then own effects, by the facet's loadings."""
        return self.basis.shape[1] + len(self.ids), self.facet.loadings.shape[1]


class _Part:
    """A term applied to one block, and to the responses that point at its rows and the facet's levels."""

    def __init__(self, term: Term, block: Block, row: np.ndarray, level: np.ndarray | int) -> None:
        self.term, self.loadings = term, term.facet.loadings
        self.size = term.shape[0] * term.shape[1]
        self.x = (block.values - term.centre) @ term.basis
        places = block.positions_in(term.ids)
        self.known = np.flatnonzero(places >= 0)
        self.places = places[self.known] + self.x.shape[1]
        self.cell = row * len(self.loadings) + level

    def matvec(self, coefficients: np.ndarray) -> np.ndarray:
        coefficients = coefficients.reshape(self.term.shape)
        table = self.x @ coefficients[: self.x.shape[1]]
        table[self.known] += self.term.own * coefficients[self.places]
        return (table @ self.loadings.T).take(self.cell)

    def rmatvec(self, values: np.ndarray, power: int) -> np.ndarray:
        totals = np.bincount(self.cell, values, len(self.x) * len(self.loadings))
        table = totals.reshape(len(self.x), -1) @ self.loadings**power
        sums = np.zeros(self.term.shape)
        sums[: self.x.shape[1]] = (self.x if power == 1 else self.x**power).T @ table
        sums[self.places] = self.term.own**power * table[self.known]
        return sums.ravel()


class _MatchPart:
    """A match applied to responses: one column of the design."""

    size = 1

    def __init__(self, match: Match, data: Data) -> None:
        table = (data.people.values - match.centre) @ match.overlap
        self.x = table[data.person, match.facet.levels(data.ads)[data.ad]]

    def matvec(self, coefficients: np.ndarray) -> np.ndarray:
        return self.x * coefficients

    def rmatvec(self, values: np.ndarray, power: int) -> np.ndarray:
        return np.array([self.x**power @ values])


class Design:
    """The linear map from coefficients to the log-odds of the responses in `data`."""

    def __init__(
        self, ad_term: Term, person_terms: Sequence[Term], data: Data, matches: Sequence[Match] = ()
    ) -> None:
        self._parts: list[_Part | _MatchPart] = [
            _Part(ad_term, data.ads, data.ad, 0),
            *(
                _Part(term, data.people, data.person, term.facet.levels(data.ads)[data.ad])
                for term in person_terms
            ),
            *(_MatchPart(match, data) for match in matches),
        ]
        self._ends = np.cumsum([1, *(part.size for part in self._parts)])
        self.penalty = np.ones(self._ends[-1])
        """The loss gains `penalty @ coefficients**2 / 2`. The first coefficient is the intercept."""
        self.penalty[0] = 0.01

    def matvec(self, coefficients: np.ndarray) -> np.ndarray:
        """X @ coefficients: the log-odds of each response."""
        logit, *pieces = np.split(coefficients, self._ends[:-1])
        for part, piece in zip(self._parts, pieces, strict=True):
            logit = logit + part.matvec(piece)
        return logit

    def rmatvec(self, values: np.ndarray, power: int = 1) -> np.ndarray:
        """X.T @ values, for one value a response. With `power=2`, X is squared first."""
        return np.concatenate([[values.sum()], *(part.rmatvec(values, power) for part in self._parts)])


def solve(
    design: Design,
    data: Data,
    extra: Loss | None = None,
    start: np.ndarray | None = None,
    tolerance: float = 0.05,
    iterations: int = 200,
) -> np.ndarray:
    """The coefficients that minimise the summed, weighted log loss + the penalty + `extra`.

    It stops when no coefficient is more than about `tolerance` standard errors from its optimum.
    """
    rate = click_rate(data)
    if start is None:
        start = np.zeros(len(design.penalty))
        start[0] = np.log(rate / (1 - rate))
    step = 1 / np.sqrt(design.rmatvec(data.weight * rate * (1 - rate), power=2) + design.penalty)
    sign = 2 * data.clicked - 1
    pull = data.weight * sign

    def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = scaled * step
        logit = design.matvec(coefficients)
        right = sigmoid(sign * logit)
        loss, slope = -data.weight @ np.log(right), pull * (right - 1)
        if extra:
            more, more_slope = extra(logit)
            loss, slope = loss + more, slope + more_slope
        shrink = design.penalty * coefficients
        return loss + shrink @ coefficients / 2, (design.rmatvec(slope) + shrink) * step

    options = {"gtol": tolerance, "ftol": 1e-12, "maxiter": iterations, "maxcor": 6}
    return minimize(objective, start / step, jac=True, method="L-BFGS-B", options=options).x * step
