"""A logistic regression on top of any model's scores, which learns offsets and slopes for them.

The scores are first turned into log-odds of a click by Platt scaling. They then enter the regression as a fixed
offset.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from adscore.data import Log
from adscore.errors import InputError
from adscore.fairness.volume import in_memory
from adscore.mitigation.method import Folds, Learner, Record, ScoreCorrection, TrainingRows
from adscore.mitigation.target import Bins, Correction, Placed, Target, Term, to_log_odds
from adscore.stats.logistic import Loss, fit_logistic, sigmoid

MOST_LEVELS = 500
"""A column with more levels than this gets no term."""
FLATTEST = 0.1
"""No slope takes the scores' spread under this share of what it was, so their order within a cell holds."""


class Feature(NamedTuple):
    """A term that is still to be learned. `spread` is the standard deviation of its prior, in log-odds."""

    quantity: Literal["offset", "slope"]
    spread: float
    column: str | None = None
    by_group: bool = True


@dataclass(frozen=True, eq=False)
class Sample:
    """The training rows of one fold."""

    design: Any
    """A sparse matrix, by (row, coefficient)."""
    spread: np.ndarray
    lowest: np.ndarray
    owner: np.ndarray
    """Each coefficient's group, where the features go by group."""
    logit: np.ndarray
    """Each row's log-odds before the correction."""
    cut: float
    """The common threshold, in log-odds."""
    person: np.ndarray
    group: np.ndarray
    groups: int
    movable: np.ndarray
    """Whether the correction applies to each row."""
    clicked: np.ndarray
    weight: np.ndarray

    @cached_property
    def grouped(self) -> TrainingRows:
        """The rows that are in the target's groups."""
        return TrainingRows.of(self.person, self.group, self.clicked, self.groups)

    def solve(
        self,
        labels: np.ndarray,
        weight: np.ndarray,
        extra: Loss | None = None,
        start: np.ndarray | None = None,
        iterations: int = 100,
    ) -> np.ndarray:
        """The coefficients that minimise the weighted log loss of `labels`, their prior and an `extra` loss."""
        design = _OnTop(self.design, self.logit, self.spread**-2)
        start = np.zeros(len(self.spread)) if start is None else start
        chance = sigmoid(self.logit)
        return fit_logistic(design, labels, weight, chance, start, extra, self.lowest, iterations=iterations)


class _OnTop:
    """A design matrix whose log-odds are added to fixed ones."""

    def __init__(self, matrix: Any, base: np.ndarray | float, penalty: np.ndarray) -> None:
        self.matrix, self.transposed, self.base, self.penalty = matrix, matrix.T, base, penalty

    def matvec(self, coefficients: np.ndarray) -> np.ndarray:
        return self.base + self.matrix @ coefficients

    def rmatvec(self, values: np.ndarray, power: int = 1) -> np.ndarray:
        return (self.transposed if power == 1 else self.transposed**power) @ values


