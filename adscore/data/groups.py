"""How an attribute's values become the groups that are compared."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise
from typing import cast

import numpy as np
import pandas as pd

from adscore.data.columns import TRAITS, USUAL_LISTS, words_of
from adscore.data.scales import read_ratings
from adscore.data.schema import Schema, for_column
from adscore.data.times import PERIODS, are_times
from adscore.data.values import numbers
from adscore.errors import InputError
from adscore.words import listed

ALL = "all"
"""The name of the one slice, where rows are not sliced."""
UNKNOWN = "unknown"
FEW_VALUES = 10
"""Up to this many distinct numbers are each a group."""
MOST_CODES = 30
"""So are up to this many whole numbers, which are taken for codes. More are cut into thirds."""
NO_ANSWER = (
    -1,
    -7,
    -8,
    -9,
    -66,
    -77,
    -88,
    -97,
    -98,
    -99,
    -999,
    -9999,
    97,
    98,
    99,
    997,
    998,
    999,
    9999,
    99999,
)
"""The codes that surveys use for no answer."""
OLDEST = 125
THIRDS = ("low", "middle", "high")
MAX_GROUPS = 1000
MAX_ADS = 200_000
MAX_PERIODS = 20_000
JOINER = " × "


def as_list(names: object) -> list[str]:
    """One name, several or none, as a list without repeats.

    Args:
        names: A name, a collection of names, or None.
    """
    several = () if names is None else names if pd.api.types.is_list_like(names) else [names]
    return list(dict.fromkeys(map(str, cast(Iterable[object], several))))


@dataclass(frozen=True)
class Grouping:
    """How one column's values become groups."""

    values: pd.Series
    """The values, without codes for no answer."""
    cuts: list[float] | None = None
    """The upper limits of the bins, or None where each value is a group."""
    bands: list[str] | None = None
    """The names of the bins, lowest first."""
    notes: tuple[str, ...] = ()
    missing: tuple[object, ...] = ()
    """The codes for no answer that were there."""


def kind_of(name: str, values: pd.Series, schema: Schema) -> str:
    """Whether a column is a `category`, a `quantity` that is cut into bins, or a `list` of categories.

    >>> kind_of("region", pd.Series(range(12)), Schema()), kind_of("income", pd.Series(range(99)), Schema())
    ('category', 'quantity')
    """
    if kind := "quantity" if for_column(schema.bins, name) else for_column(schema.kinds, name):
        return kind
    if not _are_numbers(values):
        is_list = name in ("category", *USUAL_LISTS) and any(
            "|" in str(value) for value in values.dropna().unique()
        )
        return "list" if is_list else "category"
    distinct = values.dropna().unique()
    if name in ("age", *TRAITS):
        return "quantity" if name == "age" or len(distinct) > len(THIRDS) else "category"
    if len(distinct) <= FEW_VALUES:
        return "category"
    are_codes = len(distinct) <= MOST_CODES or words_of(name)[-1:] in (["id"], ["code"])
    return "category" if are_codes and (distinct % 1 == 0).all() else "quantity"


def is_identifier(name: str, values: pd.Series, owners: int) -> bool:
    """Whether a column names or dates its `owners`, who may be people, ads or rows, and so makes no groups.

    >>> is_identifier("zip", pd.Series([f"Z{n}" for n in range(80)]), 100), is_identifier("town", pd.Series(["Ely"]), 9)
    (True, False)
    """
    distinct = values.dropna().drop_duplicates()
    is_named = re.fullmatch(r".*id|(row_|level_|unnamed_|column_)?(index|row|number|[01])", name)
    if is_named and len(distinct) > max(owners / 2, 3):
        return True
    if words_of(name)[-1:] in (["id"], ["uuid"], ["key"]) and len(distinct) > MAX_GROUPS // 10:
        return True
    if _are_numbers(distinct):
        return False
    return len(distinct) > max(MOST_CODES, owners / 2) or are_times(distinct.head(100), unix=False)


