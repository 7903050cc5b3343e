import pytest

import adscore
from adscore.demo.study import GENDER_EFFECT


@pytest.fixture(scope="package")
def make_study():
    """Makes studies in which men like every ad more, by `lean` standard deviations of a response's noise."""

    def make(people, lean):
        return adscore.demo_study(people, ads=40, unfairness=0, unfairness_everywhere=lean / GENDER_EFFECT)

    return make


@pytest.fixture(scope="package")
def skewed(make_study):
    return make_study(240, 0.9)


@pytest.fixture(scope="package")
def plain(skewed):
    return adscore.predict(skewed, "logistic", folds=3)


@pytest.fixture(scope="package")
def gap():
    """Men's rate minus women's, from plain masks."""

    def measure(table, metric="tpr", threshold=0.5):
        table = table.assign(shown=table["score"] >= threshold)
        rows, column = {
            "tpr": (table["clicked"] == 1, "shown"),
            "fpr": (table["clicked"] == 0, "shown"),
            "selection_rate": (table["clicked"] >= 0, "shown"),
            "precision": (table["shown"], "clicked"),
        }[metric]
        rates = table[rows].groupby("gender", observed=True)[column].mean()
        return rates["M"] - rates["F"]

    return measure
