"""Collaborative filtering: a matrix factorisation that learns from people who respond alike.

It is fitted by variational Bayes, so the noise and each factor's penalty are learned from the training data, and
a factor that explains nothing fades away. cmfrec and implicit need their penalties chosen by a search; cmfrec
also had to be compiled, and is less accurate on MovieLens (benchmarks/models.py).
"""

import numpy as np
from scipy import sparse

from adscore.features.block import Block
from adscore.features.text import main_directions
from adscore.models.data import Data

MOST_FACTORS = 10
DIRECTIONS = 20
"""A prior is predicted from this many directions of the features, and as many of who was shown what."""
PRIOR_PULL = 3
"""The weight, in pseudo-observations, of the starting penalty on those directions."""
START_PENALTY = 30.0
START_VARIANCE = 0.1
SPARE_PROBES = 10
"""A randomised SVD follows this many directions more than it returns."""


class _Side:
    """The factors of the people, or of the ads: a normal posterior for each, and a prior that features predict.

    Arrays are factors × rows. Factor 0 is the people's bias and factor 1 the ads', so one of them is fixed at 1.
    """

    def __init__(self, features: np.ndarray, start: np.ndarray, fixed: int) -> None:
        self.mean = np.vstack([np.zeros((2, start.shape[1])), start])
        self.mean[fixed] = 1
        self.free = [factor for factor in range(len(self.mean)) if factor != fixed]
        self.variance = np.zeros_like(self.mean)
        self.prior_variance = np.full(len(self.mean), START_VARIANCE)
        self.features = np.vstack([np.ones(len(features)), (features - features.mean(axis=0)).T]).copy(
            order="C"
        )
        self.penalty = np.full(len(self.mean), START_PENALTY)

    def update(
        self, other: "_Side", weights: sparse.sparray, weighted: sparse.sparray, noise: float
    ) -> float:
        """Update each factor in turn, from each pair's `weights` and its `weighted` target.

        It returns the expected weighted squared error, less the targets' own weighted squares.
        """
        theirs, (left, right) = other.mean.astype(np.float32), np.triu_indices(len(self.mean))
        # Each row's sums of products of the other side's factors. After these, no response is read.
        moments = np.vstack([theirs[left] * theirs[right], other.variance], dtype=np.float32)
        products, spreads = np.split(np.ascontiguousarray((weights @ moments.T).T), [len(left)])
        with_target = (weighted @ theirs.T).T
        place = np.empty((len(self.mean), len(self.mean)), int)
        place[left, right] = place[right, left] = np.arange(len(left))
        squares = products[place.diagonal()].astype(float)

        def explained(factor: int) -> np.ndarray:
            return np.einsum("fr,fr->r", products[place[factor]], self.mean)

        for factor in self.free:
            information = (squares[factor] + spreads[factor]) / noise
            evidence = (with_target[factor] - explained(factor) + squares[factor] * self.mean[factor]) / noise
            prior_mean, prior_variance = self._learn_prior(factor, information, evidence)
            self.variance[factor] = 1 / (information + 1 / prior_variance)
            self.mean[factor] = self.variance[factor] * (evidence + prior_mean / prior_variance)
            self.prior_variance[factor] = np.mean(
                np.square(self.mean[factor] - prior_mean) + self.variance[factor]
            )
        misfit = np.vdot(self.mean, np.array([explained(f) for f in range(len(self.mean))]) - 2 * with_target)
        return float(misfit + np.vdot(self.variance, squares + spreads) + np.vdot(self.mean**2, spreads))

    def _learn_prior(
        self, factor: int, information: np.ndarray, evidence: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """Regress a factor's evidence on the features, and update that ridge's penalty by MacKay's rule."""
        x, variance, penalty = self.features, self.prior_variance[factor], self.penalty[factor]
        trust = variance / (1 + variance * information)
        scaled = x * np.sqrt(trust * information)
        inverse = np.linalg.inv(scaled @ scaled.T + penalty * np.eye(len(x)))
        slopes = inverse @ (x @ (trust * evidence))
        determined = len(x) - penalty * np.trace(inverse)
        self.penalty[factor] = (determined + PRIOR_PULL) / (
            slopes @ slopes / variance + PRIOR_PULL / START_PENALTY
        )
        return slopes @ x, variance


class Factors:
    """Predicts a response as a person's bias + an ad's bias + the product of their factors.

    The response is the rating where most have one, and otherwise the click. Nothing is learned until `train`.
    """

    def __init__(self, data: Data, seed: int) -> None:
        self.of_ratings = bool(np.isfinite(data.rating).mean() >= 0.5)
        self._target = data.rating if self.of_ratings else data.clicked
        self._centre, self._scale = np.nanmean(self._target), np.nanstd(self._target) or 1.0
        self._ids = data.people.ids, data.ads.ids
        self._shape = len(data.people), len(data.ads)
        self._pairs = data.person, data.ad
        self._seed, self._noise = seed % 2**32, 0.8
        self._features = _prior_features(data, self._seed)
        self._sides: tuple[_Side, ...] = ()

    def train(self, weight: np.ndarray, sweeps: int) -> None:
        """Train further on the responses that it was made with. Those with a weight of 0 are not learned from."""
        weight = weight * np.isfinite(self._target)
        target = np.nan_to_num((self._target - self._centre) / self._scale)
        people, ads = self._sides = self._sides or self._start(target, weight)
        weights, weighted = (
            sparse.csr_array((values.astype(np.float32), self._pairs), self._shape)
            for values in (weight, weight * target)
        )
        for _ in range(sweeps):
            ads.update(people, weights.T, weighted.T, self._noise)
            error = people.update(ads, weights, weighted, self._noise) + weight @ np.square(target)
            self._noise = (max(error, 0) + 1) / (weight.sum() + 1)

    def predict(self, data: Data) -> np.ndarray:
        """The predicted rating or click of each pair, or NaN where the person or the ad is new."""
        person = data.people.positions_in(self._ids[0])[data.person]
        ad = data.ads.positions_in(self._ids[1])[data.ad]
        return np.where(
            (person >= 0) & (ad >= 0), self._centre + self._scale * self._product(person, ad), np.nan
        )

    def _product(self, person: np.ndarray, ad: np.ndarray) -> np.ndarray:
        people, ads = self._sides
        product = np.zeros(len(person))
        for ours, theirs in zip(people.mean, ads.mean, strict=True):  # One factor at a time, to save memory.
            product += ours.take(person) * theirs.take(ad)
        return product

    def _start(self, target: np.ndarray, weight: np.ndarray) -> tuple[_Side, _Side]:
        """Start from shrunk means, and from the main directions of what they leave."""
        left = target.copy()
        biases: list[np.ndarray] = []
        for row in reversed(self._pairs):
            biases.insert(0, np.bincount(row, weight * left) / (np.bincount(row, weight) + 5))
            left -= biases[0][row]
        table = sparse.csr_array((weight * left, self._pairs), self._shape)
        of_people, _, of_ads = _svd(table, MOST_FACTORS, 3, self._seed)
        people, ads = (
            _Side(features, start * np.sqrt(start.shape[1]) / 5, fixed)
            for features, start, fixed in zip(self._features, (of_people.T, of_ads), (1, 0), strict=True)
        )
        people.mean[0], ads.mean[1] = biases
        return people, ads


def _prior_features(data: Data, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """For people and for ads: their own features, who was shown what (implicit feedback), and how often."""
    of_people, of_ads = np.bincount(data.person), np.bincount(data.ad)
    weights = of_people[data.person] ** -0.5 * of_ads[data.ad] ** -0.25
    shown = sparse.csr_array((weights, (data.person, data.ad)))
    people, sizes, ads = _svd(shown, DIRECTIONS, 2, seed)
    people, ads = people * sizes, ads.T * sizes * of_ads[:, None] ** -0.25
    return (
        np.column_stack([_narrowed(data.people), people / people.std(), np.log(of_people)]),
        np.column_stack([_narrowed(data.ads), ads / ads.std(), np.log(of_ads)]),
    )


def _svd(
    table: sparse.sparray, most: int, rounds: int, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The strongest singular vectors and values, as scikit-learn's `randomized_svd` finds them.

    Importing that library would take as long as three folds of 300,000 responses.
    """
    if table.shape[0] < table.shape[1]:
        right, sizes, left = _svd(table.T, most, rounds, seed)
        return left.T, sizes, right.T
    most = min(most, *table.shape)
    probes = np.random.RandomState(seed).normal(size=(table.shape[1], most + SPARE_PROBES))
    for _ in range(rounds):
        probes = np.linalg.qr(table.T @ (table @ probes))[0]
    span = np.linalg.qr(table @ probes)[0]
    left, sizes, right = np.linalg.svd((table.T @ span).T, full_matrices=False)
    return span @ left[:, :most], sizes[:most], right[:most]


def _narrowed(block: Block) -> np.ndarray:
    centred = block.values - block.values.mean(axis=0)
    return centred @ main_directions(centred, DIRECTIONS)
