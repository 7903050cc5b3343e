"""Pieces of SQL that every engine runs alike."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np


def totals_of(columns: str, rows: str, where: str, most: int | None) -> str:
    """The SQL of `Log.totals`, over the result of the query `rows`."""
    limit = f" LIMIT {most}" if most else ""
    return f"SELECT {columns} FROM ({rows}) AS s WHERE {where or 'TRUE'} GROUP BY ALL{limit}"


def people_in_slices(
    query: Callable[[str], Mapping[str, np.ndarray]],
    lines: str,
    codes: Sequence[str],
    sliced: str,
    masks: Sequence[int],
) -> dict[str, np.ndarray]:
    """`Log.people_by`, from SQL for a line for each person and `codes`, whose `bits` meet their slices' `masks`."""
    sums = [
        f"CAST(COALESCE(COUNT_IF((bits & {mask}) <> 0), 0) AS BIGINT) AS n{at}"
        for at, mask in enumerate(masks)
    ]
    found = query(f"SELECT {', '.join([*codes, *sums])} FROM ({lines}) AS s GROUP BY ALL")
    people = np.column_stack([found[f"n{at}"] for at in range(len(masks))])
    line, part = np.nonzero(people)
    return {code: found[code][line] for code in codes} | {sliced: part, "people": people[line, part]}


def bins_of(thresholds: Sequence[float], passed: int = 0) -> str:
    """SQL for how many thresholds a score reaches. It is a binary search, and agrees exactly with `>=`."""
    if not thresholds:
        return str(passed)
    middle = len(thresholds) // 2
    above, below = (
        bins_of(thresholds[middle + 1 :], passed + middle + 1),
        bins_of(thresholds[:middle], passed),
    )
    return f"CASE WHEN score >= {sql_number(thresholds[middle])} THEN {above} ELSE {below} END"


def varies_within(cells: Sequence[str], owner: str, rows: str) -> str:
    """SQL for whether some `owner` has two values of each of some cells, as `v0`, `v1`, …"""
    each = ", ".join(f"MIN({cell}) < MAX({cell}) AS v{at}" for at, cell in enumerate(cells))
    any_ = ", ".join(f"COALESCE(BOOL_OR(v{at}), FALSE) AS v{at}" for at in range(len(cells)))
    return f"SELECT {any_} FROM (SELECT {each} FROM {rows} GROUP BY {owner}) AS s"


def sql_number(number: float) -> str:
    """A number as SQL that every engine reads back as exactly the same double."""
    return f"({float(number):.17e})" if np.isfinite(number) else f"CAST('{number}' AS DOUBLE)"
