"""Logistic regression on ads, people, and people's features × ad category."""

from typing import ClassVar

import numpy as np

from adscore.features.block import Block
from adscore.features.text import main_directions
from adscore.models.base import Model, Setting, click_rate, sigmoid
from adscore.models.data import Data
from adscore.models.design import EVERY_AD, Design, Facet, Term, solve
from adscore.models.effects import Effect, fit_effects
from adscore.models.relevance import learn_relevance, sources_of

MIN_AD_VARIANCE = 0.1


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
        facets = [EVERY_AD, *facets_of(data.ads, ["category"])]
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


def facets_of(ads: Block, sources: list[str]) -> list[Facet]:
    """The facets that the named columns of the ads make, where they have two values or more."""
    facets = []
    for columns in (ads.where(source=source, kind="onehot") for source in sources):
        if len(columns) > 1:
            centred = np.eye(len(columns)) - 1 / len(columns)
            facets.append(Facet(columns, np.vstack([centred, np.zeros(len(columns))])))
    return facets


def effects_of(data: Data, facets: list[Facet], sweeps: int) -> list[Effect]:
    """The ads' effect, then the people's for each facet, fitted without features."""
    effects = [Effect.empty(data.ad, len(data.ads))]
    for facet in facets:
        level = facet.levels(data.ads)[data.ad]
        effects.append(
            Effect.empty(data.person, len(data.people), level, max(level.max() + 1, len(facet.columns)))
        )
    fit_effects(data, effects, sweeps)
    return effects


def learn_term(block: Block, effect: Effect, facet: Facet, shrinkage: float, own: bool) -> Term:
    """The term that explains an effect by a block's features and, if `own`, by each row's identity."""
    centre = block.values.mean(axis=0)
    centred = block.values - centre
    relevance = learn_relevance(centred, sources_of(block), effect, effect.values)
    deviations = np.sqrt(relevance.variances / shrinkage)
    basis = deviations[:, None] * main_directions(centred * deviations)
    return Term(centre, basis, block.ids if own else block.ids[:0], np.sqrt(relevance.unexplained), facet)


def ad_term(data: Data, effect: Effect, shrinkage: float) -> Term:
    """Each ad's appeal, drawn towards what its features suggest."""
    term = learn_term(data.ads, effect, EVERY_AD, 1.0, own=True)
    return Term(term.centre, term.basis, term.ids, np.sqrt(max(term.own**2, MIN_AD_VARIANCE) / shrinkage))
