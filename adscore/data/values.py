"""What a column's cells mean: labels, numbers, ids and attributes.

Each function works on the distinct values, so it gives the same answer for a column as for those alone.
A message names the row, where the series' index says what that is (see `row_name`).
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_float_dtype, is_integer_dtype

from adscore.data.columns import TRAITS
from adscore.data.spelling import clean_all, plain_floats, read_numbers
from adscore.errors import InputError

MISSING = frozenset(
    {"", "null", "(null)", "nan", "n/a", "n.a.", "#n/a", "<na>", "\\n", "(blank)", "-", "–", "—", "?", "."}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
"""In lower case, the cells that are missing in any column."""
NO_NUMBER = MISSING | {"na", "none", "unknown", "missing", "--", "prefer not to say"}
"""Missing among numbers and labels. In text, `None` can be an answer and `NA` a region."""
INFINITE = "is infinite. Replace it with a finite number."
CASE_MATTERS = "[a-z][^ ]*[A-Z]"
"""An id like this shows that letter case tells ids apart."""
_YES = ("yes", "y", "true", "t", "clicked", "click", "ja", "wahr", "oui", "vrai", "sí", "si", "verdadero")
_NO = ("no", "n", "false", "f", "not clicked", "no click", "nein", "falsch", "non", "faux", "falso")
_WORDS = dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0)
_NUMERIC = ("age", "rating", "stars", "faces", "fold", *TRAITS)
FILE_STEP = 2**40
FLOAT32_DECIMALS = (3, 6)
"""A 32-bit number is read as the decimal with this many places that it stands for, if there is one."""


@dataclass(frozen=True)
class FileRows:
    """Names the index of a table that several files make. Its labels are file × FILE_STEP + row."""

    files: tuple[str, ...]


def row_name(index: pd.Index, position: int) -> str:
    """A row as a message names it: `row 4`, or `row 4 of b.csv`. Rows without an order have no name."""
    if isinstance(index.name, FileRows):
        file, row = divmod(int(index[position]), FILE_STEP)
        return f"row {row} of {index.name.files[file]}"
    return f"row {index[position]}" if index.name == "row" else ""


def labels(series: pd.Series, column: str, file: str) -> pd.Series:
    """Clicks as 0, 1 or NaN, from 0/1, −1/1, yes/no or true/false."""
    remedy = (
        "is not a click label. Use two values only: 1 and 0, yes and no, or true and false. "
        "Counts belong in two columns, 'impressions' and 'clicks'."
    )
    values = _floats(series, column, file, remedy, words=True)
    other = (values != 0) & (values != 1) & ~np.isnan(values)
    if other.any() and not (values == 0).any():
        other &= values != -1
        values = np.maximum(values, 0)
    refuse(other, series, column, file, remedy)
    return pd.Series(values, series.index, copy=False)


def numbers(series: pd.Series, column: str, file: str) -> pd.Series:
    """Finite numbers or NaN. Decimal commas and percentages are read; a column of yes and no is 1 and 0."""
    values = _floats(series, column, file, "is not a number. Correct it, or leave the cell empty.")
    refuse(np.isinf(values), series, column, file, INFINITE)
    return pd.Series(values, series.index, copy=False)


def counts(series: pd.Series, column: str, file: str) -> pd.Series:
    """Impressions or clicks: numbers from 0 up, in which `1,234` and `1.234` are both 1234."""
    remedy = "is not a count. Use a number from 0 up."
    values = _floats(series, column, file, remedy, whole=True)
    refuse(np.isinf(values) | (values < 0), series, column, file, remedy)
    return pd.Series(values, series.index, copy=False)


def ids(series: pd.Series) -> pd.Series:
    """Ids as categorical text: `007` stays `007`, and 7.0 is `7`.

    `p1` is `P1`, unless an id such as `aB3` shows that case tells ids apart.
    """
    codes, texts = distinct_texts(series)
    texts = _without_missing_ids(texts)
    mixed = not (texts.equals(texts.str.lower()) or texts.equals(texts.str.upper()))
    if mixed and not texts.str.contains(CASE_MATTERS).any():
        texts = _one_spelling(texts, codes)
    return _categorical(texts, codes, series)


def tidy_ids(texts: pd.Series) -> pd.Series:
    """Ids that are text, each by itself: without stray spaces and marks, and missing where it says so."""
    return _without_missing_ids(clean_all(texts))


def are_numbers(series: pd.Series) -> bool:
    """Whether a column holds numbers, written in any way, in more than half of its distinct cells."""
    if is_integer_dtype(series) or is_float_dtype(series):
        return True
    texts = distinct_texts(series)[1]
    texts = texts[~texts.str.lower().isin(NO_NUMBER)]
    return texts.empty or np.isfinite(read_numbers(texts)[0]).mean() > 0.5


def varies(column: pd.Series, owners: pd.Series) -> bool:
    """Whether any owner has two values. Empty counts as one: a column filled on clicks describes nobody."""
    return bool((column.groupby(owners, observed=True).nunique(dropna=False) > 1).any())


def widened(numbers: np.ndarray) -> np.ndarray:
    """32-bit numbers as 64-bit ones that compare as NumPy compares them: a 32-bit 0.7 is 0.7, not just under.

    >>> widened(np.float32([0.7, 70.1])).tolist()
    [0.7, 70.1]
    """
    wide = numbers.astype(float)
    for decimals in reversed(FLOAT32_DECIMALS):
        rounded = np.round(numbers.astype(float), decimals)
        wide = np.where(rounded.astype(np.float32) == numbers, rounded, wide)
    return wide


def attribute(series: pd.Series, rows: np.ndarray | None = None, *, codes_stay: bool = False) -> pd.Series:
    """Numbers if every value is one (codes like `007` are not), else categorical text.

    Spellings that differ in case or spaces become the commonest one. `rows` says how many rows each
    element stands for, where `series` holds distinct values. With `codes_stay`, whole numbers stay text.
    """
    if (is_integer_dtype(series) or is_float_dtype(series)) and not codes_stay:
        if (
            isinstance(series.dtype, np.dtype)
            and series.dtype != np.float16
            and not np.isinf(series.to_numpy()).any()
        ):
            return series
        return _narrow(series.to_numpy(float, na_value=np.nan), series)
    codes, texts = distinct_texts(series)
    known = texts.mask(texts.str.lower().isin(NO_NUMBER))
    written = known.dropna()
    digits = written.str.fullmatch(r"[-+−$€£¥ ]*[.,]?[0-9][-+0-9.,eE '’]*[%$€£¥]?")
    if (
        (len(written) or _missing_text(texts).all())
        and digits.all()
        and not written.str.fullmatch("0[0-9]+|[0-9]{16,}").any()
        and not (codes_stay and len(written) and written.str.fullmatch("-?[0-9]+").all())
        and not _are_choices(written)
    ):
        plain = plain_floats(known)
        values = read_numbers(known.fillna(""))[0] if plain is None else plain
        if np.isfinite(values).sum() == len(written):
            return _narrow(np.append(values, np.nan)[codes], series)
    return _categorical(_one_spelling(texts.mask(_missing_text(texts)), codes, rows), codes, series)


def names(series: pd.Series, rows: np.ndarray | None = None) -> pd.Series:
    """As `attribute`, but always text: a category numbered 7 is not a quantity."""
    codes, texts = distinct_texts(series)
    return _categorical(_one_spelling(texts.mask(_missing_text(texts)), codes, rows), codes, series)


def text(series: pd.Series) -> pd.Series:
    """Free text, tidied but otherwise as written."""
    codes, texts = distinct_texts(series)
    return _categorical(texts.mask(_missing_text(texts)), codes, series).astype("str")


def described(
    name: str,
    series: pd.Series,
    column: str,
    file: str,
    rows: np.ndarray | None = None,
    kind: str | None = None,
) -> pd.Series:
    """A column that describes a row, read as our `name` for it demands; `rows` as in `attribute`.

    `kind` is one of a schema's kinds, or `text` where the source's own type for the column is text.
    """
    if name in ("person", "ad"):
        return ids(series)
    if kind == "quantity":
        return numbers(series, column, file)
    if name in ("category", "format") or kind in ("category", "list"):
        return names(series, rows)
    read = attribute(series, rows, codes_stay=kind == "text" and name not in _NUMERIC)
    if name == "age" and isinstance(read.dtype, pd.CategoricalDtype):
        # One stray word among ages would make each age a group of its own. Bands such as `25-34` are fine.
        ages = read.cat.categories.str.fullmatch("[0-9]{2}([.,][0-9]+)?").sum()
        if ages > max(len(read.cat.categories) / 2, 4):
            return numbers(series, column, file)
    return read


def refuse(bad: np.ndarray | pd.Series, series: pd.Series, column: str, file: str, problem: str) -> None:
    """Raise an InputError that names the first cell that is marked in `bad`, if any is."""
    if bad.any():
        first = int(np.argmax(bad))
        place = ", ".join(filter(None, [file, f"column '{column}'", row_name(series.index, first)]))
        raise InputError(f"{place}: '{str(series.iloc[first])[:60]}' {problem}")


def _floats(
    series: pd.Series, column: str, file: str, remedy: str, *, words: bool = False, whole: bool = False
) -> np.ndarray:
    if is_integer_dtype(series) or is_float_dtype(series) or is_bool_dtype(series.dtype):
        if is_float_dtype(series) and getattr(series.dtype, "itemsize", 8) == 4:
            return widened(series.to_numpy(np.float32, na_value=np.nan))
        return series.to_numpy(float, copy=True, na_value=np.nan)
    is_text = isinstance(series.dtype, pd.StringDtype)
    plain = plain_floats(series) if is_text else None
    if plain is not None and not (whole and series.str.contains(".", regex=False).any()):
        return plain
    codes, texts = distinct_texts(series)
    lower = texts.str.lower()
    known = ~lower.isin(NO_NUMBER).to_numpy()
    values, ambiguous = read_numbers(texts.where(known, ""), whole=whole)
    is_word = lower.isin(_WORDS).to_numpy()
    if is_word.any() and (words or np.isin(values[known & ~is_word], (0, 1)).all()):
        values = np.where(is_word, lower.map(_WORDS).to_numpy(float), values)
    refuse(np.append(known & np.isnan(values), False)[codes], series, column, file, remedy)
    unclear = "could have a decimal comma or a thousands mark. Use decimal points and no thousands marks."
    refuse(np.append(ambiguous, False)[codes], series, column, file, unclear)
    return np.append(values, np.nan)[codes]


def _are_choices(texts: pd.Series) -> bool:
    """Whether cells such as `1`, `2` and `1,2` are the boxes that people ticked, and not decimal numbers."""
    if not (texts.str.contains(",").any() and texts.str.fullmatch("[1-9][0-9]?(,[1-9][0-9]?)*").all()):
        return False
    ticked = [[int(box) for box in cell.split(",")] for cell in texts]
    later = {box for boxes in ticked for box in boxes[1:]}
    alone = {boxes[0] for boxes in ticked if len(boxes) == 1}
    return (
        all(boxes == sorted(set(boxes)) for boxes in ticked)
        and later != {5}
        and 2 * len(later & alone) >= len(later)
    )


def distinct_texts(series: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Each row's place among the distinct values, or -1, and those values as tidy text."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes, distinct = series.cat.codes.to_numpy(), series.cat.categories
        used = np.zeros(len(distinct) + 1, bool)
        used[codes] = True
        if not used[:-1].all():
            codes, distinct = np.append(np.cumsum(used[:-1]) - 1, -1)[codes], distinct[used[:-1]]
    else:
        codes, distinct = factorized(series)
    if not isinstance(distinct.dtype, pd.StringDtype) and not is_integer_dtype(distinct):
        distinct = [as_written(value) for value in distinct]
    return codes, clean_all(pd.Series(distinct).astype("str"))


def factorized(series: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Each row's place among a column's distinct cells, or -1, and those cells. Lists become text."""
    try:
        return pd.factorize(series)
    except (TypeError, NotImplementedError):
        return pd.factorize(series.astype(object).map(as_written, na_action="ignore"))


