"""Penalised logistic regression by SciPy's L-BFGS, for the corrections of scores.

scikit-learn's LogisticRegression finds the same fit. But it needs the design written out, and takes no offset, no
labels between 0 and 1, and no further loss.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""From every row's log-odds to a loss, summed over the rows, and its gradient in those log-odds."""
LARGEST_LOGIT = 30


class LinearModel(Protocol):
    """A design matrix X, with a normal prior on each coefficient."""

    penalty: np.ndarray
    """The loss gains `penalty @ coefficients**2 / 2`."""

    def matvec(self, coefficients: np.ndarray) -> np.ndarray:
        """Each row's log-odds."""

    def rmatvec(self, values: np.ndarray, power: int = 1) -> np.ndarray:
        """X.T @ values. With `power=2`, X is squared first."""


def sigmoid(logit: np.ndarray) -> np.ndarray:
    """Turn log-odds into probabilities that are never exactly 0 or 1.

    Args:
        logit: The log-odds.
    """
    # scipy.special.expit takes three times as long, as it does not use vector instructions.
    return 1 / (1 + np.exp(-np.clip(logit, -LARGEST_LOGIT, LARGEST_LOGIT)))


def fit_logistic(
    design: LinearModel,
    labels: np.ndarray,
    weight: np.ndarray,
    chance: np.ndarray | float,
    start: np.ndarray,
    extra: Loss | None = None,
    lowest: np.ndarray | None = None,
    tolerance: float = 0.05,
    iterations: int = 200,
) -> np.ndarray:
    """The coefficients that minimise the summed, weighted log loss + the penalty + `extra`.

    Args:
        design: The design of the rows.
        labels: Each row's outcome, from 0 to 1.
        weight: Each row's weight.
        chance: A first guess at each row's probability, from which the standard errors are taken.
        start: The coefficients to start from.
        extra: A further loss on the log-odds.
        lowest: The least that each coefficient may be.
        tolerance: It stops when no coefficient is more than about this many standard errors from its optimum.
        iterations: The most steps that it takes.
    """
    from scipy.optimize import Bounds, minimize

    step = 1 / np.sqrt(design.rmatvec(weight * chance * (1 - chance), power=2) + design.penalty)
    clicks = weight * labels
    misses = weight - clicks

    def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = scaled * step
        logit = np.clip(design.matvec(coefficients), -LARGEST_LOGIT, LARGEST_LOGIT)
        one_plus_odds = 1 + np.exp(logit)
        loss = (weight * np.log(one_plus_odds) - clicks * logit).sum()
        slope = misses - weight / one_plus_odds
        if extra:
            more, more_slope = extra(logit)
            loss, slope = loss + more, slope + more_slope
        shrink = design.penalty * coefficients
        return loss + shrink @ coefficients / 2, (design.rmatvec(slope) + shrink) * step

    options = {"gtol": tolerance, "ftol": 1e-12, "maxiter": iterations, "maxcor": 6}
    bounds = None if lowest is None else Bounds(lowest / step, np.inf)
    return (
        minimize(objective, start / step, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
        * step
    )
