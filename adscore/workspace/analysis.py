"""One source under one set of settings, and the results that several pages and the report share."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from adscore.data.groups import AGE_BANDS
from adscore.data.study import Study
from adscore.errors import InputError
from adscore.fairness.scan import scan
from adscore.fairness.thresholds import Threshold, choose_threshold, slider_stops
from adscore.fairness.verdicts import BAND
from adscore.logs.log import Log
from adscore.logs.sources import open_log
from adscore.progress import Progress, silent
from adscore.workspace.source import Source

if TYPE_CHECKING:
    from adscore.paper.compare import Comparison

T = TypeVar("T")
Watch = Callable[[], AbstractContextManager[Progress]]
"""Opens a progress display for one piece of work."""


@dataclass(frozen=True)
class Settings:
    """The choices that hold on every page and in the report."""

    model: str = "logistic"
    split: str = "people"
    folds: int = 10
    seed: int = 0
    threshold: float | None = None
    band: float = BAND
    age_bands: tuple[float, ...] = AGE_BANDS
    click_from: float | None = None
    embedding: str = "words"
    features: tuple[str, ...] | None = None
    tuned: Mapping[str, float] = field(default_factory=dict)
    """The model's own settings."""
    read_images: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Analysis:
    """Results are computed when first asked for, and kept with the source."""

    source: Source
    settings: Settings = field(default_factory=Settings)
    watch: Watch = lambda: nullcontext(silent)

    def run(self, function: Callable[..., T], *args: Any, **options: Any) -> T:
        """Call a function once for these arguments, and show its progress if it reports any."""

        def compute() -> T:
            if "progress" not in inspect.signature(function).parameters:
                return function(*args, **options)
            with self.watch() as progress:
                return function(*args, **options, progress=progress)

        return self.source.memo.get((function, args, options), compute)

    @property
    def data(self) -> Study | Log:
        """The source as read, with the click rule and the reading of images applied."""
        settings = self.settings
        data = self.run(
            _opened,
            self.source,
            settings.columns,
            settings.click_from if settings.click_from is not None and self.holds_predictions else None,
        )
        if isinstance(data, str):
            raise InputError(data)
        if isinstance(data, Study) and settings.read_images:
            from adscore.media.annotate import annotate

            data = self.run(annotate, data)
        if isinstance(data, Study) and settings.click_from not in (None, data.click_from):
            data = self.run(data.with_clicks_from, settings.click_from)
        return data

    @property
    def holds_predictions(self) -> bool:
        """Whether the source looks like a predictions table, without reading more than its header."""
        return self.run(self.source.holds_predictions, self.settings.columns)

    @property
    def is_study(self) -> bool:
        """Whether the source is a study, and not just a model's predictions."""
        return isinstance(self.data, Study)

    @property
    def study(self) -> Study:
        """The study, for work that predictions alone cannot do."""
        data = self.data
        if not isinstance(data, Study):
            raise InputError(
                f"{data.name} is a predictions table, and this needs a study: people, ads and their responses. "
                "Choose the demo or upload a study. The fairness pages work on this table as it is."
            )
        return data

    def predictions(self, model: str, split: str, features: Sequence[str] | None = None) -> pd.DataFrame:
        """An untuned model's out-of-fold predictions."""
        return self._predict(model=model, split=split, features=features, settings={})

    @property
    def fitting(self) -> dict[str, Any]:
        """The chosen model and how it is fitted, as arguments of `predict`."""
        names = ("model", "split", "folds", "seed", "embedding", "features")
        return {name: getattr(self.settings, name) for name in names} | {"settings": self.settings.tuned}

    @property
    def log(self) -> Log:
        """What is audited: the predictions table, or the chosen model's predictions for the study."""
        data = self.data
        return data if isinstance(data, Log) else self.run(open_log, self._predict())

    @property
    def threshold(self) -> Threshold:
        """The chosen threshold, or the default."""
        chosen = self.settings.threshold
        return self.default_threshold if chosen is None else choose_threshold(self.log, chosen)

    @property
    def default_threshold(self) -> Threshold:
        """The threshold that suits the scores."""
        return self.run(choose_threshold, self.log)

    @property
    def stops(self) -> np.ndarray:
        """The slider's stops, with the default and the chosen threshold among them."""
        return np.union1d(
            self.run(slider_stops, self.log, self.default_threshold.value), [self.threshold.value]
        )

    def scan(self, by: Sequence[str] | None = None, metrics: Sequence[str] = ("tpr", "fpr")) -> pd.DataFrame:
        """The scan of the log."""
        settings = self.settings
        return self.run(
            scan, self.log, by, metrics, self.threshold.value, settings.seed, age_bands=settings.age_bands
        )

    def comparison(self, share: float = 0.75, alpha: float = 0.5, supervised: bool = False) -> "Comparison":
        """The paper's experiment."""
        from adscore.paper.compare import compare

        selection = {"share": share, "alpha": alpha, "supervised": supervised}
        return self.run(compare, self.study, self.settings.folds, self.settings.seed, **selection)

    def _predict(self, **changes: Any) -> pd.DataFrame:
        from adscore.models.crossval import out_of_fold

        return self.run(out_of_fold, self.study, **(self.fitting | changes))


def _opened(source: Source, columns: Mapping[str, str], click_from: float | None) -> Study | Log | str:
    """The data, or why it is refused. The refusal is kept too, as a large file is slow to refuse."""
    try:
        return source.open(columns, click_from)
    except InputError as error:
        return str(error)
