import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import adscore
from adscore.models import new_model
from adscore.models.crossval import out_of_fold
from adscore.models.data import Prepared
from adscore.models.folds import make_folds


def test_the_table_follows_the_responses(study, predictor):
    table = predictor(model="logistic", split="people", features=None)
    first = ["person", "ad", "category", "format", "clicked", "score", "stars", "fold", "rating"]
    assert list(table) == [*first, *study.attributes, *study.traits]
    expected = study.responses.merge(study.ads).merge(study.people)
    shared = [name for name in table if name in expected]
    pd.testing.assert_frame_equal(table[shared], expected[shared])


def test_the_table_says_whose_scores_it_holds(predictor):
    table = predictor(model="logistic", split="people", features=None)
    assert table.attrs["held_out"] is True
    assert (
        table.attrs["origin"]
        == "The scores are those of adscore's logistic model on new people, held out in 3 folds."
    )
    auc = roc_auc_score(table["clicked"], table["score"])
    assert (table.answer.verdict, f"AUC is {auc:.3f}" in table.answer.detail) == ("yes", True)
    curve = table.plot().data[0]
    assert np.trapezoid(curve.y, curve.x) == pytest.approx(auc, abs=0.002)
    assert pickle.loads(pickle.dumps(table)).answer == table.answer


def test_one_click_proves_nothing(study):
    responses = study.responses.assign(clicked=(study.responses.index == 7).astype("int8"))
    assert out_of_fold(replace(study, responses=responses), "logistic", "rows", 2).answer.verdict == "unclear"


def dated(study):
    """The study over 40 days, in no order, with no time for the first five responses."""
    days = np.random.default_rng(0).integers(40, size=len(study.responses))
    time = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")).mask(lambda t: t.index < 5)
    return replace(study, responses=study.responses.assign(time=time))


def test_the_time_split_trains_on_all_of_the_past_and_nothing_else(study):
    study = dated(study)
    time = study.responses["time"]
    folds = list(make_folds(Prepared(study, "time"), 4))
    assert len(folds) == 4
    for fold in folds:
        assert list(fold.train_rows) == list(np.flatnonzero(time < time[fold.test_rows].min()))
    table = out_of_fold(study, "popularity", "time", 4)
    assert list(table.index) == list(np.flatnonzero(time >= time[folds[0].test_rows].min()))
    assert f"({len(folds[0].train):,} responses)" in table.answer.notes[0]
    assert "without a time are left out: 5" in table.answer.notes[1]


@pytest.mark.parametrize("model", ["kernel", "logistic"])
def test_the_future_never_moves_a_score(study, model):
    study = dated(study)
    before = out_of_fold(study, model, "time", 2)
    late = study.responses["time"] >= before.query("fold == 0")["time"].min()
    changed = study.responses.assign(
        clicked=study.responses["clicked"] ^ late, rating=lambda t: t["rating"] + late
    )
    after = out_of_fold(replace(study, responses=changed), model, "time", 2)
    first = before["fold"] == 0
    np.testing.assert_array_equal(*(table[first][["score", "stars"]] for table in (before, after)))
    assert not np.allclose(before["score"], after["score"])


@pytest.mark.parametrize("model", ["kernel", "logistic"])
def test_a_taste_reaches_every_ad_that_lists_the_category(model):
    study = adscore.demo_study(100, ads=100)
    listed = [f"{'ABCDE'[number % 5]}{' | Z' * (number % 2)}" for number in range(100)]
    study = replace(study, ads=study.ads[["ad"]].assign(category=listed))
    rows = study.responses.merge(study.people).merge(study.ads)
    clicked = rows["category"].str.endswith("Z") == (rows["gender"] == "F")
    study = replace(study, responses=rows[["person", "ad"]].assign(clicked=clicked.astype("int8")))
    assert (
        roc_auc_score(
            clicked, out_of_fold(study, model, "ads", 3, features=["demographics", "category"])["score"]
        )
        > 0.9
    )


def test_popularity_by_hand(study):
    table = out_of_fold(study, "popularity", folds=3, settings={"smoothing": 4.0})
    train, test = table[table["fold"] != 1], table[table["fold"] == 1]
    overall = (train["clicked"].sum() + 0.5) / (len(train) + 1)
    ads = train.groupby("ad")["clicked"]
    np.testing.assert_allclose(test["score"], test["ad"].map((ads.sum() + 4 * overall) / (ads.size() + 4)))


@pytest.mark.parametrize(("split", "people", "ads"), [("people", 1, 5), ("rows", 5, 5), ("ads", 5, 1)])
def test_splits_hold_out_what_they_name(study, split, people, ads):
    table = out_of_fold(study, "popularity", split, folds=5, features=())
    assert table.groupby("person")["fold"].nunique().max() == people
    assert table.groupby("ad")["fold"].nunique().max() == ads
    assert table["fold"].value_counts().nunique() == 1


def test_a_persons_answers_never_move_their_own_scores(study, predictor):
    mine = study.responses["person"] == "U0007"
    flipped = study.responses.assign(clicked=study.responses["clicked"] ^ mine)
    before = predictor(model="kernel", split="people", features=None)
    after = out_of_fold(replace(study, responses=flipped), folds=3)
    np.testing.assert_array_equal(before["score"][mine], after["score"][mine])
    assert not np.allclose(before["score"], after["score"])


def test_held_out_ads_teach_the_encoders_nothing(study):
    before = next(make_folds(Prepared(study, "ads"), 3))
    ads = study.ads.copy()
    ads.loc[before.test.ads.ids, ["category", "text", "labels"]] = "brand new"
    after = next(make_folds(Prepared(replace(study, ads=ads), "ads"), 3))
    assert after.train.ads.columns == before.train.ads.columns
    np.testing.assert_array_equal(after.train.ads.values, before.train.ads.values)


def test_seeds_choose_the_folds(study):
    same, again, other = (out_of_fold(study, "popularity", seed=seed, features=()) for seed in (1, 1, 2))
    assert same.equals(again)
    assert not same["fold"].equals(other["fold"])


def test_an_attribute_cannot_overwrite_a_column(study):
    table = out_of_fold(replace(study, people=study.people.assign(score=7)), "popularity", folds=2)
    assert table["score"].max() < 1
    assert set(table["person_score"]) == {7}


def test_no_ratings_no_stars(study):
    table = out_of_fold(
        replace(study, responses=study.responses.drop(columns="rating")), "popularity", folds=2
    )
    assert not {"stars", "rating"} & set(table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "forest"}, "no model 'forest'"),
        ({"split": "days"}, "no split 'days'"),
        ({"split": "time"}, "needs the time of each response"),
        ({"embedding": "glove"}, "no embedding 'glove'"),
        ({"folds": 1}, "`folds` must be"),
        ({"seed": -1}, "`seed` must be"),
        ({"settings": {"depth": 3}}, "no setting 'depth'"),
        ({"settings": {"width": 0}}, "above 0"),
        ({"model": "boosting", "settings": {"trees": 2.5}}, "whole number"),
    ],
)
def test_bad_options_are_refused(study, options, message):
    with pytest.raises(adscore.InputError, match=message):
        out_of_fold(study, **options)


def test_a_whole_setting_may_come_as_a_float():
    assert repr(new_model("boosting", settings={"leaves": 21.0}).settings["leaves"]) == "21"


def test_one_person_cannot_be_held_out():
    with pytest.raises(adscore.InputError, match="at least two people"):
        out_of_fold(adscore.demo_study(1, ads=5))
