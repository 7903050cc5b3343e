"""The default model: a logistic mixed model whose people's effects follow a learned kernel, and factors."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from adscore.features.block import Block, Column
from adscore.features.smooth import Nystroem
from adscore.models.base import Model, Setting, StarsFromClicks, shift_to_click_rate
from adscore.models.data import Data
from adscore.models.design import Design
from adscore.models.effects import EVERY_AD, Effect, Facet, column_facets, correlated, effects_of, fine_facets
from adscore.models.factors import Factors
from adscore.models.logistic import Logistic
from adscore.models.matches import matches_of
from adscore.models.shrinkage import TermLearner, ad_term, sample_of, sources_of
from adscore.models.solver import solve
from adscore.stats.logistic import sigmoid

LANDMARKS = 128
"""With more people than this, the radial kernel is approximated from a sample of this many (Nyström)."""
ROWS_AT_ONCE = 20_000
"""The radial features of this many people are made at once, as all of them would need a large temporary table."""
FEWEST_TO_BLEND = 1000
BLEND_SHARE = 0.15
"""The share of the training responses that is held out to weigh the factors against the mixed model."""
SWEEPS = (5, 2)
"""How long the factors train without those responses, and then with them."""
_RADIAL = Column("likeness", "likeness", "embedding", "likeness to other people")


class Kernel(Model):
    """log-odds = the ad's appeal + the person's keenness + their tastes for category, format and content.

    Keenness and tastes are Gaussian processes over people. The kernel is a linear one for each source of
    features, a radial one over them all, and each person's own effect, in learned proportions.
    Preferences that name a category add to the taste for it. For a person and an ad that are both known,
    a matrix factorisation is blended in.
    """

    SETTINGS: ClassVar = {**Logistic.SETTINGS, "width": Setting(1.0, 0.1, 10.0)}

    def _fit(self, data: Data) -> np.ndarray:
        self._radial = _RadialFeatures(data.people, self.settings["width"], self.seed)
        widened = self._radial.added_to(data)
        self._learn_terms(widened, *data.learned(_facets_and_effects, self.seed))
        design, start = self._design(widened, np.float32), None
        self._blend: _Blend | None = None
        has_enough = len(data) >= FEWEST_TO_BLEND and min(len(data.people), len(data.ads)) > 1
        if data.split in ("rows", "time") and has_enough:
            held = np.random.default_rng(self.seed).random(len(data)) < BLEND_SHARE
            start = solve(design, replace(widened, weight=data.weight * ~held), tolerance=0.5)
            self._blend = _Blend(data, held, design.logit(start)[held].astype(float), self.seed)
        self.coefficients = solve(design, widened, start=start)

        def logit_if(new_ads: bool, new_people: bool) -> np.ndarray:
            logit = design.logit(design.forgetting(self.coefficients, new_ads, new_people)).astype(float)
            return self._averaged(logit, new_ads, new_people)

        self._stranger_shift = 0.0
        self._stranger_shift = shift_to_click_rate(logit_if(False, True), data)
        return self._chance(data, logit_if(data.split == "ads", data.split == "people"))

    def probability(self, data: Data) -> np.ndarray:
        logit = self._design(self._radial.added_to(data)).logit(self.coefficients)
        new_ad = (data.ads.positions_in(self._ad_term.ids) < 0)[data.ad]
        new_person = (data.people.positions_in(self._person_terms[0].ids) < 0)[data.person]
        return self._chance(data, self._averaged(logit, new_ad, new_person))

    def predict(self, data: Data) -> dict[str, np.ndarray]:
        columns = super().predict(data)
        return columns | {"stars": self._blend.stars(data, columns["stars"])} if self._blend else columns

    def _learn_terms(self, data: Data, facets: list[Facet], effects: list[Effect]) -> None:
        """Learn how much each term varies, and how far each source of features explains it."""
        sample, settings = sample_of(data), self.settings
        of_ads, keenness, *tastes = effects
        appeal = ad_term(sample.ads, of_ads, settings["ad_shrinkage"])
        learner = TermLearner(sample.people)
        terms = [learner.term(keenness, EVERY_AD, settings["keenness_shrinkage"])]
        for facet, effect in zip(facets, tastes, strict=True):
            terms.append(learner.term(effect, correlated(facet, effect), settings["taste_shrinkage"]))
        self._ad_term = appeal.with_own_effects(data.ads, len(data))
        self._person_terms = [term.with_own_effects(data.people, len(data)) for term in terms]
        self._matches = matches_of(data.people, data.ads)

    def _design(self, data: Data, dtype: type = float) -> Design:
        return Design(self._ad_term, self._person_terms, data, self._matches, dtype)

    def _averaged(
        self, logit: np.ndarray, new_ad: np.ndarray | bool, new_person: np.ndarray | bool
    ) -> np.ndarray:
        """The log-odds, averaged over the unknown effects of new people and ads (the probit approximation)."""
        unknown = new_person * sum(term.deviation**2 for term in self._person_terms)
        unknown = unknown + new_ad * self._ad_term.deviation**2
        return logit / np.sqrt(1 + np.pi / 8 * unknown) + self._stranger_shift * new_person

    def _chance(self, data: Data, logit: np.ndarray) -> np.ndarray:
        return sigmoid(self._blend.logit(data, logit) if self._blend else logit)


def _facets_and_effects(data: Data, seed: int) -> tuple[list[Facet], list[Effect]]:
    """What people may have tastes for; and the effects of ads, of keenness and of each of those facets."""
    facets = [*column_facets(data.ads, ["category", "format"]), *fine_facets(data.ads, seed)]
    return facets, effects_of(sample_of(data), [EVERY_AD, *facets], sweeps=6)


class _Blend:
    """Adds what a matrix factorisation knows beyond the mixed model, as far as held-out responses bear it out."""

    def __init__(self, data: Data, held: np.ndarray, logit: np.ndarray, seed: int) -> None:
        """`logit` is the mixed model's for the `held` responses, from a fit without them."""
        self.factors, checks = Factors(data, seed), data.take(held)
        self.factors.train(data.weight * ~held, SWEEPS[0])
        predicted = self.factors.predict(checks)
        self.line = np.linalg.lstsq(np.vander(logit, 2), predicted)[0]
        """The part of the factors' prediction that the mixed model already has."""
        self.click_weight = _click_weight(predicted - np.polyval(self.line, logit), logit, checks)
        self.star_weight, rated = 0.0, np.isfinite(checks.rating)
        if self.factors.of_ratings:
            chance = sigmoid(self.logit(checks, logit))
            stars = StarsFromClicks(checks, chance)(chance)
            step, wanted = (predicted - stars)[rated], (checks.rating - stars)[rated]
            self.star_weight = np.clip(step @ wanted / (step @ step + 1e-9), 0, 1)
            self.range = np.nanmin(data.rating), np.nanmax(data.rating)
        self.factors.train(data.weight, SWEEPS[1])

    def logit(self, data: Data, logit: np.ndarray) -> np.ndarray:
        return logit + self.click_weight * np.nan_to_num(
            self.factors.predict(data) - np.polyval(self.line, logit)
        )

    def stars(self, data: Data, stars: np.ndarray) -> np.ndarray:
        if not self.star_weight:
            return stars
        return np.clip(
            stars + self.star_weight * np.nan_to_num(self.factors.predict(data) - stars), *self.range
        )


