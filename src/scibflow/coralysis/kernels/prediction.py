"""Applying trained classifiers to cells, a block of cells at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from scibflow.coralysis.kernels.logistic.classifier import sigmoid
from scibflow.core.kernels.compiled import Floats, Ints
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.threads import blocks, thread_imap

CELLS_PER_BLOCK = 1024

Result = TypeVar("Result")


class ClassifierStack(NamedTuple):
    """Several trained classifiers, stacked so that one matrix product applies them all.

    Their probabilities come side by side, with a column for each row of `weights`.

    Attributes
    ----------
    weights
        A row per cluster, classifier after classifier; a column per feature, then the intercept.
    n_clusters
        How many of the rows belong to each classifier.
    """

    weights: Floats
    n_clusters: Ints

    @classmethod
    def from_weights(cls, classifiers: Sequence[Floats]) -> ClassifierStack:
        """Stack the weight matrices of single classifiers."""
        return cls(np.vstack(classifiers), np.array([len(weights) for weights in classifiers]))

    @property
    def starts(self) -> Ints:
        """Each classifier's first row in `weights`."""
        return np.cumsum(self.n_clusters) - self.n_clusters

    def map_probabilities(
        self, matrix: Matrix, function: Callable[[Floats], Result]
    ) -> Iterator[Result]:
        """Yield `function(probabilities)` for each block of cells, in order.

        A caller that needs only a summary thus never holds the whole cells x clusters table.
        """
        coefficients = np.ascontiguousarray(self.weights[:, :-1].T)
        intercepts = self.weights[:, -1]

        def apply_to_block(cells: slice) -> Result:
            probabilities = sigmoid(matrix.rows(cells).dot(coefficients) + intercepts)
            # Each classifier's own columns must sum to 1.
            totals = np.add.reduceat(probabilities, self.starts, axis=1)
            probabilities /= totals.repeat(self.n_clusters, axis=1)
            return function(probabilities)

        cell_blocks = blocks(matrix.shape[0], CELLS_PER_BLOCK)
        return thread_imap(apply_to_block, cell_blocks, progress="Cell probabilities")

    def highest_probabilities(self, probabilities: Floats) -> Floats:
        """Return each cell's highest probability under each classifier (cells x classifiers)."""
        return np.maximum.reduceat(probabilities, self.starts, axis=1)

    def predicted_clusters(self, probabilities: Floats) -> Ints:
        """Return each cell's likeliest cluster under each classifier (cells x classifiers)."""
        by_classifier = np.split(probabilities, self.starts[1:], axis=1)
        return np.column_stack([columns.argmax(axis=1) for columns in by_classifier])
