"""What a model gains from personality, from each feature group, and from having met the person."""

from dataclasses import dataclass

import pandas as pd

from adscore.data.study import Study
from adscore.errors import InputError
from adscore.features.sources import available_groups
from adscore.models.catalogue import DEFAULT_MODEL
from adscore.models.scoring import (
    AUCS,
    Predictor,
    Run,
    auc_estimates,
    curves,
    gain,
    gain_words,
    run_all,
    with_interval,
)
from adscore.models.splits import MEASURED_ON
from adscore.progress import Progress, silent
from adscore.stats.intervals import Estimate
from adscore.stats.many_tests import ALPHA, holm

UNDEFINED = "Nothing can be compared: AUC needs several people, with both clicks and responses without one."


@dataclass(frozen=True, eq=False)
class Finding:
    """A table, and its answer in plain words."""

    table: pd.DataFrame
    headline: str


@dataclass(frozen=True, eq=False)
class PersonalityGain(Finding):
    """A comparison with and without the Big Five, and the curves of both."""

    curves: pd.DataFrame
    """`arm` (`with_b5`, `without_b5`), `curve` (`roc`, `pr`), `x`, `y`."""


def personality_gain(
    study: Study,
    model: str = DEFAULT_MODEL,
    split: str = "people",
    folds: int = 10,
    seed: int = 0,
    *,
    embedding: str = "words",
    predictor: Predictor | None = None,
    progress: Progress = silent,
) -> PersonalityGain:
    """A row for each `metric`: `without_b5`, `with_b5`, `gain`, `low`, `high`, `p`."""
    if not study.traits:
        raise InputError(
            f"{study.name} has no Big Five traits to compare. Add columns such as `openness` to its people."
        )
    runs: list[Run] = [(model, split, None), (model, split, _without(study, "personality"))]
    full, reduced = run_all(study, runs, folds, seed, embedding, predictor, progress)
    table = pd.DataFrame(_changes(auc_estimates(full), auc_estimates(reduced)))
    table = table.rename(columns={"without": "without_b5", "with": "with_b5"})
    drawn = pd.concat({"with_b5": curves(full), "without_b5": curves(reduced)}, names=["arm"])
    headline = _personality_headline(table, f"{model} on {MEASURED_ON[split]}")
    return PersonalityGain(table, headline, drawn.reset_index("arm").reset_index(drop=True))


def _personality_headline(table: pd.DataFrame, subject: str) -> str:
    defined = table.dropna()
    if defined.empty:
        return UNDEFINED
    sentences = []
    for _, row in defined.iterrows():
        verdict = "improves" if row["low"] > 0 else "worsens" if row["high"] < 0 else "is not shown to change"
        sentences.append(
            f"{verdict} the {AUCS[row['metric']]} ({row['without_b5']:.3f} to {row['with_b5']:.3f}: "
            f"{gain_words(row)})"
        )
    return f"For {subject}, personality {', and '.join(sentences)}."


def feature_gains(
    study: Study,
    model: str = DEFAULT_MODEL,
    split: str = "people",
    folds: int = 10,
    seed: int = 0,
    *,
    embedding: str = "words",
    predictor: Predictor | None = None,
    progress: Progress = silent,
) -> Finding:
    """What each feature group adds to all the others.

    A row for each `group` and `metric`: `without`, `with`, `gain`, `low`, `high`, `p`, and `p_adjusted`
    for the number of rows.
    """
    groups = available_groups(study)
    runs: list[Run] = [(model, split, None), *((model, split, _without(study, group)) for group in groups)]
    full, *reduced = map(auc_estimates, run_all(study, runs, folds, seed, embedding, predictor, progress))
    table = pd.DataFrame(
        {"group": group, **row}
        for group, aucs in zip(groups, reduced, strict=True)
        for row in _changes(full, aucs)
    )
    table["p_adjusted"] = holm(table["p"].to_numpy())
    return Finding(table, _features_headline(table, f"{model} on {MEASURED_ON[split]}"))


def _features_headline(table: pd.DataFrame, subject: str) -> str:
    if table.dropna().empty:
        return UNDEFINED
    shown = table[(table["p_adjusted"] < ALPHA) & (table["gain"] >= 0.0005)]
    if shown.empty:
        return f"For {subject}, no feature group is shown to add to the others."
    best = shown.sort_values("gain", ascending=False).drop_duplicates("group")
    groups = ", ".join(f"{row.group} ({row.gain:+.3f} {AUCS[row.metric]})" for row in best.itertuples())
    return f"For {subject}, the feature groups shown to add to the others are: {groups}."


def new_and_known(
    study: Study,
    model: str = DEFAULT_MODEL,
    folds: int = 10,
    seed: int = 0,
    *,
    embedding: str = "words",
    predictor: Predictor | None = None,
    progress: Progress = silent,
) -> Finding:
    """A row for new people and one for known: `split`, `held_out`, `auc` and `auc_within` with intervals."""
    splits = ("people", "rows")
    runs: list[Run] = [(model, split, None) for split in splits]
    new, known = map(auc_estimates, run_all(study, runs, folds, seed, embedding, predictor, progress))
    table = pd.DataFrame(
        {
            "split": split,
            "held_out": MEASURED_ON[split],
            **with_interval("auc", aucs["auc"]),
            **with_interval("auc_within", aucs["auc_within"]),
        }
        for split, aucs in zip(splits, (new, known), strict=True)
    )
    change = gain(known["auc"], new["auc"])
    if pd.isna(change["low"]):
        return Finding(table, UNDEFINED)
    return Finding(
        table,
        f"The {model} model has a pooled AUC of {new['auc'].value:.3f} on new people and "
        f"{known['auc'].value:.3f} on people it knows ({gain_words(change)}). "
        "Only the first says how it will treat someone it has never met.",
    )


def _without(study: Study, group: str) -> tuple[str, ...]:
    return tuple(other for other in available_groups(study) if other != group)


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
