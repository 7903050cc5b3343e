"""What a model gains from personality, from each feature group, and from having met the person."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from adscore.answer import Answer, Result
from adscore.data import Schema, Study, as_list, open_study
from adscore.errors import InputError
from adscore.features.sources import available_groups
from adscore.metrics import AUCS
from adscore.models.catalogue import DEFAULT_MODEL, ModelChoice, model_name
from adscore.models.crossval import Predictor, Run, cross_validate
from adscore.models.data import MEASURED_ON
from adscore.models.scoring import (
    AUC_COLUMNS,
    GAIN_FORMATS,
    auc_columns,
    auc_estimates,
    auc_words,
    curves,
    gain,
    gain_words,
    leading_auc,
    verdict_of,
)
from adscore.presentation.tables import Readable, readable
from adscore.progress import Progress, silent
from adscore.stats.intervals import Estimate
from adscore.stats.many_tests import ALPHA, holm
from adscore.words import signed

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

UNDEFINED = Answer(
    "unclear",
    "Nothing can be compared.",
    "AUC needs several people, with both clicks and responses without one.",
)
LEAST_GAIN = 0.0005
"""A smaller gain in AUC would print as zero."""


@dataclass(frozen=True, eq=False, repr=False)
class Gains(Result):
    """What some features add to a model's AUCs.

    Args:
        answer: Whether they are shown to add anything.
        table: A row for each comparison, with its `gain`, `low`, `high`, `p` and `p_adjusted`.
    """

    answer: Answer
    table: pd.DataFrame

    def plot(self) -> "Figure":
        """Each gain with its interval."""
        from adscore.presentation.paper import gains

        names = self.table["metric"].map(AUCS)
        labels = self.table["group"] + ", " + names if "group" in self.table else names
        return gains(self.table.assign(label=labels), "label", "Gain in AUC")

    def readable(self) -> Readable:
        """The AUCs with and without the features."""
        return readable(self.table, formats=GAIN_FORMATS)


@dataclass(frozen=True, eq=False, repr=False)
class PersonalityGain(Gains):
    """A model's AUCs with and without the Big Five.

    Args:
        answer: Whether the traits are shown to raise an AUC.
        table: By `metric`: `without_b5`, `with_b5`, `gain`, `low`, `high`, `p` and `p_adjusted`.
        curves: `arm` (`with_b5`, `without_b5`), `curve` (`roc`, `pr`), `x` and `y`.
    """

    curves: pd.DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class NewAndKnown(Result):
    """A model's AUCs on new people and on known people.

    Args:
        answer: Whether the model is shown to rank better for people whom it knows.
        table: By `split` and `held_out`: `auc` and `auc_within`, with their intervals.
    """

    answer: Answer
    table: pd.DataFrame

    def plot(self) -> "Figure":
        """Both pairs of AUCs, with their intervals."""
        from adscore.presentation.models import aucs

        return aucs(self.table, "held_out")

    def readable(self) -> Readable:
        """Both pairs of AUCs."""
        return readable(self.table, ["held_out", *AUC_COLUMNS])


def personality_gain(
    study: Any,
    model: ModelChoice = DEFAULT_MODEL,
    split: str = "people",
    folds: int = 10,
    seed: int = 0,
    *,
    embedding: str = "words",
    predictor: Predictor | None = None,
    progress: Progress = silent,
    schema: Schema | None = None,
    **reading: Any,
) -> PersonalityGain:
    """Compare a model's AUCs with and without the Big Five.

    Args:
        study: A study, or what `load_study` reads.
        model: A model's name, or a scikit-learn classifier or pipeline.
        split: What is held out: `people`, `rows`, `ads` or `time`.
        folds: How many folds to make.
        seed: The seed of the folds and the model.
        embedding: How texts become vectors: `words` or `pretrained`.
        predictor: A source of cached predictions, which has its own folds, seed and embedding.
        progress: Called with the share that is done.
        schema: How the study is read.
        **reading: Fields of the schema.
    """
    study = open_study(study, schema, **reading)
    check_traits(study)
    runs: list[Run] = [(model, split, None), (model, split, groups_without(study, "personality"))]
    full, reduced = cross_validate(study, runs, folds, seed, embedding, predictor, progress)
    table = pd.DataFrame(_changes(auc_estimates(full), auc_estimates(reduced)))
    table = table.rename(columns={"without": "without_b5", "with": "with_b5"})
    table["p_adjusted"] = holm(table["p"])
    drawn = pd.concat({"with_b5": curves(full), "without_b5": curves(reduced)}, names=["arm"])
    answer = _personality_answer(table.dropna(), _subject(model, split))
    return PersonalityGain(answer, table, drawn.reset_index("arm").reset_index(drop=True))


def _personality_answer(table: pd.DataFrame, subject: str) -> Answer:
    if table.empty:
        return UNDEFINED
    words = {"yes": "improves", "no": "worsens", "unclear": "is not shown to change"}
    verdicts, claims, figures = [], [], []
    for _, row in table.iterrows():
        verdicts.append(verdict_of(row["gain"], row["p_adjusted"]))
        name = AUCS[row["metric"]]
        claims.append(f"{words[verdicts[-1]]} the {name}")
        figures.append(
            f"The {name} goes from {row['without_b5']:.3f} to {row['with_b5']:.3f} ({gain_words(row)})."
        )
    return Answer(
        "yes" if "yes" in verdicts else "no" if set(verdicts) == {"no"} else "unclear",
        f"For {subject}, personality {', and '.join(claims)}.",
        " ".join(figures),
    )


def feature_gains(
    study: Any,
    model: ModelChoice = DEFAULT_MODEL,
    split: str = "people",
    folds: int = 10,
    seed: int = 0,
    *,
    embedding: str = "words",
    predictor: Predictor | None = None,
    progress: Progress = silent,
    schema: Schema | None = None,
    **reading: Any,
) -> Gains:
    """Measure what each feature group adds to all the others, by fitting the model without it.

    The table has a row for each `group` and `metric`, with the AUC `without` and `with` the group.

    Args:
        study: A study, or what `load_study` reads.
        model: A model's name, or a scikit-learn classifier or pipeline.
        split: What is held out: `people`, `rows`, `ads` or `time`.
        folds: How many folds to make.
        seed: The seed of the folds and the model.
        embedding: How texts become vectors: `words` or `pretrained`.
        predictor: A source of cached predictions, which has its own folds, seed and embedding.
        progress: Called with the share that is done.
        schema: How the study is read.
        **reading: Fields of the schema.
    """
    study = open_study(study, schema, **reading)
    groups = available_groups(study)
    runs: list[Run] = [(model, split, None), *((model, split, groups_without(study, one)) for one in groups)]
    full, *reduced = map(
        auc_estimates, cross_validate(study, runs, folds, seed, embedding, predictor, progress)
    )
    table = pd.DataFrame(
        {"group": group, **row}
        for group, aucs in zip(groups, reduced, strict=True)
        for row in _changes(full, aucs)
    )
    table["p_adjusted"] = holm(table["p"])
    return Gains(_features_answer(table.dropna(), _subject(model, split)), table)


def _features_answer(table: pd.DataFrame, subject: str) -> Answer:
    if table.empty:
        return UNDEFINED
    shown = table[(table["p_adjusted"] < ALPHA) & (table["gain"] >= LEAST_GAIN)]
    if shown.empty:
        return Answer("unclear", f"For {subject}, no feature group is shown to add to the others.")
    best = shown.sort_values("gain", ascending=False).drop_duplicates("group")
    sizes = "; ".join(f"{row.group}, {signed(row.gain)} {AUCS[row.metric]}" for row in best.itertuples())
    headline = (
        f"For {subject}, the feature groups shown to add to the others are: {', '.join(best['group'])}."
    )
    return Answer("yes", headline, f"Their largest gains are: {sizes}.")


def new_and_known(
    study: Any,
    model: ModelChoice = DEFAULT_MODEL,
    folds: int = 10,
    seed: int = 0,
    *,
    features: Sequence[str] | None = None,
    embedding: str = "words",
    predictor: Predictor | None = None,
    progress: Progress = silent,
    schema: Schema | None = None,
    **reading: Any,
) -> NewAndKnown:
    """Compare a model on new people with the same model on people whose other responses it has seen.

    Args:
        study: A study, or what `load_study` reads.
        model: A model's name, or a scikit-learn classifier or pipeline.
        folds: How many folds to make.
        seed: The seed of the folds and the model.
        features: The feature groups to use. By default, all are used.
        embedding: How texts become vectors: `words` or `pretrained`.
        predictor: A source of cached predictions, which has its own folds, seed and embedding.
        progress: Called with the share that is done.
        schema: How the study is read.
        **reading: Fields of the schema.
    """
    study, splits = open_study(study, schema, **reading), ("people", "rows")
    groups = None if features is None else tuple(as_list(features))
    runs: list[Run] = [(model, split, groups) for split in splits]
    scored = cross_validate(study, runs, folds, seed, embedding, predictor, progress)
    (new, known), leading = map(auc_estimates, scored), leading_auc(scored[1])
    table = pd.DataFrame(
        {"split": split, "held_out": MEASURED_ON[split], **auc_columns(aucs)}
        for split, aucs in zip(splits, (new, known), strict=True)
    )
    change = gain(known[leading], new[leading])
    if pd.isna(change["low"]):
        return NewAndKnown(UNDEFINED, table)
    answer = Answer(
        verdict_of(change["gain"], change["p"]),
        f"The {model_name(model)} model has {auc_words(leading, float(new[leading].value))} on new people, and "
        f"{known[leading].value:.3f} on people it knows.",
        f"The difference is {gain_words(change)}. Only the first says how it will treat someone it has never met.",
    )
    return NewAndKnown(answer, table)


def check_traits(study: Study) -> None:
    """Refuse a study without personality scores."""
    if not study.traits:
        raise InputError(
            f"{study.name} has no Big Five traits to compare. Add columns such as `openness` to its people."
        )


def groups_without(study: Study, group: str) -> tuple[str, ...]:
    """All of a study's feature groups but one."""
    return tuple(other for other in available_groups(study) if other != group)


def _subject(model: ModelChoice, split: str) -> str:
    return f"{model_name(model)} on {MEASURED_ON[split]}"


def _changes(full: dict[str, Estimate], reduced: dict[str, Estimate]) -> list[dict[str, object]]:
    return [
        {
            "metric": name,
            "without": float(reduced[name].value),
            "with": float(full[name].value),
            **gain(full[name], reduced[name]),
        }
        for name in AUCS
    ]
