import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.feature_selection import f_classif
from sklearn.utils.estimator_checks import check_estimator

from adscore import InfFS, InputError


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("supervised", [False, True])
def test_passes_the_estimator_checks(supervised):
    check_estimator(InfFS(supervised=supervised))


def path_sums(x, merit, alpha):
    merit = (merit - merit.min()) / np.ptp(merit)
    graph = alpha * np.maximum.outer(merit, merit) + (1 - alpha) * (1 - abs(spearmanr(x).statistic))
    step = 0.9 * graph / abs(np.linalg.eigvals(graph)).max()
    return sum(np.linalg.matrix_power(step, length) for length in range(1, 300)).sum(axis=1)


@pytest.mark.parametrize("alpha", [0, 0.3, 1])
def test_scores_are_sums_over_paths_of_every_length(alpha):
    rng = np.random.default_rng(0)
    x, y = rng.poisson([1, 2, 5, 9, 30], (80, 5)), rng.integers(2, size=80)
    deviations = (x / np.ptp(x, axis=0)).std(axis=0)
    assert InfFS(alpha=alpha).fit(x).scores_ == pytest.approx(path_sums(x, deviations, alpha))
    fisher = f_classif(x, y)[0] / (len(y) - 2)
    supervised = InfFS(alpha=alpha, supervised=True).fit(x, y)
    assert supervised.scores_ == pytest.approx(path_sums(x, fisher / (1 + fisher), alpha))


def test_noise_wins_unless_supervised():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    x = np.column_stack([y[:, None] ^ (rng.random((400, 4)) < 0.1), rng.integers(2, size=(400, 4))])
    assert list(InfFS(share=0.5).fit(x).get_support(indices=True)) == [4, 5, 6, 7]
    partly_known = np.column_stack([np.where(rng.random(400) < 0.5, np.nan, y), np.full(400, np.nan)])
    for target in (y, np.where(y, "yes", "no"), partly_known):
        assert list(InfFS(share=0.5, supervised=True).fit(x, target).get_support(indices=True)) == [
            0,
            1,
            2,
            3,
        ]


def test_constant_features_are_never_kept():
    assert list(InfFS(share=1).fit([[7, 0], [7, 1]]).support_) == [False, True]
    assert not InfFS().fit([[7, 0], [7, 0]]).support_.any()


@pytest.mark.parametrize("settings", [{"share": 0}, {"share": 75}, {"alpha": -1}, {"alpha": np.nan}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError, match="must be"):
        InfFS(**settings).fit([[0], [1]])
