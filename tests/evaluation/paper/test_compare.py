from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import adscore
from adscore import InputError, compare, demo_study
from adscore.demo.study import PLANTED_TRAITS
from adscore.presentation.paper import arms
from benchmarks.paper import TOLERANCE, largest_difference, plain_loop
from benchmarks.studies import PLANTED_CATEGORY, simulated_study

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def result():
    return compare(demo_study())


@pytest.fixture
def small():
    return demo_study(40, ads=20)


def main_row(comparison):
    return comparison.table.query("primary").iloc[0]


def test_agrees_with_a_plain_scikit_learn_loop():
    study = demo_study(seed=3)
    assert largest_difference(compare(study, 3, 1).table, plain_loop(study, 3, 1)) < TOLERANCE


def test_the_planted_effect_is_found_where_it_was_planted(result):
    assert main_row(result)["low"] > 0
    assert result.headline.startswith("Yes")
    best = result.categories.query("model == 'LR' and metric == 'auc'").nlargest(5, "gain")
    assert set(best["category"]) <= {category for _, category, _ in PLANTED_TRAITS}


def test_no_effect_is_found_where_none_was_planted():
    assert not compare(demo_study(personality=0)).headline.startswith("Yes")


def test_a_gain_is_positive_when_b5_is_better(result):
    for table in (result.table, result.categories):
        better = (table["with_b5"] - table["without_b5"]) * np.where(table["task"] == "rating", -1, 1)
        np.testing.assert_allclose(table["gain"], better, atol=1e-12)


def test_the_area_under_each_averaged_curve_is_its_auc(result):
    aucs = result.table.query("metric == 'auc'").set_index("model")
    for (model, arm), curve in result.curves.query("curve == 'roc'").groupby(["model", "arm"]):
        assert np.trapezoid(curve["y"], curve["x"]) == pytest.approx(aucs.loc[model, arm], abs=0.006)
    precision = result.curves.query("curve == 'pr' and model == 'LR'").groupby("arm")["y"].mean()
    assert 1 > precision["with_b5"] > precision["without_b5"] > 0.4


def test_the_baseline_is_the_training_mean(small):
    ratings = small.responses.pivot(index="person", columns="ad", values="rating").to_numpy()
    halves = [ratings[rows] for rows in np.split(np.random.RandomState(0).permutation(40), 2)]
    error = np.mean([abs(test - train.mean(axis=0)) for test, train in (halves, halves[::-1])])
    baseline = compare(small, 2).table.query("model == 'LR'").set_index("metric")["baseline"]
    assert list(baseline[["mae", "auc"]]) == pytest.approx([error, 0.5])


def test_a_seed_fixes_the_result_and_progress_ends_at_one(small):
    shares = []
    first = compare(small, 2, progress=lambda share, step: shares.append(share))
    pd.testing.assert_frame_equal(first.table, compare(small, 2).table)
    assert not first.table.equals(compare(small, 2, seed=1).table)
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_selection_settings_reach_the_folds(small):
    ranking = compare(small, 2, share=0.25).ranking
    assert ranking["kept"].mean() == pytest.approx(0.25, abs=0.02)
    for other in ({"alpha": 0.9}, {"supervised": True}):
        assert list(compare(small, 2, share=0.25, **other).ranking["feature"]) != list(ranking["feature"])


def test_what_is_left_out_is_counted():
    study = demo_study(40, ads=20, responses_per_person=10)
    study.people.loc[:2, "openness"] = np.nan
    found = compare(replace(study, responses=study.responses[:-20]), 5)
    assert found.people == 35
    assert list(found.left_out.values())[:3] == [3, 2, 35 * 10]
    undefined = 5 * 20 - found.categories.query("model == 'LR' and metric == 'auc'")["folds"].sum()
    assert found.left_out["cells_without_auc"] == undefined > 0


def test_without_traits_one_arm_is_shown(small):
    found = compare(replace(small, people=small.people.drop(columns=small.traits)), 2)
    np.testing.assert_allclose(main_row(found)["without_b5"], main_row(compare(small, 2))["without_b5"])
    assert found.table[["with_b5", "gain", "low", "p"]].isna().all(axis=None)
    assert "no Big Five" in found.headline
    assert "bfi_1" in found.notes[0]


