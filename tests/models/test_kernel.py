from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import adscore
from adscore import metrics
from adscore.models import new_model
from adscore.models.crossval import out_of_fold
from adscore.models.data import Prepared
from adscore.models.effects import EVERY_AD, effects_of
from adscore.models.folds import make_folds
from adscore.stats.logistic import sigmoid
from benchmarks.studies import simulated_study


def planted(study, logit):
    rows = study.responses[["person", "ad"]].merge(study.people).merge(study.ads)
    clicked = np.random.default_rng(0).random(len(rows)) < sigmoid(np.asarray(logit(rows), float))
    return replace(study, responses=rows[["person", "ad"]].assign(clicked=clicked.astype("int8")))


def auc(study, model="kernel", **options):
    table = out_of_fold(study, model, folds=3, **options)
    return metrics.auc(table["clicked"], table["score"])


def test_a_curved_effect_is_learned_beyond_logistic():
    study = planted(adscore.demo_study(300, ads=10), lambda rows: 1 - (rows["openness"] - 3) ** 2)
    assert auc(study, features=["personality"]) > auc(study, "logistic", features=["personality"]) + 0.1


def test_codes_are_learned_as_categories():
    study = adscore.demo_study(240, ads=10)
    study = replace(study, people=study.people[["person"]].assign(region=np.arange(240) % 12), preferences=())
    study = planted(study, lambda rows: np.where(rows["region"] % 2, 2, -2))
    assert auc(study, "logistic") > 0.8
    odd, even = (
        adscore.recommend(study, {"region": code}, 1, "logistic")["probability"][0] for code in (5, 6.0)
    )
    assert odd > 0.7 > 0.3 > even


def test_a_taste_for_content_is_learned():
    study = adscore.demo_study(60, ads=80)
    study = replace(study, ads=study.ads.assign(faces=np.arange(80) % 2 * 3).drop(columns=["text", "labels"]))
    study = planted(study, lambda rows: (rows["faces"] - 1.5) * (rows["extraversion"] - 3))
    assert auc(study) > 0.7
    assert auc(study, features=["personality", "category"]) < 0.55


def test_a_taste_for_single_ads_is_learned_without_categories():
    study = adscore.demo_study(90, ads=10)
    study = replace(study, ads=study.ads[["ad"]].assign(category="all"))
    assert (
        auc(planted(study, lambda rows: np.where(rows["ad"] < "A006", 2, -2) * (rows["openness"] - 3))) > 0.75
    )


def with_hidden_factors(strength, noise=0.5):
    """Ratings from two factors that no feature shows, and their true means."""
    study, rng = adscore.demo_study(300, ads=120, responses_per_person=40), np.random.default_rng(0)
    people, ads = rng.normal(size=(300, 2)), rng.normal(size=(120, 2))
    truth = 3 + strength * (people[study.person_rows] * ads[study.ad_rows]).sum(axis=1)
    rating = truth + noise * rng.normal(size=len(truth))
    responses = study.responses.assign(rating=rating, clicked=(rating > 3).astype("int8"))
    return replace(study, responses=responses, scale=None), truth


def test_people_who_respond_alike_teach_each_other_and_stars_teach_more():
    study, truth = with_hidden_factors(0.6)
    options = {"split": "rows", "features": ["category"]}
    table = out_of_fold(study, folds=3, **options)
    from_stars = metrics.auc(table["clicked"], table["score"])
    from_clicks = auc(replace(study, responses=study.responses.drop(columns="rating")), **options)
    assert (
        metrics.auc(table["clicked"], truth)
        > from_stars
        > from_clicks
        > auc(study, "logistic", **options) + 0.2
    )
    assert metrics.rmse(truth, table["stars"]) < 0.3 < 0.8 < truth.std()
    tenths = table.groupby(pd.qcut(table["score"], 10))[["score", "clicked"]].mean()
    np.testing.assert_allclose(tenths["score"], tenths["clicked"], atol=0.06)


def test_one_ad_has_no_factors():
    study = simulated_study(2500, 1, ads=1, categories=1, rate=0.3)
    assert out_of_fold(study, split="rows", folds=2, features=())["score"].mean() == pytest.approx(
        0.3, abs=0.03
    )


def test_factors_that_are_not_there_cost_nothing():
    table = out_of_fold(with_hidden_factors(0)[0], split="rows", folds=3, features=["category"])
    assert metrics.log_loss(table["clicked"], table["score"]) < 1.01 * np.log(2)
    assert metrics.rmse(table["rating"], table["stars"]) < 1.01 * 0.5


@pytest.mark.parametrize("model", ["kernel", "logistic"])
def test_coefficients_follow_the_responses_and_not_people_times_categories(model, monkeypatch):
    monkeypatch.setattr("adscore.models.shrinkage.SAMPLE_PEOPLE", 500)
    fold = next(
        make_folds(Prepared(simulated_study(4000, 3, categories=50, rate=0.3), "rows", ["category"]), 5)
    )
    fitted = new_model(model).fit(fold.train)
    assert len(fitted.coefficients) < 3 * len(fold.train)
    assert metrics.auc(fold.test.clicked, fitted.probability(fold.test)) > 0.55


def test_the_spread_of_keenness_is_recovered():
    keenness = np.random.default_rng(1).normal(0, 1.5, 300)
    study = planted(adscore.demo_study(300, ads=100), lambda rows: keenness[pd.factorize(rows["person"])[0]])
    ads, people = effects_of(Prepared(study, features=()).bare, [EVERY_AD], sweeps=6)
    assert people.variance == pytest.approx(keenness.var(), rel=0.15)
    assert ads.variance < 0.03


@pytest.mark.slow
@pytest.mark.parametrize(("split", "pooled", "within"), [("people", 0.62, 0.675), ("rows", 0.87, 0.71)])
def test_accuracy_on_ads16(reference, split, pooled, within):
    study = adscore.load_study(reference / "ads16-partial")
    tables = [out_of_fold(study, split=split, seed=seed) for seed in range(5)]
    assert np.mean([metrics.auc(t["clicked"], t["score"]) for t in tables]) >= pooled
    assert (
        np.mean([np.nanmean(metrics.auc(t["clicked"], t["score"], groups=t["person"])) for t in tables])
        >= within
    )


def test_personality_helps_on_drug_use(reference):
    study = adscore.load_study(reference / "drug-use")
    assert auc(study) > auc(study, features=["demographics", "category"]) + 0.005


@pytest.mark.parametrize("split", ["people", "rows"])
def test_rare_clicks_are_not_overfitted(split):
    study = planted(
        adscore.demo_study(600, ads=80, responses_per_person=30), lambda rows: np.full(len(rows), -4.6)
    )
    table = out_of_fold(study, split=split, folds=2)
    constant = metrics.log_loss(table["clicked"], np.full(len(table), 0.01))
    assert metrics.log_loss(table["clicked"], table["score"]) < 1.02 * constant
