from dataclasses import replace

import numpy as np
import pytest

import adscore
from adscore.models.crossval import out_of_fold
from adscore.models.logistic import Logistic


@pytest.fixture(scope="module")
def tuned(study):
    return adscore.tune(study, "logistic", trials=6, folds=2)


def test_the_best_trial_is_reported_and_usable(study, tuned):
    best = tuned.trials.loc[tuned.trials["validation_auc"].idxmax()]
    assert tuned.trials["best"].sum() == best["best"] == 1
    assert tuned.settings == best[list(Logistic.SETTINGS)].to_dict()
    assert {"personality", "category"} <= set(tuned.features)
    training = replace(study, responses=study.responses[~study.responses["person"].isin(tuned.test_people)])
    table = out_of_fold(training, "logistic", folds=2, features=tuned.features, settings=tuned.settings)
    each = adscore.metrics.auc(table["clicked"], table["score"], groups=table["person"])
    assert np.nanmean(each) == pytest.approx(best["validation_auc"])


def test_the_test_people_do_not_choose(study, tuned):
    responses = study.responses
    flipped = responses.assign(clicked=responses["clicked"] ^ responses["person"].isin(tuned.test_people))
    again = adscore.tune(replace(study, responses=flipped), "logistic", trials=6, folds=2)
    assert again.trials.equals(tuned.trials)
    assert list(again.scores["auc"]) == pytest.approx(list(1 - tuned.scores["auc"]))


@pytest.mark.parametrize("model", ["kernel", "boosting", "network", "popularity"])
def test_every_model_can_be_tuned(model):
    result = adscore.tune(adscore.demo_study(12, ads=6), model, trials=2, folds=2)
    assert result.trials["validation_auc"].between(0, 1).all()
    assert "3 people who took no part" in result.headline


def test_refusals(study):
    with pytest.raises(adscore.InputError, match="8 people"):
        adscore.tune(adscore.demo_study(5, ads=5))
    with pytest.raises(adscore.InputError, match="click rule"):
        adscore.tune(study.with_clicks_from(9))
    with pytest.raises(adscore.InputError, match="`trials`"):
        adscore.tune(study, trials=0)
