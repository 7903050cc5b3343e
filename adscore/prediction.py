"""Out-of-fold predictions for a study."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from adscore.data.load import load_study
from adscore.data.study import Study
from adscore.models.catalogue import DEFAULT_MODEL
from adscore.models.crossval import out_of_fold
from adscore.progress import Progress, silent


def predict(
    study: Study | str | Path,
    model: str | None = None,
    split: str = "people",
    *,
    folds: int = 10,
    seed: int = 0,
    features: Sequence[str] | None = None,
    drop: Sequence[str] = (),
    embedding: str = "words",
    settings: Mapping[str, float] | None = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """A predictions table in which every response is scored by a model that did not train on it."""
    return out_of_fold(
        study if isinstance(study, Study) else load_study(study),
        model or DEFAULT_MODEL,
        split,
        folds,
        seed,
        features=features,
        drop=drop,
        embedding=embedding,
        settings=settings,
        progress=progress,
    )
