"""One fold of the experiment. Every step that learns from data is here, and sees training people only."""

from dataclasses import dataclass, field

import numpy as np

from adscore.evaluation.paper.engines import Engine, engines_for, logistic
from adscore.evaluation.paper.inputs import Inputs
from adscore.evaluation.paper.selection import Selection, Selector
from adscore.stats.arrays import divide

ARMS = ("without_b5", "with_b5")
C_GRID = (0.001, 0.01, 0.1, 1.0, 10.0)
INNER_FOLDS = 3


@dataclass(frozen=True)
class Options:
    """The arguments of `compare` that change how a fold is fitted."""

    share: float = 0.75
    alpha: float = 0.5
    supervised: bool = False
    tune_regularisation: bool = False


@dataclass
class HeldOut:
    """What is predicted for each pair by the fold that holds it out. It is NaN until that fold is fitted."""

    inputs: Inputs
    fold: np.ndarray
    """Each pair's fold."""
    values: dict[tuple[str, ...], np.ndarray] = field(default_factory=dict)
    """`(task, model, arm)` is the score, `("shown", model, arm)` the chance of being recommended, and
    `(task,)` the training people's mean in the category, which is the prediction without features."""
    chosen_c: list[tuple[str, str, str, float]] = field(default_factory=list)
    """The task, model, arm and C of every fit."""

    def store(self, key: tuple[str, ...], pairs: np.ndarray, values: np.ndarray) -> None:
        """Keep predictions. A pair of -1 is none."""
        if key not in self.values:  # Another fold may make it meanwhile, which `setdefault` allows for.
            self.values.setdefault(key, np.full(len(self.fold), np.nan))
        self.values[key][pairs[pairs >= 0]] = values[pairs >= 0]


def fit_fold(held: HeldOut, train: np.ndarray, options: Options) -> Selection:
    """Select features and fit each model, with and without traits, on the people `train`, and score the rest.

    Folds write to different pairs of `held`, so several may run at once.
    """
    inputs = held.inputs
    is_train = np.zeros(len(inputs.traits), bool)
    is_train[train] = True
    _store_means(held, is_train[inputs.person])
    selector = Selector(inputs, train, options.supervised)
    selection = selector.choose(options.share, options.alpha)
    traits = _standardise(inputs.traits, train)
    for pairs in inputs.batches():
        people, table = inputs.table(pairs)
        trained = is_train[people]
        if trained.all() or not trained.any():
            continue
        features = selector.scaled(inputs, people)[:, selection.kept]
        _fit_arm(held, "without_b5", features, trained, table, options)
        if traits.shape[1]:
            _fit_arm(held, "with_b5", np.column_stack([features, traits[people]]), trained, table, options)
    return selection


def _store_means(held: HeldOut, trained: np.ndarray) -> None:
    category, count, test = held.inputs.category, len(held.inputs.categories), np.flatnonzero(~trained)
    for task, values in held.inputs.targets.items():
        known = trained & ~np.isnan(values)
        means = divide(
            np.bincount(category[known], values[known], count), np.bincount(category[known], None, count)
        )
        held.store((task,), test, means[category[test]])


def _standardise(traits: np.ndarray, train: np.ndarray) -> np.ndarray:
    deviation = traits[train].std(axis=0)
    return (traits - traits[train].mean(axis=0)) / np.where(deviation > 1e-12, deviation, np.inf)


def _fit_arm(
    held: HeldOut, arm: str, features: np.ndarray, trained: np.ndarray, table: np.ndarray, options: Options
) -> None:
    """Fit every model to one batch, whose pairs are `table`."""
    inputs, train = held.inputs, features[trained]
    targets = {task: inputs.target(task, table[trained]) for task in inputs.targets}
    for model, engine in engines_for(len(inputs.traits)).items():
        chosen = dict.fromkeys(targets, 1.0)
        if options.tune_regularisation and len(train) >= 2 * INNER_FOLDS:
            chosen = _best_c(engine, train, targets, inputs.scale)
        fits = {c: _predict(engine, train, targets, features, inputs.scale, c) for c in set(chosen.values())}
        for task, c in chosen.items():
            held.store((task, model, arm), table[~trained], fits[c][task][~trained])
            held.chosen_c.append((task, model, arm, c))
        scores = fits[chosen["click"]]["click"]
        shown = recommended(scores[trained], targets["click"], scores[~trained])
        held.store(("shown", model, arm), table[~trained], shown)


def _best_c(
    engine: Engine, train: np.ndarray, targets: dict[str, np.ndarray], scale: tuple[float, float] | None
) -> dict[str, float]:
    """For each task, the C with the least squared error over inner folds of the training people."""
    errors = {task: np.zeros(len(C_GRID)) for task in targets}
    for number in range(INNER_FOLDS):
        out = np.arange(len(train)) % INNER_FOLDS == number
        inner = {task: values[~out] for task, values in targets.items()}
        for place, c in enumerate(C_GRID):
            for task, scores in _predict(engine, train[~out], inner, train[out], scale, c).items():
                errors[task][place] += np.nansum(np.square(scores - targets[task][out]))
    return {task: C_GRID[error.argmin()] for task, error in errors.items()}


def _predict(
    engine: Engine,
    train: np.ndarray,
    targets: dict[str, np.ndarray],
    scored: np.ndarray,
    scale: tuple[float, float] | None,
    c: float,
) -> dict[str, np.ndarray]:
    """Scores by task. The tasks' targets stand side by side, so that one fit serves both."""
    joined = np.hstack(list(targets.values()))
    low, span = np.zeros(1), np.ones(1)
    if engine is logistic:  # It fits targets from 0 to 1.
        ranges = np.array([_range(task, values, scale) for task, values in targets.items()])
        low, high = ranges.repeat(targets["click"].shape[1], axis=0).T
        span = np.where(high > low, high - low, 1)
    scores = low + span * engine(train, (joined - low) / span, scored, c)
    # Rounded, so that people with the same features tie exactly.
    return dict(zip(targets, np.hsplit(scores.round(10), len(targets)), strict=True))


def _range(task: str, values: np.ndarray, scale: tuple[float, float] | None) -> tuple[float, float]:
    if task == "click" or np.isnan(values).all():
        return 0, 1
    return scale or (np.nanmin(values), np.nanmax(values))


def recommended(trained: np.ndarray, clicked: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The chance that each of `scores` passes the cut that admits as many training people as clicked.

    The cut lies midway between the last training person in and the first out. Where those two tie,
    people with that score share the places left, so that a model with many ties does not recommend more.

    >>> recommended(np.c_[[0.9, 0.5, 0.5, 0.1]], np.c_[[1, 0, 1, 0]], np.c_[[0.6, 0.5, 0.4]]).ravel()
    array([1. , 0.5, 0. ])
    """
    clickers, categories = (clicked == 1).sum(axis=0), np.arange(clicked.shape[1])
    trained = np.vstack([np.where(np.isnan(clicked), -np.inf, trained), np.full(len(categories), -np.inf)])
    descending = np.sort(trained, axis=0)[::-1]
    midway = (descending[clickers - 1, categories] + descending[clickers, categories]) / 2
    cut = np.where(clickers > 0, midway, np.inf)
    places_left = clickers - (trained > cut).sum(axis=0)
    return (scores > cut) + (scores == cut) * places_left / np.maximum((trained == cut).sum(axis=0), 1)
