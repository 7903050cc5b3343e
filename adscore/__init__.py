"""Personality, fairness and mitigation for ad recommenders, counted by person."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from adscore import metrics as metrics
    from adscore.data.load import load_study as load_study
    from adscore.data.predictions import load_predictions as load_predictions
    from adscore.data.study import Study as Study
    from adscore.data.write import write_study as write_study
    from adscore.demo.study import demo_study as demo_study
    from adscore.errors import InputError as InputError
    from adscore.fairness.audit import audit as audit
    from adscore.fairness.delivery import delivery as delivery
    from adscore.fairness.scan import scan as scan
    from adscore.features.inffs import InfFS as InfFS
    from adscore.mitigation.thresholds import group_thresholds as group_thresholds
    from adscore.models.leaderboard import leaderboard as leaderboard
    from adscore.models.recommend import recommend as recommend
    from adscore.models.tuning import tune as tune
    from adscore.paper.compare import compare as compare
    from adscore.prediction import mitigate as mitigate
    from adscore.prediction import predict as predict

# Names load on first use, so that an audit does not wait for scikit-learn.
_HOMES = {
    "InfFS": "features.inffs",
    "InputError": "errors",
    "Study": "data.study",
    "audit": "fairness.audit",
    "compare": "paper.compare",
    "demo_study": "demo.study",
    "delivery": "fairness.delivery",
    "group_thresholds": "mitigation.thresholds",
    "leaderboard": "models.leaderboard",
    "load_predictions": "data.predictions",
    "load_study": "data.load",
    "mitigate": "prediction",
    "predict": "prediction",
    "recommend": "models.recommend",
    "scan": "fairness.scan",
    "tune": "models.tuning",
    "write_study": "data.write",
}
__all__ = [*_HOMES, "metrics"]


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return import_module("adscore.metrics")
    if name in _HOMES:
        return getattr(import_module(f"adscore.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'adscore' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
