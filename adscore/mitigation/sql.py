"""A policy's thresholds as SQL. It is written in DuckDB's dialect, and SQLGlot quotes and translates it."""

import sys
from collections.abc import Mapping

import numpy as np

from adscore.data import JOINER, UNKNOWN
from adscore.data.logs.log import position
from adscore.errors import InputError
from adscore.mitigation.target import Bins, Target


def select_sql(
    target: Target, thresholds: np.ndarray, columns: Mapping[str, str], table: str, dialect: str
) -> str:
    """A query for a table's rows with `shown`. `columns` gives the table's name for each of ours."""
    source = ".".join(map(_name, table.split(".")))
    return _translated(f"SELECT *, {_decision(target, thresholds, columns)} AS shown FROM {source}", dialect)


def decision_sql(target: Target, thresholds: np.ndarray, columns: Mapping[str, str], dialect: str) -> str:
    """The expression for `shown` alone."""
    return _translated(_decision(target, thresholds, columns), dialect)


def _decision(target: Target, thresholds: np.ndarray, columns: Mapping[str, str]) -> str:
    question, bins = target.question, target.bins

    def is_in(column: str, level: str) -> str:
        return _is_in(_name(columns[column]), bins[column], position(level, bins[column].levels, column))

    inside = [
        f"({' OR '.join(is_in(column, level) for level in kept)})" for column, kept in question.only.items()
    ]
    cases = []
    for place, (group, threshold) in enumerate(zip(target.groups, thresholds, strict=True)):
        levels = zip(question.by, group.split(JOINER, len(question.by) - 1), strict=False)
        tests = [] if target.singles_out and place else [is_in(column, level) for column, level in levels]
        cases.append(f"WHEN {' AND '.join([*inside, *tests]) or 'TRUE'} THEN {_number(threshold)}")
    own = f"CASE {' '.join(cases)} ELSE {_number(target.threshold)} END"
    score = f"TRY_CAST({_name(columns['score'])} AS DOUBLE)"
    if target.lowest_own is not None:
        score += f" - TRY_CAST({_name(columns['threshold'])} AS DOUBLE) + {_number(target.lowest_own)}"
    # Most databases put NaN above every number, so the score has an upper limit too.
    return f"COALESCE({score} BETWEEN {own} AND {_number(sys.float_info.max)}, FALSE)"


def _is_in(column: str, bins: Bins, place: int) -> str:
    """Whether a column's value is at one level, as `Bins.place` has it."""
    level, known = bins.levels[place], bins.levels[:-1]
    if level == UNKNOWN:
        others = " OR ".join(_is_in(column, bins, other) for other in range(len(known)))
        return f"NOT COALESCE({others or 'FALSE'}, FALSE)"
    number, text = f"TRY_CAST({column} AS DOUBLE)", f"LOWER(TRIM(CAST({column} AS TEXT)))"
    if bins.cuts:
        low, high = [-sys.float_info.max, *bins.cuts, sys.float_info.max][place : place + 2]
        codes = f" AND {number} NOT IN ({', '.join(map(_number, bins.missing))})" if bins.missing else ""
        return f"({number} > {_number(low)} AND {number} <= {_number(high)}{codes})"
    if bins.is_list:
        items = f"'|' || REPLACE(REPLACE({text}, ' |', '|'), '| ', '|') || '|'"
        return f"STRPOS({items}, {_text(f'|{level.lower()}|')}) > 0"
    return (
        f"{number} = {_number(float(level))}"
        if all(map(_is_number, known))
        else f"{text} = {_text(level.lower())}"
    )


def _is_number(level: str) -> bool:
    """Whether a level is a number as it is plainly written. A code such as 007 is not."""
    try:
        return np.isfinite(float(level)) and level == repr(float(level)).removesuffix(".0")
    except ValueError:
        return False


def _number(value: float) -> str:
    """The shortest digits that give the same double. The exponent stops them being read as a decimal."""
    digits = repr(float(value))
    return digits if "e" in digits else f"{digits}e0"


def _name(name: str) -> str:
    from sqlglot import exp

    return exp.to_identifier(name, quoted=True).sql("duckdb")


def _text(value: str) -> str:
    from sqlglot import exp

    return exp.Literal.string(value).sql("duckdb")


def _translated(sql: str, dialect: str) -> str:
    import sqlglot

    try:
        target = sqlglot.Dialect.get_or_raise(dialect)
    except ValueError as error:
        raise InputError(
            f"{error} Choose one such as duckdb, postgres, spark, bigquery or snowflake."
        ) from error
    return sqlglot.transpile(sql, read="duckdb", write=target, pretty=True)[0]
