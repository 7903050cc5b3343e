"""What every model must do. A model in MODELS inherits these tests, and so do scikit-learn's classifiers."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import adscore
from adscore import metrics
from adscore.data import Study
from adscore.models import Recommender, personality_gain
from adscore.models.catalogue import MODELS, new_model
from adscore.models.crossval import out_of_fold
from adscore.models.data import SPLITS, Prepared
from adscore.models.folds import make_folds

OWN = {
    "classifier": LogisticRegression(C=0.01, solver="newton-cholesky"),
    "pipeline": make_pipeline(
        make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["person", "ad"])),
        LogisticRegression(),
    ),
}
pytestmark = pytest.mark.parametrize("model", [*MODELS, *OWN.values()], ids=[*MODELS, *OWN])


def first_fold(study, split="people"):
    return next(make_folds(Prepared(study, split), 3))


def test_probabilities_and_stars_are_calibrated(model):
    fold = first_fold(adscore.demo_study(450, ads=40, responses_per_person=20))
    fitted = new_model(model).fit(fold.train)
    (chance, stars), test = fitted.predict(fold.test).values(), fold.test
    assert metrics.auc(test.clicked, chance) > 0.58
    table = pd.DataFrame({"p": chance, "y": test.clicked, "stars": stars, "r": test.rating})
    thirds = table.groupby(pd.qcut(chance, 3)).mean()
    np.testing.assert_allclose(thirds["p"], thirds["y"], atol=0.07)
    np.testing.assert_allclose(thirds["stars"], thirds["r"], atol=0.2)
    assert table["stars"].between(1, 5).all()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).probability(test), chance)


def test_weights_move_the_click_rate_as_they_should(model, study):
    train = first_fold(study).train
    weighted = replace(train, weight=1 + 3 * train.clicked)
    mean = np.average(new_model(model).fit(weighted).probability(train), weights=weighted.weight)
    assert mean == pytest.approx(np.average(train.clicked, weights=weighted.weight), abs=0.02)
    assert mean > train.clicked.mean() + 0.2


def test_weights_choose_which_responses_are_believed(model):
    train = first_fold(adscore.demo_study(60, ads=20)).train
    lie = np.random.default_rng(0).random(len(train)) < 0.6
    truth = train.ad % 2
    mixed = replace(train, clicked=np.where(lie, 1.0 - truth, truth), weight=np.where(lie, 0.02, 1))
    assert metrics.auc(truth, new_model(model).fit(mixed).probability(train)) > 0.9


def test_keenness_alone_is_chance_on_new_people(model):
    study = adscore.demo_study(450, ads=12)
    rng = np.random.default_rng(1)
    clicked = rng.random(450 * 12) < np.repeat(rng.beta(1, 1, 450), 12)
    keen = replace(study, responses=study.responses[["person", "ad"]].assign(clicked=clicked.astype("int8")))
    table = out_of_fold(keen, model, folds=3)
    # Pooling folds pulls AUC a little under a half, so the folds are also measured apart.
    for groups in (None, table["fold"], table["person"]):
        assert np.nanmean(metrics.auc(clicked, table["score"], groups=groups)) == pytest.approx(0.5, abs=0.05)
    if new_model(model).uses_features:
        fold = first_fold(keen, "rows")
        assert metrics.auc(fold.test.clicked, new_model(model).fit(fold.train).probability(fold.test)) > 0.65


def test_a_held_out_person_reaches_no_fitted_step(model):
    study = adscore.demo_study(24, ads=20)
    before = first_fold(study)
    changed, *_ = before.test.people.ids
    people, responses = study.people.copy(), study.responses.copy()
    for name in people.columns.drop("person"):
        numeric = pd.api.types.is_numeric_dtype(people[name])
        people.loc[changed, name] = 99 if numeric else people[name].dropna().iloc[-1]
    held = before.test_rows
    responses.loc[held, "clicked"] = 1 - responses.loc[held, "clicked"]
    responses.loc[held, "rating"] = 6 - responses.loc[held, "rating"]
    after = first_fold(replace(study, people=people, responses=responses))

    assert after.train.people.columns == before.train.people.columns
    np.testing.assert_array_equal(after.train.people.values, before.train.people.values)
    others = before.test.person != 0
    assert not np.allclose(after.test.people.values[0], before.test.people.values[0])
    scores = []
    for fold in (before, after):
        scores.append(
            [values[others] for values in new_model(model).fit(fold.train).predict(fold.test).values()]
        )
    np.testing.assert_array_equal(*scores)


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("clicked", [[0, 1, 1, 1], [1, 0, 0, 1], [1, 0, 0, 0]])
def test_the_smallest_studies_get_probabilities(model, split, clicked):
    study = Study(
        pd.DataFrame({"person": ["a", "b", "silent"], "age": [np.nan, 30, 40]}),
        pd.DataFrame({"ad": ["x", "unseen", "y"], "category": "all"}),
        pd.DataFrame({"person": list("aabb"), "ad": list("xyxy"), "clicked": clicked, "time": range(4)}),
    )
    assert out_of_fold(study, model, split)["score"].between(0, 1, inclusive="neither").all()


@pytest.mark.parametrize("clicked", [0, 1])
def test_a_study_with_one_outcome_is_refused(model, study, clicked):
    unary = replace(study, responses=study.responses[["person", "ad"]].assign(clicked=clicked))
    for use in (adscore.leaderboard, adscore.tune, out_of_fold, Recommender, personality_gain):
        with pytest.raises(adscore.InputError, match=f"Nothing is {'un' * clicked}clicked"):
            use(unary, model)


@pytest.mark.parametrize("weight", [-1, np.nan, 0])
def test_bad_weights_are_refused(model, study, weight):
    data = Prepared(study, features=()).bare
    with pytest.raises(adscore.InputError, match="weight"):
        new_model(model).fit(replace(data, weight=data.weight * weight))
