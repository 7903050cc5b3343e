"""Generated predictions tables with a known truth, for the benchmarks and the tests."""

from pathlib import Path

import numpy as np
import pandas as pd


def simulated_log(
    people: int = 60,
    rows_each: int = 40,
    seed: int = 0,
    *,
    men: int | None = None,
    categories: int = 5,
    men_activity: float = 1.0,
    men_clicks: float = 0.0,
    men_scores: float = 0.0,
) -> pd.DataFrame:
    """A log in which people differ a lot, in their clicks and in how the model scores them.

    It is fair in TPR and FPR unless `men_scores` shifts men's scores. `men_activity` multiplies men's
    rows and `men_clicks` shifts their log-odds of a click; neither moves an error rate.
    """
    rng = np.random.default_rng(seed)
    man = rng.permutation(people) < (people * 2 // 5 if men is None else men)
    activity = rows_each * np.where(man, men_activity, 1) * rng.lognormal(-0.08, 0.4, people)
    person = np.repeat(np.arange(people), np.maximum(activity.round().astype(int), 1))
    keenness = rng.normal(-0.5, 1, people) + men_clicks * man
    clicked = rng.random(len(person)) < 1 / (1 + np.exp(-keenness[person]))
    lean = rng.normal(0, 1, people) + men_scores * man
    logit = lean[person] + 2 * clicked - 1.5 + rng.normal(0, 1, len(person))
    ad = rng.integers(categories * 6, size=len(person))

    def text(names: object, codes: np.ndarray) -> pd.Series:
        return pd.Series(pd.array(names, "str").take(codes))

    return pd.DataFrame(
        {
            "person": text([f"p{number}" for number in range(people)], person),
            "ad": text([f"a{number}" for number in range(categories * 6)], ad),
            "category": text([f"c{number}" for number in range(categories)], ad // 6),
            "format": text(["text", "image", "video"], ad % 3),
            "gender": text(["F", "M"], man[person].astype(int)),
            "age": rng.integers(18, 60, people)[person],
            "region": text(["north", "south", "east", "west"], rng.integers(4, size=people)[person]),
            "clicked": clicked.astype(int),
            "score": 1 / (1 + np.exp(-logit)),
        }
    )


def write_large_log(path: Path, rows: int, people: int) -> Path:
    """A log too large to build in memory, as Parquet or CSV by the path's ending, in no particular order."""
    import duckdb  # The peers import this module too, in environments without it.

    table = duckdb.sql(
        f"""SELECT 'u' || p AS person, 'c' || hash(i, 1) % 20 AS category,
                   ['F', 'M'][1 + (hash(p, 2) % 2)::INT] AS gender, (18 + hash(p, 3) % 50)::INT AS age,
                   ['north', 'south', 'east', 'west'][1 + (hash(p, 4) % 4)::INT] AS region,
                   (hash(i, 5) % 1000 < 1000 * score)::INT AS clicked, score
            FROM (SELECT i, p, (hash(i, 6) % 700000 + hash(p, 7) % 300000) / 1e6 AS score
                  FROM (SELECT i, hash(i) % {people} AS p FROM range({rows}) AS t(i)))"""
    )
    (table.write_parquet if path.suffix == ".parquet" else table.write_csv)(str(path))
    return path
