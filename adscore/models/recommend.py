"""The best ads for a person, with the reasons."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import mode
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from adscore.answer import Answer, ResultTable
from adscore.data import TRAITS, Schema, load_people, open_study
from adscore.errors import InputError, check_whole
from adscore.features.block import STRANGER, Block
from adscore.features.encode import parse
from adscore.models.base import Model
from adscore.models.catalogue import DEFAULT_MODEL, ModelChoice, model_name, new_model
from adscore.models.data import Data, Prepared, check_outcomes
from adscore.models.personas import Personas
from adscore.parallel import one_blas_thread
from adscore.presentation.tables import Readable, readable
from adscore.progress import Progress, silent
from adscore.stats.arrays import evenly_spaced
from adscore.stats.logistic import sigmoid
from adscore.words import count, percent

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

People: TypeAlias = str | Mapping[str, Any] | pd.DataFrame
"""The id of one of the study's people; or a persona, or a table of them, with any of the study's columns."""

COMPARISON_ADS = 60
"""A reason lifts an ad above this many others, spread evenly through the study's ads."""
BATCH_PAIRS = 500_000
"""About this many pairs of a person and an ad are scored at once."""
MAX_REASONS = 3
MIN_LIFT = 0.05
"""The least rise in log-odds that counts as a reason."""
NO_REASON = "Nothing sets this ad apart from the others"


class _Described(NamedTuple):
    name: str
    id: int
    """In the study, or STRANGER."""
    cells: dict[str, Any]
    notes: list[str]


class Recommendations(ResultTable):
    """Each person's top ads. A ranking tests no claim, so the answer's verdict is always `unclear`.

    The columns are `person`, `rank`, `ad`, `category`, `format` and `stars` where the study has them,
    `probability`, `reasons`, whether the person has already `answered` the ad, and a `note` on anything in the
    description that could not be used.

    Args:
        table: The rankings.
        answer: The best ad, in words.
    """

    def figure(self) -> "Figure":
        """The first person's top ads, with the reasons."""
        from adscore.presentation.models import top_ads

        return top_ads(self[self["person"] == self["person"].iloc[0]])

    def readable(self) -> Readable:
        """The ads in order, with the reasons."""
        answered = ["answered"] if self["answered"].any() else []
        return readable(
            self, ["person", "rank", "ad", "category", "probability", "stars", *answered, "reasons"]
        )


