"""The best ads for a person, with the reasons."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from adscore.checks import check_whole
from adscore.data.load import load_people
from adscore.data.study import Study
from adscore.errors import InputError
from adscore.features.block import STRANGER, Block
from adscore.features.encode import parse
from adscore.models.base import sigmoid
from adscore.models.catalogue import DEFAULT_MODEL, new_model
from adscore.models.data import Data, Prepared
from adscore.models.personas import Personas
from adscore.models.stars import Stars
from adscore.progress import Progress, silent
from adscore.stats.arrays import evenly_spaced

People: TypeAlias = str | Mapping[str, Any] | pd.DataFrame
"""The id of one of the study's people; or a persona, or a table of them, with any of the study's columns."""

COMPARISON_ADS = 60
"""A reason lifts an ad above this many others, spread evenly through the study's ads."""
MAX_REASONS = 3
MIN_LIFT = 0.05
"""The least rise in log-odds that counts as a reason."""
NO_REASON = "Nothing sets this ad apart from the others"


class Recommender:
    """A model fitted on a whole study. Ranking changes nothing in it, so visitors can share one."""

    def __init__(
        self,
        study: Study,
        model: str = DEFAULT_MODEL,
        seed: int = 0,
        *,
        features: Sequence[str] | None = None,
        embedding: str = "words",
        settings: Mapping[str, float] | None = None,
    ) -> None:
        check_whole("seed", seed, 0)
        self._study, self._embedding, self._personas = study, embedding, Personas(study)
        everything = np.arange(len(study.responses))
        with threadpool_limits(1, "blas"):
            data, self._encoder = Prepared(study, features=features, embedding=embedding).encode(everything)
            train = data.take(everything)
            self._model = new_model(model, seed, settings).fit(train)
        rated = np.isfinite(train.rating).any()
        self._known_stars = Stars(train, self._model.probability(train)) if rated else None
        self._ads, self._typical = data.ads, train.people.values.mean(axis=0)
        self._sources = np.array([column.source for column in data.people.columns], object)
        self._ids = pd.Index(study.people["person"])
        self._ad_table = study.ads.filter(["ad", "category", "format"]).reset_index(drop=True)

    def rank(
        self,
        people: People,
        k: int = 10,
        traits: Mapping[str, float] | None = None,
        progress: Progress = silent,
    ) -> pd.DataFrame:
        """Each person's top `k` ads, with `traits` in the place of their own.

        The columns are `person`, `rank`, `ad`, `category`, `format` and `stars` where the study has them,
        `probability`, `reasons`, and a `note` on anything in the description that could not be used.
        """
        check_whole("k", k, 1)
        changes, change_notes = self._personas.read(traits or {})
        described = self._describe(people)
        rankings: list[pd.DataFrame] = []
        for name, id_, cells, notes in described:
            progress(len(rankings) / len(described), "Ranking ads")
            ranking = self._rank_one(cells | changes, id_, k)
            ranking.insert(0, "person", name)
            rankings.append(ranking.assign(note=" ".join(notes + change_notes)))
        return pd.concat(rankings, ignore_index=True)

    def _describe(self, people: People) -> list[tuple[str, int, dict[str, Any], list[str]]]:
        """Each person's name, id in the study, usable cells and notes."""
        if isinstance(people, str):
            if people not in self._ids:
                raise InputError(
                    f"{self._study.name} has no person '{people}'. Give an id such as '{self._ids[0]}', "
                    "or describe someone new by their attributes."
                )
            at = self._ids.get_loc(people)
            return [(people, at, self._study.people.iloc[at].dropna().to_dict(), [])]
        if isinstance(people, Mapping):
            return [(str(people.get("person", "persona")), STRANGER, *self._personas.read(people))]
        if not isinstance(people, pd.DataFrame):
            raise InputError("Give a person's id, a dict that describes someone, or a table with a row each.")
        rows = load_people(people, self._study)[["person", *self._personas.columns]].to_dict("records")
        return [(row["person"], STRANGER, *self._personas.read(row)) for row in rows]

    def _rank_one(self, cells: dict[str, Any], id_: int, k: int) -> pd.DataFrame:
        sources = list(self._encoder.parts)
        table = {source.name: pd.Series([cells.get(source.name, np.nan)]) for source in sources}
        person = self._encoder(parse(table, sources, self._embedding), np.array([id_]))
        if id_ == STRANGER:
            unsaid = ~np.isin(self._sources, list(cells))
            person.values[0, unsaid] = self._typical[unsaid]
        probability = self._score(person, np.arange(len(self._ads)))[0]
        top = np.argsort(-probability, kind="stable")[:k]
        ranking = self._ad_table.iloc[top].assign(probability=probability[top])
        ranking.insert(0, "rank", np.arange(1, len(top) + 1))
        if self._known_stars:
            ranking["stars"] = (self._model.stars if id_ == STRANGER else self._known_stars)(probability[top])
        return ranking.assign(reasons=self._reasons(person, cells, top))

    def _score(self, people: Block, ads: np.ndarray) -> np.ndarray:
        """The probability for each of `people` (rows) and `ads` (columns)."""
        person, ad = np.divmod(np.arange(len(people) * len(ads)), len(ads))
        blank = np.full(len(person), np.nan)
        pairs = Data(people, self._ads.take(ads), person, ad, blank, blank, blank, "people")
        return self._model.probability(pairs).reshape(len(people), len(ads))

    def _reasons(self, person: Block, cells: dict[str, Any], top: np.ndarray) -> list[str]:
        """What lifts each top ad above others: each fact in turn is made typical, and the loss measured."""
        facts = [source for source in dict.fromkeys(self._sources) if source in cells]
        own, id_ = person.values[0], person.ids[0]
        without = [np.where(self._sources == source, self._typical, own) for source in facts]
        ids = np.array([id_] * (1 + len(facts)) + [STRANGER] * 2)
        variants = Block(np.array([own, *without, own, self._typical]), person.columns, ids)
        others = evenly_spaced(len(self._ads), COMPARISON_ADS)
        chance = self._score(variants, np.concatenate([top, others]))
        logit = np.log(chance / (1 - chance))
        edge = logit[:, : len(top)] - logit[:, len(top) :].mean(axis=1, keepdims=True)
        lifts = np.vstack([edge[0] - edge[1:-1], edge[-1]])
        points = 100 * (chance[0, : len(top)] - sigmoid(logit[0, : len(top)] - lifts))
        points[lifts < MIN_LIFT] = 0
        labels = [self._label(fact, cells[fact], own) for fact in facts]
        labels += ["their own past responses", "popular with most people"]
        return [_sentence(labels, of_ad) for of_ad in points.T]

    def _label(self, source: str, cell: Any, values: np.ndarray) -> str:
        name = source.replace("_", " ")
        if source in self._study.traits:
            return f"{'high' if values[self._sources == source].sum() > 0 else 'low'} {name}"
        if source in self._study.attributes:
            return f"{name} {cell:g}" if isinstance(cell, float) else f"{name} {cell}"
        return f"their {name}" + (" preferences" if source in self._study.preferences else "")


def _sentence(labels: list[str], points: np.ndarray) -> str:
    strongest = [
        at for at in np.argsort(-points, kind="stable")[:MAX_REASONS] if points[at] > points.max() / 5
    ]
    digits = int(np.clip(1 - np.floor(np.log10(max(points.max(), 1e-9))), 0, 4))
    text = "; ".join(f"{labels[at]} (+{points[at]:.{digits}f} points)" for at in strongest)
    return text[0].upper() + text[1:] if text else NO_REASON


def recommend(
    study: Study,
    people: People,
    k: int = 10,
    model: str = DEFAULT_MODEL,
    *,
    traits: Mapping[str, float] | None = None,
    seed: int = 0,
    features: Sequence[str] | None = None,
    embedding: str = "words",
    settings: Mapping[str, float] | None = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Fit a `Recommender` and return its `rank`. To rank more than once, keep the `Recommender`."""
    progress(0.0, f"Fitting {model}")
    fitted = Recommender(study, model, seed, features=features, embedding=embedding, settings=settings)
    return fitted.rank(people, k, traits, progress)
