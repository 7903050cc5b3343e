import numpy as np
import pytest

import adscore
from adscore.mitigation.change import Change
from adscore.mitigation.presets import Preset, presets
from adscore.mitigation.side_by_side import side_by_side
from adscore.mitigation.thresholds import group_thresholds
from adscore.mitigation.tradeoff import trade_off


def test_the_frontier_and_the_recommendation(make_log):
    log = make_log(600, men_scores=1.5)
    tables = {
        "thresholds": group_thresholds(log).predictions,
        "half": group_thresholds(log, strength=0.5).predictions,
        "worse": log.assign(score=log["score"].mask(log["gender"] == "M", 1.0)),
    }
    found = trade_off({name: Change(log, table) for name, table in tables.items()})
    table = found.table.set_index("method")
    assert table["helps"].to_dict() == {"none": False, "thresholds": True, "half": True, "worse": False}
    assert table["frontier"]["thresholds"] and not table["frontier"]["worse"]
    assert table.index[table["recommended"]].tolist() == ["thresholds"]
    assert found.recommendation.startswith("Group thresholds") and "3 tried" in found.recommendation


def test_closing_a_chance_gap_is_not_recommended(make_log):
    said = []
    for seed in range(20):
        log = make_log(60, 20, seed)[["person", "gender", "clicked", "score"]]
        said.append(trade_off({"thresholds": Change(log, group_thresholds(log).predictions)}).recommendation)
    assert sum(one.startswith("No method is shown to help on this many people") for one in said) >= 19


def test_trying_more_methods_raises_the_bar(make_log):
    log = make_log(200, men_scores=1.0)
    change, idle = Change(log, group_thresholds(log).predictions), Change(log, log)
    alone = trade_off({"thresholds": change}).table["p_adjusted"][1]
    among = trade_off({"thresholds": change, "a": idle, "b": idle}).table["p_adjusted"][1]
    assert among == pytest.approx(3 * alone)


def test_side_by_side_says_which_tables_are_paired(make_log):
    log = make_log()
    found = side_by_side({"old": log, "new": log.assign(score=log["score"] ** 2), "other": make_log(seed=1)})
    assert found.summary().groupby("table")["paired"].first().to_dict() == {"new": True, "other": False}
    assert found.pairing.endswith("differ: other.")
    with pytest.raises(adscore.InputError, match="at least two"):
        side_by_side({"old": log})


def test_the_reports_own_figures(reference):
    tables = {name: reference / "seed-logs" / f"{name}.csv" for name in ("baseline", "smote", "reweighed")}
    case = presets(tables["baseline"])[1]
    found = side_by_side(tables, case.by, case.categories)
    men = found.groups().query("metric == 'tpr' and group == 'M'").set_index("table")
    assert men.loc["reweighed", ["gap_before", "gap_after"]].tolist() == pytest.approx(
        [-0.0464, 0.0287], abs=1e-4
    )
    assert "unpaired" in found.pairing and "reverses" in found.changes["reweighed"].at().warnings


def test_presets_are_offered_where_the_data_has_them(skewed, make_log):
    assert presets(skewed) == [
        Preset("Sports & Outdoors by age", "age", ("Sports & Outdoors",)),
        Preset("Consumer Electronics by gender", "gender", ("Consumer Electronics",)),
    ]
    log = make_log().replace({"category": {"c0": "sports", "c1": "Transport", "c2": "Electronics"}})
    assert [case.categories for case in presets(log)] == [("sports",), ("Electronics",)]
    assert [case.by for case in presets(log.drop(columns="age"))] == ["gender"]
    assert presets(log.drop(columns="category")) == []


def test_the_same_model_on_another_scale_changes_nothing(make_log):
    log = make_log()
    compared = side_by_side({"p": log, "logits": log.assign(score=np.log(log["score"] / (1 - log["score"])))})
    assert compared.own_thresholds == {"logits": 0}
    assert compared.summary()["change"].abs().max() == pytest.approx(0)
