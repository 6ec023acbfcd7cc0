"""A classifier that is fitted again and again, each time from where it was."""

from typing import Protocol

import numpy as np

from scibflow.core.kernels.compiled import Floats, Ints


class Solver(Protocol):
    def solve(self, rows: Ints, labels: Ints, classes: Ints) -> Floats:
        """Fit those classes' models to those samples, and return a row of weights for each."""


class Problem(Protocol):
    """The samples and the penalty, shared by every classifier."""

    def solver(self, n_classes: int) -> Solver: ...

    def margins(self, weights: Floats) -> Floats:
        """Return models x samples."""

    def coefficients(self, weights: Floats) -> Floats:
        """Turn a solver's weights into a weight per feature, and the intercept last."""


class Classifier:
    def __init__(self, problem: Problem, n_classes: int) -> None:
        self.problem, self._solver = problem, problem.solver(n_classes)

    def fit(self, rows: Ints, labels: Ints) -> Floats:
        """Return a row of weights per class among `labels`, ascending."""
        classes = np.flatnonzero(np.bincount(labels))
        if len(classes) != 2:
            return self._solver.solve(rows, labels, classes)
        weights = self._solver.solve(rows, labels, classes[:1])
        return np.vstack([weights, -weights])  # one model and its mirror image

    def probabilities(self, weights: Floats) -> Floats:
        """Return every sample's probability of each class."""
        # Single precision would tie the surest samples, and their order chooses who trains next.
        return class_probabilities(self.problem.margins(weights).T.astype(np.float64))


def with_constant(samples: Floats) -> Floats:
    return np.hstack([samples, np.ones((len(samples), 1))], dtype=np.float32)


def sigmoid(margins: Floats) -> Floats:
    return 1 / (1 + np.exp(-margins.clip(-80)))


def class_probabilities(margins: Floats) -> Floats:
    """Divide each model's sigmoid by their sum."""
    sigmoids = sigmoid(margins)
    sigmoids /= sigmoids.sum(axis=1, keepdims=True)
    return sigmoids
