from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import adscore
from adscore.models.catalogue import MODELS, new_model
from adscore.models.data import Prepared
from adscore.models.personas import trait_ranges
from adscore.models.recommend import Recommender


@pytest.fixture(scope="module")
def recommender(study):
    return Recommender(study)


@pytest.mark.parametrize("model", MODELS)
def test_a_study_person_gets_the_models_own_ranking(model):
    study = adscore.demo_study(20, ads=10)
    data, _ = Prepared(study, "rows").encode(np.arange(200))
    expected = new_model(model).fit(data).probability(data)[30:40]
    ranking = adscore.recommend(study, "U0004", k=99, model=model)
    assert list(ranking["rank"]) == list(range(1, 11))
    assert ranking["probability"].is_monotonic_decreasing
    np.testing.assert_allclose(ranking.sort_values("ad")["probability"], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("persona", "categories", "reason"),
    [
        ({"openness": 5}, {"Media", "Musical Instruments"}, "High openness"),
        ({"conscientiousness": 1}, {"Betting"}, "Low conscientiousness"),
    ],
)
def test_planted_tastes_come_top_with_their_reason(recommender, persona, categories, reason):
    top = recommender.rank(persona, k=1).iloc[0]
    assert top["category"] in categories
    assert top["reasons"].startswith(reason)


def test_sliders_move_a_persons_ads_and_leave_no_trace(recommender):
    before = recommender.rank("U0001")
    low, high = (recommender.rank("U0001", 60, {"agreeableness": value}) for value in (1, 5))
    assert high.query("category == 'Pet Supplies'")["rank"].max() < 15
    assert low.query("category == 'Pet Supplies'")["rank"].min() > 30
    assert recommender.rank("U0001").equals(before)


def test_answered_ads_only_fill_the_places_that_are_left_over(recommender):
    study = adscore.demo_study(40, ads=20, responses_per_person=12)
    partial, seen = Recommender(study), set(study.responses.query("person == 'U0003'")["ad"])
    mixed = partial.rank("U0003", 20, include_answered=True)
    assert mixed["probability"].is_monotonic_decreasing
    assert list(mixed["answered"]) == list(mixed["ad"].isin(seen))
    new, old = ([ad for ad in mixed["ad"] if (ad in seen) == answered] for answered in (False, True))
    few, many = partial.rank("U0003", 5), partial.rank("U0003", 10)
    assert list(few["ad"]) == new[:5] != list(mixed["ad"][:5])
    assert few.answer.notes == ("This leaves out the 12 ads that person U0003 has already answered.",)
    assert list(many["ad"]) == new + old[:2]
    assert "all but 8 ads" in many["note"][0]
    assert "has answered every ad" in recommender.rank("U0001")["note"][0]
    assert not partial.rank({"person": "U0003"}, 20)["answered"].any()


def test_a_ranking_names_and_plots_its_best_ad(recommender):
    ranking = recommender.rank("U0001", k=3)
    assert f"ranks ad {ranking['ad'][0]} first" in ranking.answer.headline
    assert list(ranking.plot().data[0].x) == list(ranking["probability"])


def test_nothing_known_means_popular_ads(recommender):
    ranking = recommender.rank({"age": None, "gender": ""}, k=3)
    assert ranking["reasons"].str.fullmatch(r"Popular with most people \(\+[\d.]+ points\)").all()


def test_a_table_ranks_as_its_rows_do(recommender):
    rows = [{"person": "U0001", "gender": "m", "music": "jazz, Folk"}, {"person": "bo", "openness": 4.5}]
    together = recommender.rank(pd.DataFrame(rows), k=2)
    pd.testing.assert_frame_equal(
        pd.DataFrame(together), pd.concat([recommender.rank(row, 2) for row in rows], ignore_index=True)
    )
    same = recommender.rank({"gender": "M", "music": ["Folk", "Jazz"]}, 2)
    np.testing.assert_allclose(together["probability"][:2], same["probability"])


def test_what_cannot_be_used_is_noted(recommender):
    note = recommender.rank({"gender": "robot", "openness": 80})["note"][0]
    assert "Nobody in the study has gender 'robot'" in note
    assert "openness 80 is far outside the study's range, 1 to 5" in note


@pytest.mark.parametrize(
    ("people", "message"),
    [
        ("nobody", "no person 'nobody'"),
        ({"opennes": 3}, "'opennes'. Use: "),
        ({"openness": "high"}, "must be a number"),
        (pd.DataFrame({"shoe": [9]}), "describes nobody"),
        (7, "Give a person's id"),
    ],
)
def test_refusals(recommender, people, message):
    with pytest.raises(adscore.InputError, match=message):
        recommender.rank(people)


def test_sliders_span_the_study(study):
    people = pd.DataFrame({"person": list("abc"), "openness": [-2.34, 0.12, 2.51], "neuroticism": 3.0})
    assert trait_ranges(replace(study, people=people)).to_dict("records") == [
        {"trait": "openness", "low": -2.4, "high": 2.6, "typical": 0.1, "step": 0.1}
    ]
