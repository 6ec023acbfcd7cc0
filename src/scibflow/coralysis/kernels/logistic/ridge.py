"""Logistic regression with the L2 penalty `w.w / 2`.

It is solved by Newton's method with conjugate gradients, for all classes at once.
"""

from __future__ import annotations

import numpy as np

from scibflow.coralysis.kernels.logistic.classifier import sigmoid, with_constant
from scibflow.core.kernels.compiled import Floats, Ints

# The objective is within |gradient|^2 / 2 of its minimum; this is the share of it to allow.
OBJECTIVE_GAP = 1e-3
# The limit on Newton steps, and on the conjugate-gradient steps within each.
MOST_STEPS = 50
# Conjugate gradients stop once the residual has shrunk to this share of its first length.
RESIDUAL_SHARE = 0.1


class RidgeProblem:
    """The `LogisticProblem` of the L2 penalty.

    Attributes
    ----------
    samples
        Samples x features, with a constant last. If there are fewer samples than features, the
        columns are instead their coordinates in a basis of their span.
    cost
        Weight of the loss against the penalty.
    """

    def __init__(self, samples: Floats, cost: float) -> None:
        self.samples = with_constant(samples)
        self.cost = cost
        self._basis = None
        if len(samples) < samples.shape[1]:
            # The weights lie in the samples' span, and the penalty ignores a rotation.
            self._basis, triangle = np.linalg.qr(self.samples.T)
            self.samples = np.ascontiguousarray(triangle.T)

    def solver(self, n_classes: int) -> RidgeSolver:
        return RidgeSolver(self, n_classes)

    def margins(self, weights: Floats) -> Floats:
        return weights @ self.samples.T

    def coefficients(self, weights: Floats) -> Floats:
        return weights if self._basis is None else weights @ self._basis.T


class RidgeSolver:
    """The `LogisticSolver` of the L2 penalty."""

    def __init__(self, problem: RidgeProblem, n_classes: int) -> None:
        self._problem = problem
        self._weights = np.zeros((n_classes, problem.samples.shape[1]), np.float32)

    def solve(self, rows: Ints, labels: Ints, classes: Ints) -> Floats:
        """Take Newton steps until every class is near its optimum, and return their weights."""
        samples = self._problem.samples[rows]
        cost = float(self._problem.cost)
        signs = np.where(labels == classes[:, None], 1, -1).astype(np.float32)
        weights: Floats = self._weights[classes]
        margins: Floats = weights @ samples.T

        def objective_at(weights: Floats, margins: Floats) -> Floats:
            loss = -np.log(sigmoid(margins * signs)).sum(axis=1, keepdims=True, dtype=float)
            return _row_dots(weights, weights) / 2 + cost * loss

        objective = objective_at(weights, margins)
        for _ in range(MOST_STEPS):
            # With p the probability of the wrong side, gradient = w - cost * sum(y * p * x).
            p_wrong = sigmoid(-margins * signs)
            gradient = weights - (cost * signs * p_wrong) @ samples
            if (_row_dots(gradient, gradient) / 2 <= OBJECTIVE_GAP * objective).all():
                break
            step, margin_step = _newton_step(samples, cost * p_wrong * (1 - p_wrong), gradient)

            # Halve each class's step until its objective does not rise.
            length = np.ones((len(classes), 1), np.float32)
            while True:
                reached = objective_at(weights + length * step, margins + length * margin_step)
                too_far = reached > objective * (1 + 1e-6)
                if not too_far.any():
                    break
                length[too_far] /= 2
            weights = weights + length * step
            margins = margins + length * margin_step
            objective = reached
        self._weights[classes] = weights
        return weights


def _newton_step(samples: Floats, curvatures: Floats, gradient: Floats) -> tuple[Floats, Floats]:
    """Return each class's Newton step, and the change that it makes in the margins.

    Conjugate gradients solve `H step = -gradient`, where `H = I + X' diag(curvatures) X`.
    """
    step = np.zeros_like(gradient)
    margin_step = np.zeros_like(curvatures)
    residual = -gradient
    direction = residual
    squared_norm = _row_dots(residual, residual)
    small_enough = RESIDUAL_SHARE**2 * squared_norm
    for _ in range(MOST_STEPS):
        margin_direction = direction @ samples.T
        hessian_product = direction + (curvatures * margin_direction) @ samples
        length = squared_norm / _row_dots(direction, hessian_product).clip(1e-30)
        step += length * direction
        margin_step += length * margin_direction
        residual = residual - length * hessian_product
        previous_squared_norm = squared_norm
        squared_norm = _row_dots(residual, residual)
        if (squared_norm <= small_enough).all():
            break
        direction = residual + squared_norm / previous_squared_norm.clip(1e-30) * direction
    return step, margin_step


def _row_dots(first: Floats, second: Floats) -> Floats:
    """Return the dot product of each pair of rows, as a column."""
    return np.vecdot(first, second)[:, None]
