from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime

import adscore
from adscore.mitigation.constraints import Parity, SmoothRate
from adscore.mitigation.options import Options
from adscore.prediction import mitigate


@pytest.mark.parametrize("kind", ["share", "precision", "pairs"])
def test_the_gradient_is_that_of_the_loss(kind):
    rng = np.random.default_rng(0)
    logit, rows = rng.normal(size=60), np.arange(45)
    extra = {
        "precision": {"clicked": rng.integers(2, size=45)},
        "pairs": {"rivals": rng.integers(60, size=45)},
    }
    parity = Parity(SmoothRate(kind, rows, rows % 3, 3, **extra.get(kind, {})), np.ones(3), Options(), logit)
    parity.aim(logit, first=True)
    slope = np.zeros(60)
    assert parity.add_slope(logit, slope) > 0
    numeric = approx_fprime(logit, lambda at: parity.add_slope(at, np.zeros(60)))
    np.testing.assert_allclose(slope, numeric, atol=1e-3)


def test_slack_is_the_gap_that_remains(skewed, plain, gap):
    found = mitigate(skewed, "equalized_odds", "gender", slack=0.2, folds=3)
    rates = found.by_fold.pivot_table("value", ["fold", "quantity"], "group")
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
