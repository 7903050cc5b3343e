"""Which traits go with liking which categories. Each person counts once."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from adscore.data.study import Study
from adscore.errors import InputError
from adscore.explore.means import category_means
from adscore.explore.traits import trait_scores
from adscore.stats.arrays import evenly_spaced
from adscore.stats.intervals import FEWEST_PEOPLE, Z_95, correlation_p
from adscore.stats.many_tests import ALPHA, benjamini_hochberg
from adscore.words import count


@dataclass(frozen=True, eq=False)
class Correlations:
    """Pearson correlations between traits and people's mean rating, or click rate, in each category."""

    headline: str
    table: pd.DataFrame
    """`trait`, `category`, `people`, `r`, its 95% `low` and `high`, `p`, `p_adjusted` and `significant`."""
    strongest: tuple[str, str] | None
    """The trait and category to show first; None when no correlation is defined."""


@dataclass(frozen=True, eq=False)
class Scatter:
    """One trait against one category."""

    sentence: str
    points: pd.DataFrame
    """`person`, their trait `score` and their mean `response`."""
    line: pd.DataFrame
    """The ends of the least-squares line, as `score` and `response`; no rows where it is undefined."""
    response: str
    """What `response` holds: `mean rating` or `click rate`."""


def trait_correlations(study: Study) -> Correlations:
    """Every trait against every category, with false discoveries controlled over the whole table."""
    table = _correlate(trait_scores(study), category_means(study))
    table["p_adjusted"] = benjamini_hochberg(table["p"])
    table["significant"] = table["p_adjusted"] <= ALPHA
    tested = table.dropna(subset="r")
    if tested.empty:
        reason = f"no category has {FEWEST_PEOPLE} people who differ in both trait and response"
        return Correlations(f"No link with personality can be measured: {reason}.", table, None)
    found = tested[tested["significant"]]
    best = table.loc[(tested if found.empty else found)["r"].abs().idxmax()]
    links = f"{count(len(tested), 'link')} between a trait and a category"
    control = f"false-discovery control at {ALPHA:.0%}"
    if found.empty:
        headline = f"Of {links}, none survives {control}, so the pattern may be chance."
    else:
        headline = (
            f"{len(found):,} of {links} {'survives' if len(found) == 1 else 'survive'} {control}. The "
            f"strongest: people higher in {best['trait']} {'rate' if study.has_ratings else 'click'} "
            f"{best['category']} {_direction(best['r'], study.has_ratings)} (r = {best['r']:+.2f})."
        )
    return Correlations(headline, table, (best["trait"], best["category"]))


def trait_scatter(study: Study, trait: str, category: str, max_points: int = 2000) -> Scatter:
    """The people behind one correlation. The line uses everyone, even where the points are thinned."""
    scores, means = trait_scores(study), category_means(study)
    for kind, name, choices in (("trait", trait, scores.columns), ("category", category, means.columns)):
        if name not in choices:
            raise InputError(
                f"{study.name} has no data on the {kind} '{name}'. Choose another, such as '{choices[0]}'."
            )
    points = pd.DataFrame({"score": scores[trait], "response": means[category]}).dropna().reset_index()
    link = _correlate(scores[[trait]], means[[category]]).iloc[0]
    response = "mean rating" if study.has_ratings else "click rate"
    if np.isnan(link["r"]):
        line = points[["score", "response"]].head(0)
        sentence = f"A correlation needs {FEWEST_PEOPLE} people who differ in both {trait} and {response}."
    else:
        slope, intercept = np.polyfit(points["score"], points["response"], 1)
        ends = points["score"].agg(["min", "max"]).to_numpy()
        line = pd.DataFrame({"score": ends, "response": intercept + slope * ends})
        sentence = (
            f"Among {len(points):,} people, one more point of {trait} goes with a change of {slope:+.2f} in "
            f"{response} (r = {link['r']:+.2f}, 95% interval {link['low']:+.2f} to {link['high']:+.2f})."
        )
    if len(points) > max_points:
        sentence += f" The chart shows {max_points:,} of them."
    return Scatter(sentence, points.iloc[evenly_spaced(len(points), max_points)], line, response)


def _correlate(scores: pd.DataFrame, means: pd.DataFrame) -> pd.DataFrame:
    """Each pair of columns, over the people who have both."""

    x, y = (scores - scores.mean()).to_numpy(), (means - means.mean()).to_numpy()
    has_x, has_y = np.isfinite(x).astype(float), np.isfinite(y).astype(float)
    x, y = np.nan_to_num(x), np.nan_to_num(y)
    people = has_x.T @ has_y
    n = np.where(people >= FEWEST_PEOPLE, people, np.nan)
    sum_x, sum_y = x.T @ has_y, has_x.T @ y
    spread_x, spread_y = (x**2).T @ has_y - sum_x**2 / n, has_x.T @ y**2 - sum_y**2 / n
    spread = np.where(np.minimum(spread_x, spread_y) > 1e-9, spread_x * spread_y, np.nan)
    r = np.clip((x.T @ y - sum_x * sum_y / n) / np.sqrt(spread), -1 + 1e-15, 1 - 1e-15)
    reach = Z_95 / np.sqrt(n - 3)  # on Fisher's z scale
    columns = {
        "people": people.astype(int),
        "r": r,
        "low": np.tanh(np.arctanh(r) - reach),
        "high": np.tanh(np.arctanh(r) + reach),
        "p": correlation_p(r, n),
    }
    pairs = pd.MultiIndex.from_product([scores.columns, means.columns], names=["trait", "category"])
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index=pairs).reset_index()


def _direction(r: float, ratings: bool) -> str:
    more, less = ("higher", "lower") if ratings else ("more often", "less often")
    return more if r > 0 else less
