from functools import cache

import pytest

import adscore
from adscore.models.crossval import out_of_fold


@pytest.fixture(scope="session")
def study():
    return adscore.demo_study(90, ads=60)


@pytest.fixture(scope="session")
def predictor(study):
    @cache
    def predict(*, model, split, features):
        return out_of_fold(study, model, split, folds=3, features=features)

    return predict
