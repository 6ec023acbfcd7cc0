"""A logistic classifier that is refitted many times, each time starting from its last weights."""

from typing import Protocol

import numpy as np

from scibflow.core.kernels.compiled import Floats, Ints


class LogisticSolver(Protocol):
    """The optimiser of one classifier, which keeps each class's weights as its next start."""

    def solve(self, rows: Ints, labels: Ints, classes: Ints) -> Floats:
        """Fit the models of `classes` to the samples in `rows`; return a row of weights each."""


class LogisticProblem(Protocol):
    """The samples and the penalty, which many classifiers share and none changes."""

    def solver(self, n_classes: int) -> LogisticSolver:
        """Return a new solver, whose weights start at zero."""

    def margins(self, weights: Floats) -> Floats:
        """Return w.x for every model and every sample (models x samples)."""

    def coefficients(self, weights: Floats) -> Floats:
        """Turn a solver's weights into a weight per feature, and the intercept last."""


class Classifier:
    """A multi-class logistic classifier of a problem's samples, for labels below `n_classes`."""

    def __init__(self, problem: LogisticProblem, n_classes: int) -> None:
        self._problem = problem
        self._solver = problem.solver(n_classes)

    def fit(self, rows: Ints, labels: Ints) -> Floats:
        """Train on the samples in `rows`; return a row of weights per distinct label, ascending."""
        classes = np.flatnonzero(np.bincount(labels))
        if len(classes) == 2:
            # The second model is the mirror image of the first.
            weights = self._solver.solve(rows, labels, classes[:1])
            return np.vstack([weights, -weights])
        return self._solver.solve(rows, labels, classes)

    def probabilities(self, weights: Floats) -> Floats:
        """Return samples x classes: each model's sigmoid, divided by their sum."""
        # Single precision would tie the surest samples, and their order chooses who trains next.
        sigmoids = sigmoid(self._problem.margins(weights).T.astype(np.float64))
        sigmoids /= sigmoids.sum(axis=1, keepdims=True)
        return sigmoids


def with_constant(samples: Floats) -> Floats:
    """Append the column of ones whose weight is the intercept."""
    return np.hstack([samples, np.ones((len(samples), 1))], dtype=np.float32)


def sigmoid(margins: Floats) -> Floats:
    """Return the logistic function, with margins clipped so that float32 does not overflow."""
    return 1 / (1 + np.exp(-margins.clip(-80)))
