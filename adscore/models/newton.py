"""A cheap approximation to Newton's step for a mixed model, which steers its solver (a preconditioner).

Several coefficients can explain the same shift: a feature's slope, own effects, the intercept. The loss is nearly flat
where they trade places, so a step that moved each one alone would crawl. This one allows for those trades.
"""

from typing import NamedTuple

import numpy as np

from adscore.models.design import Design, Side


class Step(NamedTuple):
    """A change in the coefficients, which is to be subtracted, and what it does to each response's log-odds."""

    coefficients: np.ndarray
    logit: np.ndarray


class Newton:
    """The sum of three steps, each taken as if the others were not: on the ads, the people and the plain columns.

    Args:
        design: The design of the responses that its terms were learned from.
        curvature: The second derivative of each response's loss in its log-odds.
        earlier: The approximation for an earlier curvature, whose directions are used again.
    """

    def __init__(self, design: Design, curvature: np.ndarray, earlier: "Newton | None" = None) -> None:
        self._design = design
        self._sides = [_OnSide(side, curvature) for side in design.sides]
        self._trades: Step = earlier._trades if earlier else self._find_trades(curvature)
        directions, changes = self._trades
        hessian = (changes * curvature) @ changes.T + directions @ directions.T
        scale = np.outer(*[hessian.diagonal() ** -0.5] * 2)
        self._covariance = np.linalg.pinv(hessian * scale, 1e-4, hermitian=True) * scale

    def __call__(self, residual: np.ndarray, coefficients: np.ndarray) -> tuple[Step, float]:
        """The step, and about how many standard errors the furthest coefficient is from its optimum.

        `residual` is the first derivative of each response's loss in its log-odds.
        """
        directions, changes = self._trades
        gradient = changes @ residual + directions @ coefficients
        lengths = self._covariance @ gradient
        total, logit, squares = lengths @ directions, lengths @ changes, [lengths @ gradient]
        for on_side, part in zip(self._sides, self._design.parts, strict=True):
            step, square = on_side(residual, coefficients[part])
            total[part] += step.coefficients
            logit += step.logit
            squares.append(square)
        return Step(total, logit), max(squares) ** 0.5

    def _find_trades(self, curvature: np.ndarray) -> Step:
        """The directions in which one plain column's coefficient rises and one side makes up for it, a row each."""
        design, directions, changes = self._design, [], []
        for at, column in enumerate(design.plain):
            for on_side, part in zip(self._sides, design.parts, strict=True):
                direction = np.zeros(design.size, design.dtype)
                stand_in, _ = on_side(curvature * column, direction[part])
                direction[at], direction[part] = 1, -stand_in.coefficients
                directions.append(direction)
                changes.append(column - stand_in.logit)
        return Step(np.array(directions), np.array(changes))


class _OnSide:
    """The step on one side, which ignores what different loadings, or different directions, have in common.

    Own effects are solved for exactly, given the slopes, and the slopes are fitted to what those leave (the Schur
    complement).
    """

    def __init__(self, side: Side, curvature: np.ndarray) -> None:
        self._side, self._responses = side, side.cells.T
        information = self._totals(curvature, np.square(side.loadings))
        coupling = side.deviations * information[side.owned]
        self._own_variance = 1 / (1 + side.deviations * coupling)
        self._absorbed = coupling * self._own_variance
        """How far each own effect gives way when the features explain one unit more."""
        information[side.owned] *= self._own_variance
        left = information.sum(axis=1)
        self._variances = [
            1 / (1 + np.outer(left[part], term.spread).astype(left.dtype))
            for term, part in zip(side.terms, side.parts, strict=True)
        ]

    def __call__(self, residual: np.ndarray, coefficients: np.ndarray) -> tuple[Step, float]:
        """The step, and the square of its largest part in standard errors."""
        side = self._side
        slopes, own = side.split(coefficients)
        totals = self._totals(residual, side.loadings)
        own_gradient = side.deviations * totals[side.owned] + own
        own_step = own_gradient * self._own_variance
        square = (own_gradient * own_step).max(initial=0)
        totals[side.owned] -= self._absorbed * own_gradient
        by_feature, steps = totals @ side.features, []
        for basis, part, slope, variance in zip(side.bases, side.parts, slopes, self._variances, strict=True):
            gradient = by_feature[part] @ basis + slope
            steps.append(gradient * variance)
            square = (gradient * steps[-1]).max(initial=square)
        effects = side.explained(steps)
        own_step -= self._absorbed * effects[side.owned]
        effects[side.owned] += side.deviations * own_step
        return Step(np.concatenate([*steps, own_step], None), side.by_response(effects)), square

    def _totals(self, values: np.ndarray, loadings: np.ndarray) -> np.ndarray:
        """One value for each response, summed into the shape of the table of effects."""
        return loadings.T @ (self._responses @ values).reshape(len(self._side.features), -1).T
