"""Cross-validation: every response is scored by a model that did not train on it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np
import pandas as pd

from adscore.answer import Answer, ResultTable, Verdict
from adscore.data import Schema, Study, open_study
from adscore.features.sources import choose_sources
from adscore.metrics import AUCS
from adscore.models.base import Model
from adscore.models.catalogue import DEFAULT_MODEL, ModelChoice, model_name, new_model
from adscore.models.data import MEASURED_ON, Prepared, check_outcomes
from adscore.models.folds import Fold, over_folds
from adscore.models.scoring import auc_estimates, curves, leading_auc
from adscore.presentation.tables import Readable, readable
from adscore.progress import Progress, silent
from adscore.words import count

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

NewModel = Callable[[], Model]
"""Makes a model that has not been fitted."""
FoldScorer = Callable[[Fold, NewModel], Mapping[str, np.ndarray]]
"""Fits on a fold's training side, and returns `score` and any other columns for its test side."""


def _fit_and_score(fold: Fold, new: NewModel) -> dict[str, np.ndarray]:
    return new().fit(fold.train).predict(fold.test)


class Predictions(ResultTable):
    """A table of held-out predictions. Its answer says whether the scores rank clicks better than chance.

    `attrs["origin"]` names the model and what was held out, and `attrs["held_out"]` is True.

    Args:
        table: The predictions, with their `attrs`.
    """

    _metadata: ClassVar[list[str]] = []

    def __init__(self, table: pd.DataFrame) -> None:
        pd.DataFrame.__init__(self, table)
        self.attrs = table.attrs

    @property
    def answer(self) -> Answer:  # type: ignore[override]
        """The conclusion. It is worked out when it is read, since most tables go straight to an audit."""
        aucs, leading = auc_estimates(self), leading_auc(self)
        low, high = aucs[leading].interval(limits=(0, 1))
        origin, notes = self.attrs["origin"], tuple(self.attrs["notes"])
        if np.isnan(low):
            return Answer("unclear", "There are too few clicks or people to judge the scores.", origin, notes)
        verdict: Verdict = "yes" if low > 0.5 else "no" if high < 0.5 else "unclear"
        ranks = {"yes": "rank clicks better", "no": "rank clicks worse"}.get(
            verdict, "are not shown to rank clicks better"
        )
        detail = f"The {AUCS[leading]} is {aucs[leading].value:.3f} (95% interval by person {low:.3f} to {high:.3f})"
        if leading != "auc":
            detail += f", and the pooled AUC is {aucs['auc'].value:.3f}"
        return Answer(verdict, f"The scores {ranks} than chance.", f"{detail}. {origin}", notes)

    def figure(self) -> "Figure":
        """The ROC curve."""
        from adscore.presentation.models import roc

        return roc(curves(self))

    def readable(self) -> Readable:
        """Each response with its predictions."""
        return readable(self, ["person", "ad", "category", "clicked", "score", "rating", "stars", "fold"])