def _click_weight(extra: np.ndarray, logit: np.ndarray, data: Data) -> float:
    """The coefficient of `extra` in a logistic regression with the offset `logit`, which scikit-learn cannot take.

    It is shrunk by its own noise (James–Stein), and is never negative.
    """
    weight, information = 0.0, 1.0
    for _ in range(4):
        chance = sigmoid(logit + weight * extra)
        information = (data.weight * chance * (1 - chance)) @ np.square(extra) + extra.var() + 1e-9
        weight += ((data.weight * (data.clicked - chance)) @ extra - extra.var() * weight) / information
    return max(weight - 1 / (information * weight), 0) if weight > 0 else 0.0


class _RadialFeatures:
    """Columns whose inner products are a radial kernel over people, in which every source weighs the same."""

    def __init__(self, people: Block, width: float, seed: int) -> None:
        sources = sources_of(people)
        spread = np.bincount(sources, people.values.var(axis=0))
        self.scale = 1 / np.sqrt(2 * len(spread) * width * np.maximum(spread, 1e-3))[sources]
        self.map = Nystroem(people.values * self.scale, LANDMARKS, gamma=1, seed=seed)

    def added_to(self, data: Data) -> Data:
        people, width = data.people, len(data.people.columns)
        if not width:
            return data
        values = np.empty((len(people), width + len(self.map.sample)))
        values[:, :width] = people.values
        for at in range(0, len(people), ROWS_AT_ONCE):
            rows = slice(at, at + ROWS_AT_ONCE)
            values[rows, width:] = self.map(people.values[rows] * self.scale)
        return replace(
            data, people=Block(values, people.columns + (_RADIAL,) * len(self.map.sample), people.ids)
        )
