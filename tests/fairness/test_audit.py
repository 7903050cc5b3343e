import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fairlearn
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import accuracy_score, precision_score, roc_auc_score

import adscore
from adscore.fairness import Auditor, Thresholds
from benchmarks.false_alarms import interval_misses


def pick(table, metric, column="value", part="all"):
    rows = table[(table["metric"] == metric) & (table["slice"] == part)]
    return rows.set_index("group")[column].to_dict()


@pytest.mark.parametrize(
    ("file", "by", "part", "metric", "expected"),
    [
        ("baseline", "gender", "all", "fpr", {"F": 0.1641, "M": 0.0929}),
        ("baseline", "gender", "all", "tpr", {"F": 0.6201, "M": 0.6391}),
        ("baseline", "age", "all", "fpr", {"≤ 20": 0.2045, "21–40": 0.1315, "> 40": 0.1208}),
        ("baseline", "age", "Sports & Outdoors", "tpr", {"≤ 20": 0.7308, "21–40": 0.5397, "> 40": 0.5517}),
        ("baseline", "gender", "Consumer Electronics", "tpr", {"F": 0.6600, "M": 0.6136}),
        ("reweighed", "gender", "Consumer Electronics", "tpr", {"F": 0.7803, "M": 0.8090}),
        ("smote", "gender", "Consumer Electronics", "tpr", {"F": 0.8088, "M": 0.9070}),
    ],
)
def test_the_fairness_reports_figures(reference, file, by, part, metric, expected):
    table = adscore.audit(reference / "seed-logs" / f"{file}.csv", by, None if part == "all" else "category")
    assert pick(table, metric, part=part) == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize(
    ("file", "part", "eod"),
    [
        ("baseline", "all", 0.019),
        ("baseline", "Consumer Electronics", -0.046),
        ("reweighed", "Consumer Electronics", 0.0287),
    ],
)
def test_the_fairness_reports_eod(reference, file, part, eod):
    table = adscore.audit(
        reference / "seed-logs" / f"{file}.csv", within=None if part == "all" else "category"
    )
    assert pick(table, "tpr", "gap", part)["M"] == pytest.approx(eod, abs=5e-4)


def test_propublicas_figures(reference):
    path = reference / "compas" / "compas.csv"
    renamed = pd.read_csv(path).rename(columns={"entity_id": "person", "label_value": "clicked"})
    for source in (path, renamed):
        fpr = pick(adscore.audit(source, by="race"), "fpr")
        assert (fpr["African-American"], fpr["Caucasian"]) == pytest.approx((0.4485, 0.2345), abs=5e-5)


@pytest.mark.parametrize("people", [40, 2500])
def test_point_estimates_agree_with_fairlearn(make_log, people):
    log = make_log(people, 8).assign(weight=lambda t: 1 + t.index % 3)
    peers = {
        "selection_rate": fairlearn.selection_rate,
        "tpr": fairlearn.true_positive_rate,
        "fpr": fairlearn.false_positive_rate,
        "precision": precision_score,
        "accuracy": accuracy_score,
    }
    theirs = fairlearn.MetricFrame(
        metrics=peers,
        y_true=log["clicked"],
        y_pred=(log["score"] >= 0.4).astype(int),
        sensitive_features=log[["gender", "region"]],
        sample_params={name: {"sample_weight": log["weight"]} for name in peers},
    ).by_group.dropna()
    ours = adscore.audit(log, ["gender", "region"], threshold=0.4)
    for metric in peers:
        assert pick(ours, metric) == pytest.approx({" × ".join(k): v for k, v in theirs[metric].items()})
    people = log.groupby(["gender", "region"])["person"].nunique()
    assert pick(ours, "tpr", "people") == {" × ".join(k): v for k, v in people.items()}


def left_out(log, statistic):
    each = np.array([statistic(log[log["person"] != person]) for person in log["person"].unique()])
    return (len(each) - 1) * each.var()


def shown_rate(rows):
    return (rows["score"] >= 0.5).mean()


def test_interval_is_the_jackknife_with_welchs_degrees_of_freedom(make_log):
    log = make_log(30, 80)
    groups = [rows for _, rows in log.groupby("gender")]
    variance = np.array([left_out(rows, shown_rate) for rows in groups])
    sizes = [rows.groupby("person").size() for rows in groups]
    df = np.array([n.sum() ** 2 / (n**2).sum() - 1 for n in sizes])
    reach = stats.t.ppf(0.975, variance.sum() ** 2 / (variance**2 / df).sum()) * variance.sum() ** 0.5
    gap = shown_rate(groups[1]) - shown_rate(groups[0])
    row = adscore.audit(log, metrics="selection_rate").iloc[1]
    assert (row.gap_low, row.gap_high) == pytest.approx((gap - reach, gap + reach))


def test_groups_that_share_people_are_left_out_together(make_log):
    log = make_log(30, 300)
    expected = left_out(
        log, lambda t: shown_rate(t[t["format"] == "text"]) - shown_rate(t[t["format"] == "image"])
    )
    table = adscore.audit(log, by="format", reference="image", metrics="selection_rate")
    assert pick(table, "selection_rate", "gap_se")["text"] == pytest.approx(expected**0.5)


def test_auc_and_its_jackknife(make_log):
    log = make_log(40, 20).assign(score=lambda t: t["score"].round(1))

    def auc(rows):
        return roc_auc_score(rows["clicked"], rows["score"])

    table = adscore.audit(log, metrics="auc")
    assert pick(table, "auc") == pytest.approx({name: auc(rows) for name, rows in log.groupby("gender")})
    variance = sum(left_out(rows, auc) for _, rows in log.groupby("gender"))
    assert pick(table, "auc", "gap_se")["M"] == pytest.approx(variance**0.5)


