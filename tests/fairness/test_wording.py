import numpy as np

import adscore
from adscore.fairness.wording import audit_answer, sliced_answer


def lead(log, **options):
    return audit_answer(adscore.audit(log, **options), "gender")[0]


def rare(make_log, men):
    log = make_log(3000, 40).assign(score=lambda t: np.random.default_rng(1).random(len(t)) / 50)
    log["clicked"] = (np.random.default_rng(0).random(len(log)) < log["score"]).astype(int)
    return log.assign(score=log["score"] * np.where(log["gender"] == "M", men, 1))


def test_small_rates_are_judged_by_their_ratio_too(make_log):
    assert "only 0.00 times" in lead(rare(make_log, 0.3))
    assert "none is shown" in lead(rare(make_log, 1))


def test_alike_needs_both_error_rates(make_log):
    log = make_log(3000, 10)
    assert "served alike" in lead(log)
    without_clicks = log[(log["gender"] == "F") | (log["clicked"] == 0)]
    assert "TPR gap is undefined" in lead(without_clicks)


def test_gaps_that_cancel_in_all_ads_are_named_by_slice(make_log):
    log = make_log(1500, 20)
    assert sliced_answer(adscore.audit(log, within="category"), "gender")[0].startswith(
        "No category is shown"
    )
    lean = log["category"].map({"c0": 0.3, "c1": -0.3}).fillna(0) * (log["gender"] == "M")
    log["score"] = (log["score"] + lean).clip(0, 1)
    assert "served alike" in audit_answer(adscore.audit(log), "gender")[0]
    lead, support = sliced_answer(adscore.audit(log, within="category"), "gender")
    assert lead.startswith("In 2 of 5 slices by category") and support.startswith(("In c0", "In c1"))
