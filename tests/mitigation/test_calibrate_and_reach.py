import numpy as np
import pandas as pd
import pytest

import adscore
from benchmarks.logs import calibrated_log
from benchmarks.mitigation import clicks_won_back, reach_log, worst_impact_ratio


@pytest.mark.parametrize(("click_rate", "category"), [(0.4, None), (0.03, None), (0.4, 0)])
def test_calibrate_wins_back_the_clicks_that_an_underrating_cost(click_rate, category):
    assert clicks_won_back(2000, click_rate, category) >= 0.8


def test_calibrate_says_that_it_gains_and_leaves_a_gap_that_follows_from_clicks(gap):
    underrated = calibrated_log(1500, 0.3, underrated=0.8).drop(columns="chance")
    fixed = adscore.mitigate(underrated, "calibrate", "gender", folds=3)
    assert fixed.answer.verdict == "yes" and fixed.outcome.clicks.change.interval()[0] > 0
    assert adscore.audit(fixed.predictions, metrics="calibration")["gap"].abs().max() < 0.01
    keener = calibrated_log(1500, 0.3, less_keen=0.8).drop(columns="chance")
    after = adscore.mitigate(keener, "calibrate", "gender", folds=3).predictions
    assert gap(after) == pytest.approx(gap(keener), abs=0.04)


def test_equal_reach_repairs_the_top_k_of_other_people():
    fit, new = reach_log(4000, 0), reach_log(4000, 1)
    policy = adscore.fit_policy(fit.drop(columns="chance"), "gender", "equal_reach", k=5)
    shown, before = policy.apply(new)["shown"], new.groupby("person")["score"].rank(ascending=False) <= 5
    assert worst_impact_ratio(new, before) < 0.25 and worst_impact_ratio(new, shown) >= 0.75
    assert new["chance"][shown].sum() >= 0.96 * new["chance"][before].sum()


def test_a_finding_of_delivery_is_fixed_and_measured_with_the_same_figure():
    log = calibrated_log(1200, 0.3, underrated=2.0, category=0).drop(columns="chance")
    log = log.sample(frac=0.7, random_state=0).astype({"category": str})
    log["category"] = log["category"].mask(log["ad"].isin(["a1", "a2"]), "c0 | c3")
    log["score"] = log["score"].round(2)
    found = adscore.delivery(log, k=3)
    fixed = adscore.mitigate(log, "equal_reach", question=found.finding, folds=3)
    before, after = (
        adscore.delivery(one, question=found.finding).audience for one in (log, fixed.predictions)
    )
    gap = fixed.outcome.gap()
    assert (gap.slice, gap.before) == ("c0", pytest.approx(np.ptp(before.query("category == 'c0'")["reach"])))
    assert after["impact_ratio"].min() > 0.85 and fixed.answer.verdict == "yes"
    assert not gap.levels_down, "the category is not hidden from everyone"


def test_equal_reach_is_measured_among_200_groups_and_200_categories():
    """Each person has 20 of the first 199 categories' ads. Group 7 is never shown the last, which all have."""
    rng, (person, place) = np.random.default_rng(0), np.divmod(np.arange(2000 * 21), 21)
    ad = np.where(place < 20, (person * 3 + place * 7) % 199, 199)
    score = np.where(place < 20, rng.random(len(ad)), np.where(person % 200 == 7, -0.01, 1.01))
    log = pd.DataFrame(
        {"person": person, "ad": ad, "category": ad, "region_id": person % 200, "score": score}
    )
    fixed = adscore.mitigate(log, "equal_reach", "region_id", k=5, folds=5)
    gap, after = fixed.outcome.gap(), fixed.predictions
    shown = after.groupby("person")["score"].rank(ascending=False) <= 5
    reach = shown[ad == 199].groupby(after["region_id"]).mean()
    assert (gap.slice, gap.groups[0], gap.before) == ("199", "7", 1)
    assert gap.after == pytest.approx(reach[int(gap.groups[1])] - reach[7]) and gap.after < 0.5
    assert fixed.outcome.groups_of(["reach"])["after"].tolist() == pytest.approx(reach.tolist())
