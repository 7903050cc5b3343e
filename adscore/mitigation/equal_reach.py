"""Equal reach: an offset for each group and category, so that each category is in the groups' top k alike.

It is projected dual ascent. Each round ranks everyone's ads, and moves the offsets so that every group's reach
lands between a category's level and `aim` times that level. A group that is there anyway keeps an offset of 0.
The level is the cheapest one that is not under the category's reach before, so no gap is closed by hiding it.
"""

import numpy as np
import pandas as pd

from adscore.data import UNKNOWN, Log, Study
from adscore.fairness.rows import highest, rows_of
from adscore.fairness.volume import in_memory
from adscore.mitigation.method import EITHER, Folds, Learner, Record, ScoreCorrection, count_people
from adscore.mitigation.target import Bins, Correction, Placed, Target, Term
from adscore.stats.intervals import FEWEST_PEOPLE

ROUNDS = 30
HEADROOM = 0.35
"""It aims at this share of the tolerated shortfall (a ratio of 0.93 for 0.8), as new people vary by chance."""
CLOSE_ENOUGH = 0.005


class EqualReach(ScoreCorrection):
    """Repairs the top k that `delivery` faults. The offsets are in the scores' own units."""

    name, title = "equal_reach", "Equal reach"
    explanation = (
        "Raises or lowers each category for each group, until it reaches the groups alike in their top k."
    )
    ranks, needs_labels, quick = True, False, True

    @classmethod
    def obstacle(cls, data: Study | Log) -> str:
        columns = data.ads if isinstance(data, Study) else data.columns
        if "category" not in columns or (isinstance(data, Log) and not data.has_people):
            return f"{cls.name} needs each row's person and category, and {data.name} lacks one of them."
        return super().obstacle(data)

    def learner(self, log: Log, target: Target, folds: Folds) -> Learner:
        question = target.question
        target.bins["category"] = Bins.of(log.key("category"))
        lists = _Lists(log, Placed(target, in_memory(log, self.title).table), question.k or 0)
        names = target.bins["category"].levels
        wanted = np.isin(names, question.categories) if question.categories else np.array(names) != UNKNOWN
        aim = 1 - min(HEADROOM * (1 - question.ratio), 2 * HEADROOM * question.band)
        fold_of_pair = folds.number(lists.person)

        def learn(fold: int, record: Record) -> Correction:
            training = folds.training(fold, fold_of_pair)
            group = lists.cell[training] // len(names)
            people = count_people(lists.person[training], group, 0 * group, len(target.groups))
            few = record.usable(people) & (people[:, EITHER] < FEWEST_PEOPLE)
            record.note(f"left out the groups with fewer than {FEWEST_PEOPLE} training people", few)
            offsets = _tune(lists, training, wanted, aim)
            if not offsets.any():
                record.note("changed nothing, as no category reaches two groups unevenly")
            return Correction([Term("offset", offsets, column="category")])

        return learn


class _Lists:
    """Every person's items, laid out so that finding everyone's top k under new offsets takes one pass.

    People with about as many items share a padded matrix. A `pair` is a person and a category that they have an
    item in; `person` and `cell` (group × categories + category) are by pair.
    """

    def __init__(self, log: Log, placed: Placed, k: int) -> None:
        rows, self._levels, self._k = rows_of(log, [], purpose="Equal reach"), placed.levels("category"), k
        self.shape = len(placed.target.groups), len(placed.target.bins["category"].levels)
        score, one_row = highest(rows.person_item, rows.score)
        person, group, code = rows.person[one_row], placed.group[one_row], self._levels.codes[one_row]
        slot, self._blocks = _layout(person, k)

        self._score = np.full(self._blocks[-1][1], -np.inf)
        # A trace of noise breaks ties at random, as `delivery` does.
        self._score[slot] = score + np.random.default_rng(0).random(len(score)) * 1e-9 * (np.ptp(score) or 1)
        codes = self._levels.spread(np.zeros(self.shape)).shape[1]
        self._offset_at = np.full(len(self._score), -1)
        self._offset_at[slot] = np.where(group >= 0, group.astype(int) * codes + code, -1)

        item = np.flatnonzero(group >= 0)
        category = code[item]
        if self._levels.members is not None:
            from scipy.sparse import csr_array

            nth, category = csr_array(self._levels.members)[category].nonzero()
            item = item[nth]
        cells = self.shape[0] * self.shape[1]
        self._pair, pairs = pd.factorize(
            person[item] * cells + group[item].astype(int) * self.shape[1] + category
        )
        self.person, self.cell = np.divmod(pairs, max(cells, 1))
        self._slot = slot[item]
        top = self._top(np.zeros(self.shape))[slot]
        self.spread = float(score[top].std()) or float(score.std()) or 1.0

    def count(self, pairs: np.ndarray) -> np.ndarray:
        """How many of the marked pairs are in each group and category."""
        return np.bincount(self.cell[pairs], minlength=self.shape[0] * self.shape[1]).reshape(self.shape)

    def reached(self, offsets: np.ndarray) -> np.ndarray:
        """For each pair, whether the category is in the person's top k."""
        reached = np.zeros(len(self.cell), bool)
        reached[self._pair[self._top(offsets).take(self._slot)]] = True
        return reached

    def _top(self, offsets: np.ndarray) -> np.ndarray:
        score = self._score + np.append(self._levels.spread(offsets), 0).take(self._offset_at)
        top = np.empty(len(score), bool)
        for start, end, width in self._blocks:
            block = score[start:end].reshape(-1, width)
            last = np.partition(block, width - self._k, axis=1)[:, [width - self._k]]
            top[start:end] = (block >= last).ravel()
        return top