def test_traits_alone_are_compared_with_chance(small):
    found = compare(replace(small, people=small.people[["person", *small.traits]], preferences=()), 2)
    assert list(found.table.query("metric == 'auc'")["without_b5"]) == [0.5] * 3
    assert found.ranking.empty


def test_a_study_where_nobody_clicks(small):
    found = compare(small.with_clicks_from(6), 2, supervised=True)
    assert found.headline.startswith("Clicks cannot be compared")
    assert found.curves.empty
    assert found.table.query("task == 'rating'")["gain"].notna().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "2 or more"),
        ({"folds": 30}, "60 people"),
        ({"seed": -1}, "seed"),
        ({"share": 2}, "share"),
    ],
)
def test_bad_options_are_refused(small, options, message):
    with pytest.raises(InputError, match=message):
        compare(small, **options)


def test_a_study_that_says_nothing_about_people_is_refused(small):
    with pytest.raises(InputError, match="nothing to compare"):
        compare(replace(small, people=small.people[["person"]], preferences=()))


def test_personality_helps_on_drug_use_unless_it_is_shuffled(reference):
    study = adscore.load_study(reference / "drug-use")
    real = compare(study)
    assert main_row(real)["low"] > 0
    assert main_row(real)["gain"] == pytest.approx(0.016, abs=0.004)
    assert any("approximated" in note for note in real.notes)
    people = study.people.copy()
    people[study.traits] = np.random.default_rng(0).permutation(people[study.traits].to_numpy())
    assert main_row(compare(replace(study, people=people)))["low"] < 0


def test_the_answer_says_what_the_baseline_holds_and_who_loses_to_no_features(result):
    assert (
        result.answer.headline == "Yes, personality helps a model that knows only people's preference lists."
    )
    assert "demographics are left out" in result.answer.detail
    assert "On ratings, predicting without any features does as well as LR and L2-SVR" in result.notes[1]
    assert f"to {main_row(result)['with_b5']:.3f}, a change" in result.notes[0]
    assert "AUC" not in result.headline
    assert f"{100 * main_row(result)['with_b5']:.1f} times with it" in result.answer.detail
    rmse = result.table.query("metric == 'rmse'").set_index("model")
    assert list(rmse["with_b5"] > rmse["baseline"]) == list(~rmse["beats_baseline"]) == [True, True, False]
    assert rmse.loc["LR", "low"] > 0
    assert not rmse.loc["LR", "helps"]


def test_the_chart_draws_the_table_and_stars_no_idle_gain(result):
    without, with_b5, baseline = result.plot().data[:3]
    aucs = result.table.query("metric == 'auc'")
    for trace, column in ((without, "without_b5"), (with_b5, "with_b5"), (baseline, "baseline")):
        assert list(trace.y) == list(aucs[column])
    assert list(arms(result.table, "rating").data[1].text[:2]) == ["", ""]
    assert len(repr(result)) < 3000


def test_tuning_shrinks_both_arms_until_they_beat_no_features():
    found = compare(demo_study(ads=60), 3, tune_regularisation=True)
    assert (found.regularisation.query("model == 'L2-SVR'")["C"] < 1).all()
    assert found.table.query("metric == 'rmse'")["beats_baseline"].all()


def test_rare_clicks_are_compared():
    found = compare(simulated_study(900, responses=100, effect=9, seed=1), 5)
    assert found.answer.verdict != "no"
    assert any("too rare" in note for note in found.notes)
    best = found.categories.query("model == 'LR' and metric == 'auc'").nlargest(1, "gain").iloc[0]
    assert (best["category"], best["helps"]) == (PLANTED_CATEGORY, True)


def test_fitting_each_category_alone_changes_nothing(monkeypatch):
    study = demo_study(60, ads=20, responses_per_person=8)
    together = compare(study, 2).table.query("model != 'SVR-rbf'")
    monkeypatch.setattr("adscore.evaluation.paper.inputs.LARGE", 0)
    monkeypatch.setattr("adscore.evaluation.paper.inputs.SPARSE", 1)
    pd.testing.assert_frame_equal(compare(study, 2).table.query("model != 'SVR-rbf'"), together, atol=0.002)


def test_the_part_of_ads16_without_traits(reference):
    found = compare(adscore.load_study(reference / "ads16-partial"))
    assert (found.people, found.has_traits, set(found.table["task"])) == (88, False, {"click"})
    assert found.table["without_b5"].notna().all()
