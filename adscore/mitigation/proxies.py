"""How well an attribute can be told from people's other features, and which features give it away."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from adscore.answer import Answer, Result
from adscore.data import JOINER, Schema, as_list, groups_of, open_study
from adscore.data.groups import check_columns
from adscore.errors import InputError
from adscore.features import Block
from adscore.features.smooth import radial_kernel
from adscore.mitigation.debias_embeddings import group_directions, projected
from adscore.mitigation.method import MOST_NAMED
from adscore.models.data import Prepared
from adscore.models.folds import Fold, over_folds
from adscore.presentation.tables import Readable, readable
from adscore.progress import Progress, silent
from adscore.question import Question
from adscore.stats.auc import auc_estimate
from adscore.stats.intervals import FEWEST_PEOPLE, Estimate, correlation_p, units_of
from adscore.stats.many_tests import ALPHA, holm
from adscore.words import listed

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

FEATURE_SETS = {
    "all": "All features",
    "unaware": "Without the attribute",
    "both": "Without the attribute, embeddings debiased",
    "embeddings": "Text embeddings alone",
    "debiased": "Debiased text embeddings alone",
}
MOST_TRAINED_ON = 500
"""The probe learns from at most this many training people."""
PENALTIES = np.logspace(-3, 2, 11)


@dataclass(frozen=True, eq=False, repr=False)
class Proxies(Result):
    """What the features reveal of an attribute.

    Attributes:
        answer: Its verdict is `yes` if the other features are shown to reveal the attribute.
        predictability: `features` (a key of FEATURE_SETS), `label`, and the held-out `auc` with `low` and `high`.
        features: `feature`, `feature_group`, the `group` that it follows most closely, their `correlation`,
            `p_adjusted` and `proxy`. The strongest is first.
    """

    answer: Answer
    predictability: pd.DataFrame
    features: pd.DataFrame

    def plot(self) -> "Figure":
        """How well each set of features predicts the attribute."""
        from adscore.presentation.mitigation import predictability

        return predictability(self.predictability)

    def readable(self) -> Readable:
        """The features that follow the attribute most closely."""
        return readable(self.features, formats={"correlation": "change"})


def find_proxies(
    study: Any,
    by: str | Sequence[str] = "gender",
    *,
    folds: int = 5,
    seed: int = 0,
    features: Sequence[str] | None = None,
    embedding: str = "words",
    progress: Progress = silent,
    schema: Schema | None = None,
    **reading: Any,
) -> Proxies:
    """Can held-out people's groups be told from their other features?

    The AUC is the mean over groups of telling each from the rest, so 0.5 is a guess.

    Args:
        study: A study, or what `load_study` reads.
        by: The attribute, or several for their intersection.
        folds: How many folds of people to make.
        seed: The seed of the folds.
        features: The feature groups to use. By default, all are used.
        embedding: How texts become vectors: `words` or `pretrained`.
        progress: Called with the share that is done.
        schema: How the study is read.
        **reading: Fields of the schema, such as `age_bands`.
    """
    study = open_study(study, schema, **reading)
    by = as_list(by)
    check_columns(by, [*study.attributes, *study.traits])
    groups, name = groups_of(study.people, by, study.schema), JOINER.join(by)
    prepared = Prepared(study, "people", features, (), embedding)
    everyone = (
        prepared.encode(np.arange(len(study.responses)))[0].take(np.arange(len(study.responses))).people
    )
    sizes = np.bincount(groups.codes[everyone.ids], minlength=len(groups.categories))
    judged = np.flatnonzero(sizes >= FEWEST_PEOPLE)
    if len(judged) < 2:
        raise InputError(
            f"Proxies of {name} need two groups of {FEWEST_PEOPLE} or more people. Choose another attribute."
        )
    member = groups.codes[:, None] == judged

    def guess(fold: Fold) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        train, test = fold.train.people, fold.test.people
        known = np.flatnonzero(member[train.ids].any(axis=1))
        directions = group_directions(train, known, groups.codes[train.ids[known]])
        sample = train.take(np.random.default_rng(seed).permutation(len(train))[:MOST_TRAINED_ON])
        trained_on, asked = _feature_sets(sample, by, directions), _feature_sets(test, by, directions)
        return test.ids, {
            key: probe(values, member[sample.ids], asked[key]) for key, values in trained_on.items()
        }

    guesses: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(member.shape))
    for ids, by_set in over_folds(
        guess, prepared, folds, seed, progress, f"Predicting {name}", prepared.bytes_to_fit
    ):
        for key, found in by_set.items():
            guesses[key][ids] = found
    progress(1.0, f"Predicted {name}")
    scored = [
        (key, FEATURE_SETS[key], *_auc(found[everyone.ids], member[everyone.ids]))
        for key, found in guesses.items()
    ]
    table = pd.DataFrame(scored, columns=["features", "label", "auc", "low", "high"])
    links = _correlations(everyone.without(by), member[everyone.ids], groups.categories[judged])
    return Proxies(_answer(by, table.set_index("features"), links), table, links)


def probe(train: np.ndarray, member: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Kernel ridge scores for belonging to each group, with the penalty chosen by leaving one out.

    The kernel is Gaussian: a linear probe would fail on debiased embeddings by construction. scikit-learn's
    KernelRidge has no leave-one-out, and its Nystroem with RidgeCV, which has, takes 3.5 times as long on 500 people.
    """
    varies = train.std(axis=0) > 1e-9
    if not varies.any():
        return np.zeros((len(test), member.shape[1]))
    points = np.vstack([train, test])[:, varies]
    points = (points - points[: len(train)].mean(axis=0)) / points[: len(train)].std(axis=0)
    kernel = radial_kernel(points, points[: len(train)], 1 / (4 * varies.sum()))
    spread, axes = np.linalg.eigh(kernel[: len(train)])
    target = axes.T @ (member - member.mean(axis=0))

    def weights(penalty: float) -> np.ndarray:
        return axes @ (target / (spread + penalty)[:, None])

    def error(penalty: float) -> float:
        return np.square(weights(penalty) / (np.square(axes) @ (1 / (spread + penalty)))[:, None]).sum()

    return kernel[len(train) :] @ weights(min(PENALTIES, key=error))