def _layout(person: np.ndarray, k: int) -> tuple[np.ndarray, list[tuple[int, int, int]]]:
    """Each item's slot in the padded matrices, and each matrix's start, end and width."""
    items = np.bincount(person)
    width = np.maximum(np.ceil(1.2 ** np.ceil(np.log(np.maximum(items, k)) / np.log(1.2))).astype(int), items)
    width = np.maximum(width, k)
    order = np.argsort(width, kind="stable")
    first = np.empty(len(items), int)
    first[order] = np.cumsum(width[order]) - width[order]
    widths, people = np.unique(width, return_counts=True)
    ends = np.cumsum(widths * people)
    nth = pd.Series(person).groupby(person, sort=False).cumcount().to_numpy()
    return first[person] + nth, list(zip(ends - widths * people, ends, widths, strict=True))


def _tune(lists: _Lists, training: np.ndarray, wanted: np.ndarray, aim: float) -> np.ndarray:
    """The offsets by (group, category), learned from the `training` pairs in the `wanted` categories."""
    eligible = lists.count(training)
    people = eligible * (eligible >= FEWEST_PEOPLE) * wanted
    people *= (people > 0).sum(0) > 1
    offsets, last_move = np.zeros(lists.shape), np.zeros(lists.shape)
    step = np.full(lists.shape[1], lists.spread / 2)
    """By category: the change in offset that is taken to multiply a reach by e."""
    reached = lists.count(lists.reached(offsets) & training)
    before = ((reached * (people > 0)).sum(0) + 0.5) / (people.sum(0) + 1)
    for _ in range(ROUNDS):
        # One person more at the category's old reach gives a reach of 0 a logarithm.
        log_reach = np.log((reached + before) / (eligible + 1))
        lowest = np.where(before * people.sum(0) >= FEWEST_PEOPLE, np.log(aim * before), -np.inf)
        move = step * _into_range(log_reach - offsets / step, people, -np.log(aim), lowest) - offsets
        if (np.abs(move) / step).max() < CLOSE_ENOUGH:
            break
        turned = (people * move * last_move).sum(0) < 0
        offsets, last_move = offsets + move, move
        step = step * np.where(turned, 0.5, 1.2)
        reached = lists.count(lists.reached(offsets) & training)
    return offsets


def _into_range(log_reach: np.ndarray, people: np.ndarray, width: float, lowest: np.ndarray) -> np.ndarray:
    """What moves each category's groups into a range of that `width`: where the moves cancel, or from `lowest`."""
    low, high = (np.maximum(end, lowest) for end in (log_reach.min(0) - width, log_reach.max(0)))
    group, category = np.nonzero(people)
    reach, weight = log_reach[group, category], people[group, category]
    for _ in range(30):
        bottom = (low + high) / 2
        move = np.clip(reach, bottom[category], bottom[category] + width) - reach
        too_high = np.bincount(category, weight * move, len(bottom)) > 0
        low, high = np.where(too_high, low, bottom), np.where(too_high, bottom, high)
    moves = np.zeros(people.shape)
    moves[group, category] = np.where(np.abs(move) < 1e-6, 0, move)
    return moves
