"""Is personality worth anything, beyond everything else that is known about a person?"""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from adscore.answer import Answer, Result, Verdict
from adscore.data import Schema, Study, open_study
from adscore.errors import InputError, check_whole
from adscore.evaluation.value.arms import Arms, Experiment, with_adjusted_traits
from adscore.evaluation.value.gaps import Gaps, widened_gaps
from adscore.evaluation.value.history import History, by_history
from adscore.models.catalogue import DEFAULT_MODEL, ModelChoice, model_name, new_model
from adscore.models.crossval import NewModel, out_of_fold
from adscore.models.data import check_outcomes
from adscore.models.folds import Fold
from adscore.models.gains import check_traits, groups_without
from adscore.models.scoring import GAIN_FORMATS, verdict_of
from adscore.presentation.tables import Readable, readable
from adscore.progress import Progress, silent
from adscore.question import Question
from adscore.stats.intervals import FEWEST_PEOPLE, Z_95
from adscore.stats.many_tests import ALPHA, holm
from adscore.words import count, listed, percent, signed

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

NEGLIGIBLE = 0.01
"""The answer is `no` when a gain of this share of the clicks in the top k is ruled out."""
Z_POWER = 0.8416
"""An effect is found four times in five when it lies this many standard errors beyond the critical value."""
CATEGORIES_NAMED = 4
CATEGORIES_DRAWN = 30


@dataclass(frozen=True, eq=False, repr=False)
class PersonalityValue(Result):
    """What the Big Five add to everything else that is known, on held-out people.

    Args:
        answer: Whether the traits are shown to improve predictions, and how many clicks that brings.
        table: By `metric` (`log_loss`, `clicks` in a person's top k, and their `value` given a value per click):
            `without_b5`, `with_b5`, `gain` (positive when the traits are better), `low`, `high` and `p`.
        categories: The same for the clicks of each `category`, with the `trait` that goes most with its clicks,
            that link's `direction` and `p_adjusted`, and whether personality is shown to matter there, as `matters`.
        people_needed: For an unclear answer, about how many people would settle it, if that can be told.
        _experiment: The held-out scores that it was made from.
    """

    answer: Answer
    table: pd.DataFrame
    categories: pd.DataFrame
    people_needed: int | None
    _experiment: Experiment

    @property
    def predictions(self) -> pd.DataFrame:
        """Each response, with its held-out score `without_b5` and `with_b5`."""
        responses, (without, with_b5) = self._experiment.study.responses, self._experiment.scores
        return responses[["person", "ad", "clicked"]].assign(without_b5=without, with_b5=with_b5)

    @cached_property
    def by_history(self) -> History:
        """The gain as a person's history grows. The first use fits the model up to 36 more times."""
        return self.history()

    def history(self, progress: Progress = silent) -> History:
        """Work out `by_history`, and report on the way.

        Args:
            progress: Called with the share that is done.
        """
        return by_history(self._experiment.arms_by_history(self._k, progress), self.answer.verdict == "yes")

    @cached_property
    def gaps(self) -> Gaps:
        """The gaps between groups of people, with and without the traits. The first use works them out."""
        return widened_gaps(self._experiment.study, self._experiment.arms(self._k))

    @property
    def _k(self) -> int:
        return cast(int, self.answer.question.k)

    def at(self, k: int = 10, value_per_click: float | None = None) -> "PersonalityValue":
        """Measure the same predictions in another way, without fitting again.

        Args:
            k: How many ads each person sees.
            value_per_click: What a click is worth, in any currency.
        """
        _check_options(k, value_per_click)
        return _measure(self._experiment, k, value_per_click)

    def plot(self) -> "Figure":
        """The extra clicks in all, and in the categories where they change most."""
        from adscore.presentation.models import extra_clicks

        overall = self.table[self.table["metric"] == "clicks"]
        largest = self.categories["gain"].abs().fillna(0).nlargest(CATEGORIES_DRAWN).index
        drawn = self.categories.loc[largest].sort_values("gain", ascending=False)
        return extra_clicks(overall, drawn, f"Extra clicks in a person's top {self._k}")

    def readable(self) -> Readable:
        """Both arms, and the gain."""
        shown = self.table.set_index("metric")
        shown.loc["log_loss", shown.columns != "p"] *= 1000
        names = {
            "log_loss": "log loss per 1,000 responses",
            "clicks": f"clicks in a person's top {self._k}",
            "value": "value of those clicks",
        }
        return readable(shown.rename(index=names).reset_index(), formats=GAIN_FORMATS)

    def readable_categories(self) -> Readable:
        """The clicks of each category, and the trait that matters there."""
        table = self.categories
        trait = (table["direction"] + " " + table["trait"]).where(table["matters"], "none shown")
        columns = ["category", "without_b5", "with_b5", "gain", "low", "high", "trait", "p_adjusted"]
        return readable(table.assign(trait=trait), columns, GAIN_FORMATS)


