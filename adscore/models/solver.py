"""The solver of the mixed models: conjugate gradients, steered by an approximation to Newton's step.

SciPy's L-BFGS (`stats/logistic.py`) finds the same fit. But it can only be told the scale of each coefficient, so on
300,000 responses it took four times the steps. It also holds the interpreter's lock, so folds waited for each other.
"""

from typing import NamedTuple

import numpy as np

from adscore.models.base import click_rate
from adscore.models.data import Data
from adscore.models.design import Design
from adscore.models.newton import Newton, Step
from adscore.stats.logistic import sigmoid

MOST_STEPS = 200
MOST_TRIALS = 20
FLAT_ENOUGH = 0.2
"""A search along a line ends where the loss is at most this steep, as a share of how steep it was."""
STALE = 0.3
"""The approximation is made anew once the log-odds have moved this far, as a root mean square."""


class _Point(NamedTuple):
    """Some coefficients, with each response's log-odds, and the first and second derivatives of its loss."""

    coefficients: np.ndarray
    logit: np.ndarray
    residual: np.ndarray
    curvature: np.ndarray

    @classmethod
    def at(
        cls, coefficients: np.ndarray, logit: np.ndarray, weight: np.ndarray, clicks: np.ndarray
    ) -> "_Point":
        chance = sigmoid(logit)
        expected = weight * chance
        return cls(coefficients, logit, expected - clicks, expected * (1 - chance))

    def steepness(self, step: Step) -> float:
        """How fast the whole loss falls as a step is subtracted."""
        return float(self.coefficients @ step.coefficients + self.residual @ step.logit)


def solve(design: Design, data: Data, start: np.ndarray | None = None, tolerance: float = 0.05) -> np.ndarray:
    """The coefficients that minimise the summed, weighted log loss + half their own squares.

    Args:
        design: The design of the responses.
        data: The responses that its terms were learned from, with any weights.
        start: The coefficients to start from. By default, they give the click rate.
        tolerance: It stops when no coefficient is more than about this many standard errors from its optimum.
    """
    if start is None:
        rate = click_rate(data)
        start = design.constant(np.log(rate / (1 - rate)))
    weight, clicks = (values.astype(design.dtype) for values in (data.weight, data.weight * data.clicked))
    point = before = _Point.at(start, design.logit(start), weight, clicks)
    newton, moved = Newton(design, point.curvature), 0.0
    direction, last_gain = Step(np.zeros_like(start), np.zeros_like(weight)), np.inf
    for _ in range(MOST_STEPS):
        if moved > STALE:
            newton, moved = Newton(design, point.curvature, newton), 0.0
        step, furthest = newton(point.residual, point.coefficients)
        gain = point.steepness(step)
        if furthest < tolerance or gain <= 0:
            break
        kept = max((gain - before.steepness(step)) / last_gain, 0)  # Polak and Ribière's rule.
        direction = Step(
            step.coefficients + kept * direction.coefficients, step.logit + kept * direction.logit
        )
        if point.steepness(direction) < gain / 2:
            direction = step
        before, last_gain = point, gain
        point, length = _advance(point, direction, weight, clicks)
        moved += length * np.sqrt(direction.logit @ direction.logit / len(data))
    return point.coefficients


def _advance(start: _Point, step: Step, weight: np.ndarray, clicks: np.ndarray) -> tuple[_Point, float]:
    """The lowest point along a step, and how many steps away it is: by Newton's method, or else by halving."""
    squares, of_prior = np.square(step.logit), step.coefficients @ step.coefficients
    point, length, too_short, too_long = start, 0.0, 0.0, np.inf
    steepness = at_first = start.steepness(step)
    for _ in range(MOST_TRIALS):
        length += steepness / float(point.curvature @ squares + of_prior)
        if not too_short <= length < too_long:
            length = (too_short + too_long) / 2
        coefficients = start.coefficients - length * step.coefficients
        point = _Point.at(coefficients, start.logit - length * step.logit, weight, clicks)
        steepness = point.steepness(step)
        if abs(steepness) <= FLAT_ENOUGH * at_first:
            break
        too_short, too_long = (length, too_long) if steepness > 0 else (too_short, length)
    return point, length
