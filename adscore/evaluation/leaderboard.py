"""Models side by side, on the same held-out responses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from adscore import metrics
from adscore.answer import Answer, Result
from adscore.data import Schema, as_list, open_study
from adscore.errors import InputError, check_choice, check_whole
from adscore.fairness.calibration import calibration_curves
from adscore.models.catalogue import MODELS, ModelChoice, model_name, new_model
from adscore.models.crossval import Predictor, cross_validate
from adscore.models.data import MEASURED_ON, SPLITS
from adscore.models.scoring import (
    auc_columns,
    auc_estimates,
    auc_words,
    gain,
    gain_words,
    leading_auc,
    person_folds,
    verdict_of,
)
from adscore.parallel import in_parallel
from adscore.presentation.tables import Readable, readable
from adscore.progress import Progress, silent
from adscore.stats.arrays import defined_mean
from adscore.stats.many_tests import holm

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

BASELINE = "popularity"
CALIBRATION_BINS = 10
NOTABLE_POOLING = 0.03
"""A note appears when pooling the folds costs more AUC than this."""


@dataclass(frozen=True, eq=False, repr=False)
class Leaderboard(Result):
    """Which model recommends best.

    Args:
        answer: Whether the best model is shown to beat ad popularity.
        table: A row for each model, with the best AUC within a person first. `gain`, `low`, `high` and `p` set
            that AUC against popularity's, with `p` adjusted for the number of models. Where too few people have
            both outcomes, the pooled AUC takes its place.
        calibration: For each `model` and tenth of its scores: `predicted`, `observed`, `low`, `high`, `rows`.
    """

    answer: Answer
    table: pd.DataFrame
    calibration: pd.DataFrame

    @property
    def notes(self) -> tuple[str, ...]:
        """The answer's notes."""
        return self.answer.notes

    def plot(self) -> "Figure":
        """Each model's two AUCs, with their intervals."""
        from adscore.presentation.models import aucs

        return aucs(self.table, "model")

    def readable(self) -> Readable:
        """Each model's main measures."""
        columns = ["model", "auc_within", "precision_at_k", "ndcg_at_k", "auc", "log_loss", "rmse", "mae"]
        return readable(self.table.dropna(axis=1, how="all"), columns)


def leaderboard(
    study: Any,
    models: ModelChoice | Sequence[ModelChoice] | Mapping[str, ModelChoice] = tuple(MODELS),
    split: str = "people",
    k: int = 10,
    folds: int = 10,
    seed: int = 0,
    *,
    features: Sequence[str] | None = None,
    embedding: str = "words",
    predictor: Predictor | None = None,
    progress: Progress = silent,
    schema: Schema | None = None,
    **reading: Any,
) -> Leaderboard:
    """Cross-validate several models on the same folds, and set each against ad popularity.

    Args:
        study: A study, or what `load_study` reads.
        models: Models' names and scikit-learn classifiers or pipelines. A dict gives them names of your own.
        split: What is held out: `people`, `rows`, `ads` or `time`.
        k: How many of each person's top ads the ranking metrics look at.
        folds: How many folds to make.
        seed: The seed of the folds and the models.
        features: The feature groups to use. By default, all are used.
        embedding: How texts become vectors: `words` or `pretrained`.
        predictor: A source of cached predictions, which has its own folds, seed and embedding.
        progress: Called with the share that is done.
        schema: How the study is read.
        **reading: Fields of the schema.
    """
    named = _by_name(models)
    check_choice("split", split, SPLITS)
    check_whole("k", k, 1)
    study = open_study(study, schema, **reading)
    groups = None if features is None else tuple(as_list(features))
    fitted = list(dict.fromkeys([*named.values(), BASELINE]))
    scored = cross_validate(
        study, [(model, split, groups) for model in fitted], folds, seed, embedding, predictor, progress
    )
    measured = in_parallel(
        lambda one: (auc_estimates(one), _other_measures(one, k), _calibration(one)), scored
    )
    aucs, others, curves = (dict(zip(fitted, part, strict=True)) for part in zip(*measured, strict=True))
    leading = leading_auc(scored[0])
    table = pd.DataFrame(
        {
            "model": name,
            **auc_columns(aucs[model]),
            **others[model],
            **gain(aucs[model][leading], aucs[BASELINE][leading]),
        }
        for name, model in named.items()
    )
    rivals = np.array([model != BASELINE for model in named.values()])
    table.loc[rivals, "p"] = holm(table.loc[rivals, "p"])
    table = table.sort_values(leading, ascending=False, kind="stable")
    answer = _answer(table, split, leading, is_rival=rivals[table.index[0]])
    calibration = pd.concat({name: curves[model] for name, model in named.items()}, names=["model"])
    return Leaderboard(
        answer, table.reset_index(drop=True), calibration.reset_index("model").reset_index(drop=True)
    )


