"""Each person's average response in each category."""

import numpy as np
import pandas as pd

from adscore.data.study import Study
from adscore.stats.arrays import divide


def response_column(study: Study) -> str:
    """The finest response that the study has: `rating`, or else `clicked`."""
    return "rating" if study.has_ratings else "clicked"


def category_means(study: Study, column: str | None = None) -> pd.DataFrame:
    """The mean of a response column, people down and categories across; NaN where unanswered.

    People and categories keep the study's order. Categories that nobody answered are left out.
    """
    values = study.responses[column or response_column(study)].to_numpy(float, na_value=np.nan)
    category, names = pd.factorize(study.ads["category"], use_na_sentinel=False)
    cells = study.person_rows * len(names)
    cells += category[study.ad_rows]
    size = len(study.people) * len(names)
    sums, counts = (
        np.bincount(cells, np.nan_to_num(values), size),
        np.bincount(cells, ~np.isnan(values), size),
    )
    means = pd.DataFrame(
        divide(sums, counts).reshape(-1, len(names)),
        index=pd.Index(study.people["person"]),
        columns=pd.Index(names, name="category"),
    )
    return means.dropna(axis=1, how="all")