class Recommender:
    """A model that is fitted on a whole study, and can then rank ads many times, from any thread.

    It is fitted when it first ranks: once for new people, and once for the study's own people, whose past
    responses it then uses.

    Args:
        study: A study, or what `load_study` reads.
        model: A model's name, or a scikit-learn classifier or pipeline.
        seed: The seed of the model.
        features: The feature groups to use. By default, all are used.
        embedding: How texts become vectors: `words` or `pretrained`.
        settings: Values for some of the model's settings.
        schema: How the study is read.
        **reading: Fields of the schema.
    """

    def __init__(
        self,
        study: Any,
        model: ModelChoice = DEFAULT_MODEL,
        seed: int = 0,
        *,
        features: Sequence[str] | None = None,
        embedding: str = "words",
        settings: Mapping[str, float] | None = None,
        schema: Schema | None = None,
        **reading: Any,
    ) -> None:
        check_whole("seed", seed, 0)
        study = open_study(study, schema, **reading)
        self._unfitted, self._name = new_model(model, seed, settings), model_name(model)
        check_outcomes(study)
        self._study, self._embedding, self._personas = study, embedding, Personas(study)
        self._fitted: dict[str, Model] = {}
        everything = np.arange(len(study.responses))
        with one_blas_thread():
            data, self._encoder = Prepared(study, features=features, embedding=embedding).encode(everything)
        self._train, self._ads = data.take(everything), data.ads
        self._typical = self._train.people.values.mean(axis=0)
        self._typical_cells = {name: _typical(cells) for name, cells in self._train.people.cells.items()}
        self._sources = np.array([column.source for column in data.people.columns], object)
        self._attributes = study.attributes
        self._facts = list(dict.fromkeys(self._sources))
        self._ids = pd.Index(study.people["person"])
        self._ad_table = study.ads.filter(["ad", "category", "format"]).reset_index(drop=True)

    def rank(
        self,
        people: People,
        k: int = 10,
        traits: Mapping[str, float] | None = None,
        progress: Progress = silent,
        *,
        include_answered: bool = False,
    ) -> Recommendations:
        """Find each person's top ads.

        Args:
            people: The id of one of the study's people, a dict that describes someone new, or a table of them.
            k: How many ads each person gets.
            traits: Trait scores to use in the place of their own.
            progress: Called with the share that is done.
            include_answered: Whether ads that a person has answered compete with the rest. Otherwise they only
                fill places that are left over.
        """
        check_whole("k", k, 1)
        changes, change_notes = self._personas.read(traits or {})
        described = self._describe(people)
        described = [
            one._replace(cells=one.cells | changes, notes=one.notes + change_notes) for one in described
        ]
        progress(0.0, f"Fitting {self._name}")
        model = self._model("rows" if isinstance(people, str) else "people")
        rankings, step = [], max(BATCH_PAIRS // (len(self._ads) + len(self._facts) * (k + COMPARISON_ADS)), 1)
        for start in range(0, len(described), step):
            progress(start / len(described), "Ranking ads")
            rankings.append(self._rank(model, described[start : start + step], k, include_answered))
        table = pd.concat(rankings, ignore_index=True)
        return Recommendations(table, _answer(table, self._name))

    def _model(self, split: str) -> Model:
        """The model for new people (`people`) or known ones (`rows`). Two threads would fit the same one."""
        if split not in self._fitted:
            with one_blas_thread():
                model = new_model(self._unfitted, self._unfitted.seed)
                self._fitted[split] = model.fit(replace(self._train, split=split))
        return self._fitted[split]

    def _describe(self, people: People) -> list[_Described]:
        if isinstance(people, str):
            if people not in self._ids:
                raise InputError(
                    f"{self._study.name} has no person '{people}'. Give an id such as '{self._ids[0]}', "
                    "or describe someone new by their attributes."
                )
            at = self._ids.get_loc(people)
            return [_Described(people, at, self._study.people.iloc[at].dropna().to_dict(), [])]
        if isinstance(people, Mapping):
            return [_Described(str(people.get("person", "persona")), STRANGER, *self._personas.read(people))]
        if not isinstance(people, pd.DataFrame):
            raise InputError("Give a person's id, a dict that describes someone, or a table with a row each.")
        rows = load_people(people, self._study)[["person", *self._personas.columns]].to_dict("records")
        return [_Described(row["person"], STRANGER, *self._personas.read(row)) for row in rows]

    def _rank(
        self, model: Model, described: Sequence[_Described], k: int, include_answered: bool
    ) -> pd.DataFrame:
        people, ads = self._encoded(described), len(self._ads)
        predicted = model.predict(self._pairs(people, np.tile(np.arange(ads), (len(people), 1))))
        answered = self._answered(people)
        top = np.lexsort((-predicted["score"].reshape(-1, ads), answered & (not include_answered)))[:, :k]
        person, place = np.indices(top.shape).reshape(2, -1)
        pair = person * ads + top.ravel()
        ranking = self._ad_table.iloc[top.ravel()].assign(probability=predicted["score"][pair])
        ranking.insert(0, "rank", place + 1)
        ranking.insert(0, "person", [described[at].name for at in person])
        if np.isfinite(predicted["stars"]).any():
            ranking["stars"] = predicted["stars"][pair]
        notes = [
            " ".join(one.notes + ([] if include_answered else _on_answered(one.name, row, k)))
            for one, row in zip(described, answered, strict=True)
        ]
        return ranking.assign(
            reasons=self._reasons(model, people, described, top),
            note=[notes[at] for at in person],
            answered=answered.ravel()[pair],
        )

    def _answered(self, people: Block) -> np.ndarray:
        """Whether each person has responded to each ad, as people × ads."""
        answered = np.zeros((len(people), len(self._ads)), bool)
        for row in np.flatnonzero(people.ids != STRANGER):
            answered[row, self._study.ad_rows[self._study.person_rows == people.ids[row]]] = True
        return answered

    def _encoded(self, described: Sequence[_Described]) -> Block:
        """People's features. What is not said of a stranger is taken to be typical."""
        sources = list(self._encoder.parts)
        table = {s.name: pd.Series([one.cells.get(s.name, np.nan) for one in described]) for s in sources}
        people = self._encoder(
            parse(table, sources, self._embedding), np.array([one.id for one in described])
        )
        cells = {name: typical.repeat(len(people)) for name, typical in self._typical_cells.items()}
        for row, one in enumerate(described):
            for name in {"person", *table} & one.cells.keys():
                cells[name][row] = one.cells[name]
            if one.id == STRANGER:
                unsaid = [source not in one.cells for source in self._sources]
                people.values[row, unsaid] = self._typical[unsaid]
        return replace(people, cells=cells)

    def _pairs(self, people: Block, ads: np.ndarray) -> Data:
        """Each of `people` paired with each ad in their row of `ads`."""
        person, blank = np.arange(len(people)).repeat(ads.shape[1]), np.full(ads.size, np.nan)
        return Data(people, self._ads, person, ads.ravel(), blank, blank, blank, "people")

    def _variants(self, people: Block) -> Block:
        """Each person as they are, with each fact in turn made typical, as a stranger, and as a typical one."""
        hidden = [[], *([fact] for fact in self._facts), [], self._facts]
        is_hidden = np.array([[source in facts for source in self._sources] for facts in hidden], bool)
        values = np.where(is_hidden, self._typical, people.values[:, None])
        ids = np.where(np.arange(len(hidden)) <= len(self._facts), people.ids[:, None], STRANGER)
        cells = {
            name: np.where(
                [name in facts for facts in hidden], self._typical_cells[name], own[:, None]
            ).ravel()
            for name, own in people.cells.items()
        }
        return Block(values.reshape(ids.size, -1), people.columns, ids.ravel(), cells)

    def _reasons(
        self, model: Model, people: Block, described: Sequence[_Described], top: np.ndarray
    ) -> list[str]:
        """What lifts each top ad above others: each fact in turn is made typical, and the loss measured."""
        variants = self._variants(people)
        others, k = evenly_spaced(len(self._ads), COMPARISON_ADS), top.shape[1]
        ads = np.hstack([top, np.tile(others, (len(top), 1))])
        pairs = self._pairs(variants, ads.repeat(len(variants) // len(people), axis=0))
        chance = model.probability(pairs).reshape(len(people), -1, ads.shape[1])
        logit = np.log(chance / (1 - chance))
        edge = logit[..., :k] - logit[..., k:].mean(axis=-1, keepdims=True)
        lifts = np.hstack([edge[:, :1] - edge[:, 1:-1], edge[:, -1:]])
        points = 100 * (chance[:, :1, :k] - sigmoid(logit[:, :1, :k] - lifts)) * (lifts >= MIN_LIFT)

        sentences = []
        for one, own, found in zip(described, people.values, points, strict=True):
            said = [at for at, fact in enumerate(self._facts) if fact in one.cells]
            labels = [self._label(self._facts[at], one.cells[self._facts[at]], own) for at in said]
            labels += ["their own past responses", "popular with most people"]
            sentences += [_sentence(labels, of_ad) for of_ad in found[[*said, -2, -1]].T]
        return sentences

    def _label(self, source: str, cell: Any, values: np.ndarray) -> str:
        name = source.replace("_", " ")
        if source in TRAITS:
            return f"{'high' if values[self._sources == source].sum() > 0 else 'low'} {name}"
        if source in self._attributes:
            return f"{name} {cell:g}" if isinstance(cell, float) else f"{name} {cell}"
        return f"their listed {name}" if source in self._study.preferences else f"their {name}"


def _on_answered(name: str, answered: np.ndarray, k: int) -> list[str]:
    """A note on what became of the ads that a person has answered."""
    if answered.all():
        return [f"Person {name} has answered every ad, so these are ads to show again."]
    if (new := int((~answered).sum())) < min(k, len(answered)):
        return [
            f"Person {name} has answered all but {count(new, 'ad')}, so the places after that go to ads to show again."
        ]
    left_out = count(int(answered.sum()), "ad")
    return (
        [f"This leaves out the {left_out} that person {name} has already answered."] if answered.any() else []
    )


def _sentence(labels: list[str], points: np.ndarray) -> str:
    strongest = [
        at for at in np.argsort(-points, kind="stable")[:MAX_REASONS] if points[at] > points.max() / 5
    ]
    digits = int(np.clip(1 - np.floor(np.log10(max(points.max(), 1e-9))), 0, 4))
    text = "; ".join(f"{labels[at]} (+{points[at]:.{digits}f} points)" for at in strongest)
    return text[0].upper() + text[1:] if text else NO_REASON


def _typical(cells: np.ndarray) -> np.ndarray:
    """A column's median, or its commonest value, as an array of one."""
    known = cells[pd.notna(cells)]
    if not len(known):
        return cells[:1]
    return np.array([mode(known) if cells.dtype == object else np.median(known)], cells.dtype)


def _answer(table: pd.DataFrame, model: str) -> Answer:
    best, notes = table[table["rank"] == 1], tuple(filter(None, table["note"].unique()))
    if len(best) == 1:
        ad = best.iloc[0]
        headline = (
            f"For {ad['person']}, {model} ranks ad {ad['ad']} first, "
            f"with a chance of a click of {percent(ad['probability'])}."
        )
        return Answer("unclear", headline, f"{ad['reasons']}.", notes)
    firsts = best["ad"].value_counts()
    return Answer(
        "unclear",
        f"For {count(len(best), 'person', 'people')}, {model} ranks {count(len(firsts), 'different ad')} first.",
        f"The commonest is {firsts.index[0]}, for {firsts.iloc[0]:,} of them.",
        notes,
    )


def recommend(
    study: Any,
    people: People,
    k: int = 10,
    model: ModelChoice = DEFAULT_MODEL,
    *,
    traits: Mapping[str, float] | None = None,
    include_answered: bool = False,
    seed: int = 0,
    features: Sequence[str] | None = None,
    embedding: str = "words",
    settings: Mapping[str, float] | None = None,
    progress: Progress = silent,
    schema: Schema | None = None,
    **reading: Any,
) -> Recommendations:
    """Fit a model on a whole study, and find each person's top ads. To rank again, keep a `Recommender`.

    Args:
        study: A study, or what `load_study` reads.
        people: The id of one of the study's people, a dict that describes someone new, or a table of them.
        k: How many ads each person gets.
        model: A model's name, or a scikit-learn classifier or pipeline.
        traits: Trait scores to use in the place of their own.
        include_answered: Whether ads that a person has answered compete with the rest. Otherwise they only fill
            places that are left over.
        seed: The seed of the model.
        features: The feature groups to use. By default, all are used.
        embedding: How texts become vectors: `words` or `pretrained`.
        settings: Values for some of the model's settings.
        progress: Called with the share that is done.
        schema: How the study is read.
        **reading: Fields of the schema.
    """
    study = open_study(study, schema, **reading)
    recommender = Recommender(study, model, seed, features=features, embedding=embedding, settings=settings)
    return recommender.rank(people, k, traits, progress, include_answered=include_answered)
