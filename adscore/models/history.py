"""Click rates of ads and of known people, as features for the models that cannot hold an effect for each."""

import numpy as np

from adscore.features.block import Block
from adscore.models.base import click_rate
from adscore.models.data import Data
from adscore.models.facets import EVERY_AD, Facet, column_facets

PARTS = 5
SMOOTHING = 5.0


class History:
    """Shrunk click rates, as log-odds against the overall rate, of whatever the split leaves known."""

    def __init__(self, data: Data, seed: int) -> None:
        self._people, self._ads, self._overall = data.people.ids, data.ads.ids, click_rate(data)
        self._of_ads = data.split != "ads"
        facets = [EVERY_AD, *column_facets(data.ads, ["category", "format"])]
        self._facets: list[Facet] = [] if data.split == "people" else facets
        part = np.random.default_rng(seed).integers(PARTS, size=len(data))
        self._rates, columns = [], []
        for cell, size in self._cells(data):
            clicks, shown = (
                np.bincount(cell * PARTS + part, weights, size * PARTS).reshape(size, PARTS) * 1.0
                for weights in (data.weight * data.clicked, data.weight)
            )
            clicks[-1] = shown[-1] = 0
            all_clicks, all_shown = clicks.sum(axis=1), shown.sum(axis=1)
            self._rates.append(self._log_odds(all_clicks, all_shown))
            columns.append(
                self._log_odds(all_clicks[:, None] - clicks, all_shown[:, None] - shown)[cell, part]
            )
        self.training = np.column_stack(columns)
        """The training responses' features, each without the fifth of the responses that holds it."""

    def __call__(self, data: Data) -> np.ndarray:
        cells = self._cells(data)
        return np.column_stack([rates[cell] for rates, (cell, _) in zip(self._rates, cells, strict=True)])

    def _cells(self, data: Data) -> list[tuple[np.ndarray, int]]:
        """For each rate, every response's cell and the number of cells. The last cell is for the unknown."""
        cells = [_cells_of(data.ads, self._ads, data.ad, 0, 1)] if self._of_ads else []
        return cells + [
            _cells_of(
                data.people, self._people, data.person, facet.levels(data.ads)[data.ad], facet.count + 1
            )
            for facet in self._facets
        ]

    def _log_odds(self, clicks: np.ndarray, shown: np.ndarray) -> np.ndarray:
        rate = (clicks + SMOOTHING * self._overall) / (shown + SMOOTHING)
        return np.log(rate / (1 - rate) * (1 - self._overall) / self._overall)


def _cells_of(
    block: Block, ids: np.ndarray, row: np.ndarray, level: np.ndarray | int, levels: int
) -> tuple[np.ndarray, int]:
    place, unknown = block.positions_in(ids)[row], len(ids) * levels
    return np.where(place < 0, unknown, place * levels + level), unknown + 1
