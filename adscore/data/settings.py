"""What a study's tables cannot say about themselves, kept in a small file beside them."""

import json
import math
from dataclasses import dataclass, field

from adscore.data import limits
from adscore.data.archive import Member
from adscore.data.formats import reading
from adscore.data.study import Study

SETTINGS_FILE = "study.json"
_MARK = "adscore"


@dataclass(frozen=True)
class StudySettings:
    """What is known about a study apart from its tables. None means that the data decide."""

    name: str
    scale: tuple[float, float] | None = None
    click_from: float | None = None
    synthetic: bool = False
    preferences: tuple[str, ...] | None = None
    types: dict[str, dict[str, str]] = field(default_factory=dict)
    """For a study that was written out: each table's columns in order, with their types."""


def settings_text(study: Study) -> str:
    """The settings file of a study."""
    tables = {"people": study.people, "ads": study.ads, "responses": study.responses}
    saved = {
        _MARK: 1,
        "name": study.name,
        "synthetic": study.synthetic,
        "scale": study.scale,
        "click_from": study.click_from,
        "preferences": study.preferences,
        "types": {kind: table.dtypes.astype(str).to_dict() for kind, table in tables.items()},
    }
    return json.dumps(saved, indent=2, default=float) + "\n"


def read_settings(file: Member | None, name: str) -> StudySettings:
    """The settings in `file`, if there is one and it is ours."""
    if file is None:
        return StudySettings(name)
    with reading(file.name, "Correct it or delete it.", TypeError, AttributeError, OverflowError):
        saved = json.loads(file.read(limits.MB, "Delete it.").data)
        if _MARK not in saved:
            return StudySettings(name)
        scale, click_from, lists = saved.get("scale"), saved.get("click_from"), saved.get("preferences")
        low, high = map(_finite, scale or (0, 0))
        return StudySettings(
            str(saved.get("name", name)),
            (low, high) if scale else None,
            None if click_from is None else _finite(click_from),
            bool(saved.get("synthetic")),
            None if lists is None else tuple(map(str, lists)),
            {kind: {c: str(t) for c, t in types.items()} for kind, types in saved.get("types", {}).items()},
        )


def _finite(value: float) -> float:
    if not math.isfinite(value):
        raise ValueError(f"{value} is not a rating")
    return float(value)
