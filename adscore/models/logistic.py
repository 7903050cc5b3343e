"""Logistic regression on ads, people, and people's features × ad category."""

from typing import ClassVar

import numpy as np

from adscore.models.base import Model, Setting, click_rate
from adscore.models.data import Data
from adscore.models.design import Design, Term
from adscore.models.effects import EVERY_AD, Effect, Facet, column_facets, correlated, effects_of
from adscore.models.shrinkage import TermLearner, ad_term, sample_of
from adscore.models.solver import solve
from adscore.stats.logistic import sigmoid


class Logistic(Model):
    """Logistic regression that shrinks each source of features by how well it explains the training people.

    People get effects of their own only when the model will meet them again.
    """

    SETTINGS: ClassVar = {
        "keenness_shrinkage": Setting(1.0, 0.1, 30.0),
        "taste_shrinkage": Setting(1.0, 0.1, 30.0),
        "ad_shrinkage": Setting(1.0, 0.1, 30.0),
    }

    def _fit(self, data: Data) -> None:
        facets = [EVERY_AD, *column_facets(data.ads, ["category"])]
        sample = sample_of(data)
        of_ads, *of_people = effects_of(sample, facets, sweeps=2 if data.split == "people" else 5)
        appeal = ad_term(sample.ads, of_ads, self.settings["ad_shrinkage"])
        self._ad_term = appeal.with_own_effects(data.ads, len(data))
        learner = TermLearner(sample.people)
        self._person_terms = [
            self._person_term(learner, sample, *pair) for pair in zip(facets, of_people, strict=True)
        ]
        if data.split != "people":
            self._person_terms = [
                term.with_own_effects(data.people, len(data)) for term in self._person_terms
            ]
        self.coefficients = solve(Design(self._ad_term, self._person_terms, data, dtype=np.float32), data)

    def _person_term(self, learner: TermLearner, data: Data, facet: Facet, effect: Effect) -> Term:
        shrinkage = self.settings["keenness_shrinkage" if facet is EVERY_AD else "taste_shrinkage"]
        if data.split != "people":
            return learner.term(effect, facet if facet is EVERY_AD else correlated(facet, effect), shrinkage)
        # Without own effects the loss takes a person's responses as independent; shrink by the excess.
        rate = click_rate(data)
        excess = data.weight.sum() * rate * (1 - rate) / effect.precision.sum()
        return learner.term(effect, facet, shrinkage * excess)

    def design(self, data: Data) -> Design:
        """The fitted model's design, whose `logit(coefficients)` gives the log-odds.

        Args:
            data: Any responses.
        """
        return Design(self._ad_term, self._person_terms, data)

    def probability(self, data: Data) -> np.ndarray:
        return sigmoid(self.design(data).logit(self.coefficients))
