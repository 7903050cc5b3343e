"""A search over a model's settings and feature groups, judged on people who took no part in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import optuna
import pandas as pd

from adscore.answer import Answer, Result
from adscore.data import Schema, Study, open_study
from adscore.errors import InputError, check_whole
from adscore.features.sources import available_groups
from adscore.models.base import Setting
from adscore.models.catalogue import DEFAULT_MODEL, ModelChoice, new_model
from adscore.models.crossval import out_of_fold
from adscore.models.data import Prepared, check_outcomes
from adscore.models.folds import assign_folds, held_out_scores
from adscore.models.scoring import (
    auc_columns,
    auc_estimates,
    auc_words,
    gain,
    gain_words,
    leading_auc,
    verdict_of,
)
from adscore.presentation.tables import Readable, readable
from adscore.progress import Progress, silent

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

TEST_PARTS = 4
"""One person in this many is kept out of the search."""
MIN_PEOPLE = 8


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Result):
    """What a search tried and found. Pass `settings` and `features` to `predict` or `recommend`.

    Args:
        answer: Whether the tuned model is shown to beat the defaults on the test people.
        trials: `trial`, each setting, True or False for each feature group, `validation_auc` and `best`.
        settings: The best trial's settings.
        features: The best trial's feature groups.
        scores: On the test people: `choice` (`default`, `tuned`), and `auc` and `auc_within` with intervals.
        test_people: Those who took no part in the search, and so can still judge the tuned model fairly.
    """

    answer: Answer
    trials: pd.DataFrame
    settings: dict[str, float]
    features: tuple[str, ...]
    scores: pd.DataFrame
    test_people: tuple[str, ...]

    def plot(self) -> "Figure":
        """The AUCs of the default and the tuned model on the test people."""
        from adscore.presentation.models import aucs

        return aucs(self.scores, "choice")

    def readable(self) -> Readable:
        """Every trial."""
        return readable(self.trials)


def tune(
    study: Any,
    model: ModelChoice = DEFAULT_MODEL,
    trials: int = 20,
    seed: int = 0,
    *,
    folds: int = 3,
    embedding: str = "words",
    progress: Progress = silent,
    schema: Schema | None = None,
    **reading: Any,
) -> Tuning:
    """Search settings and feature groups on three quarters of the people, and score on the last quarter.

    The search maximises the AUC within a person or, where too few people have both outcomes, the pooled AUC. Its
    first trial is the model's defaults with every feature group.

    Args:
        study: A study, or what `load_study` reads.
        model: A model's name. For a scikit-learn classifier or pipeline, only feature groups are searched.
        trials: How many choices to try.
        seed: The seed of the search, the folds and the model.
        folds: How many folds validate each trial.
        embedding: How texts become vectors: `words` or `pretrained`.
        progress: Called with the share that is done.
        schema: How the study is read.
        **reading: Fields of the schema.
    """
    check_whole("trials", trials, 1)
    study, untuned = open_study(study, schema, **reading), new_model(model)
    check_outcomes(study)
    space, groups = untuned.SETTINGS, available_groups(study) if untuned.uses_features else []
    is_test = _test_rows(study, seed)
    training = replace(study, responses=study.responses[~is_test])
    tested = study.responses[is_test]
    leading = "auc" if "auc" in map(leading_auc, (training.responses, tested)) else "auc_within"
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=seed % 2**32, n_startup_trials=max(trials // 3, 2))
    search = optuna.create_study(direction="maximize", sampler=sampler)
    defaults = untuned.settings | dict.fromkeys(groups, True)
    search.enqueue_trial(defaults)
    for number in range(trials):
        progress(number / (trials + 1), f"Trial {number + 1} of {trials}")
        trial = search.ask()
        settings, features = _parts(_suggest(trial, space, groups), groups)
        table = out_of_fold(
            training, model, "people", folds, seed, features=features, embedding=embedding, settings=settings
        )
        search.tell(trial, float(auc_estimates(table)[leading].value))
    progress(trials / (trials + 1), "Scoring the people who were kept out")
    choices = {"default": _parts(defaults, groups), "tuned": _parts(search.best_params, groups)}
    aucs = {}
    for name, (settings, features) in choices.items():
        prepared, chosen = (
            Prepared(study, features=features, embedding=embedding),
            new_model(model, seed, settings),
        )
        score = held_out_scores(prepared, chosen, np.flatnonzero(~is_test), np.flatnonzero(is_test))
        aucs[name] = auc_estimates(tested.assign(score=score))
    progress(1.0, "Done")
    tried = pd.DataFrame(
        {
            "trial": t.number + 1,
            **t.params,
            "validation_auc": t.value,
            "best": t.number == search.best_trial.number,
        }
        for t in search.trials
    )
    scores = pd.DataFrame({"choice": name, **auc_columns(auc)} for name, auc in aucs.items())
    people = tuple(tested["person"].unique())
    answer = _answer(
        tried, scores, leading, gain(aucs["tuned"][leading], aucs["default"][leading]), len(people)
    )
    return Tuning(answer, tried, *choices["tuned"], scores, people)


def _test_rows(study: Study, seed: int) -> np.ndarray:
    count = study.responses["person"].nunique()
    if count < MIN_PEOPLE:
        raise InputError(
            f"Tuning needs responses from {MIN_PEOPLE} people or more; {study.name} has {count}."
        )
    is_test = assign_folds(Prepared(study, features=()).bare, TEST_PARTS, seed) == 0
    if any(study.responses["clicked"][side].nunique() < 2 for side in (is_test, ~is_test)):
        raise InputError(
            "Tuning needs clicks and responses without one, among both the training and the test people. "
            "Change the click rule or the seed, or add people."
        )
    return is_test


def _suggest(trial: optuna.Trial, space: Mapping[str, Setting], groups: Sequence[str]) -> dict[str, Any]:
    for name, (default, low, high) in space.items():
        if isinstance(default, int):
            trial.suggest_int(name, int(low), int(high), log=True)
        else:
            trial.suggest_float(name, low, high, log=True)
    for group in groups:
        trial.suggest_categorical(group, [True, False])
    return trial.params


def _parts(values: Mapping[str, Any], groups: Sequence[str]) -> tuple[dict[str, float], tuple[str, ...]]:
    """A trial's settings, and its feature groups."""
    settings = {name: value for name, value in values.items() if name not in groups}
    return settings, tuple(group for group in groups if values[group])


def _answer(
    tried: pd.DataFrame, scores: pd.DataFrame, leading: str, change: dict[str, float], people: int
) -> Answer:
    default, tuned = scores[leading]
    score = f"{auc_words(leading, tuned)} on {people} people who took no part in the search"
    if tried["best"].iloc[0]:
        return Answer("unclear", "No trial beat the default settings in validation.", f"They reach {score}.")
    verdict = verdict_of(change["gain"], change["p"])
    stands = {"yes": "better than", "no": "worse than", "unclear": "not shown to differ from"}[verdict]
    return Answer(
        verdict,
        f"The best of {len(tried)} trials is {stands} the default settings.",
        f"It scored {tried['validation_auc'].max():.3f} in validation, and {score}, where the defaults "
        f"scored {default:.3f} ({gain_words(change)}).",
    )
