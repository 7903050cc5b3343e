"""What every metric promises, and the recommender metrics against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sklearn

import adscore
from adscore.fairness import METRICS


@pytest.fixture(scope="module")
def log(make_log):
    table = make_log(40, 20, men_scores=1).drop_duplicates(["person", "ad"]).reset_index(drop=True)
    noise = np.random.default_rng(0).normal(0, np.where(table["gender"] == "F", 1, 0.4))
    rating = np.where(table["clicked"], 4 + table.index % 2, 1 + table.index % 3)
    return table.assign(rating=rating, stars=rating + noise, score=table["score"].round(2))


def values(result):
    return dict(zip(result["group"], result["value"], strict=True))


@pytest.mark.parametrize("name", METRICS)
class TestEveryMetric:
    def test_it_lies_within_its_interval_and_limits(self, log, name):
        result, (lowest, highest) = adscore.audit(log, metrics=name, k=3), METRICS[name].limits
        assert ((lowest <= result["low"]) & (result["low"] <= result["value"])).all()
        assert ((result["value"] <= result["high"]) & (result["high"] <= highest)).all()
        assert len(result.plot().data) and METRICS[name].title in result.readable().to_string()

    def test_the_overall_row_is_that_of_one_group_of_everyone(self, log, name):
        overall = adscore.audit(log, within="format", metrics=name, k=3).overall
        together = adscore.audit(log.assign(gender="F"), within="format", metrics=name, k=3)
        columns = ["slice", "people", "rows", "value", "low", "high"]
        pd.testing.assert_frame_equal(overall[columns], together[columns])

    def test_row_order_and_the_names_of_groups_change_nothing(self, log, name):
        other = log.sample(frac=1, random_state=0).replace({"gender": {"F": "Z"}})
        first, second = (adscore.audit(table, metrics=name, k=3) for table in (log, other))
        assert values(first)["F"] == pytest.approx(values(second)["Z"])
        assert str(first.answer).replace("Women", "People whose gender is Z").replace(
            "women", "people whose gender is Z"
        ) == str(second.answer)

    def test_its_sentence_quotes_both_values(self, log, name):
        detail = adscore.audit(log, metrics=name, k=3).answer.detail
        assert any(part.phrase.partition("{}")[0] in detail for part in METRICS[name].judged_by)
        assert "against" in detail and "nan" not in detail


def test_ndcg_is_the_mean_of_scikit_learns_over_people_with_a_click(log):
    each = {
        key: sklearn.ndcg_score([rows["clicked"]], [rows["score"]], k=3)
        for key, rows in log.groupby(["gender", "person"])
        if rows["clicked"].any()
    }
    by_group = pd.Series(each).groupby(level=0)
    result = adscore.audit(log, metrics="ndcg_at_k", k=3)
    assert values(result) == pytest.approx(by_group.mean().to_dict())
    assert result["gap_se"].max() == pytest.approx((by_group.sem() ** 2).sum() ** 0.5)


@pytest.mark.parametrize(
    ("name", "peer"), [("rmse", sklearn.root_mean_squared_error), ("mae", sklearn.mean_absolute_error)]
)
def test_errors_in_ratings(log, name, peer):
    expected = {group: peer(rows["rating"], rows["stars"]) for group, rows in log.groupby("gender")}
    as_scores = (
        log.drop(columns=["score", "clicked"])
        .assign(stars=log["stars"].clip(1, 5))
        .rename(columns={"stars": "prediction"})
    )
    result = adscore.audit(log, metrics=name)
    assert values(result) == pytest.approx(expected)
    assert result.answer.headline.startswith("Women are served worse")
    assert adscore.audit(as_scores, metrics=name).overall["value"].item() == pytest.approx(
        peer(as_scores["rating"], as_scores["prediction"])
    )
    with pytest.raises(adscore.InputError, match="rating"):
        adscore.audit(log.drop(columns=["rating", "stars"]), metrics=name)


def test_a_users_own_function_gets_the_same_jackknife_as_ours(log):
    ours, theirs = (adscore.audit(log, metrics=metric) for metric in ("auc", sklearn.roc_auc_score))
    assert set(theirs["metric"]) == {"roc_auc_score"}
    assert values(theirs) == pytest.approx(values(ours))
    assert theirs["gap_se"].max() == pytest.approx(ours["gap_se"].max(), rel=0.02)


def test_a_users_function_beside_names_on_weighted_rows(log):
    weighted = log.assign(weight=1 + log.index % 3)
    result = adscore.audit(weighted, metrics=["tpr", sklearn.brier_score_loss]).query("group == 'F'")
    women = weighted.query("gender == 'F'")
    assert result["value"].iloc[1] == pytest.approx(
        sklearn.brier_score_loss(women["clicked"], women["score"], sample_weight=women["weight"])
    )
    with pytest.raises(adscore.InputError, match="sample_weight"):
        adscore.audit(weighted, metrics=lambda labels, scores: labels.mean())


def test_by_may_be_a_series(log):
    older = log["age"] > 30
    expected = values(adscore.audit(log.assign(older=older), "older", metrics="tpr"))
    for by in (older, older.sample(frac=1, random_state=0), older.to_numpy()):
        assert values(adscore.audit(log, by, metrics="tpr")) == pytest.approx(expected)
    assert len(adscore.audit(log, [older, "gender"], metrics="tpr")) == 4
    with pytest.raises(adscore.InputError, match="index"):
        adscore.audit(log, older.iloc[1:])
