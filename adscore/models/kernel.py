"""The default model: a logistic mixed model whose people's effects follow a learned kernel."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from sklearn.kernel_approximation import Nystroem

from adscore.features.block import Block, Column
from adscore.models.base import Model, Setting, shift_to_click_rate, sigmoid
from adscore.models.catalogue import LANDMARKS
from adscore.models.data import Data
from adscore.models.design import Design, solve
from adscore.models.effects import Effect, effects_of
from adscore.models.facets import EVERY_AD, Facet, column_facets, fine_facets
from adscore.models.logistic import Logistic
from adscore.models.matching import matches_of
from adscore.models.relevance import ad_term, learn_term, sources_of

_LIKENESS = Column("likeness", "likeness", "embedding", "likeness to other people")


class Kernel(Model):
    """log-odds = the ad's appeal + the person's keenness + their tastes for category, format and content.

    Keenness and tastes are Gaussian processes over people. The kernel is a linear one for each source of
    features, a radial one over them all, and each person's own effect, in learned proportions.
    Preferences that name a category add to the taste for it.
    """

    SETTINGS: ClassVar = {**Logistic.SETTINGS, "width": Setting(1.0, 0.1, 10.0)}

    def _fit(self, data: Data) -> None:
        self._likeness = _Likeness(data.people, self.settings["width"], self.seed)
        data = replace(data, people=self._likeness(data.people))
        tastes = [*column_facets(data.ads, ["category", "format"]), *fine_facets(data.ads, self.seed)]
        of_ads, keenness, *of_tastes = effects_of(data, [EVERY_AD, *tastes], sweeps=6)
        self._ad_term = ad_term(data, of_ads, self.settings["ad_shrinkage"])
        self._person_terms = [
            learn_term(data.people, keenness, EVERY_AD, self.settings["keenness_shrinkage"], own=True),
            *(
                learn_term(
                    data.people, effect, _related(facet, effect), self.settings["taste_shrinkage"], True
                )
                for facet, effect in zip(tastes, of_tastes, strict=True)
            ),
        ]
        self._matches = matches_of(data.people, data.ads)
        self._coefficients = solve(self._design(data), data)
        strangers = replace(data, people=data.people.as_strangers())
        self._stranger_shift = shift_to_click_rate(self._logit(strangers)[0], data)

    def probability(self, data: Data) -> np.ndarray:
        logit, new_person = self._logit(replace(data, people=self._likeness(data.people)))
        return sigmoid(logit + self._stranger_shift * new_person)

    def _design(self, data: Data) -> Design:
        return Design(self._ad_term, self._person_terms, data, self._matches)

    def _logit(self, data: Data) -> tuple[np.ndarray, np.ndarray]:
        """The log-odds, averaged over the unknown effects of new people and ads; and who is new."""
        new_person = (data.people.positions_in(self._person_terms[0].ids) < 0)[data.person]
        new_ad = (data.ads.positions_in(self._ad_term.ids) < 0)[data.ad]
        unknown = new_person * sum(term.own**2 for term in self._person_terms) + new_ad * self._ad_term.own**2
        logit = self._design(data).matvec(self._coefficients)
        return logit / np.sqrt(1 + np.pi / 8 * unknown), new_person


class _Likeness:
    """Adds columns whose inner products are a radial kernel in which every source weighs the same."""

    def __init__(self, people: Block, width: float, seed: int) -> None:
        sources = sources_of(people)
        spread = np.bincount(sources, people.values.var(axis=0))
        self.scale = 1 / np.sqrt(2 * len(spread) * width * np.maximum(spread, 1e-3))[sources]
        if people.columns:
            self.map = Nystroem(gamma=1, n_components=min(LANDMARKS, len(people)), random_state=seed % 2**32)
            self.map.fit(people.values * self.scale)

    def __call__(self, people: Block) -> Block:
        if not people.columns:
            return people
        more = self.map.transform(people.values * self.scale)
        return Block(
            np.hstack([people.values, more]), people.columns + (_LIKENESS,) * more.shape[1], people.ids
        )


def _related(facet: Facet, effect: Effect) -> Facet:
    """The facet, with tastes that go together half as much as they did among the training people."""
    apart = facet.loadings[:-1]
    tastes = (effect.values - effect.values.mean(axis=0))[:, : facet.count] @ apart
    together = tastes.T @ tastes * (facet.count - 1) / (np.square(tastes).sum() + 1e-12)
    spread, axes = np.linalg.eigh((apart + together) / 2)
    return replace(facet, loadings=np.vstack([axes[:, 1:] * np.sqrt(spread[1:]), np.zeros(facet.count - 1)]))
