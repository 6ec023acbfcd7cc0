"""The penalty `w.w / 2`, by Newton's method with conjugate gradients, all classes at once."""

from __future__ import annotations

import numpy as np

from scibflow.coralysis.kernels.logistic.classifier import sigmoid, with_constant
from scibflow.core.kernels.compiled import Floats, Ints

# The objective is within |gradient|^2 / 2 of its minimum; this is the share of it to allow.
OBJECTIVE_GAP = 1e-3
MOST_STEPS = 50
RESIDUAL_SHARE = 0.1


class RidgeProblem:
    def __init__(self, samples: Floats, cost: float) -> None:
        self.samples, self.cost, self._basis = with_constant(samples), cost, None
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
    def __init__(self, problem: RidgeProblem, n_classes: int) -> None:
        self._problem = problem
        self._weights = np.zeros((n_classes, problem.samples.shape[1]), np.float32)

    def solve(self, rows: Ints, labels: Ints, classes: Ints) -> Floats:
        samples, cost = self._problem.samples[rows], float(self._problem.cost)
        signs = np.where(labels == classes[:, None], 1, -1).astype(np.float32)
        weights: Floats = self._weights[classes]
        margins: Floats = weights @ samples.T

        def objective(weights: Floats, margins: Floats) -> Floats:
            loss = -np.log(sigmoid(margins * signs)).sum(axis=1, keepdims=True, dtype=float)
            return _dots(weights, weights) / 2 + cost * loss

        value = objective(weights, margins)
        for _ in range(MOST_STEPS):
            wrong = sigmoid(-margins * signs)
            gradient = weights - (cost * signs * wrong) @ samples
            if (_dots(gradient, gradient) / 2 <= OBJECTIVE_GAP * value).all():
                break
            step, change = _newton_step(samples, cost * wrong * (1 - wrong), gradient)
            length = np.ones((len(classes), 1), np.float32)
            while True:
                reached = objective(weights + length * step, margins + length * change)
                too_far = reached > value * (1 + 1e-6)
                if not too_far.any():
                    break
                length[too_far] /= 2
            weights, margins, value = weights + length * step, margins + length * change, reached
        self._weights[classes] = weights
        return weights


def _newton_step(samples: Floats, curvatures: Floats, gradient: Floats) -> tuple[Floats, Floats]:
    """Return each class's step, and the change that it makes in the margins."""
    step, change = np.zeros_like(gradient), np.zeros_like(curvatures)
    residual = direction = -gradient
    size = _dots(residual, residual)
    enough = RESIDUAL_SHARE**2 * size
    for _ in range(MOST_STEPS):
        along = direction @ samples.T
        image = direction + (curvatures * along) @ samples
        length = size / _dots(direction, image).clip(1e-30)
        step += length * direction
        change += length * along
        residual = residual - length * image
        previous, size = size, _dots(residual, residual)
        if (size <= enough).all():
            break
        direction = residual + size / previous.clip(1e-30) * direction
    return step, change


def _dots(first: Floats, second: Floats) -> Floats:
    return np.vecdot(first, second)[:, None]