class Regression(ScoreCorrection):
    """A correction that is learned by regression. It ends with the shift that shows as many ads as before."""

    sees_other_rows: ClassVar[bool] = False
    """Whether its sample holds the rows that it may not change, too."""

    def features(self, log: Log, target: Target) -> list[Feature]:
        """What to learn. The first is an offset without a column. Columns that the log lacks are skipped."""
        return [Feature("offset", 1.0)]

    @abstractmethod
    def train(self, sample: Sample, record: Record) -> np.ndarray:
        """The coefficients."""

    def learner(self, log: Log, target: Target, folds: Folds) -> Learner:
        rows = Placed(target, in_memory(log, self.title).table)
        features = [one for one in self.features(log, target) if _add_bins(log, target, one.column)]
        shapes = [_shape(feature, target) for feature in features]
        sizes = [groups * levels for groups, levels in shapes]
        log_odds = log.profile.lowest >= 0 and log.profile.highest <= 1
        value, cut = (to_log_odds(s) if log_odds else np.asarray(s) for s in (rows.score, target.threshold))
        scale = float(value.std()) or 1.0
        distance = (value - cut) / scale
        design, movable = _design(rows, features, distance), rows.owner(features[0].by_group) >= 0
        # A coefficient without rows stays at 0, so the work follows the rows and not groups × levels.
        used = np.flatnonzero(np.bincount(np.r_[0, design.indices]))
        design = design[:, used]
        is_slope = np.repeat([feature.quantity == "slope" for feature in features], sizes)
        spread = np.repeat([feature.spread for feature in features], sizes)
        owner = np.concatenate([np.repeat(np.arange(groups), levels) for groups, levels in shapes])
        found = log.collect([], self.title)
        person, clicked, weight = found["person"], found["clicked"].astype(float), found["weight"]
        fold_of_row, group = folds.number(person), rows.group

        def learn(fold: int, record: Record) -> Correction:
            training = folds.training(fold, fold_of_row)
            moved = np.flatnonzero(training & movable)
            at_cut, steepness = _platt(distance[moved], clicked[moved], weight[moved])
            at = np.flatnonzero(training) if self.sees_other_rows else moved
            sample = Sample(
                design[at],
                (spread * np.where(is_slope, steepness, 1))[used],
                np.where(is_slope[used], (FLATTEST - 1) * steepness, -np.inf),
                owner[used],
                at_cut + steepness * distance[at],
                at_cut,
                person[at],
                group[at],
                len(target.groups),
                movable[at],
                clicked[at],
                weight[at],
            )
            learned, coefficients = self.train(sample, record) / steepness, np.zeros(sum(sizes))
            coefficients[used] = learned
            after = distance[moved] + (design @ learned)[moved]
            shift = _shift_to_show(after, weight[moved], weight[moved] @ (distance[moved] >= 0))
            coefficients[: sizes[0]] += shift * coefficients.any()
            parts = np.split(coefficients * np.where(is_slope, 1, scale), np.cumsum(sizes)[:-1])
            terms = zip(features, parts, shapes, strict=True)
            return Correction(
                [Term(f.quantity, v.reshape(s), f.by_group, f.column) for f, v, s in terms], log_odds
            )

        return learn


def _add_bins(log: Log, target: Target, column: str | None) -> bool:
    """Whether a feature's column can be used, in which case the target now has its bins."""
    if column is None:
        return True
    try:
        key = log.key(column)
    except InputError:  # The log lacks it, or it has too many values to group by.
        return False
    if usable := 1 < len(key.groups) <= MOST_LEVELS:
        target.bins[column] = Bins.of(key)
    return usable


def _shape(feature: Feature, target: Target) -> tuple[int, int]:
    levels = len(target.bins[feature.column].levels) if feature.column else 1
    return len(target.groups) if feature.by_group else 1, levels


def _design(rows: Placed, features: Sequence[Feature], distance: np.ndarray) -> Any:
    """A column for each feature, group and level."""
    from scipy import sparse

    blocks = []
    for feature in features:
        (groups, levels), owner = _shape(feature, rows.target), rows.owner(feature.by_group).astype(int)
        codes, members = rows.levels(feature.column)
        width, at = levels if members is None else len(members), np.flatnonzero(owner >= 0)
        values = distance[at] if feature.quantity == "slope" else np.ones(len(at))
        block = sparse.csr_array((values, (at, owner[at] * width + codes[at])), (len(owner), groups * width))
        blocks.append(block if members is None else block @ sparse.kron(sparse.eye(groups), members))
    return sparse.hstack(blocks, format="csr")


def _platt(distance: np.ndarray, clicked: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    """The log-odds of a click at the threshold, and their rise with the `distance` from it."""
    rate = (weight @ clicked + 0.5) / (weight.sum() + 1)
    usual, columns = np.log(rate / (1 - rate)), np.array([np.ones(len(distance)), distance])
    design, lowest = _OnTop(columns.T, usual, np.array([10.0, 3.0]) ** -2), np.array([-np.inf, 0.05])
    shift, steepness = fit_logistic(design, clicked, weight, rate, np.zeros(2), lowest=lowest, iterations=100)
    return usual + shift, steepness


def _shift_to_show(distance: np.ndarray, weight: np.ndarray, rows: float) -> float:
    """What to add to distances from the threshold, so that the nearest to `rows` of them reach it."""
    if not len(distance):
        return 0.0
    lowered, place = np.unique(-distance, return_inverse=True)
    shown = int(np.abs(np.r_[0, np.cumsum(np.bincount(place, weight))] - rows).argmin())
    least, most = np.r_[lowered[0] - 1, lowered, lowered[-1] + 1][shown : shown + 2]
    return 0.0 if least <= 0 < most else float(least + most) / 2