def without_codes(name: str, values: pd.Series, schema: Schema) -> tuple[pd.Series, list[str]]:
    """A column with its codes for no answer left empty, and a note that names them."""
    codes = for_column(schema.missing, name)
    if codes is None:
        is_plain = _are_numbers(values) and name not in TRAITS  # Traits have scales, which show their codes.
        codes = _usual_codes(name, np.sort(values.dropna().unique().astype(float))) if is_plain else ()
        if (
            codes and kind_of(name, values, schema) != "quantity"
        ):  # Among a few codes, -1 and 99 may be groups.
            codes = tuple(code for code in codes if code < -1)
    written = [f"{code:g}" for code in codes]
    coded = values.isin(codes if _are_numbers(values) else written)
    if not coded.any():
        return values, []
    return values.mask(coded), [
        f"In {name}, {listed(written)} is read as no answer; `missing` can name other codes."
    ]


def ratings_of(schema: Schema, cells: pd.Series, column: str, file: str) -> pd.Series:
    """Ratings as numbers, without the codes that a schema names for them. Other stray codes are refused."""
    if codes := for_column(schema.missing, "rating") or for_column(schema.missing, column):
        cells = numbers(cells, column, file).replace(list(codes), np.nan)
    return read_ratings(cells, column, file)


def grouping_of(name: str, values: pd.Series, schema: Schema, people: Callable[[], np.ndarray]) -> Grouping:
    """Decide a column's groups from its distinct values. `people` gives how many people have each."""
    kind = kind_of(name, values, schema)
    if kind == "quantity" and not _are_numbers(values):
        values = numbers(values.rename_axis(None), name, "The data")
    given, (values, notes) = values, without_codes(name, values, schema)
    known = values.notna().to_numpy()
    missing = tuple(given[~known].dropna().tolist())
    if kind != "quantity" or not known.any():
        return Grouping(values, notes=tuple(notes), missing=missing)
    if limits := for_column(schema.bins, name) or (schema.age_bands if name == "age" else ()):
        whole = name == "age" or bool((values[known] % 1 == 0).all())
        return Grouping(values, list(limits), bin_names(limits, whole=whole), tuple(notes), missing)
    amounts = values[known].to_numpy(float)
    order = np.argsort(amounts)
    below = np.cumsum(people()[known][order])
    cuts = sorted(set(amounts[order[np.searchsorted(3 * below, [below[-1], 2 * below[-1]])]].tolist()))
    bands = band_names(name, cuts)
    ends = ", ".join(f"{band} up to {cut:.4g}" for band, cut in zip(bands, cuts, strict=False))
    return Grouping(
        values,
        cuts,
        bands,
        (*notes, f"{name} is cut into thirds of people: {ends}, high above that."),
        missing,
    )


def bin_names(cuts: Sequence[float], *, whole: bool = True) -> list[str]:
    """The names of the bins that end at `cuts`, for values that are `whole` numbers or not.

    >>> bin_names([20.0, 40.0])
    ['≤ 20', '21–40', '> 40']
    """
    inner = [f"{low + 1 if whole and low % 1 == 0 else low:.12g}–{high:.12g}" for low, high in pairwise(cuts)]
    return [f"≤ {cuts[0]:.12g}", *inner, f"> {cuts[-1]:.12g}"]


def band_names(name: str, cuts: Sequence[float]) -> list[str]:
    """The usual names of the bins that end at `cuts`: age bands for `age`, and otherwise thirds."""
    return list(THIRDS[:: 3 - len(cuts)]) if name != "age" and len(cuts) < 3 else bin_names(cuts)


def name_groups(
    name: str, values: pd.Series, cuts: Sequence[float] | None, bands: Sequence[str] | None = None
) -> pd.Categorical:
    """Each value's group, with `unknown` last. Groups that nobody is in are left out."""
    if cuts is None:
        values = values.astype("category")
        codes, distinct = values.cat.codes.to_numpy(), values.cat.categories
        names = [
            str(value).removesuffix(".0") if isinstance(value, float) else str(value) for value in distinct
        ]
    else:
        numbers = values.to_numpy(float, na_value=np.nan)
        codes = np.where(np.isnan(numbers), -1, np.searchsorted(cuts, numbers))
        names = list(bands or band_names(name, cuts))
    known = list(dict.fromkeys(group for group in names if group.lower() != UNKNOWN))
    order = [*(sorted(known, key=int) if all(map(str.isdecimal, known)) else known), UNKNOWN]
    place = {group: index for index, group in enumerate(order)}
    places = np.array([place.get(group, len(order) - 1) for group in [*names, UNKNOWN]])
    used = np.zeros(len(order), bool)
    used[places[pd.unique(codes)]] = True
    _check_count(int(used.sum()), name)
    renumbered = (np.cumsum(used) - 1).astype(np.min_scalar_type(-len(order) - 1))
    if used[-1] or not np.array_equal(renumbered[places[:-1]], np.arange(len(names))):
        codes = renumbered[places].take(codes)
    return pd.Categorical.from_codes(codes, list(compress(order, used)), validate=False)


