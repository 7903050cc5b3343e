"""Logistic regression on ads, people, and people's features × ad category."""

from typing import ClassVar

import numpy as np

from adscore.models.base import Model, Setting, click_rate, sigmoid
from adscore.models.data import Data
from adscore.models.design import Design, Term, solve
from adscore.models.effects import Effect, effects_of
from adscore.models.facets import EVERY_AD, Facet, column_facets
from adscore.models.relevance import ad_term, learn_term


class Logistic(Model):
    """Each source of features is shrunk by how well it explains the training people, counted as people.

    People get effects of their own only when the model will meet them again. To train with a further
    loss, fit, then set `coefficients = solve(model.design(data), data, extra, start=model.coefficients)`.
    """

    SETTINGS: ClassVar = {
        "keenness_shrinkage": Setting(1.0, 0.1, 30.0),
        "taste_shrinkage": Setting(1.0, 0.1, 30.0),
        "ad_shrinkage": Setting(1.0, 0.1, 30.0),
    }

    def _fit(self, data: Data) -> None:
        facets = [EVERY_AD, *column_facets(data.ads, ["category"])]
        of_ads, *of_people = effects_of(data, facets, sweeps=2 if data.split == "people" else 5)
        self._ad_term = ad_term(data, of_ads, self.settings["ad_shrinkage"])
        self._person_terms = [self._person_term(data, *pair) for pair in zip(facets, of_people, strict=True)]
        self.coefficients = solve(self.design(data), data)

    def _person_term(self, data: Data, facet: Facet, effect: Effect) -> Term:
        shrinkage = self.settings["keenness_shrinkage" if facet is EVERY_AD else "taste_shrinkage"]
        if data.split != "people":
            return learn_term(data.people, effect, facet, shrinkage, own=True)
        # Without own effects the loss takes a person's responses as independent; shrink by the excess.
        rate = click_rate(data)
        excess = data.weight.sum() * rate * (1 - rate) / effect.precision.sum()
        return learn_term(data.people, effect, facet, shrinkage * excess, own=False)

    def design(self, data: Data) -> Design:
        """The fitted model's design for any responses: its log-odds are `design.matvec(coefficients)`."""
        return Design(self._ad_term, self._person_terms, data)

    def probability(self, data: Data) -> np.ndarray:
        return sigmoid(self.design(data).matvec(self.coefficients))