def personality_value(
    study: Any,
    k: int = 10,
    value_per_click: float | None = None,
    folds: int = 10,
    seed: int = 0,
    *,
    model: ModelChoice = DEFAULT_MODEL,
    embedding: str = "words",
    progress: Progress = silent,
    schema: Schema | None = None,
    **reading: Any,
) -> PersonalityValue:
    """Compare a model on everything else that is known with the same model given the Big Five too.

    Both score people whom they have never met. The log loss gives the verdict, as it has the most power. The
    extra clicks in each person's top `k`, among the ads that they answered, give the size.

    Args:
        study: A study, or what `load_study` reads.
        k: How many ads each person sees.
        value_per_click: What a click is worth, in any currency.
        folds: How many folds of people to make.
        seed: The seed of the folds and the model.
        model: A model's name, or a scikit-learn classifier or pipeline.
        embedding: How texts become vectors: `words` or `pretrained`.
        progress: Called with the share that is done.
        schema: How the study is read.
        **reading: Fields of the schema.
    """
    _check_options(k, value_per_click)
    study = open_study(study, schema, **reading)
    _check(study, model)
    adjusted = with_adjusted_traits(study, embedding)

    def both_arms(fold: Fold, new: NewModel) -> dict[str, np.ndarray]:
        train, test = fold.train.without(study.traits), fold.test.without(study.traits)
        return {
            "without": new().fit(train).probability(test),
            "score": new().fit(fold.train).probability(fold.test),
        }

    scored = out_of_fold(
        adjusted, model, "people", folds, seed, embedding=embedding, scorer=both_arms, progress=progress
    )
    scores = np.array([scored["without"], scored["score"]])
    return _measure(Experiment(study, adjusted, scores, model, folds, seed, embedding), k, value_per_click)


def _check_options(k: int, value_per_click: float | None) -> None:
    check_whole("k", k, 1)
    if value_per_click is not None and not (
        isinstance(value_per_click, Real) and 0 < value_per_click < np.inf
    ):
        raise InputError(f"`value_per_click` must be a number above 0, not {value_per_click}.")


def _measure(experiment: Experiment, k: int, value_per_click: float | None) -> PersonalityValue:
    arms = experiment.arms(k)
    table = pd.DataFrame([arms.log_loss(), arms.clicks()], ["log_loss", "clicks"])
    if value_per_click is not None:
        table.loc["value"] = table.loc["clicks"] * np.where(table.columns == "p", 1, value_per_click)
    helps = verdict_of(*table.loc["log_loss", ["gain", "p"]]) == "yes"
    categories = _categories(arms, helps)
    verdict: Verdict = "yes" if helps else "no" if _is_negligible(table, categories) else "unclear"
    needed = _people_needed(table, arms) if verdict == "unclear" else None
    sentences = _yes(table, categories, k) if helps else _not_shown(table, k, verdict, needed)
    notes = _notes(experiment.study, arms, table.loc["log_loss"], model_name(experiment.model))
    answer = Answer(verdict, *sentences, notes, Question(k=k))
    return PersonalityValue(answer, table.reset_index(names="metric"), categories, needed, experiment)


def _check(study: Study, model: ModelChoice) -> None:
    check_traits(study)
    if not new_model(model).uses_features:
        raise InputError(
            f"The model {model_name(model)} uses no features, so traits cannot change it. Choose another."
        )
    check_outcomes(study)
    measured = study.people[study.traits].iloc[np.unique(study.person_rows)].dropna(how="all")
    if len(measured) < FEWEST_PEOPLE:
        raise InputError(
            f"Valuing personality needs {FEWEST_PEOPLE} people or more with both traits and responses, "
            f"and {study.name} has {len(measured)}."
        )
    if measured.nunique().max() < 2:
        raise InputError(f"Everyone in {study.name} has the same traits, so they cannot be valued.")


def _categories(arms: Arms, helps: bool) -> pd.DataFrame:
    """Each category's extra clicks, and a test of whether a trait goes with the errors of the model without traits."""
    traits = arms.study.people[arms.study.traits].iloc[arms.people].astype(float)
    centred, errors = (traits - traits.mean()).fillna(0), arms.clicked - arms.scores[0]
    links = [
        arms.per_response(errors * centred[name].to_numpy()[arms.person], by_category=True) for name in traits
    ]
    p = np.array([link.p_value() for link in links])
    best = np.nan_to_num(p, nan=1).argmin(axis=0), np.arange(p.shape[1])
    table = pd.DataFrame({"category": arms.marks[1], **arms.clicks(by_category=True)})
    table["trait"] = traits.columns[best[0]]
    table["direction"] = np.where(np.array([link.value for link in links])[best] > 0, "high", "low")
    table["p_adjusted"] = holm(p.ravel()).reshape(p.shape)[best]
    is_used = arms.per_response(arms.losses[0] - arms.losses[1], by_category=True).value > 0
    table["matters"] = helps & is_used & (table["p_adjusted"] < ALPHA)
    return table.sort_values(["matters", "gain"], ascending=False, kind="stable", ignore_index=True)