def intersect(parts: Sequence[pd.Categorical], name: str) -> pd.Categorical:
    """The groups that several attributes make together, such as `F × 21–40`."""
    groups = parts[0]
    for part in parts[1:]:
        width = len(part.categories)
        codes, pairs = pd.factorize(groups.codes.astype(np.int64) * width + part.codes, sort=True)
        _check_count(len(pairs), name)
        left, right = groups.categories[pairs // width], part.categories[pairs % width]
        names = [f"{first}{JOINER}{second}" for first, second in zip(left, right, strict=True)]
        if len(set(names)) < len(names):
            raise InputError(
                f"Two groups of {name} would have the same name. Remove '{JOINER}' from its values."
            )
        groups = pd.Categorical.from_codes(codes, names, validate=False)
    return groups


def constant(length: int) -> pd.Categorical:
    """One group, `all`, for every row."""
    return pd.Categorical.from_codes(np.zeros(length, np.int8), [ALL], validate=False)


def groups_of(table: pd.DataFrame, by: str | Sequence[str], schema: Schema | None = None) -> pd.Categorical:
    """Each row's group, in a table of people or of predictions; several columns give their intersection.

    Args:
        table: The rows. Where it has a `person` column, thirds are thirds of people.
        by: A column, or several.
        schema: The bins, kinds and codes for no answer. By default the usual ones apply.

    >>> list(groups_of(pd.DataFrame({"age": [18, 30, None]}), "age"))
    ['≤ 20', '21–40', 'unknown']
    """
    names = as_list(by)
    check_columns(names, [column for column in table if column not in ("person", "clicked", "score")])
    schema = schema or Schema()
    return intersect([_groups_by(table, name, schema) for name in names], JOINER.join(names))


def _groups_by(table: pd.DataFrame, name: str, schema: Schema) -> pd.Categorical:
    codes, distinct = pd.factorize(table[name], use_na_sentinel=False)

    def people() -> np.ndarray:
        pairs = pd.DataFrame(
            {"code": codes, "person": table["person"].array if "person" in table else range(len(table))}
        )
        return np.bincount(pairs.drop_duplicates()["code"])

    found = grouping_of(name, pd.Series(distinct), schema, people)
    return name_groups(name, found.values, found.cuts, found.bands).take(codes)


def usual_attribute(available: Sequence[str]) -> list[str]:
    """What to group by until someone chooses: gender, or else the first, or nothing if there is none.

    Args:
        available: The attributes that the data has.
    """
    return ["gender"] if "gender" in available else list(available[:1])


def check_columns(names: Sequence[str], available: Sequence[str]) -> None:
    """Refuse attributes that the table lacks."""
    choices = ", ".join(available) or "none; add a column such as gender or age"
    if not names:
        raise InputError(f"Name an attribute to group people by. Available: {choices}.")
    for name in names:
        if name not in available:
            raise InputError(f"There is no column '{name}' to group by. Available: {choices}.")


def _are_numbers(values: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)


def _usual_codes(name: str, distinct: np.ndarray) -> tuple[float, ...]:
    """The codes among a quantity's sorted values: impossible ages, and usual codes that lie apart from the rest."""
    if (
        name == "age" and distinct.max(initial=0, where=distinct <= OLDEST) >= 10
    ):  # in years, not standardised
        return tuple(distinct[(distinct <= 0) | (distinct > OLDEST)])
    usual = np.isin(distinct, NO_ANSWER)
    if usual.all():
        return ()
    low, high = distinct[~usual][[0, -1]]
    return tuple(distinct[usual & ((distinct < min(0, 3 * low - 1e-9)) | (distinct > max(0, 3 * high)))])


def _check_count(count: int, name: str) -> None:
    limit = {"ad": MAX_ADS, **dict.fromkeys(PERIODS, MAX_PERIODS)}.get(name, MAX_GROUPS)
    if count > limit:
        raise InputError(
            f"'{name}' makes {count:,} groups, and the limit is {limit:,}. "
            "Merge its rare values, or choose another column."
        )
