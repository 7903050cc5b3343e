"""Which traits go with liking which categories. Each person counts once."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from adscore.answer import Answer, Result
from adscore.data.load import open_study
from adscore.data.parts import DataSource
from adscore.data.schema import SchemaSource
from adscore.data.study import Study
from adscore.errors import InputError
from adscore.explore.dataset import category_means, measure_of, naturally_sorted
from adscore.explore.traits import trait_scores
from adscore.presentation.tables import Readable, readable
from adscore.stats.arrays import evenly_spaced
from adscore.stats.intervals import FEWEST_PEOPLE, Z_95, correlation_p
from adscore.stats.many_tests import ALPHA, benjamini_hochberg
from adscore.words import count, signed

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

NEGLIGIBLE = 0.1
"""A correlation that is shown to be closer to zero than this counts as no link."""


@dataclass(frozen=True, eq=False, repr=False)
class Correlations(Result):
    """Pearson correlations between traits and people's mean rating, or click rate, in each category.

    Args:
        answer: Whether any trait goes with liking any category.
        table: `trait`, `category`, `people`, `r`, its 95% interval from `low` to `high`, `p`, `p_adjusted`
            and `significant`.
        strongest: The trait and category to show first, or None when no correlation is defined.
    """

    answer: Answer
    table: pd.DataFrame
    strongest: tuple[str, str] | None

    def plot(self) -> "Figure":
        """Traits by categories, with a dot on each significant correlation."""
        from adscore.presentation.dataset import correlations

        return correlations(self.table)

    def readable(self) -> Readable:
        """The table, surest link first."""
        return readable(self.table.sort_values("p"), formats={"low": "change", "high": "change"})


@dataclass(frozen=True, eq=False, repr=False)
class Scatter(Result):
    """One trait against one category.

    Args:
        answer: The slope and correlation. The verdict is that of this cell of `trait_correlations`.
        points: Each `person`, their trait `score` and their mean `response`.
        line: The ends of the least-squares line, as `score` and `response`. It has no rows where it is
            undefined.
        trait: What `score` holds.
        measure: What `response` holds: `mean rating` or `click rate`.
    """

    answer: Answer
    points: pd.DataFrame
    line: pd.DataFrame
    trait: str
    measure: str

    def plot(self) -> "Figure":
        """The people as points, with the line through them."""
        from adscore.presentation.dataset import trait_scatter

        return trait_scatter(self.points, self.line, self.trait, self.measure)

    def readable(self) -> Readable:
        """The points."""
        return readable(self.points)


def trait_correlations(
    study: Study | DataSource, *, schema: SchemaSource = None, **reading: Any
) -> Correlations:
    """Correlate every trait with every category, and control false discoveries over the whole table.

    The verdict is `yes` if any correlation is significant, and `no` if all are shown to be within ±0.1.

    Args:
        study: A study with traits, or its path.
        schema: How the study is read and grouped.
        **reading: Fields of the schema, such as `age_bands`.
    """
    study = open_study(study, schema, **reading)
    table = _correlate(trait_scores(study), category_means(study))
    tested = table.dropna(subset="r")
    if tested.empty:
        reason = f"No category has {FEWEST_PEOPLE} people who differ in both a trait and their responses."
        return Correlations(
            Answer("unclear", "No link with personality can be measured.", reason), table, None
        )
    found = tested[tested["significant"]]
    best = table.loc[(tested if found.empty else found)["r"].abs().idxmax()]
    links = f"{count(len(tested), 'link')} between a trait and a category"
    notes = (f"False discoveries are controlled at {ALPHA:.0%} over all the links (Benjamini–Hochberg).",)
    if len(found):
        headline = f"People higher in {best['trait']} {_liking(best['category'], best['r'], study)}."
        detail = (
            f"That is the strongest of {links}, "
            f"of which {count(len(found), 'stands', 'stand')} out from chance."
        )
        answer = Answer("yes", headline, detail, notes)
    elif _negligible(table).all():
        detail = f"Of {links}, none has a correlation beyond ±{NEGLIGIBLE}."
        answer = Answer("no", "No trait goes with liking any category.", detail, notes)
    else:
        detail = f"Of {links}, none stands out from chance."
        answer = Answer("unclear", "No link between personality and liking is shown.", detail, notes)
    return Correlations(answer, table, (best["trait"], best["category"]))


def trait_scatter(
    study: Study | DataSource,
    trait: str,
    category: str,
    max_points: int = 2000,
    *,
    schema: SchemaSource = None,
    **reading: Any,
) -> Scatter:
    """Get the people behind one correlation.

    Args:
        study: A study with traits, or its path.
        trait: One of its traits.
        category: One of its categories.
        max_points: The most people to keep as points. The line and the answer use everyone.
        schema: How the study is read and grouped.
        **reading: Fields of the schema, such as `age_bands`.
    """
    study = open_study(study, schema, **reading)
    scores, means = trait_scores(study), category_means(study)
    for kind, name, choices in (("trait", trait, scores.columns), ("category", category, means.columns)):
        if name not in choices:
            raise InputError(
                f"{study.name} has no data on the {kind} '{name}'. Choose another, such as '{choices[0]}'."
            )
    points = pd.DataFrame({"score": scores[trait], "response": means[category]}).dropna().reset_index()
    shown, measure = points.iloc[evenly_spaced(len(points), max_points)], measure_of(study)
    link = _correlate(scores, means).set_index(["trait", "category"]).loc[trait, category]
    if np.isnan(link["r"]):
        headline = f"A correlation needs {FEWEST_PEOPLE} people who differ in both {trait} and {measure}."
        return Scatter(
            Answer("unclear", headline), shown, shown[["score", "response"]].head(0), trait, measure
        )
    slope, intercept = np.polyfit(points["score"], points["response"], 1)
    ends = points["score"].agg(["min", "max"]).to_numpy()
    line = pd.DataFrame({"score": ends, "response": intercept + slope * ends})
    change = signed(slope, ".2f") if study.has_ratings else f"{signed(100 * slope, '.2g')} percentage points"
    headline = f"One more point of {trait} goes with a change of {change} in the {measure}."
    detail = (
        f"Among {len(points):,} people, r = {signed(link['r'], '.2f')} "
        f"(95% interval {signed(link['low'], '.2f')} to {signed(link['high'], '.2f')})."
    )
    if not link["significant"]:
        detail += " Among all the links, it does not stand out from chance."
    if len(points) > max_points:
        detail += f" The chart shows {max_points:,} of the people."
    answer = Answer(
        "yes" if link["significant"] else "no" if _negligible(link) else "unclear", headline, detail
    )
    return Scatter(answer, shown, line, trait, measure)


def _correlate(scores: pd.DataFrame, means: pd.DataFrame) -> pd.DataFrame:
    """Correlate each pair of columns, over the people who have both.

    Matrix products take a quarter of the time of `DataFrame.corrwith` on the demo, and count the people too.
    """
    means = means[naturally_sorted(means.columns.tolist())]
    x, y = (scores - scores.mean()).to_numpy(), (means - means.mean()).to_numpy()
    has_x, has_y = np.isfinite(x).astype(float), np.isfinite(y).astype(float)
    x, y = np.nan_to_num(x), np.nan_to_num(y)
    people = has_x.T @ has_y
    n = np.where(people >= FEWEST_PEOPLE, people, np.nan)
    sum_x, sum_y = x.T @ has_y, has_x.T @ y
    spread_x, spread_y = (x**2).T @ has_y - sum_x**2 / n, has_x.T @ y**2 - sum_y**2 / n
    spread = np.where(np.minimum(spread_x, spread_y) > 1e-9, spread_x * spread_y, np.nan)
    r = np.clip((x.T @ y - sum_x * sum_y / n) / np.sqrt(spread), -1 + 1e-15, 1 - 1e-15)
    margin = Z_95 / np.sqrt(n - 3)  # on Fisher's z scale
    columns = {
        "people": people.astype(int),
        "r": r,
        "low": np.tanh(np.arctanh(r) - margin),
        "high": np.tanh(np.arctanh(r) + margin),
        "p": correlation_p(r, n),
    }
    pairs = pd.MultiIndex.from_product([scores.columns, means.columns], names=["trait", "category"])
    table = pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index=pairs)
    table["p_adjusted"] = benjamini_hochberg(table["p"])
    table["significant"] = table["p_adjusted"] <= ALPHA
    return table.reset_index()


def _negligible(links: pd.DataFrame | pd.Series) -> pd.Series:
    return (links["low"] > -NEGLIGIBLE) & (links["high"] < NEGLIGIBLE)


def _liking(category: str, r: float, study: Study) -> str:
    if study.has_ratings:
        return f"give {'higher' if r > 0 else 'lower'} ratings in the category {category}"
    return f"click {'more' if r > 0 else 'less'} often in the category {category}"
