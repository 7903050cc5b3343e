"""A streamed log's person ids, read as `data.values.ids` reads a small file's.

Tidying each row's id doubles the time of a pass, so the distinct ids are first checked for a need.
"""

from dataclasses import dataclass, fields

import pyarrow as pa

from adscore.data import values

_BLANKS = ", ".join(f"{word!r}" for word in sorted(values.MISSING))


@dataclass(frozen=True)
class Ids:
    """What a log's ids need, as `check` finds."""

    untidy: bool = False
    """Whether two differ only in case or spaces, or one is a word for a missing value."""
    cased: bool = False
    """Whether one shows that case tells ids apart."""
    missing: bool = False
    """Whether a row has none."""

    @classmethod
    def of(cls, checked: pa.Table) -> "Ids":
        """From the result of `check`."""
        return cls(**{field.name: bool(checked[field.name][0].as_py()) for field in fields(cls)})

    @property
    def as_written(self) -> bool:
        """Whether each distinct id is one person."""
        return not (self.untidy or self.missing)

    def person(self, column: str, hashed: str) -> str:
        """SQL for a number for each row's person. A row without an id is a person of its own."""
        if self.untidy:
            text = _text(column)
            column = f"CASE WHEN lower({text}) NOT IN ({_BLANKS}) THEN {text if self.cased else f'lower({text})'} END"
        return f"CASE WHEN {column} IS NULL THEN {hashed.format('s.place')} ELSE {hashed.format(column)} END"


def check(column: str, table: str, hashed: str) -> str:
    """SQL for one row with the fields of `Ids`, from a table that holds every id."""
    each = f"SELECT {hashed.format(column)} AS written, {_text(column)} AS tidy FROM {table} AS s"
    folded = f"SELECT *, lower(tidy) AS folded FROM ({each}) AS s"
    cased = f"CASE WHEN tidy <> folded THEN regexp_extract(tidy, '{values.CASE_MATTERS}', 0) <> '' END"
    people = (
        f"SELECT MIN(written) <> MAX(written) OR BOOL_OR(folded IN ({_BLANKS})) AS untidy, BOOL_OR({cased}) AS cased, "
        f"BOOL_OR(tidy IS NULL) AS missing FROM ({folded}) AS s GROUP BY {hashed.format('folded')}"
    )
    return f"SELECT {', '.join(f'BOOL_OR({field.name}) AS {field.name}' for field in fields(Ids))} FROM ({people}) AS s"


def _text(column: str) -> str:
    return f"trim(CAST({column} AS STRING))"
