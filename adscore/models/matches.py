"""Preferences that name a category: whoever lists "Pet supplies sites" may like Pet Supplies."""

from dataclasses import dataclass

import numpy as np

from adscore.features.block import Block
from adscore.features.text import Tokens, words_of
from adscore.models.data import Data
from adscore.models.effects import Facet, column_facets


@dataclass(frozen=True, eq=False)
class Match:
    """One coefficient, which is shared by every item of a list and category that have words in common."""

    centre: np.ndarray
    overlap: np.ndarray
    """The cosine between the words of each column of the people's block and each level of the facet."""
    facet: Facet

    def column(self, data: Data) -> np.ndarray:
        """Its value for each response."""
        table = data.people.values @ self.overlap - self.centre @ self.overlap
        return table[data.person, self.facet.levels(data.ads)[data.ad]]


def matches_of(people: Block, ads: Block) -> list[Match]:
    """A match for each list that has items which share words with categories."""
    matches = []
    categories = [ads.columns[at].value for at in ads.where(source="category")]
    for facet in column_facets(ads, ["category"]):
        for source in dict.fromkeys(column.source for column in people.columns if column.kind == "list"):
            items = people.where(source=source, kind="list")
            overlap = np.zeros((len(people.columns), facet.count + 1))
            overlap[items, :-1] = _cosines([people.columns[at].value for at in items], categories)
            if overlap.any():
                matches.append(Match(people.values.mean(axis=0), overlap, facet))
    return matches


def _cosines(left: list[str], right: list[str]) -> np.ndarray:
    """How alike each pair of names is. A word counts for less the more names have it."""
    tokens = Tokens.of([words_of(name) for name in left + right])
    present = tokens.table(tokens.vocabulary)
    weighted = present * np.log((1 + len(present)) / present.sum(axis=0))
    unit = weighted / np.maximum(np.linalg.norm(weighted, axis=1, keepdims=True), 1e-12)
    return unit[: len(left)] @ unit[len(left) :].T
