"""Each person's average response in each category."""

import numpy as np
import pandas as pd

from adscore.data.study import Study


def response_column(study: Study) -> str:
    """The finest response that the study has: `rating`, or else `clicked`."""
    return "rating" if study.has_ratings else "clicked"


def rows_in(table: pd.DataFrame, responses: pd.DataFrame, key: str) -> np.ndarray:
    """Each response's row in the table of people (`key` is `person`) or of ads (`ad`)."""
    codes, ids = pd.factorize(responses[key])
    return pd.Index(table[key]).get_indexer(ids)[codes]


def category_means(study: Study, column: str | None = None) -> pd.DataFrame:
    """The mean of a response column, people down and categories across; NaN where unanswered.

    People and categories keep the study's order. Categories that nobody answered are left out.
    """
    values = study.responses[column or response_column(study)].to_numpy(float, na_value=np.nan)
    category, names = pd.factorize(study.ads["category"], use_na_sentinel=False)
    cells = rows_in(study.people, study.responses, "person") * len(names)
    cells += category[rows_in(study.ads, study.responses, "ad")]
    size = len(study.people) * len(names)
    sums, counts = (
        np.bincount(cells, np.nan_to_num(values), size),
        np.bincount(cells, ~np.isnan(values), size),
    )
    means = pd.DataFrame(
        (sums / np.where(counts > 0, counts, np.nan)).reshape(-1, len(names)),
        index=pd.Index(study.people["person"]),
        columns=pd.Index(names, name="category"),
    )
    return means.dropna(axis=1, how="all")