def _is_negligible(table: pd.DataFrame, categories: pd.DataFrame) -> bool:
    """Whether more than a negligible gain is ruled out, and no trait goes with clicks that the model misses."""
    clicks = table.loc["clicks"]
    return bool(
        clicks["high"] < NEGLIGIBLE * clicks["without_b5"] and categories["p_adjusted"].min() >= ALPHA
    )


def _people_needed(table: pd.DataFrame, arms: Arms) -> int | None:
    """How many people would show a gain in log loss of the size seen, or else rule out a negligible one in clicks."""
    errors = (table["high"] - table["gain"]) / Z_95
    effects = {
        "log_loss": (table.loc["log_loss", "gain"], len(arms.people)),
        "clicks": (NEGLIGIBLE * table.loc["clicks", "without_b5"], arms.has_choice.sum()),
    }
    needed = [
        people * ((Z_95 + Z_POWER) * errors[metric] / effect) ** 2
        for metric, (effect, people) in effects.items()
        if effect > 0 and errors[metric] > 0
    ]
    return int(float(f"{max(min(needed), 1.5 * len(arms.people)):.2g}")) if needed else None


def _size(table: pd.DataFrame, k: int) -> list[str]:
    """The sentences that give the clicks, and the money."""
    clicks = table.loc["clicks"]
    if np.isnan(clicks["gain"]):
        return [
            f"Nobody answered more than {count(k, 'ad')}, so clicks can be counted only with a smaller k."
        ]
    sentences = [
        f"Clicks in a person's top {k} go from {clicks['without_b5']:.3f} to {clicks['with_b5']:.3f}, "
        f"and the true change is probably between {signed(clicks['low'])} and {signed(clicks['high'])}."
    ]
    if "value" in table.index:
        value = table.loc["value"]
        digits = int(np.clip(1 - np.floor(np.log10(value["high"] - value["low"])), 2, 8))
        sentences.append(
            f"So a profile is worth {value['gain']:,.{digits}f} ({value['low']:,.{digits}f} to "
            f"{value['high']:,.{digits}f}) each time that its top {k} is shown."
        )
    return sentences


def _yes(table: pd.DataFrame, categories: pd.DataFrame, k: int) -> tuple[str, str]:
    clicks = table.loc["clicks"]
    headline = (
        f"Yes, personality helps to predict clicks, but it is not shown to add any to a person's top {k}."
    )
    if clicks["low"] > 0 and clicks["without_b5"] > 0:
        more = percent(clicks["gain"] / clicks["without_b5"])
        headline = f"Yes, personality is worth {more} more clicks in a person's top {k}."
    detail = _size(table, k)
    named = [
        f"{row.category} ({row.direction} {row.trait})"
        for row in categories[categories["matters"]].itertuples()
    ]
    if named:
        more = f" and {len(named) - CATEGORIES_NAMED} more" if len(named) > CATEGORIES_NAMED else ""
        detail.append(f"It matters in {', '.join(named[:CATEGORIES_NAMED])}{more}.")
    return headline, " ".join(detail)


def _not_shown(table: pd.DataFrame, k: int, verdict: Verdict, needed: int | None) -> tuple[str, str]:
    clicks, detail = table.loc["clicks"], _size(table, k)
    if verdict == "no":
        return (
            f"No, personality is worth less than {NEGLIGIBLE:.0%} more clicks in a person's top {k}.",
            " ".join(detail),
        )
    if clicks["without_b5"] > 0:
        most = percent(max(clicks["high"], 0) / clicks["without_b5"])
        detail.append(f"For a model trained on this many people, a gain above {most} is ruled out.")
    if needed:
        people = "More than a million" if needed > 1_000_000 else f"About {needed:,}"
        detail.append(f"{people} people would settle it.")
    return "Personality is not shown to add to what else is known.", " ".join(detail)


def _notes(study: Study, arms: Arms, loss: pd.Series, model: str) -> tuple[str, ...]:
    known = listed(groups_without(study, "personality"))
    notes = [
        f"Both arms are the {model} model on {len(arms.people):,} held-out people. Without traits, it knows: {known}.",
        f"The verdict is from the log loss, which the traits {'lower' if loss['gain'] >= 0 else 'raise'} by "
        f"{percent(abs(loss['gain']) / loss['without_b5'])} (p = {loss['p']:.2g}). Ranges are 95% intervals by person.",
        "Each trait is adjusted for the person's other features, so it gets no credit for standing in for them.",
        f"A person's top {arms.k} is chosen among the ads that they answered.",
    ]
    if without_traits := len(np.unique(study.person_rows)) - len(arms.people):
        notes.append(f"People without any trait, who are trained on and not measured: {without_traits:,}.")
    if without_choice := int((~arms.has_choice).sum()):
        few = count(arms.k, "response")
        notes.append(f"People with {few} or fewer, who are left out of the clicks: {without_choice:,}.")
    return tuple(notes)
