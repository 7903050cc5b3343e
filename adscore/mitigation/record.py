"""What the methods learned in each fold, and what they could not do."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from adscore.mitigation.catalogue import METHODS
from adscore.words import listed

MOST_NAMED = 8
_COLUMNS = ["method", "fold", "group", "quantity", "value"]


@dataclass(frozen=True, eq=False)
class Mitigated:
    """Held-out predictions under a mitigation, and how they came about."""

    predictions: pd.DataFrame
    """A predictions table. Its `attrs` hold `mitigation`, `notes` and, if one was aimed at, `threshold`."""
    by_fold: pd.DataFrame
    """`method`, `fold`, `group`, `quantity`, `value`: each fold's thresholds, weights and the like."""
    notes: tuple[str, ...]

    @property
    def table(self) -> pd.DataFrame:
        """`method`, `group`, `quantity`, and its mean `value`, `lowest` and `highest` over the folds."""
        values = self.by_fold.groupby(["method", "group", "quantity"], sort=False)["value"]
        return values.agg(value="mean", lowest="min", highest="max").reset_index()

    def at_strength(self, strength: float, plain: pd.DataFrame) -> "Mitigated":
        """Each score that share of the way from the `plain` model's to the whole method's."""
        if strength == 1:
            return self
        full, moved = self.predictions, {}
        for name in ("score", "raw_score", "stars"):
            if name in full and (name in plain or name == "raw_score"):
                own = plain[name if name in plain else "score"].to_numpy()
                moved[name] = own + strength * (full[name].to_numpy() - own)
        mixed = full.assign(**moved)
        cut, values = full.attrs.get("threshold", np.nan), self.by_fold["value"].to_numpy()
        values = np.where(self.by_fold["quantity"] == "threshold", cut + strength * (values - cut), values)
        note = f"At strength {strength:g}, each score moves that share of the way from the plain model's."
        mixed.attrs["notes"] = (*full.attrs["notes"], note)
        return Mitigated(mixed, self.by_fold.assign(value=values), (*self.notes, note))


class Record:
    """Collects values and notes, fold by fold. Set `fold` before each one."""

    def __init__(self, groups: Sequence[str]) -> None:
        self.groups, self.fold = list(groups), 0
        self._values: list[tuple[str, int, str, str, float]] = []
        self._notes: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))

    def add(self, method: str, quantity: str, values: np.ndarray) -> None:
        """One value for each group."""
        pairs = zip(self.groups, values.tolist(), strict=True)
        self._values += [(method, self.fold, group, quantity, value) for group, value in pairs]

    def note(self, method: str, text: str, groups: np.ndarray | None = None) -> None:
        """Say something of a method, or of the groups that a mask picks."""
        for group in [""] if groups is None else [self.groups[index] for index in np.flatnonzero(groups)]:
            self._notes[f"{METHODS[method].title} {text}"][group].add(self.fold)

    def result(
        self, table: pd.DataFrame, methods: Sequence[str], threshold: float | None, notes: Sequence[str]
    ) -> Mitigated:
        """The finished result, after the last fold."""
        notes = (*notes, *(self._sentence(text, groups) for text, groups in self._notes.items()))
        table.attrs |= {"mitigation": tuple(methods), "notes": (*table.attrs.get("notes", ()), *notes)}
        if threshold is not None:
            table.attrs["threshold"] = table["threshold"] = threshold
        return Mitigated(table, pd.DataFrame(self._values, columns=_COLUMNS).astype({"value": float}), notes)

    def _sentence(self, text: str, groups: dict[str, set[int]]) -> str:
        count = self.fold + 1
        named = [
            group if len(folds) == count else f"{group} (in {len(folds)} of {count} folds)"
            for group, folds in groups.items()
        ]
        if "" in groups:
            return f"{text}{named[0]}."
        return f"{text}: {listed(named, MOST_NAMED)}."
