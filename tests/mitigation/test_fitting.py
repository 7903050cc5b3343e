"""What every method must do, through `mitigate`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import adscore
from adscore.demo.study import UNFAIR_CATEGORY
from adscore.mitigation.catalogue import METHODS
from adscore.mitigation.change import Change
from adscore.mitigation.tradeoff import trade_off
from adscore.prediction import mitigate


@pytest.fixture(scope="module")
def small(make_study):
    return make_study(45, 0.9)


@pytest.fixture(scope="module")
def small_plain(small):
    return adscore.predict(small, "logistic", folds=3)


def run(study, name, by="gender", **options):
    return mitigate(study, name, by, **({"folds": 3, "slack": 0} | options))


def accuracy(table):
    return ((table["score"] >= 0.5) == table["clicked"]).mean()


def test_a_planted_gap_among_1500_people_closes_cheaply(make_study, gap):
    study = make_study(1500, 0.45)
    before = adscore.predict(study, "logistic", folds=3)
    assert gap(before) >= 0.25
    for name, targets in {"thresholds": ["tpr"], "equalized_odds": ["tpr", "fpr"]}.items():
        after = adscore.predict(study, mitigation=name, by="gender", folds=3)
        for metric in targets:
            assert abs(gap(after, metric)) <= 0.2 * gap(before, metric)
        assert accuracy(after) >= accuracy(before) - 0.03


def test_a_method_is_shown_to_reduce_the_demos_unfairness():
    study = adscore.demo_study()
    before = adscore.predict(study, "logistic")
    after = adscore.predict(study, mitigation="thresholds", by="gender", categories=UNFAIR_CATEGORY)
    found = trade_off({"thresholds": Change(before, after, "gender", UNFAIR_CATEGORY)})
    assert found.table["helps"].tolist() == [False, True]
    assert found.table["gap"][1] < found.table["gap"][0] / 2


def test_drug_use_by_gender(reference, gap):
    study = adscore.load_study(reference / "drug-use")
    after = adscore.predict(study, mitigation="equalized_odds", by="gender")
    assert max(abs(gap(after, "tpr")), abs(gap(after, "fpr"))) <= 0.03
    assert accuracy(after) > 0.835  # ExponentiatedGradient reaches about 0.83


@pytest.mark.parametrize(
    ("name", "model"), [*((name, "logistic") for name in METHODS), ("thresholds", "kernel")]
)
def test_no_held_out_person_reaches_a_fitted_step(small, small_plain, name, model):
    """Change everything about a fold's other people, and one person's own clicks: their scores stay."""
    held = small_plain["fold"] == 1
    watched, *others = small_plain.loc[held, "person"].unique()
    people = small.people.copy()
    changed = people["person"].isin(others)
    people.loc[changed, ["gender", "liked_captions", "openness"]] = ["M", "a secret word", 5.0]
    responses = small.responses.copy()
    responses.loc[held, "clicked"] = 1 - responses.loc[held, "clicked"]
    first = run(small, name, model=model)
    second = run(replace(small, people=people, responses=responses), name, model=model)
    own = small_plain["person"] == watched
    np.testing.assert_allclose(first.predictions["score"][own], second.predictions["score"][own], atol=1e-9)
    pd.testing.assert_frame_equal(first.by_fold.query("fold == 1"), second.by_fold.query("fold == 1"))
    assert not np.allclose(first.predictions["score"][~held], second.predictions["score"][~held])


@pytest.mark.parametrize("name", METHODS)
def test_strength_runs_from_the_plain_model_to_the_whole_method(small, small_plain, name):
    none, half, full = (run(small, name, strength=strength) for strength in (0, 0.5, 1))
    moved = [(one.predictions["score"] - small_plain["score"]).abs().mean() for one in (none, half, full)]
    assert 0 == moved[0] < moved[1] < moved[2]
    assert any("strength 0" in note for note in none.notes)


@pytest.mark.parametrize("name", METHODS)
def test_other_categories_keep_their_scores(small, small_plain, name):
    chosen = [UNFAIR_CATEGORY, "Media", "Betting"]
    after = run(small, name, ["gender", "age"], categories=chosen).predictions
    same, inside = after["score"] == small_plain["score"], after["category"].isin(chosen)
    assert same[~inside].all() and not same[inside].all()


@pytest.mark.parametrize("name", [name for name in METHODS if name != "unaware"])
def test_awkward_groups_are_stated(small, name):
    people = small.people.assign(team=["alone", *["silent"] * 6, *["a", "b"] * 19])
    silent = small.responses["person"].isin(people.loc[people["team"] == "silent", "person"])
    responses = small.responses.assign(clicked=small.responses["clicked"].mask(silent, 0))
    found = run(replace(small, people=people, responses=responses), name, "team", balance="groups")
    assert np.isfinite(found.predictions["score"]).all()
    notes = " ".join(found.notes)
    assert "no member among the training people: alone (in 1 of 3 folds)" in notes
    assert "alone (in 2 of 3 folds)" in notes
    assert name == "debias_embeddings" or "no clicks among the training people: silent" in notes
    assert found.predictions.attrs["notes"][-len(found.notes) :] == found.notes


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("case", ["one click", "one group", "two people", "one person in the category"])
def test_doing_nothing_is_never_silent(small, name, case):
    responses, options = small.responses, {"balance": "groups"}
    study = replace(small, people=small.people.assign(gender="F")) if case == "one group" else small
    if case == "one click":
        responses = responses.assign(clicked=(responses.index == 0).astype("int8"))
    elif case == "two people":
        responses = responses[responses["person"] <= "U0002"]
    elif case == "one person in the category":
        media = responses["ad"].isin(small.ads.query("category == 'Media'")["ad"])
        responses, options["categories"] = responses[~media | (responses["person"] == "U0001")], "Media"
    study = replace(study, responses=responses)
    found = run(study, name, folds=2, threshold=0.5, **options)
    assert np.isfinite(found.predictions["score"]).all()
    unchanged = found.predictions["score"].equals(adscore.predict(study, "logistic", folds=2)["score"])
    assert not unchanged or any(note.startswith(METHODS[name].title) for note in found.notes)


@pytest.mark.parametrize(
    ("names", "model", "split"),
    [
        (["smote", "debias_embeddings"], "network", "people"),
        (["reweighing", "unaware"], "boosting", "people"),
        (["reweighing", "unaware", "thresholds"], "kernel", "rows"),
        (["reweighing", "unaware", "thresholds"], "popularity", "people"),
        (["smote", "pairwise", "equalized_odds"], "logistic", "rows"),
        (["smote", "unaware", "thresholds"], "logistic", "ads"),
    ],
)
def test_methods_combine_across_models_and_splits(small, names, model, split):
    before = adscore.predict(small, model, split, folds=2)
    after = run(small, names, model=model, split=split, folds=2).predictions
    assert set(after.attrs["mitigation"]) == set(names)
    assert np.isfinite(after["score"]).all() and not np.allclose(after["score"], before["score"])


def test_a_study_without_clicks_is_refused(small):
    with pytest.raises(adscore.InputError, match="all unclicked"):
        run(replace(small, responses=small.responses.assign(clicked=0)), "unaware")


def test_the_same_seed_gives_the_same_scores(small):
    first, second = (run(small, ["smote", "pairwise", "thresholds"]).predictions for _ in range(2))
    pd.testing.assert_frame_equal(first, second)


def test_rare_clicks_get_a_threshold_that_shows_some_ads(skewed):
    rare = skewed.with_clicks_from(5)
    found = run(rare, "thresholds")
    threshold = found.predictions.attrs["threshold"]
    assert threshold < 0.5 and f"{threshold:g}" in found.notes[0]
    shown = (found.predictions["score"] >= threshold).mean()
    assert shown == pytest.approx(rare.responses["clicked"].mean(), abs=0.025)
