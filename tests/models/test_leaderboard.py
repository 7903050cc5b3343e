from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as peer

import adscore
from adscore.models.gains import feature_gains, new_and_known, personality_gain
from adscore.models.scoring import auc_estimates, gain
from adscore.stats.logistic import sigmoid


def test_the_measures_agree_with_scikit_learn(study, predictor):
    board = adscore.leaderboard(study, ["popularity", "kernel"], k=5, predictor=predictor)
    table = predictor(model="kernel", split="people", features=None)
    people = [(rows["clicked"].to_numpy(), rows["score"].to_numpy()) for _, rows in table.groupby("person")]
    expected = {
        "auc": peer.roc_auc_score(table["clicked"], table["score"]),
        "auc_within": np.mean([peer.roc_auc_score(y, s) for y, s in people if np.ptp(y)]),
        "log_loss": peer.log_loss(table["clicked"], table["score"]),
        "precision_at_k": np.mean([y[np.argsort(-s)[:5]].mean() for y, s in people]),
        "ndcg_at_k": np.mean([peer.ndcg_score([y], [s], k=5) for y, s in people if y.any()]),
        "rmse": peer.root_mean_squared_error(table["rating"], table["stars"]),
        "mae": peer.mean_absolute_error(table["rating"], table["stars"]),
    }
    assert board.table.iloc[0][list(expected)].to_dict() == pytest.approx(expected)
    assert "kernel ranks best" in board.headline
    assert "It beats ad popularity" in board.headline
    curve = board.calibration.query("model == 'kernel'")
    assert np.average(curve["observed"], weights=curve["rows"]) == pytest.approx(table["clicked"].mean())
    assert curve["predicted"].is_monotonic_increasing


def test_knowing_which_ad_to_show_leads_knowing_who_clicks(study):
    rng, person = np.random.default_rng(0), np.arange(200).repeat(30)
    keenness, taste = 2 * rng.normal(size=200)[person], rng.normal(size=6000)
    table = pd.DataFrame({"person": person, "fold": 0, "clicked": rng.logistic(keenness + taste) > 0})
    scores = {"kernel": taste, "logistic": keenness + rng.normal(size=6000), "popularity": 0 * taste}
    board = adscore.leaderboard(
        study, ["logistic", "kernel"], predictor=lambda model, **_: table.assign(score=sigmoid(scores[model]))
    )
    best, other = board.table.itertuples()
    assert (best.model, board.answer.verdict) == ("kernel", "yes")
    assert best.auc < other.auc
    assert best.gain == pytest.approx(best.auc_within - 0.5)
    assert f"an AUC of {best.auc_within:.3f} within a person" in board.answer.headline


def test_people_with_one_response_are_compared_by_the_pooled_auc():
    study = adscore.demo_study(300, ads=10, responses_per_person=1)
    board = adscore.leaderboard(study, ["logistic", "popularity"], folds=2)
    assert board.table["auc"].is_monotonic_decreasing
    assert "pooled AUC" in board.answer.headline
    assert "pooled AUC" in adscore.tune(study, "popularity", 2).headline


def test_holding_out_rows_does_not_lower_the_auc_within_a_person():
    study, rng = adscore.demo_study(1500, ads=8), np.random.default_rng(0)
    keenness = rng.random(1500)  # Nobody likes one ad more than another.
    clicked = rng.random(12_000) < keenness[study.person_rows]
    study = replace(study, responses=study.responses[["person", "ad"]].assign(clicked=clicked.astype("int8")))
    table = adscore.predict(study, "logistic", "rows", folds=4, features=())
    assert np.nanmean(adscore.metrics.auc(clicked, table["score"], groups=table["person"])) < 0.35
    assert auc_estimates(table)["auc_within"].value == pytest.approx(0.5, abs=0.03)


def test_the_leaderboard_uses_the_chosen_features(study, predictor):
    table = predictor(model="logistic", split="people", features=("category",))
    board = adscore.leaderboard(study, "logistic", folds=3, features=["category"])
    assert board.table["auc"][0] == pytest.approx(peer.roc_auc_score(table["clicked"], table["score"]))