def out_of_fold(
    study: Any,
    model: ModelChoice = DEFAULT_MODEL,
    split: str = "people",
    folds: int = 10,
    seed: int = 0,
    *,
    features: Sequence[str] | None = None,
    drop: Sequence[str] = (),
    embedding: str = "words",
    settings: Mapping[str, float] | None = None,
    scorer: FoldScorer = _fit_and_score,
    progress: Progress = silent,
    schema: Schema | None = None,
    **reading: Any,
) -> Predictions:
    """Score each response with a model that did not train on it.

    The table's index is each response's position in `study.responses`. The `time` split leaves some out.

    Args:
        study: A study, or what `load_study` reads.
        model: A name in MODELS, a scikit-learn classifier or pipeline, or a `Model`.
        split: What is held out: `people`, `rows`, `ads` or `time`.
        folds: How many folds to make.
        seed: The seed of the folds and the model.
        features: The feature groups to use. By default, all are used.
        drop: Columns to leave out of those groups.
        embedding: How texts become vectors: `words` or `pretrained`.
        settings: Values for some of the model's settings.
        scorer: What to do with each fold, in the place of fitting and scoring the plain model. Several folds
            may run at once.
        progress: Called with the share that is done.
        schema: How the study is read.
        **reading: Fields of the schema.
    """
    study = open_study(study, schema, **reading)
    new, name = partial(new_model, model, seed, settings), model_name(model)
    unfitted = new()  # A bad model or setting is refused before any work.
    check_outcomes(study)
    if not unfitted.uses_features and scorer is _fit_and_score:  # They are checked, but need no encoding.
        choose_sources(study, features, drop)
        features = ()
    prepared = Prepared(study, split, features, drop, embedding)

    def score(fold: Fold) -> tuple[np.ndarray, Mapping[str, np.ndarray]]:
        return fold.test_rows, {**scorer(fold, new), "fold": np.full(len(fold.test), fold.number)}

    parts = over_folds(
        score, prepared, folds, seed, progress, f"Fitting {name}", unfitted.bytes_to_fit(prepared)
    )
    columns: dict[str, np.ndarray] = {}
    scored = np.zeros(len(study.responses), bool)
    for rows, found in parts:
        scored[rows] = True
        for column, values in found.items():
            if column not in columns:
                columns[column] = np.zeros(len(scored), values.dtype)
            columns[column][rows] = values
    progress(1.0, f"Fitted {name}")
    table = predictions_table(study, columns)
    if not scored.all():
        table = table[scored]
    whose = f"adscore's {'tuned ' * bool(settings)}{name} model" if isinstance(model, str) else f"your {name}"
    table.attrs |= {
        "origin": f"The scores are those of {whose} on {MEASURED_ON[split]}, held out in {count(len(parts), 'fold')}.",
        "held_out": True,
        "notes": _unscored_notes(study, scored),
    }
    return Predictions(table)


def _unscored_notes(study: Study, scored: np.ndarray) -> tuple[str, ...]:
    if scored.all():
        return ()
    untimed = int(study.responses["time"].isna().sum())
    first = count(int((~scored).sum()) - untimed, "response")
    notes = [f"The first period ({first}) has no past to learn from, so it is trained on and not scored."]
    if untimed:
        notes.append(f"Responses without a time are left out: {untimed:,}.")
    return tuple(notes)


def predictions_table(study: Study, columns: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Join the responses with their ad's category and format, some columns, and their person's attributes.

    An attribute that shares its name with another column gets the prefix `person_`.

    Args:
        study: The study.
        columns: Arrays with a value for each response, such as `score`.
    """
    responses = study.responses.reset_index(drop=True)
    ads = study.ads.filter(["category", "format"]).take(study.ad_rows).set_axis(responses.index)
    table = pd.concat([responses[["person", "ad"]], ads], axis=1)
    table = table.assign(clicked=responses["clicked"], **columns, **responses.filter(["rating", "time"]))
    if not study.has_ratings:
        table = table.drop(columns="stars", errors="ignore")
    people = study.people[[*study.attributes, *study.traits]].take(study.person_rows).set_axis(table.index)
    table = pd.concat([table, people.rename(columns={name: f"person_{name}" for name in table})], axis=1)
    table.attrs = study.attrs
    return table


class Predictor(Protocol):
    """A source of out-of-fold tables, such as a cached `out_of_fold`. `features=None` means all."""

    def __call__(
        self, *, model: ModelChoice, split: str, features: tuple[str, ...] | None
    ) -> pd.DataFrame: ...


Run = tuple[ModelChoice, str, tuple[str, ...] | None]
"""A model, a split and the feature groups."""


def cross_validate(
    study: Study,
    runs: Sequence[Run],
    folds: int,
    seed: int,
    embedding: str,
    predictor: Predictor | None,
    progress: Progress,
) -> list[pd.DataFrame]:
    """The out-of-fold scores of each run, from `predictor` if there is one."""
    tables: list[pd.DataFrame] = []

    def report(share: float, step: str) -> None:
        progress((len(tables) + share) / len(runs), step)

    for model, split, features in runs:
        report(0, f"Fitting {model_name(model)}")
        if predictor:
            table = predictor(model=model, split=split, features=features)
        else:
            table = out_of_fold(
                study, model, split, folds, seed, features=features, embedding=embedding, progress=report
            )
        tables.append(table.filter(["person", "clicked", "score", "stars", "rating", "fold"]))
    progress(1.0, "Done")
    return tables
