"""The fairness report's two cases, where the data has them."""

import re
from dataclasses import dataclass
from typing import Any

from adscore.data.logs.sources import open_log
from adscore.data.study import Study, split_list

_CASES = (("age", r"\bsports?\b"), ("gender", r"\belectronics?\b"))


@dataclass(frozen=True)
class Preset:
    """An attribute and the categories to look at it in."""

    title: str
    by: str
    categories: tuple[str, ...]


def presets(source: Any) -> list[Preset]:
    """Sports by age and Consumer Electronics by gender, as far as a study or predictions table has them."""
    if isinstance(source, Study):
        attributes, cells = source.attributes, source.ads["category"].dropna().unique()
        categories = sorted({name for cell in cells for name in split_list(str(cell))})
    else:
        log = open_log(source)
        attributes = log.attributes
        categories = log.key("category").groups if "category" in log.columns else []
    found = []
    for by, pattern in _CASES:
        matches = [name for name in categories if re.search(pattern, name.replace("_", " "), re.IGNORECASE)]
        if matches and by in attributes:
            found.append(Preset(f"{' and '.join(matches)} by {by}", by, tuple(matches)))
    return found