@pytest.mark.parametrize("by", ["gender", "category"])
@pytest.mark.parametrize("only", [None, {"format": "text"}])
def test_pairwise_accuracy_counts_each_persons_pairs(make_log, by, only):
    log = make_log(12, 30).assign(score=lambda t: t["score"].round(1))
    clicked = log[(log["clicked"] == 1) & ((log["format"] == "text") | (only is None))]
    pairs = clicked.merge(log.loc[log["clicked"] == 0, ["person", "score"]], on="person")
    expected = ((np.sign(pairs["score_x"] - pairs["score_y"]) + 1) / 2).groupby(pairs[by]).mean()
    table = adscore.audit(log, by, metrics="pairwise_accuracy", only=only)
    assert pick(table, "pairwise_accuracy") == pytest.approx(expected.to_dict())


def test_top_k_shares_ties():
    log = pd.DataFrame({"person": 1, "gender": "F", "score": [0.9, 0.5, 0.5, 0.1], "clicked": [0, 1, 0, 1]})
    table = adscore.audit(log, metrics=["top_k", "recall_at_k", "calibration"], k=2)
    assert table["value"].tolist() == pytest.approx([0.5, 0.25, 0])


@pytest.mark.slow
def test_intervals_hold_their_level_where_rows_mislead():
    misses = interval_misses(600, people=120, rows_each=30, men=43)
    assert all(0.03 <= misses[metric] <= 0.07 for metric in ("tpr", "fpr", "average_odds"))
    assert misses["tpr by rows"] > 0.25


@pytest.mark.slow
def test_intervals_hold_for_a_group_of_twelve():
    misses = interval_misses(400, people=120, rows_each=30, men=12)
    assert max(misses[metric] for metric in ("tpr", "fpr", "average_odds")) <= 0.09


def test_unknown_undefined_and_too_few(make_log):
    log = make_log(30)
    log.loc[log["person"].isin(["p0", "p1"]), "gender"] = None
    log.loc[log["gender"] == "M", "clicked"] = 0
    table = adscore.audit(log)
    assert sum(pick(table, "tpr", "rows").values()) == len(log)
    assert pick(table, "fpr", "verdict")["unknown"] == "too few people"
    assert pick(table, "tpr", "verdict")["M"] == "undefined"
    assert np.isnan(pick(table, "tpr")["M"])


def test_the_slider_agrees_with_the_audit_at_its_stops(make_log):
    log = make_log(200, men_scores=1).assign(score=lambda t: t["score"].round(2))
    opened = adscore.open_log(log)
    for question in (adscore.Question(), adscore.Question.of(within="category", metrics="precision")):
        slider = Auditor(opened, question, slider=Thresholds(opened))
        for index in (20, 60):
            stop = slider.thresholds[index]
            direct = adscore.audit(log, threshold=stop, question=question)
            moved = slider.at(adscore.Question(threshold=stop))
            pd.testing.assert_frame_equal(moved, direct)
            assert (moved.answer.question, str(moved.answer)) == (direct.answer.question, str(direct.answer))
            assert slider.shown[index] == pytest.approx((log["score"] >= stop).mean())
    curve = slider.curve("M", "F").set_index(["metric", "threshold"])
    expected = pick(adscore.audit(log, threshold=stop), "fpr", "gap_low")["M"]
    assert curve.loc[("FPR", stop), "gap_low"] == pytest.approx(expected)


def test_many_slices_are_measured_in_blocks(make_log, monkeypatch):
    log = make_log()
    whole, scanned = adscore.audit(log, within="category"), adscore.scan(log)
    monkeypatch.setattr("adscore.fairness.blocks.BLOCK", 250)
    pd.testing.assert_frame_equal(adscore.audit(log, within="category"), whole)
    for column in ("p", "p_adjusted"):
        assert np.sort(adscore.scan(log)[column]) == pytest.approx(np.sort(scanned[column]), nan_ok=True)


@given(st.integers(0, 1000))
def test_row_order_and_ids_change_no_estimate(make_log, seed):
    log = make_log(15, 12, seed)
    other = log.sample(frac=1, random_state=seed).assign(person=lambda t: t["person"].str[::-1] + "x")
    metrics = ["tpr", "precision", "auc", "pairwise_accuracy", "top_k"]
    pd.testing.assert_frame_equal(*(adscore.audit(t, "age", "format", metrics=metrics) for t in (log, other)))


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"by": "height"}, "height"),
        ({"reference": "X"}, "no group 'X'"),
        ({"metrics": ["f1"]}, "f1"),
        ({"threshold": float("nan")}, "threshold"),
        ({"only": {"category": "nope"}}, "nope"),
        ({"band": -1}, "band"),
        ({"ratio": 1.25}, "ratio"),
        ({"by": "person"}, "gender"),
        ({"within": ["category", "format"]}, "one column"),
        ({"only": {"category": 3}}, "no group '3'"),
        ({"metrics": "top_k", "k": 2.5}, "whole number"),
        ({"by": "age", "age_bands": []}, "Age bands"),
    ],
)
def test_bad_options_are_named(make_log, options, named):
    with pytest.raises(adscore.InputError, match=named):
        adscore.audit(make_log(), **options)


def test_a_gap_that_is_no_share_is_not_headed_as_points(make_log):
    assert (
        "Gap" in adscore.audit(make_log(), metrics=lambda labels, scores: scores.sum()).readable().as_text()
    )
    assert "Gap, points" in adscore.audit(make_log()).readable().as_text()
