"""The two arms of the comparison: a model on everything else that is known, and the same with the traits."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd
from scipy import sparse

from adscore.data import Study
from adscore.features.block import Block
from adscore.features.smooth import ridge_residuals, splines
from adscore.features.sources import category_marks
from adscore.models.catalogue import ModelChoice, new_model
from adscore.models.data import Prepared
from adscore.models.folds import assign_folds, held_out_scores
from adscore.models.gains import groups_without
from adscore.parallel import in_parallel, one_blas_thread
from adscore.progress import Progress, silent
from adscore.stats.intervals import Estimate, ratio, units_of
from adscore.stats.ranking import Ranking, top_k_share

PENALTIES = np.logspace(-2, 6, 9)
SPLINE_KNOTS = 6
PASSES = 2
LEAST_NEW = 0.05
"""Where less of a trait's spread is left, it is an error of fitting, which standardising would blow up."""
REVEALED = (0, 1, 2, 5, 10, 20)
HISTORY_FOLDS = 3
"""Each fold is fitted twice for every length of history, so there are few."""


@dataclass(frozen=True, eq=False)
class Experiment:
    """Both arms' held-out scores, and how they were made. Nothing in it depends on k."""

    study: Study
    adjusted: Study
    """The study that the models saw, from `with_adjusted_traits`."""
    scores: np.ndarray
    """Each response's score without the traits, and then with them."""
    model: ModelChoice
    folds: int
    seed: int
    embedding: str

    def arms(self, k: int) -> "Arms":
        """The arms for people of whom no response is known."""
        return Arms(self.adjusted, np.arange(self.scores.shape[1]), self.scores, k, self.folds)

    def arms_by_history(self, k: int, progress: Progress = silent) -> dict[int, "Arms"]:
        """The arms by how many of each held-out person's responses were revealed. All score the same others."""
        if not self._history:
            self._history.append(self._with_history(progress))
        (rows, scores), folds = self._history[0], min(self.folds, HISTORY_FOLDS)
        return {
            revealed: Arms(self.adjusted, rows, both[:, rows], k, folds) for revealed, both in scores.items()
        }

    @cached_property
    def _history(self) -> list[tuple[np.ndarray, dict[int, np.ndarray]]]:
        """What `_with_history` gave, once it has been called."""
        return []

    def _with_history(self, progress: Progress) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        study, place = self.adjusted, _order_revealed(self.study, self.seed)
        typical = np.median(np.unique(study.person_rows, return_counts=True)[1])
        scores = {revealed: np.zeros(self.scores.shape) for revealed in REVEALED if revealed <= typical / 2}
        is_scored = place >= max(scores)
        model, groups = new_model(self.model, self.seed), (groups_without(study, "personality"), None)
        new, known = (
            [Prepared(study, split, features, embedding=self.embedding) for features in groups]
            for split in ("people", "rows")
        )
        fold = assign_folds(new[0].bare, min(self.folds, HISTORY_FOLDS), self.seed)

        def fit(which: tuple[int, int, int]) -> None:
            arm, number, revealed = which
            train, test = (fold != number) | (place < revealed), (fold == number) & is_scored
            scores[revealed][arm, test] = held_out_scores(
                (known if revealed else new)[arm],
                new_model(model, self.seed),
                *map(np.flatnonzero, (train, test)),
            )

        fits = list(product((0, 1), np.unique(fold[is_scored]), scores))
        in_parallel(
            fit,
            fits,
            lambda done: progress(done / len(fits), f"Revealing responses: fit {done + 1} of {len(fits)}"),
            model.bytes_to_fit(known[1]),
        )
        return np.flatnonzero(is_scored), scores


def _order_revealed(study: Study, seed: int) -> np.ndarray:
    """Each response's place in its person's history: by time where there is one, and otherwise at random."""
    order = study.responses.filter(["time"]).reset_index(drop=True).assign(person=study.person_rows)
    order = order.sample(frac=1, random_state=np.random.default_rng(seed))
    if "time" in order:
        order = order.sort_values("time", kind="stable")
    return order.groupby("person").cumcount().sort_index().to_numpy()


def with_adjusted_traits(study: Study, embedding: str) -> Study:
    """The study, with each trait less what the person's other features predict of it.

    A model that is shrunk learns a gender effect better when it is also given traits that go with gender, and
    the traits would get the credit. Adjusted traits hold only what is new. No response is read here.
    """
    traits = study.people[study.traits].astype(float)
    rows = np.flatnonzero(traits.notna().any(axis=1))
    others = Prepared(study, features=groups_without(study, "personality"), embedding=embedding)
    left = (traits - traits.mean()).fillna(0).to_numpy()[rows]
    with one_blas_thread():
        people = others.encode(np.arange(len(study.responses)))[0].people.take(rows)
        sources = [
            _flexible(people, name) for name in dict.fromkeys(column.source for column in people.columns)
        ]
        for features in sources * PASSES:  # Backfitting, so that each source gets a penalty of its own.
            left = ridge_residuals(features, left, PENALTIES)
    left *= left.std(axis=0) > LEAST_NEW * traits.std().to_numpy()
    adjusted = pd.DataFrame(left, traits.index[rows], traits.columns).reindex(traits.index) + traits.mean()
    return replace(study, people=study.people.assign(**adjusted.where(traits.notna())))


