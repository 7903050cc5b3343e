"""The experiment of Roffo's "Towards Personality-Aware Recommendation", end to end."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from adscore.answer import Answer, Result, Verdict
from adscore.data import Schema, Study, open_study
from adscore.data.limits import MAX_FITTED_CATEGORIES
from adscore.errors import InputError
from adscore.evaluation.paper.engines import EXACT_PEOPLE, LANDMARKS, engines_for
from adscore.evaluation.paper.fold import ARMS, HeldOut, Options, fit_fold
from adscore.evaluation.paper.inputs import Inputs, prepare, splits
from adscore.evaluation.paper.scoring import Task, category_table, curve_table, gain_table, measure
from adscore.evaluation.paper.selection import MAX_FEATURES, MAX_PEOPLE, ranking
from adscore.explore import NEEDS_TRAITS
from adscore.features.inffs import check_settings
from adscore.models.data import check_outcomes
from adscore.models.scoring import GAIN_FORMATS
from adscore.parallel import in_parallel
from adscore.presentation.tables import Readable, readable
from adscore.progress import Progress, silent
from adscore.words import signed

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

# Table 3 of Roffo, "Towards Personality-Aware Recommendation", in per cent: without B5, with B5.
TABLE_3 = {
    "LR": {"auc": (51.9, 53.4), "precision": (40.3, 41.2), "recall": (51.3, 52.1)},
    "L2-SVR": {"auc": (50.5, 51.4), "precision": (39.2, 39.9), "recall": (50.2, 50.9)},
    "SVR-rbf": {"auc": (48.3, 50.1), "precision": (36.5, 38.2), "recall": (48.8, 50.2)},
}
LEFT_OUT = {
    "people_without_traits": "People left out of both arms because a trait is missing",
    "people_without_responses": "People left out because they have no responses",
    "unanswered_categories": "Pairs of a person and a category left out because they have no answer",
    "untrained_categories": "Pairs of a person and a category left out because no training person answered",
    "cells_without_auc": "Pairs of a fold and a category with no AUC, because everyone or no one clicked",
}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """Three models with and without the Big Five, on held-out people.

    Args:
        answer: Whether the traits raise logistic regression's AUC for clicks, over the paper's features.
        table: By `task`, `model` and `metric`: `without_b5`, `with_b5`, `gain` (positive when B5 is better),
            `low`, `high`, `p`, `p_paper`, `baseline` (no features), `folds` (with a value), `beats_baseline`,
            `helps` (a gain clear of zero, by a model that beats the baseline) and `primary` (LR's AUC).
        categories: The same by `category` too, without `primary`, and with `p_adjusted` for false discovery.
        curves: `curve` (`roc`, `pr`), `model`, `arm` (`without_b5`, `with_b5`), `x` and `y`.
        ranking: Inf-FS, best first: `rank`, `feature`, its mean `score`, and the share of folds that `kept` it.
        regularisation: By `task`, `model` and `arm`, the median `C` over the folds.
        published: The paper's Table 3: `model`, `metric`, `without_b5` and `with_b5`.
        is_ads16: Whether `published` was measured on this study.
        has_traits: Whether there is an arm with the Big Five.
        people: How many people took part.
        left_out: How many people or pairs were left out, by reason.
    """

    answer: Answer
    table: pd.DataFrame
    categories: pd.DataFrame
    curves: pd.DataFrame
    ranking: pd.DataFrame
    regularisation: pd.DataFrame
    published: pd.DataFrame
    is_ads16: bool
    has_traits: bool
    people: int
    left_out: dict[str, int]

    @property
    def notes(self) -> tuple[str, ...]:
        """The answer's notes."""
        return self.answer.notes

    @property
    def beside_published(self) -> pd.DataFrame:
        """`table`, and on ADS-16 the paper's figures too, as `published_without_b5` and `published_with_b5`."""
        theirs = self.published.rename(columns={arm: f"published_{arm}" for arm in ARMS})
        return self.table.merge(theirs, "left") if self.is_ads16 else self.table

    def plot(self) -> "Figure":
        """Each model's click metrics, with and without the Big Five."""
        from adscore.presentation.paper import arms

        return arms(self.table, "click")

    def readable(self) -> Readable:
        """Every model and metric, beside the published figures where they apply."""
        columns = ["model", "metric", "baseline", *ARMS, "gain", "low", "high", "p", "p_paper", "helps"]
        return readable(
            self.beside_published, [*columns, *(f"published_{arm}" for arm in ARMS)], GAIN_FORMATS
        )


def compare(
    study: Any,
    folds: int = 10,
    seed: int = 0,
    *,
    share: float = 0.75,
    alpha: float = 0.5,
    supervised: bool = False,
    tune_regularisation: bool = False,
    progress: Progress = silent,
    schema: Schema | None = None,
    **reading: Any,
) -> Comparison:
    """Predict each person's categories with LR, L2-SVR and SVR-rbf, with and without their traits.

    This reproduces the paper, whose models see only preference lists. `personality_value` sets the traits
    against everything else that is known.

    Args:
        study: A study, or what `load_study` reads.
        folds: How many folds of people to make.
        seed: The seed that draws them.
        share: The share of the features that Inf-FS keeps in each fold.
        alpha: Inf-FS's weight of variation against being uncorrelated.
        supervised: Whether Inf-FS ranks features by how they separate clicks.
        tune_regularisation: Whether each model's C is chosen inside each fold, for both arms. Otherwise it is 1.
        progress: Called with the share that is done.
        schema: How the study is read.
        **reading: Fields of the schema.
    """
    check_settings(share, alpha)
    study, options = (
        open_study(study, schema, **reading),
        Options(share, alpha, supervised, tune_regularisation),
    )
    if not study.has_ratings:
        check_outcomes(study)
    inputs = prepare(study)
    if len(inputs.categories) > MAX_FITTED_CATEGORIES:
        raise InputError(
            f"The paper's experiment fits each category separately. {study.name} has {len(inputs.categories):,}, "
            f"and the limit is {MAX_FITTED_CATEGORIES:,}. Merge some, or use `personality_value`."
        )
    sides = splits(study, inputs, folds, seed)
    held = HeldOut(inputs, np.zeros(len(inputs.person), int))
    for number, (_, test) in enumerate(sides):
        held.fold[np.isin(inputs.person, test)] = number

    def report(done: int) -> None:
        progress(done / (folds + 1), f"Fitting fold {done + 1} of {folds}")

    selections = in_parallel(
        lambda side: fit_fold(held, side[0], options), sides, report, inputs.bytes_to_fit
    )
    progress(folds / (folds + 1), "Measuring the predictions")
    people, has_traits = len(inputs.traits), inputs.traits.shape[1] > 0
    models, arms = list(engines_for(people)), ARMS if has_traits else ARMS[:1]
    tasks = {name: Task(name, held) for name in inputs.targets}
    results = [result for task in tasks.values() for result in measure(task, models, arms)]
    table = gain_table(results)
    table["primary"] = (table["model"] == "LR") & (table["metric"] == "auc")
    left_out = _left_out(inputs, tasks["click"], results[table["primary"].idxmax()].by_cell[1])
    chosen = pd.DataFrame(held.chosen_c, columns=["task", "model", "arm", "C"])
    comparison = Comparison(
        answer=_answer(study, table, has_traits, _notes(study, inputs, left_out, options)),
        table=table,
        categories=category_table(results, inputs.categories),
        curves=curve_table(tasks["click"], models, arms),
        ranking=ranking(inputs.names, selections),
        regularisation=chosen.groupby(["task", "model", "arm"], as_index=False, sort=False).median(),
        published=_published(),
        is_ads16=study.name == "ADS-16",
        has_traits=has_traits,
        people=people,
        left_out=left_out,
    )
    progress(1, "Done")
    return comparison


def _published() -> pd.DataFrame:
    """The paper's click results on ADS-16, as shares: `model`, `metric`, `without_b5`, `with_b5`."""
    rows = [
        (model, metric, round(without / 100, 3), round(with_b5 / 100, 3))
        for model, results in TABLE_3.items()
        for metric, (without, with_b5) in results.items()
    ]
    return pd.DataFrame(rows, columns=["model", "metric", "without_b5", "with_b5"])


def _left_out(inputs: Inputs, clicks: Task, auc_by_cell: np.ndarray) -> dict[str, int]:
    return {
        "people_without_traits": inputs.without_traits,
        "people_without_responses": inputs.without_responses,
        "unanswered_categories": len(inputs.traits) * len(inputs.categories) - len(inputs.person),
        "untrained_categories": int((~clicks.known).sum()),
        "cells_without_auc": int(np.isnan(auc_by_cell).sum()),
    }


def _answer(study: Study, table: pd.DataFrame, has_traits: bool, notes: tuple[str, ...]) -> Answer:
    row = table[table["primary"]].iloc[0]
    without, with_b5 = row["without_b5"], row["with_b5"]
    if np.isnan(without):
        why = (
            "No fold has a category that some of its people clicked and others did not. "
            "Use fewer folds, more people or another click rule."
        )
        return Answer("unclear", "Clicks cannot be compared.", why, notes)
    picks = (
        "Given one person who clicks a category and one who does not, the model picks the right one "
        f"{100 * without:.1f} times out of 100 without the Big Five"
    )
    if not has_traits:
        headline = "This study has no Big Five traits, so it cannot say whether personality helps."
        measured = f"Logistic regression predicts clicks with an AUC of {without:.3f}."
        return Answer("unclear", headline, f"{picks}. Guessing gets 50.", (*notes, measured))
    known = "preference lists" if study.preferences else "attributes" if study.attributes else ""
    model = f"a model that knows only people's {known}" if known else "a model that knows nothing else"
    verdict: Verdict = "yes" if row["helps"] else "no" if row["high"] < 0 else "unclear"
    headline = {
        "yes": f"Yes, personality helps {model}.",
        "no": f"No, personality makes predictions worse for {model}.",
        "unclear": f"There is no clear sign that personality helps {model}.",
    }[verdict]
    interval = (
        f"95% interval {signed(row['low'])} to {signed(row['high'])}"
        if row["low"] < np.inf
        else "no interval"
    )
    detail = f"{picks}, and {100 * with_b5:.1f} times with it. Guessing gets 50."
    if study.preferences and study.attributes:
        detail += " As in the paper, demographics are left out, so the traits may only stand in for them."
    figures = [
        f"With the Big Five, logistic regression's AUC for clicks goes from {without:.3f} to {with_b5:.3f}, "
        f"a change of {signed(row['gain'])} ({interval})."
    ]
    losing = table[
        table["metric"].isin(["auc", "rmse"]) & table["with_b5"].notna() & ~table["beats_baseline"]
    ]
    for task, models in losing.groupby("task", sort=False)["model"]:
        figures.append(
            f"On {task}s, predicting without any features does as well as {' and '.join(models)}, or better, "
            "so a gain there is no help."
        )
    return Answer(verdict, headline, detail, (*figures, *notes))


def _notes(study: Study, inputs: Inputs, left_out: dict[str, int], options: Options) -> tuple[str, ...]:
    """What a reader needs to know about this run."""
    people, traits = inputs.traits.shape
    conditional = {
        NEEDS_TRAITS: not traits,
        f"The study has only {traits} of the five traits.": 0 < traits < 5,
        "Clicks are too rare for the paper's rule, so a category counts as clicked when a person clicked its "
        "ads more often than the study's click rate.": not inputs.by_majority,
        "A category counts as clicked when a person clicked more than half of its ads.": inputs.by_majority,
        "Each model's C was chosen inside each fold, for each arm and task.": options.tune_regularisation,
        f"Inf-FS ranks the features on at most {MAX_PEOPLE:,} training people.": people > MAX_PEOPLE,
        "The study has no ratings, so only clicks are predicted.": not study.has_ratings,
        "The study has no preference lists, so its other attributes are the features.": not study.preferences,
        f"With more than {EXACT_PEOPLE} people, SVR-rbf is approximated: a Nyström kernel of {LANDMARKS} "
        "landmarks, fitted with squared loss.": people > EXACT_PEOPLE,
        f"Of {len(inputs.names):,} features, each fold ranks only the {MAX_FEATURES} most common.": (
            len(inputs.names) > MAX_FEATURES
        ),
        "Unsupervised Inf-FS never sees the clicks, and ranks pure noise high. Its order does not show "
        "what predicts clicks; the supervised form's does.": not options.supervised,
        "LR's AUC gain is the main test. The others are secondary, and not corrected for their number.": (
            traits > 0
        ),
    }
    counts = [f"{LEFT_OUT[reason]}: {count:,}." for reason, count in left_out.items() if count]
    return (*(note for note, applies in conditional.items() if applies), *counts)