def test_a_predictor_changes_nothing_but_the_work(study, predictor):
    shares = []
    alone = adscore.leaderboard(study, "logistic", folds=3, progress=lambda share, _: shares.append(share))
    assert alone.table.equals(adscore.leaderboard(study, "logistic", predictor=predictor).table)
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_the_gain_interval_is_the_jackknife_of_people(predictor):
    few = [predictor(model=model, split="people", features=None)[:720] for model in ("kernel", "popularity")]
    left_out = [
        np.subtract(
            *(peer.roc_auc_score(t["clicked"][t["person"] != p], t["score"][t["person"] != p]) for t in few)
        )
        for p in few[0]["person"].unique()
    ]
    after, before = (auc_estimates(table)["auc"] for table in few)
    assert after.change_from(before).variance == pytest.approx(11 * np.var(left_out))
    assert gain(after, after) == {"gain": 0, "low": 0, "high": 0, "p": 1}


def test_the_cost_of_pooling_folds_is_stated():
    board = adscore.leaderboard(adscore.demo_study(60, ads=8), "popularity", "ads", folds=4)
    assert board.table["auc_same_fold"][0] == 0.5
    assert "same-fold" in board.notes[1]


def test_planted_personality_is_found(study, predictor):
    result = personality_gain(study, predictor=predictor)
    assert (result.table["low"] > 0.02).all()
    assert result.headline.count("improves") == 2
    roc = result.curves.query("arm == 'without_b5' and curve == 'roc'")
    assert np.trapezoid(roc["y"], roc["x"]) == pytest.approx(result.table["without_b5"][0], abs=0.002)


def test_absent_personality_is_not_found():
    assert "improves" not in personality_gain(adscore.demo_study(90, ads=60, personality=0), folds=3).headline


def test_feature_gains_name_the_planted_groups(study, predictor):
    result = feature_gains(study, "logistic", predictor=predictor)
    assert result.table.shape[0] == 12
    assert "personality" in result.headline
    assert "category" in result.headline
    assert "pictures" not in result.headline


def test_a_gain_is_blue_only_if_it_survives_the_adjustment(study, predictor):
    result = feature_gains(study, "logistic", predictor=predictor)
    assert list(result.plot().data[0].x) == list(result.table.query("p_adjusted < 0.05")["gain"])


def test_known_people_score_higher(study, predictor):
    new, known = new_and_known(study, predictor=predictor).table.itertuples()
    assert (new.held_out, known.held_out) == ("new people", "known people")
    assert known.auc_low > new.auc_high


def test_a_click_rule_that_leaves_no_clicks_is_refused():
    with pytest.raises(adscore.InputError, match=r"Nothing is clicked.*another click rule"):
        adscore.leaderboard(adscore.demo_study(8, ads=6).with_clicks_from(9), "logistic", folds=2)


def test_results_answer_plot_their_tables_and_print_briefly(study, predictor):
    board = adscore.leaderboard(study, ["logistic", "popularity"], predictor=predictor)
    b5, both = (compare(study, predictor=predictor) for compare in (personality_gain, new_and_known))
    added = feature_gains(study, "logistic", predictor=predictor)
    for result, column in ((board, "auc"), (both, "auc"), (b5, "gain"), (added, "gain")):
        assert result.answer.verdict == "yes"
        assert repr(result).startswith(result.answer.headline)
        assert len(repr(result)) < 2500
        assert set(result.table[column]) <= {x for trace in result.plot().data for x in trace.x}


def test_refusals(study):
    with pytest.raises(adscore.InputError, match="no Big Five"):
        personality_gain(replace(study, people=study.people.drop(columns=study.traits)))
    for options in ({"models": []}, {"models": ["forest"]}, {"k": 0}, {"split": "days"}):
        with pytest.raises(adscore.InputError):
            adscore.leaderboard(study, **options)