def _feature_sets(people: Block, by: Sequence[str], directions: np.ndarray) -> dict[str, np.ndarray]:
    sets = {"all": people.values, "unaware": people.without(by).values}
    if len(text := people.where(kind="embedding")):
        debiased = projected(people, directions)
        sets["both"] = debiased.without(by).values
        sets |= {"embeddings": people.values[:, text], "debiased": debiased.values[:, text]}
    return sets


def _auc(score: np.ndarray, member: np.ndarray) -> tuple[float, float, float]:
    """The mean of each group's AUC against the rest, and its interval."""
    person, group = np.indices(member.shape).reshape(2, -1)
    each = auc_estimate(member.ravel().astype(int), score.ravel(), units_of(person), group)
    mean = Estimate(each.value.mean(), each.influence.mean(axis=0), each.df.min(), np.zeros(()))
    low, high = mean.interval(limits=(0, 1))
    return float(mean.value), float(low), float(high)


def _correlations(people: Block, member: np.ndarray, groups: pd.Index) -> pd.DataFrame:
    """Each feature's strongest correlation with belonging to a group, tested allowing for their number."""
    x, y = people.values - people.values.mean(axis=0), member - member.mean(axis=0)
    r = x.T @ y / np.maximum(np.outer(np.linalg.norm(x, axis=0), np.linalg.norm(y, axis=0)), 1e-12)
    closest = (np.abs(r) + 1e-9 * r).argmax(axis=1)  # of two groups, the one that has more of the feature
    strongest = r[np.arange(len(r)), closest]
    p = holm(np.minimum(correlation_p(strongest, len(x)) * (len(groups) if len(groups) > 2 else 1), 1))
    table = pd.DataFrame(
        {
            "feature": people.names,
            "feature_group": [column.group for column in people.columns],
            "group": groups[closest],
            "correlation": strongest,
            "p_adjusted": p,
            "proxy": p <= ALPHA,
        }
    )
    return table.sort_values("correlation", key=np.abs, ascending=False, ignore_index=True)


def _answer(by: Sequence[str], table: pd.DataFrame, links: pd.DataFrame) -> Answer:
    rest = table.loc["unaware"]
    told = "still reveal" if rest.low > 0.5 else "are not shown to reveal"
    detail = (
        f"Their AUC is {rest.auc:.2f} (95% interval {rest.low:.2f} to {rest.high:.2f}), where 0.5 is a guess."
    )
    if proxies := links.loc[links["proxy"], "feature"].tolist():
        detail += f" Its proxies: {listed(proxies, MOST_NAMED)}."
    if "debiased" in table.index:
        before, after = table.loc[["embeddings", "debiased"], "auc"]
        detail += (
            f" Debiasing takes the text embeddings' AUC from {before:.2f} to {after:.2f}."
            if table.loc["embeddings", "low"] > 0.5
            else " The text embeddings alone are not shown to reveal it."
        )
    headline = f"With {JOINER.join(by)} hidden, the other features {told} it."
    return Answer("yes" if rest.low > 0.5 else "unclear", headline, detail, question=Question(tuple(by)))