def as_written(value: object) -> str:
    """Any cell of a DataFrame as text."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, list | tuple | np.ndarray):
        return " | ".join(map(as_written, value))
    encoded = value if isinstance(value, bytes) else str(value).encode(errors="backslashreplace")
    return encoded.decode(errors="backslashreplace")


def _without_missing_ids(texts: pd.Series) -> pd.Series:
    absent = texts.str.lower().isin(MISSING) | (texts == "NA")
    return texts.mask(absent) if absent.any() else texts


def _missing_text(texts: pd.Series) -> pd.Series:
    """`NA` is missing, except beside codes such as `EU` or `APAC`."""
    missing, na = texts.str.lower().isin(MISSING), texts == "NA"
    if na.any() and not texts[~missing & ~na].str.fullmatch("[A-Z]{2}|APAC|EMEA|LATAM").any():
        return missing | na
    return missing


def _one_spelling(texts: pd.Series, codes: np.ndarray, rows: np.ndarray | None = None) -> pd.Series:
    folded = texts.str.lower()
    if folded.nunique() == texts.nunique():
        return texts
    uses = np.bincount(codes.astype(np.intp) + 1, rows, len(texts) + 1)[1:]
    spellings = pd.DataFrame({"folded": folded, "text": texts, "uses": uses, "shouts": texts.str.isupper()})
    spellings["shouts"] &= texts.str.len() > 3
    totals = spellings.groupby(["folded", "shouts", "text"], as_index=False)["uses"].sum()
    best = totals.sort_values("uses", ascending=False, kind="stable").drop_duplicates("folded")
    return folded.map(best.set_index("folded")["text"]).astype("str")


def _categorical(texts: pd.Series, codes: np.ndarray, like: pd.Series) -> pd.Series:
    places, kept = pd.factorize(texts, sort=True)
    small = np.append(places, -1).astype(np.min_scalar_type(-len(kept) - 2))
    return pd.Series(
        pd.Categorical.from_codes(small.take(codes), kept, validate=False), like.index, copy=False
    )


def _narrow(values: np.ndarray, like: pd.Series) -> pd.Series:
    """Integers where every value is one; an infinite value is missing."""
    whole = (np.abs(values) < 2**53).all() and (values == np.round(values)).all()
    return pd.Series(
        values.astype(np.int64) if whole else np.where(np.isinf(values), np.nan, values), like.index
    )
