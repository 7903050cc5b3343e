import numpy as np
import pytest

import adscore
from adscore.mitigation.change import Change
from adscore.mitigation.presets import Preset, presets
from adscore.mitigation.side_by_side import side_by_side
from adscore.mitigation.thresholds import group_thresholds
from adscore.mitigation.tradeoff import trade_off
from benchmarks.logs import calibrated_log


def test_the_cheapest_method_that_helps_is_recommended():
    log = calibrated_log(1500, 0.3, less_keen=1.0).drop(columns="chance")
    tables = {
        "thresholds": group_thresholds(log).predictions,
        "half": group_thresholds(log, strength=0.5).predictions,
        "worse": log.assign(score=log["score"].mask(log["gender"] == "M", log["score"] / 9)),
        "raised": log.assign(score=log["score"] + 0.3),
    }
    found = trade_off({name: Change(log, table) for name, table in tables.items()})
    table = found.table.set_index("method")
    assert table.index[table["helps"]].tolist() == ["thresholds", "half"]
    assert table["frontier"]["thresholds"] and not table["frontier"]["worse"]
    assert (
        table["clicks_change"]["raised"]
        == 0
        > table["clicks_change"]["half"]
        > table["clicks_change"]["thresholds"]
    )
    assert table.index[table["recommended"]].tolist() == [found.recommended] == ["half"]
    assert found.answer.verdict == "yes" and "4 tried" in found.recommendation
    assert table["clicks_share_high"]["half"] > 0 and "no clear change in clicks" in found.answer.headline
    assert f"−{-table['clicks_share']['half']:.1%}" in found.answer.detail
    dearer = trade_off({"thresholds": Change(log, tables["thresholds"])}).answer.headline
    assert f"costs {-table['clicks_share']['thresholds']:.1%} of clicks" in dearer
    assert (
        "Group thresholds goes furthest" in found.answer.detail and "fewest clicks" in found.answer.notes[0]
    )
    points = found.plot().data[1]
    assert (
        list(points["y"]) == table["clicks_share"].tolist()
        and list(points["x"]) == (100 * table["gap"]).tolist()
    )


def test_a_method_that_only_levels_down_is_never_recommended(make_log):
    log = make_log(600, men_scores=1.5)
    men = log["gender"] == "M"
    spoiled = log["score"].copy()
    spoiled[men] = np.random.default_rng(0).permutation(spoiled[men])
    found = trade_off({"spoiled": Change(log, log.assign(score=spoiled))})
    assert found.table["helps"][1] and found.table["levels_down"][1] and found.recommended is None
    assert found.answer.verdict == "no" and "only serve a group worse" in found.answer.headline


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
    assert found.readable().cells["title"].tolist() == ["No mitigation", "new", "other"]
    with pytest.raises(adscore.InputError, match="at least two"):
        side_by_side({"old": log})


def test_the_reports_own_figures(reference):
    tables = {name: reference / "seed-logs" / f"{name}.csv" for name in ("baseline", "smote", "reweighed")}
    case = presets(tables["baseline"])[1]
    found = side_by_side(tables, case.by, case.categories)
    outcome = found.changes["reweighed"].at(equal_volume=False)
    men = outcome.groups.query("metric == 'tpr' and group == 'M'").iloc[0]
    assert men[["gap_before", "gap_after"]].tolist() == pytest.approx([-0.0464, 0.0287], abs=1e-4)
    assert not outcome.change.paired and "reverses" in outcome.warnings


def test_presets_are_offered_where_the_data_has_them(skewed, make_log):
    assert presets(skewed) == [
        Preset("Sports & Outdoors by age", "age", ("Sports & Outdoors",)),
        Preset("Consumer Electronics by gender", "gender", ("Consumer Electronics",)),
    ]
    log = make_log().replace({"category": {"c0": "sports", "c1": "Transport", "c2": "Electronics"}})
    assert [case.categories for case in presets(log)] == [("sports",), ("Electronics",)]
    assert [case.by for case in presets(log.drop(columns="age"))] == ["gender"]
    assert presets(log.drop(columns="category")) == []
    listed = adscore.load_study(log.assign(category="Toys|Sports"))
    assert [case.categories for case in presets(listed)] == [("Sports",)]


def test_the_same_model_on_another_scale_changes_nothing(make_log):
    log = make_log()
    compared = side_by_side({"p": log, "logits": log.assign(score=np.log(log["score"] / (1 - log["score"])))})
    assert compared.summary()["change"].abs().max() == pytest.approx(0)
