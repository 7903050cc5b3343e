import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as peer

from adscore import InputError, metrics

PEERS = {
    metrics.mse: peer.mean_squared_error,
    metrics.rmse: peer.root_mean_squared_error,
    metrics.mae: peer.mean_absolute_error,
    metrics.auc: peer.roc_auc_score,
    metrics.log_loss: peer.log_loss,
    metrics.precision: lambda y, s: peer.precision_score(y, s >= 0.5),
    metrics.recall: lambda y, s: peer.recall_score(y, s >= 0.5),
    metrics.fpr: lambda y, s: 1 - peer.recall_score(y, s >= 0.5, pos_label=0),
    metrics.ndcg_at_k: lambda y, s: peer.ndcg_score([y], [s], k=10),
}


def tied_rows(seed, rows=150):
    rng = np.random.default_rng(seed)
    return rng.integers(2, size=rows), rng.integers(11, size=rows) / 10, rng.choice(list("cab"), rows)


@pytest.mark.parametrize("ours", PEERS, ids=lambda metric: metric.__name__)
@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_scikit_learn_overall_and_by_group(ours, seed):
    clicked, score, groups = tied_rows(seed)
    assert ours(clicked, score) == pytest.approx(PEERS[ours](clicked, score))
    expected = [PEERS[ours](clicked[groups == group], score[groups == group]) for group in "abc"]
    assert ours(clicked, score, groups=groups) == pytest.approx(expected)


@given(st.integers(0, 10_000))
def test_curves_agree_with_scikit_learn(seed):
    clicked, score, groups = tied_rows(seed)
    roc = metrics.roc_curve(clicked, score, groups=groups)
    pr = metrics.precision_recall_curve(clicked, score, groups=groups)
    for place, group in enumerate("abc"):
        rows = groups == group
        x, y, _ = peer.roc_curve(clicked[rows], score[rows], drop_intermediate=False)
        np.testing.assert_allclose([roc.x[roc.group == place], roc.y[roc.group == place]], [x, y])
        y, x, _ = peer.precision_recall_curve(clicked[rows], score[rows])
        np.testing.assert_allclose([pr.x[pr.group == place], pr.y[pr.group == place]], [x[-2::-1], y[-2::-1]])


def test_ndcg_takes_graded_relevance():
    stars, score = [5, 1, 3, 2, 4], [0.1, 0.9, 0.5, 0.5, 0.3]
    assert metrics.ndcg_at_k(stars, score, 2) == pytest.approx(peer.ndcg_score([stars], [score], k=2))


def test_precision_at_k_shares_places_among_ties():
    clicked, score = [1, 0, 1, 0, 1], [0.9, 0.5, 0.5, 0.5, 0.1]
    assert metrics.precision_at_k(clicked, score, 2) == pytest.approx((1 + 1 / 3) / 2)
    assert metrics.precision_at_k(clicked, score, 50) == pytest.approx(3 / 5)


@pytest.mark.filterwarnings("error")
def test_undefined_is_nan():
    assert np.isnan(metrics.auc([1, 1], [0.2, 0.4]))
    assert np.isnan(metrics.precision([1, 0], [0.2, 0.4]))
    assert np.isnan(metrics.recall([0, 0], [0.2, 0.9]))
    assert np.isnan(metrics.fpr([1, 1], [0.2, 0.9]))
    assert np.isnan(metrics.ndcg_at_k([0, 0], [0.2, 0.9]))
    assert len(metrics.roc_curve([1, 1], [0.2, 0.4]).x) == 0
    for metric in [*PEERS, metrics.precision_at_k]:
        assert np.isnan(metric([], []))
        assert len(metric([], [], groups=[])) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.auc([1, 5], [0.1, 0.2]), "0 or 1"),
        (lambda: metrics.mae([1, 2], [1]), "one length"),
        (lambda: metrics.mae([1, 2], [1, np.nan]), "missing"),
        (lambda: metrics.mae(["good"], [1]), "numbers"),
        (lambda: metrics.log_loss([1], [3.0]), "probabilities"),
        (lambda: metrics.ndcg_at_k([-1], [3.0]), "0 or more"),
        (lambda: metrics.precision_at_k([1], [3.0], 0), "`k` must"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
