"""Columns that have a role's usual name but describe people, as the `model` of their car does."""

import pandas as pd

from adscore.data import values
from adscore.data.cells import Cells
from adscore.data.columns import role_of
from adscore.errors import AmbiguousError

_MEANINGS = {
    "propensity": "The chance that a row was served",
    "threshold": "The score from which a row is shown",
}
_EXPORTED = ("person", "ad", "category", "clicked", "score", "fold")
"""The columns of every table that `predict` makes. Its others are the ads' and the people's own."""


def namesakes(cells: Cells) -> list[str]:
    """The roles whose columns describe people instead. Where that is in doubt, it is asked.

    Only a column that is constant for each person can, and only if the schema does not give it the role.
    """
    mapping, schema = cells.mapping, cells.schema
    is_export = all(mapping.get(name) == name for name in _EXPORTED)
    settled = {role_of(entry.rpartition(":")[2]) for entry in schema.columns}
    # Elsewhere, several values of `model` are always asked about, as they may be the arms of a test.
    settled |= {"model_id"} if schema.model_id or not is_export else set()
    roles = [role for role in ("model_id", *_MEANINGS) if role in mapping and role not in settled]
    if not roles or not {"person", "score"} <= mapping.keys():
        return []
    sample = cells.sample(["person", "score", *roles], ["person"]).reset_index(drop=True)
    people = values.ids(sample["person"])
    if not (is_export or people.dropna().duplicated().any()):
        return []
    constant = [role for role in roles if not values.varies(sample[role], people)]
    return [role for role in constant if _describes_people(cells, sample, role, is_export)]


def _describes_people(cells: Cells, sample: pd.DataFrame, role: str, is_export: bool) -> bool:
    if (is_export and role != "threshold") or not values.are_numbers(sample[role]):
        return True
    column, given = cells.mapping[role], _numbers(sample[role])
    if is_export:  # A mitigation adds its one threshold, which is a probability.
        return given.nunique() > 1 or not given.between(0, 1).all()
    if given.nunique() < 2:
        return False
    scores = _numbers(sample["score"])
    if role == "threshold" and given.between(min(0, scores.min()), max(1, scores.max())).all():
        return False
    raise AmbiguousError(
        f"{cells.name}, column '{column}' is the same in all of a person's rows, so it could describe people. If "
        f"it does, switch the role off with `columns`, as in {role}=. If it is {_MEANINGS[role].lower()}, "
        f"give {role}={column}.",
        {"It describes people": {"columns": {role: ""}}, _MEANINGS[role]: {"columns": {role: column}}},
    )


def _numbers(cells: pd.Series) -> pd.Series:
    """The cells that are numbers. Any other is refused later, with its row, if the column keeps its role."""
    return pd.to_numeric(values.attribute(cells).astype(object), errors="coerce").dropna()
