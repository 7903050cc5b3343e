from dataclasses import replace

import numpy as np
import pandas as pd

from adscore import metrics
from adscore.data.study import Study
from adscore.models.crossval import out_of_fold


def test_preferences_that_name_a_category_need_few_people():
    rng = np.random.default_rng(0)
    names = np.array([f"Topic{number}" for number in range(30)])
    likes = rng.random((30, 30)) < 0.25
    study = Study(
        pd.DataFrame(
            {
                "person": [f"p{n}" for n in range(30)],
                "sites": [" | ".join(names[row] + " sites") for row in likes],
            }
        ),
        pd.DataFrame({"ad": names, "category": np.char.upper(names)}),
        pd.DataFrame(
            {
                "person": np.repeat([f"p{n}" for n in range(30)], 30),
                "ad": np.tile(names, 30),
                "clicked": (rng.random(900) < 0.2 + 0.6 * likes.ravel()).astype("int8"),
            }
        ),
        preferences=("sites",),
    )
    renamed = replace(study, ads=study.ads.assign(category=[f"other{number}" for number in range(30)]))
    named, unnamed = (
        metrics.auc(study.responses["clicked"], out_of_fold(one, folds=3)["score"])
        for one in (study, renamed)
    )
    assert named > 0.7 > unnamed + 0.1