def _by_name(models: Any) -> dict[str, ModelChoice]:
    """The models, checked, each under a name of its own."""
    if isinstance(models, Mapping):
        named = {str(name): model for name, model in models.items()}
    else:
        several = pd.api.types.is_list_like(models) and not hasattr(models, "fit")
        named, names = {}, []
        for model in dict.fromkeys(models if several else [models]):
            names.append(name := model_name(model))
            named[f"{name} {names.count(name)}" if name in named else name] = model
    if not named:
        raise InputError(f"Name a model for the leaderboard. Choose from: {', '.join(MODELS)}.")
    for model in named.values():
        new_model(model)
    return named


def _other_measures(table: pd.DataFrame, k: int) -> dict[str, float]:
    person, fold = pd.factorize(table["person"])[0], table["fold"].to_numpy()
    clicked, score = table["clicked"].to_numpy(float), table["score"].to_numpy(float)
    rated = table.reindex(columns=["rating", "stars"]).dropna()
    return {
        "log_loss": metrics.log_loss(clicked, score),
        "precision_at_k": float(defined_mean(metrics.precision_at_k(clicked, score, k, groups=person))),
        "ndcg_at_k": float(defined_mean(metrics.ndcg_at_k(clicked, score, k, groups=person))),
        "rmse": metrics.rmse(rated["rating"], rated["stars"]) if len(rated) else np.nan,
        "mae": metrics.mae(rated["rating"], rated["stars"]) if len(rated) else np.nan,
        "auc_same_fold": float(defined_mean(metrics.auc(clicked, score, groups=fold))),
        "auc_within_same_fold": float(
            defined_mean(metrics.auc(clicked, score, groups=person_folds(table, person)))
        ),
    }


def _calibration(table: pd.DataFrame) -> pd.DataFrame:
    everyone = table[["person", "clicked", "score"]].assign(group="all")
    tenths = calibration_curves(everyone, "group", CALIBRATION_BINS)
    tenths = tenths.rename(columns={"observed_low": "low", "observed_high": "high"})
    return tenths[["predicted", "observed", "low", "high", "rows"]]


def _answer(table: pd.DataFrame, split: str, leading: str, is_rival: bool) -> Answer:
    best, notes = table.iloc[0], (SPLITS[split], *_pooling_note(table))
    if pd.isna(best["auc"]):
        return Answer(
            "unclear", "The models cannot be ranked: the scored responses all have one outcome.", "", notes
        )
    headline = (
        f"On {MEASURED_ON[split]}, {best['model']} ranks best, with {auc_words(leading, best[leading])}."
    )
    if leading == "auc":
        notes += ("Too few people have both outcomes in one fold to compare the order of each person's ads.",)
    if not is_rival:
        return Answer("unclear", headline, "", notes)
    verdict = verdict_of(best["gain"], best["p"])
    stands = {"yes": "beats", "no": "is worse than", "unclear": "is not shown to differ from"}[verdict]
    allowing = (
        ", allowing for the models tried" if verdict == "unclear" and best["low"] * best["high"] > 0 else ""
    )
    return Answer(verdict, headline, f"It {stands} ad popularity{allowing} ({gain_words(best)}).", notes)


def _pooling_note(table: pd.DataFrame) -> list[str]:
    lost = (table["auc_same_fold"] - table["auc"]).max()
    if not lost > NOTABLE_POOLING:
        return []
    return [
        "Each fold is scored by its own fitted model, and their scores are not quite on one scale. Comparing "
        f"scores across folds costs up to {lost:.2f} of pooled AUC here. The same-fold AUC, "
        "and the AUC within a person, are free of that."
    ]
