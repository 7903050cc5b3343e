"""What the Python API answers to the settings in a page's URL."""

from dataclasses import replace

import adscore
from adscore import Answer, Question
from adscore.mitigation import METHODS, Change, offered, trade_off
from adscore.presentation.sentences import most_exposed

RANKING = ("pairwise_accuracy", "ndcg_at_k", "recall_at_k", "auc", "calibration")


def fixed(log, methods, question, strength):
    """The change that some methods make together."""
    question = replace(question, by=question.by or ("gender",))
    mitigated = adscore.mitigate(log, methods, question=question, strength=strength)
    return Change(log, mitigated.predictions, question=question)


def all_methods(log, question=None, strength=1.0, quick=False):
    """The trade-off between the methods that suit a question."""
    question = question or Question()
    names = [
        name
        for name in offered(None, (), adscore.open_log(log))
        if (METHODS[name].quick or not quick) and (question.k or not getattr(METHODS[name], "ranks", False))
    ]
    return trade_off({name: fixed(log, name, question, strength) for name in names})


def on_mitigation(log, question, settings):
    question = replace(question, k=None if question.metrics else question.k, reference=None)
    strength = float(settings.get("strength", [1])[0])
    if settings.get("mitigation") == ["All methods"]:
        return all_methods(log, question, strength).answer
    methods = [name for name in settings.get("methods", ()) if question.k or name != "equal_reach"]
    if not methods:
        tried = all_methods(log, question, quick=True)
        return fixed(log, tried.recommended or tried.table["method"].iloc[-1], question, strength).at().answer
    return fixed(log, methods, question, strength).at().answer


def expected(page, settings, log):
    """The answer, for a log that has an old model's scores beside its own."""
    question = Question.from_params(settings)
    if page == "fairness":
        is_ranking = settings.get("audit") == ["Ranking"] and not question.within
        return adscore.audit(log, question=question, metrics=RANKING if is_ranking else None).answer
    if page == "delivery" and settings.get("delivery") == ["Merchants and ads"]:
        delivered = adscore.delivery(log, question=replace(question, within=None, metrics=()))
        exposure = delivered.exposure[delivered.exposure["level"] == settings.get("level", ["category"])[0]]
        return Answer("unclear", *most_exposed(exposure, delivered.k))
    if page == "delivery":
        return adscore.delivery(log, question=replace(question, within=None, metrics=())).answer
    if page == "drift":
        return adscore.drift(log, question=question).answer
    if page == "diff":
        return adscore.diff(log.assign(score=log["score_old"]), log, k=question.k, only=question.only).answer
    if page == "mitigation":
        return on_mitigation(log, question, settings)
    return adscore.scan(log, threshold=question.threshold, band=question.band, ratio=question.ratio).answer
