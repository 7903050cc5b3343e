import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import adscore
from adscore.mitigation.stops import Stops
from adscore.mitigation.thresholds import group_thresholds


@pytest.fixture(scope="module")
def log(make_log):
    return make_log(1500, 30, men_scores=1.5, men_clicks=1.0)


@pytest.mark.parametrize(
    ("goal", "metric"), [("equal_opportunity", "tpr"), ("equal_selection", "selection_rate")]
)
def test_a_goal_is_met_with_as_many_ads_shown(log, gap, goal, metric):
    after = group_thresholds(log, goal=goal).predictions
    assert gap(log, metric) > 0.2 and abs(gap(after, metric)) < 0.01
    assert (after["score"] >= 0.5).mean() == pytest.approx((log["score"] >= 0.5).mean(), abs=0.005)
    np.testing.assert_array_equal(after["raw_score"], log["score"])


def test_equalized_odds_is_as_near_as_a_search_gets(log, gap):
    """Men's scores are less telling, so no thresholds close both gaps."""
    noise = np.random.default_rng(0).normal(0, 0.4, len(log)) * (log["gender"] == "M")
    log = log.assign(score=log["score"] + noise)
    after = group_thresholds(log, goal="equalized_odds", threshold=0.5).predictions

    def worst(table):
        return max(abs(gap(table, "tpr")), abs(gap(table, "fpr")))

    men = after["gender"] == "M"
    searched = min(
        worst(after.assign(score=after["score"] + men * step)) for step in np.linspace(-0.2, 0.2, 21)
    )
    assert 0.03 < worst(after) < searched + 0.005


def test_a_persons_own_clicks_do_not_move_their_threshold(log):
    own = log["person"] == "p7"
    first = group_thresholds(log, threshold=0.5).predictions
    second = group_thresholds(log.assign(clicked=log["clicked"].mask(own, 1 - log["clicked"])), threshold=0.5)
    assert first["score"][own].equals(second.predictions["score"][own])
    assert np.ptp((first["score"] - first["raw_score"])[own]) < 1e-12


def test_the_table_holds_the_thresholds_that_were_applied(log):
    found = group_thresholds(log, ["gender", "region"], categories="c1")
    after, table = found.predictions, found.table.set_index("group")
    inside = after["category"] == "c1"
    assert after["score"][~inside].equals(after["raw_score"][~inside])
    names = after["gender"].astype(str) + " × " + after["region"].astype(str)
    applied = (after["raw_score"] - after["score"] + 0.5)[inside].groupby(names).agg(["min", "max"])
    np.testing.assert_allclose(applied.loc[table.index], table[["lowest", "highest"]])


def test_small_groups_move_less(make_log):
    def share_closed(men):
        log = make_log(200 + men, 200, men=men, men_scores=-2.0)
        own = group_thresholds(log, folds=10).table.set_index("group")["value"]
        clicked = log.query("clicked == 1")
        level = (clicked.query("gender == 'F'")["score"] >= own["F"]).mean()
        before, after = ((clicked.query("gender == 'M'")["score"] >= cut).mean() for cut in (0.5, own["M"]))
        return (after - before) / (level - before)

    assert share_closed(1) == 0 and 0.2 < share_closed(3) < 0.6 and share_closed(100) > 0.9


def test_weights_count_as_repeated_rows(make_log):
    log = make_log(80, men_scores=1.0).assign(score=lambda table: table["score"].round(2))
    weight = np.random.default_rng(0).integers(1, 4, len(log))
    weighted = group_thresholds(log.assign(weight=weight)).table
    repeated = group_thresholds(log.loc[log.index.repeat(weight)]).table
    np.testing.assert_allclose(weighted["value"], repeated["value"], atol=0.003)


@pytest.mark.parametrize("scale", [lambda p: np.log(p / (1 - p)), lambda p: p**4 / 50, lambda p: 1 + 4 * p])
def test_scores_on_other_scales(log, gap, scale):
    after = group_thresholds(log.assign(score=scale(log["score"]))).predictions
    assert abs(gap(after, threshold=after.attrs["threshold"])) < 0.015


@given(st.lists(st.integers(-400, 400), min_size=1, max_size=40), st.integers(-500, 500))
def test_stops_count_the_rows_that_reach_them(numbers, cut):
    score, threshold = np.array(numbers) / 64, cut / 64
    stops = Stops.of(score, threshold)
    reach = stops.reaching(score, np.zeros(len(score), int), 1)[0, 0]
    assert reach.tolist() == [len(score), *((score >= stop).sum() for stop in stops.values)]
    assert stops.values[stops.usual] == threshold


def test_awkward_groups_keep_the_common_threshold(make_log):
    log = make_log(60, men_scores=1.0)
    silent = log["person"].isin(["p1", "p2", "p3"])
    log = log.assign(gender=log["gender"].mask(silent, "X").mask(log["person"] == "p0", None))
    found = group_thresholds(log.assign(clicked=log["clicked"].mask(silent, 0)))
    assert (found.table.set_index("group").loc[["X", "unknown"], ["lowest", "highest"]] == 0.5).all(axis=None)
    assert any(note.endswith("no clicks among the training people: X.") for note in found.notes)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"score": 1}, {}, "decisions"),
        ({"person": "only"}, {}, "one person"),
        ({}, {"categories": "Boats"}, "no group 'Boats'"),
        ({}, {"by": "shoe size"}, "shoe size"),
        ({}, {"by": []}, "Name an attribute"),
        ({}, {"goal": "fair"}, "equal_opportunity"),
        ({}, {"folds": 1}, "folds"),
        ({}, {"threshold": float("nan")}, "finite"),
    ],
)
def test_bad_input(make_log, change, options, message):
    with pytest.raises(adscore.InputError, match=message):
        group_thresholds(make_log().assign(**change), **options)


def test_the_callers_table_is_left_alone(make_log):
    log = make_log()
    group_thresholds(log)
    pd.testing.assert_frame_equal(log, make_log())
    assert not log.attrs
