"""A synthetic study's image files, which are drawn when they are asked for."""

import io
import zlib
from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from adscore.data.study import PICTURES, split_list


class DemoImages(Mapping[str, bytes]):
    """PNG files by name, drawn when they are asked for. The same name always gives the same image.

    Args:
        ads: The demo's ads.
        people: The demo's people.
    """

    def __init__(self, ads: pd.DataFrame, people: pd.DataFrame) -> None:
        self._ads = ads
        self._people = people

    @cached_property
    def _rows(self) -> dict[str, int | None]:
        """Each name's row among the ads; None for a person's picture."""
        cells = self._people.filter(PICTURES).stack().unique()
        pictures = sorted({name for cell in cells for name in split_list(cell)})
        return {name: row for row, name in enumerate(self._ads["image"])} | dict.fromkeys(pictures)

    def __getitem__(self, name: str) -> bytes:
        from adscore.demo import drawing  # Pillow is not needed until now

        row = self._rows[name]
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        if row is None:
            image = drawing.draw_scene(name.removeprefix("pictures/").partition("-")[0], rng)
        else:
            ad = self._ads.iloc[row]
            image = drawing.draw_card(ad["category"], ad["format"], ad["text"], rng)
        file = io.BytesIO()
        image.save(file, "PNG", compress_level=3)
        return file.getvalue()

    def __contains__(self, name: object) -> bool:
        return name in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)
