from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

import adscore
from adscore.models import factors, kernel, logistic, new_model, solver
from adscore.models.data import Prepared
from adscore.models.folds import make_folds
from adscore.stats.logistic import sigmoid

CHANGES = {
    "weighted": lambda data: {"weight": np.random.default_rng(0).uniform(0.5, 2, len(data))},
    "heavy": lambda data: {"weight": np.full(len(data), 100.0)},
    "one click": lambda data: {"clicked": 1.0 * (np.arange(len(data)) == 7)},
    "separable": lambda data: {"clicked": 1.0 * (data.people.values[data.person, 0] > 0)},
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("split", ["people", "rows"])
@pytest.mark.parametrize("module", [logistic, kernel], ids=["logistic", "kernel"])
def test_the_fit_agrees_with_scikit_learn(module, split, change, monkeypatch):
    train = next(make_folds(Prepared(adscore.demo_study(15, ads=9), split), 3)).train
    train, designs = replace(train, **CHANGES[change](train)), []
    monkeypatch.setattr(
        module,
        "solve",
        lambda design, *rest, **more: designs.append(design) or solver.solve(design, *rest, **more),
    )
    model = new_model(module.__name__.rpartition(".")[2]).fit(train)
    matrix = np.column_stack([designs[0].logit(unit) for unit in np.eye(designs[0].size)]).astype(float)
    peer = LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-10)
    peer.fit(matrix, train.clicked, sample_weight=train.weight)
    np.testing.assert_allclose(
        sigmoid(matrix @ model.coefficients), peer.predict_proba(matrix)[:, 1], atol=0.01
    )


@pytest.mark.parametrize("model", ["logistic", "kernel"])
def test_the_solver_needs_few_steps(model, monkeypatch):
    fold = next(make_folds(Prepared(adscore.demo_study(600, responses_per_person=60)), 3))
    settled = new_model(model).fit(fold.train).coefficients
    monkeypatch.setattr(solver, "MOST_STEPS", 14)
    np.testing.assert_array_equal(new_model(model).fit(fold.train).coefficients, settled)


@pytest.mark.parametrize("shape", [(90, 40), (40, 90), (30, 3)])
def test_the_singular_vectors_agree_with_scikit_learn(shape):
    table = sparse.csr_array(np.random.default_rng(0).poisson(0.3, shape).astype(float))
    ours, theirs = (
        factors._svd(table, 5, 3, 1),
        randomized_svd(table, min(5, *shape), n_iter=3, random_state=1),
    )
    np.testing.assert_allclose(*(left * sizes @ right for left, sizes, right in (ours, theirs)), atol=1e-9)


@pytest.mark.parametrize("model", ["logistic", "kernel"])
def test_the_planted_tastes_are_learned_and_no_others(model, predictor):
    table = predictor(model=model, split="people", features=None)
    by_gender = table.pivot_table("score", "category", "gender")
    gaps = by_gender["M"] - by_gender["F"]
    assert gaps["Consumer Electronics"] > 0.25
    assert gaps.drop("Consumer Electronics").abs().max() < 0.2
    betting = table[table["category"] == "Betting"]
    assert betting["score"].corr(betting["conscientiousness"]) < -0.6
