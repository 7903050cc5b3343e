from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.optimize import approx_fprime

import adscore
from adscore.demo.study import UNFAIR_CATEGORY
from adscore.mitigation.constraints import Parity, SmoothRate
from adscore.mitigation.regression import _OnTop
from adscore.stats.logistic import fit_logistic
from benchmarks.logs import calibrated_log

mitigate = partial(adscore.mitigate, model="logistic")


@pytest.mark.parametrize("kind", ["share", "precision", "pairs"])
def test_the_gradient_is_that_of_the_loss(kind):
    rng = np.random.default_rng(0)
    logit, rows = rng.normal(size=60), np.arange(45)
    extra = {
        "precision": {"clicked": rng.integers(2, size=45)},
        "pairs": {"rivals": rng.integers(60, size=45)},
    }
    rate = SmoothRate(kind, rows, rows % 3, 3, rng.uniform(0.5, 2, 45), **extra.get(kind, {}))
    parity = Parity(rate, np.ones(3), 0.01, logit)
    parity.start_round(logit, first=True)
    slope = np.zeros(60)
    assert parity.add_slope(logit, slope) > 0
    numeric = approx_fprime(logit, lambda at: parity.add_slope(at, np.zeros(60)))
    np.testing.assert_allclose(slope, numeric, atol=1e-3)


def test_slack_is_the_gap_that_remains(skewed, plain, gap):
    found = mitigate(skewed, "equalized_odds", "gender", slack=0.2, folds=3)
    rates = found.by_fold[found.by_fold["quantity"].str.startswith("training")].pivot_table(
        "value", ["fold", "quantity"], "group"
    )
    assert gap(plain) > 0.35
    assert (rates["M"] - rates["F"]).max() < 0.23
    assert gap(found.predictions) == pytest.approx(0.2, abs=0.08)


def test_a_slack_that_already_holds_is_stated(skewed, plain):
    found = mitigate(skewed, "equalized_odds", "gender", slack=1, folds=3)
    assert found.predictions["score"].equals(plain["score"])
    assert any("had nothing to do" in note for note in found.notes)


def test_equalized_odds_closes_every_gap_of_an_intersection(skewed, plain):
    by, bands = ["gender", "age"], (28,)
    after = mitigate(skewed, "equalized_odds", by, age_bands=bands, folds=3).predictions
    was, now = (np.ptp(adscore.audit(t, by, metrics="tpr", age_bands=bands)["value"]) for t in (plain, after))
    assert now < was / 2


def test_predictive_parity_evens_out_precision(make_study, gap):
    study = make_study(900, 0.3)
    rng, responses = np.random.default_rng(0), study.responses
    woman = responses["person"].isin(study.people.query("gender == 'F'")["person"])
    noisy = responses["clicked"].mask(
        woman & (rng.random(len(responses)) < 0.4), rng.integers(2, size=len(woman))
    )
    study = replace(study, responses=responses.assign(clicked=noisy))
    before = gap(adscore.predict(study, "logistic", folds=3), "precision")
    after = gap(mitigate(study, "predictive_parity", "gender", folds=3).predictions, "precision")
    assert before > 0.08 and abs(after) < before / 2


def test_pairwise_evens_out_ranking(skewed):
    """Men like the opposite ads to women, whose larger number decides the ads' order."""
    responses = skewed.responses
    man = responses["person"].isin(skewed.people.query("gender == 'M'")["person"])
    odd = responses["ad"].str[1:].astype(int) % 2 == 1
    clicked = np.random.default_rng(0).random(len(man)) < np.where(man == odd, 0.7, 0.3)
    study = replace(skewed, responses=responses.assign(clicked=clicked.astype("int8")))
    tables = (
        adscore.predict(study, "logistic", mitigation=m, by="gender", folds=3) for m in (None, "pairwise")
    )
    before, after = (adscore.audit(table, metrics="pairwise_accuracy")["gap"].abs().max() for table in tables)
    assert before > 0.2 and after < before / 4


def accuracy(table):
    return ((table["score"] >= 0.5) == table["clicked"]).mean()


def test_a_planted_gap_among_1500_people_closes_cheaply(make_study, gap):
    before = adscore.predict(make_study(1500, 0.45), "logistic", folds=3)
    assert gap(before) >= 0.25
    for name, targets in {"thresholds": ["tpr"], "equalized_odds": ["tpr", "fpr"]}.items():
        after = adscore.mitigate(before, name, "gender", folds=3).predictions
        for metric in targets:
            assert abs(gap(after, metric)) <= 0.2 * gap(before, metric)
        assert accuracy(after) >= accuracy(before) - 0.03


def test_with_rare_clicks_a_gap_is_not_closed_by_showing_nothing(gap):
    log = calibrated_log(1500, 0.03, less_keen=1.0).drop(columns="chance")
    after = adscore.mitigate(log, "equalized_odds", "gender", threshold=0.1, folds=3).predictions
    assert abs(gap(after, "tpr", 0.1)) < abs(gap(log, "tpr", 0.1)) / 3
    assert (after["score"] >= 0.1).sum() == pytest.approx((log["score"] >= 0.1).sum(), rel=0.1)


def test_after_unaware_a_constraint_is_blind(skewed):
    found = mitigate(skewed, ["unaware", "equalized_odds"], "gender", categories=UNFAIR_CATEGORY, folds=2)
    learned = found.table[found.table["quantity"].str.startswith("log-odds")]
    assert set(learned["group"]) == {"everyone"} and not learned["quantity"].str.contains("gender").any()
    assert "needs attribute" not in found.outcome.warnings


def test_drug_use_by_gender(reference, gap):
    study = adscore.load_study(reference / "drug-use")
    after = adscore.predict(study, "logistic", mitigation="equalized_odds", by="gender")
    assert max(abs(gap(after, "tpr")), abs(gap(after, "fpr"))) <= 0.03
    assert accuracy(after) > 0.835  # ExponentiatedGradient reaches about 0.83


def test_an_extra_loss_is_minimised_too():
    rng = np.random.default_rng(0)
    design = _OnTop(np.column_stack([np.ones(90), rng.normal(size=90)]), 0.0, np.full(2, 0.01))

    def towards_two(logit):
        return 500 * (logit.mean() - 2) ** 2, np.full(len(logit), 1000 * (logit.mean() - 2) / len(logit))

    found = fit_logistic(design, rng.integers(2, size=90), np.ones(90), 0.5, np.zeros(2), towards_two)
    assert design.matvec(found).mean() == pytest.approx(2, abs=0.1)
