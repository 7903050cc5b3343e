"""Cross-validation: every response is scored by a model that did not train on it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeVar

import numpy as np
import pandas as pd

from adscore.answer import Answer, ResultTable, Verdict
from adscore.data import Schema, Study, open_study
from adscore.errors import InputError, check_whole
from adscore.features.sources import choose_sources
from adscore.metrics import AUCS
from adscore.models.base import Model
from adscore.models.catalogue import DEFAULT_MODEL, ModelChoice, model_name, new_model
from adscore.models.data import MEASURED_ON, Data, Prepared, check_outcomes
from adscore.models.scoring import auc_estimates, curves, leading_auc
from adscore.parallel import in_parallel, one_blas_thread
from adscore.presentation.tables import Readable, readable
from adscore.progress import Progress, silent
from adscore.words import count

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Fold:
    """One split of a study, encoded by what its training side teaches.

    Args:
        number: Which fold it is, from 0.
        count: How many folds there are.
        train: The responses to fit on.
        test: The responses to score.
        train_rows: The positions of the training responses in `study.responses`.
        test_rows: The positions of the test responses.
    """

    number: int
    count: int
    train: Data
    test: Data
    train_rows: np.ndarray
    test_rows: np.ndarray


NewModel = Callable[[], Model]
"""Makes a model that has not been fitted."""
FoldScorer = Callable[[Fold, NewModel], Mapping[str, np.ndarray]]
"""Fits on a fold's training side, and returns `score` and any other columns for its test side."""


def held_out_with(data: Data) -> np.ndarray:
    """For each response, the number of the person, ad or row that it is held out with.

    Args:
        data: The responses. Under the `time` split they are all in the past, so single rows are held out.
    """
    return {"people": data.person, "ads": data.ad}.get(data.split, np.arange(len(data)))


def assign_folds(data: Data, folds: int, seed: int) -> np.ndarray:
    """Draw each response's fold, from 0. With fewer people, rows or ads than folds, each is its own fold.

    The draw ignores the outcomes, so a person's answers cannot move their own score.

    Args:
        data: The responses.
        folds: How many folds to make.
        seed: The seed of the draw.
    """
    # scikit-learn's GroupKFold took 55 times as long on 1M responses (benchmarks/plumbing.py).
    check_whole("folds", folds, 2)
    check_whole("seed", seed, 0)
    units = held_out_with(data)
    present = np.flatnonzero(np.bincount(units))
    if len(present) < 2:
        raise InputError(f"Holding out {data.split} needs responses for at least two {data.split}. Add more.")
    fold = np.zeros(present[-1] + 1, int)
    fold[present] = np.random.default_rng(seed).permutation(len(present)) % min(folds, len(present))
    return fold[units]


def _periods(study: Study, folds: int) -> np.ndarray:
    """Cut the responses into up to `folds` + 1 periods of about equal size. One without a time gets -1.

    scikit-learn's TimeSeriesSplit cuts by position, so it would train on responses from the moment it scores.
    """
    check_whole("folds", folds, 2)
    if "time" not in study.responses:
        raise InputError(
            f"The split 'time' needs the time of each response, and {study.name} has none. "
            "Add a `time` column to its responses, or choose another split."
        )
    moment, moments = pd.factorize(study.responses["time"], sort=True)
    if len(moments) < 2:
        raise InputError(f"The split 'time' needs two different times, and {study.name} has {len(moments)}.")
    sizes = np.bincount(moment[moment >= 0])
    middle = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    period = np.unique((middle * (folds + 1)).astype(int), return_inverse=True)[1]
    return np.where(moment >= 0, period[moment], -1)


def make_folds(prepared: Prepared, folds: int = 10, seed: int = 0) -> Iterator[Fold]:
    """Make the folds of a study, one at a time.

    Under the `time` split, a fold trains on all earlier periods, and no fold scores the first.

    Args:
        prepared: The study, with its split and features.
        folds: How many folds to make.
        seed: The seed that draws them.
    """
    return (make() for make in _fold_makers(prepared, folds, seed))


def _fold_makers(prepared: Prepared, folds: int, seed: int) -> list[Callable[[], Fold]]:
    by_time = prepared.bare.split == "time"
    check_whole("seed", seed, 0)
    fold_of = _periods(prepared.study, folds) - 1 if by_time else assign_folds(prepared.bare, folds, seed)
    total = int(fold_of.max()) + 1

    def make(number: int) -> Fold:
        trained = (fold_of >= -1) & (fold_of < number) if by_time else fold_of != number
        return _fold(prepared, number, total, np.flatnonzero(trained), np.flatnonzero(fold_of == number))

    return [partial(make, number) for number in range(total)]


def over_folds(
    work: Callable[[Fold], T],
    prepared: Prepared,
    folds: int,
    seed: int,
    progress: Progress,
    step: str,
    bytes_each: float,
) -> list[T]:
    """Do some work on each fold of a study, on every core."""
    makers = _fold_makers(prepared, folds, seed)

    def report(done: int) -> None:
        progress(done / len(makers), f"{step}, fold {done + 1} of {len(makers)}")

    return in_parallel(lambda make: work(make()), makers, report, bytes_each)


def _fold(prepared: Prepared, number: int, total: int, train_rows: np.ndarray, test_rows: np.ndarray) -> Fold:
    data, _ = prepared.encode(train_rows)
    return Fold(number, total, data.take(train_rows), data.take(test_rows), train_rows, test_rows)


def _fit_and_score(fold: Fold, new: NewModel) -> dict[str, np.ndarray]:
    return new().fit(fold.train).predict(fold.test)


def held_out_scores(
    prepared: Prepared, model: Model, train_rows: np.ndarray, test_rows: np.ndarray
) -> np.ndarray:
    """Fit a model on some of a study's responses, and return its click probabilities for others."""
    with one_blas_thread():
        fold = _fold(prepared, 0, 1, train_rows, test_rows)
        return model.fit(fold.train).probability(fold.test)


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
