import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import adscore
from adscore.models.crossval import make_folds, out_of_fold
from adscore.models.data import Prepared


def test_the_table_follows_the_responses(study, predictor):
    table = predictor(model="logistic", split="people", features=None)
    first = ["person", "ad", "category", "format", "clicked", "score", "stars", "fold", "rating"]
    assert list(table) == [*first, *study.attributes, *study.traits]
    expected = study.responses.merge(study.ads).merge(study.people)
    shared = [name for name in table if name in expected]
    pd.testing.assert_frame_equal(table[shared], expected[shared])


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


def test_one_person_cannot_be_held_out():
    with pytest.raises(adscore.InputError, match="at least two people"):
        out_of_fold(adscore.demo_study(1, ads=5))


def test_logistic_does_not_wait_for_scikit_learn():
    code = (
        "import sys, adscore; from adscore.models.crossval import out_of_fold;"
        "out_of_fold(adscore.demo_study(6, ads=5), 'logistic'); sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
