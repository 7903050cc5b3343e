import numpy as np
import pandas as pd
import pytest

import adscore
from adscore.fairness.calibration import calibration_curves
from adscore.fairness.content import uneven_content
from adscore.fairness.delivery import delivery
from adscore.fairness.guide import GUIDE, Advice
from adscore.fairness.power import power_sentence, what_it_would_take


@pytest.fixture
def skewed(make_log):
    log = make_log(300, 25).drop_duplicates(["person", "ad"])
    log.loc[(log["gender"] == "F") & (log["category"] == "c2"), "score"] *= 0.3
    log.loc[log["person"].isin(["p1", "p2"]), "gender"] = None
    return log.assign(place=log.groupby("person")["score"].rank(ascending=False))


def test_reach_shares_and_impact_ratio_by_hand(skewed):
    rows = skewed[skewed["category"] == "c2"].fillna({"gender": "unknown"})
    reached = (rows["place"] <= 3).groupby([rows["gender"], rows["person"]]).any().groupby("gender")
    result = delivery(skewed, k=3)
    table = result.audience.query("category == 'c2'").set_index("group")
    assert table["reach"].to_dict() == pytest.approx(reached.mean().to_dict())
    assert table["audience_share"].to_dict() == pytest.approx((reached.sum() / reached.sum().sum()).to_dict())
    assert table["eligible_share"].to_dict() == pytest.approx(
        (reached.size() / reached.size().sum()).to_dict()
    )
    assert table.loc["F", "impact_ratio"] == pytest.approx(reached.mean()["F"] / reached.mean()["M"])
    assert table["verdict"].tolist() == ["below four-fifths", "above four-fifths", "too few people"]
    assert result.unknown == 2
    assert result.answer[1].startswith("c2 reaches")


def test_impact_intervals_cover_an_even_delivery(make_log):
    tables = pd.concat(delivery(make_log(100, 25, seed), k=3).audience for seed in range(60))
    others = tables[tables["group"] != tables["best_reached"]]
    assert 0.01 <= (others["impact_ratio_high"] < 1).mean() <= 0.08


def test_exposure_is_weighted_by_position(skewed):
    worth = (1 / np.log2(1 + skewed["place"])).where(skewed["place"] <= 3, 0)
    table = delivery(skewed, k=3).exposure.set_index(["level", "name"])
    for level in ("category", "ad"):
        for column, values in (("exposure_share", worth), ("click_share", skewed["clicked"])):
            expected = values.groupby(skewed[level]).sum() / values.sum()
            assert table.loc[level, column].to_dict() == pytest.approx(expected.to_dict())


def test_uneven_ads_and_labels_are_the_planted_ones(skewed):
    ads = skewed[["ad", "category"]].drop_duplicates()
    ads["labels"] = np.where(ads["category"] == "c2", "engine | text", "text")
    found = uneven_content(skewed, k=3, ads=ads).query("flagged and group == 'M'")
    assert found.query("kind == 'label'")["name"].tolist() == ["engine"]
    assert set(found.query("kind == 'ad'")["name"]) <= set(ads.query("category == 'c2'")["ad"])
    assert (found["kind"] == "ad").any()


def test_a_fair_log_has_no_uneven_content(make_log):
    assert (
        np.mean([uneven_content(make_log(150, 25, seed), k=3)["flagged"].any() for seed in range(40)])
        <= 0.075
    )


def test_calibration_curves_follow_a_known_truth(make_log):
    log = make_log(400, 100)
    truth = log["score"] * np.where(log["gender"] == "M", 0.5, 1)
    curves = calibration_curves(log.assign(clicked=np.random.default_rng(0).random(len(log)) < truth))
    expected = curves["predicted"] * np.where(curves["group"] == "M", 0.5, 1)
    assert curves["observed"].to_numpy() == pytest.approx(expected.to_numpy(), abs=0.04)


def test_the_people_said_to_be_needed_settle_the_gap(make_log):
    pilot = adscore.audit(make_log(60, 30), metrics="tpr").assign(gap=0.0)
    row = what_it_would_take(pilot).iloc[0]
    verdicts = [
        adscore.audit(make_log(int(row.people_needed), 30, seed), metrics="tpr")["verdict"].iloc[1]
        for seed in range(60)
    ]
    assert 0.4 <= verdicts.count("within band") / 60 <= 0.95
    assert row.detectable == pytest.approx(2.85 * row.gap_se, rel=0.03)
    assert "These 60 people" in power_sentence(row)


def test_every_path_of_the_guide_ends_in_a_metric_that_the_audit_gives(make_log):
    def ends(step):
        return (
            [step.metric] if isinstance(step, Advice) else [m for s in step.answers.values() for m in ends(s)]
        )

    assert adscore.audit(make_log(), metrics=ends(GUIDE))["metric"].nunique() == 6


@pytest.mark.parametrize("k", [1, 2, 5, 9, 500])
def test_tied_scores_share_their_places(make_log, k):
    log = make_log(40, 12).round({"score": 1})
    scores = log.groupby("person")["score"]
    first, last = (scores.rank(way, ascending=False) for way in ("min", "max"))
    shown = ((k + 1 - first) / (last + 1 - first)).clip(0, 1)
    by_person = shown.groupby([log["category"], log["gender"], log["person"]]).sum().clip(upper=1)
    reach = delivery(log, k=k).audience.set_index(["category", "group"])["reach"]
    assert reach.to_dict() == pytest.approx(by_person.groupby(level=[0, 1]).mean().to_dict())


def test_the_least_active_ads_are_pooled(skewed, monkeypatch):
    whole = delivery(skewed, k=3).exposure.query("level == 'ad'").set_index("name")["exposure_share"]
    monkeypatch.setattr("adscore.fairness.places.MOST_ADS", 8)
    pooled = delivery(skewed, k=3).exposure.query("level == 'ad'").set_index("name")["exposure_share"]
    kept = pooled.index.drop("all other ads")
    assert len(kept) == 8
    assert pooled.tolist() == pytest.approx([*whole[kept], whole.drop(kept).sum()])