def _flexible(people: Block, source: str) -> np.ndarray:
    """The features of one source, with splines of its number, since a trait may rise and fall with age."""
    curves = (
        splines(people.values[:, at], SPLINE_KNOTS) for at in people.where(source=source, kind="number")
    )
    return np.hstack([people.values[:, people.where(source=source)], *curves])


class Arms:
    """Both arms' scores for some held-out responses, and their means over people.

    Arrays with both arms have the one without traits first. Only people who have a trait are measured.
    """

    def __init__(self, study: Study, rows: np.ndarray, scores: np.ndarray, k: int, folds: int) -> None:
        has_traits = study.people[study.traits].notna().any(axis=1).to_numpy()[study.person_rows[rows]]
        rows, self.scores = rows[has_traits], scores[:, has_traits]
        self.study, self.k, self.ad = study, k, study.ad_rows[rows]
        self.folds = folds
        self.clicked = study.responses["clicked"].to_numpy(float)[rows]
        self.people, self.person = np.unique(study.person_rows[rows], return_inverse=True)
        """The people's rows of `study.people`, and each response's place among them."""
        self.has_choice = np.bincount(self.person) > k
        """Which people answered more than k ads. For the others, every ranking has the same top k."""
        self.unit = units_of(np.arange(len(self.people)))
        """What the jackknife leaves each person out with."""

    @cached_property
    def losses(self) -> np.ndarray:
        """Each response's log loss, in both arms."""
        return -np.log(np.where(self.clicked == 1, self.scores, 1 - self.scores))

    @cached_property
    def in_top(self) -> np.ndarray:
        """How much of each response is in its person's top k, in both arms. Tied ads share their places."""
        shares = [
            top_k_share(*Ranking(self.person, score.round(12)).places(), self.k) for score in self.scores
        ]
        return np.array(shares) * self.has_choice[self.person]

    @cached_property
    def marks(self) -> tuple[sparse.csr_array, pd.Index]:
        """A 0/1 table of categories × responses, and the names of the categories that have any."""
        marks, names = category_marks(self.study)
        marks = marks[self.ad].T.tocsr()
        used = np.flatnonzero(marks.sum(axis=1))
        return marks[used], names[used]

    def totals(self, values: np.ndarray, by_category: bool = False) -> np.ndarray:
        """One value for each response, summed by the jackknife's units: in all, or in each category."""
        unit, units = self.unit[self.person], self.unit.max() + 1
        if not by_category:
            return np.bincount(unit, values, units)
        return (
            self.marks[0] @ sparse.csr_array((values, (np.arange(len(unit)), unit)), (len(unit), units))
        ).toarray()

    def per_response(self, values: np.ndarray, by_category: bool = False) -> Estimate:
        """The mean over responses."""
        return ratio(self.totals(values, by_category), self.totals(np.ones(len(values)), by_category))

    def per_person(
        self, values: np.ndarray, by_category: bool = False, among: np.ndarray | bool = True
    ) -> Estimate:
        """The mean of each person's sum, over the people who have a choice and are `among` those marked."""
        counted = self.has_choice & among
        totals = self.totals(values * counted[self.person], by_category)
        return ratio(totals, np.broadcast_to(np.bincount(self.unit, counted), totals.shape))

    def log_loss(self) -> dict[str, np.ndarray]:
        """Both arms' log loss, and how much the traits lower it."""
        without, with_b5 = (self.per_response(loss).value for loss in self.losses)
        return _row(without, with_b5, self.per_response(self.losses[0] - self.losses[1]))

    def clicks(self, by_category: bool = False) -> dict[str, np.ndarray]:
        """Both arms' clicks in a person's top k, and how many the traits add."""
        clicks = self.in_top * self.clicked
        without, with_b5 = (self.per_person(values, by_category).value for values in clicks)
        gain = self.per_person(clicks[1] - clicks[0], by_category)
        # Folds train on each other's people, so the plain interval is too narrow. This is Nadeau and Bengio's
        # correction. Where no click changed place, the variance is that of one click won and one lost.
        corrected = gain.variance * (1 + self.folds / (self.folds - 1))
        least = 2 / np.maximum(self.has_choice.sum(), 1) ** 2
        return _row(without, with_b5, gain.floored(np.maximum(corrected, least)))


def _row(without: np.ndarray, with_b5: np.ndarray, gain: Estimate) -> dict[str, np.ndarray]:
    low, high = gain.interval()
    numbers = {"without_b5": without, "with_b5": with_b5, "gain": gain.value, "low": low, "high": high}
    return {name: np.asarray(values)[()] for name, values in (numbers | {"p": gain.p_value()}).items()}
