"""Corrected expression, held as the sparse input and the sparse corrections to it.

A correction subtracts weighted sums of other cells, so it is linear in the cells. It can be
applied to a thin product or to a block of genes, and the dense matrix is never held.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scibflow.core.kernels.compiled import Floats, Ints
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.threads import blocks, thread_map

GENES_PER_BLOCK = 64


class Correction(NamedTuple):
    """What one merge of batches does: `expression[query] -= weights @ expression[sources]`.

    Attributes
    ----------
    query
        The cells that are corrected.
    sources
        The cells at either end of the merge's anchors.
    weights
        Query cells x sources: positive for an anchor's query end, negative for its reference end.
    """

    query: Ints
    sources: Ints
    weights: Matrix


@dataclass(frozen=True)
class CorrectedExpression:
    """A cells x genes matrix with corrections that are applied whenever it is read.

    Attributes
    ----------
    matrix
        The uncorrected expression.
    corrections
        The corrections in order; each acts on the result of those before it.
    """

    matrix: Matrix
    corrections: Sequence[Correction]

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    def rows(self, cells: Ints) -> CorrectedExpression:
        """Take a subset of the cells, which must not have merged with any cell outside it."""
        new_row = np.full(self.shape[0], -1)
        new_row[cells] = np.arange(len(cells))
        # A correction lies wholly inside or outside the subset, so its first cell tells which.
        corrections = [
            Correction(new_row[query], new_row[sources], weights)
            for query, sources, weights in self.corrections
            if new_row[query[0]] >= 0
        ]
        return CorrectedExpression(self.matrix.rows(cells), corrections)

    def dense(self) -> Floats:
        """Return the whole corrected matrix."""
        result = np.empty(self.shape, np.float32)

        def fill(genes: slice) -> None:
            result[:, genes] = self.dense_columns(genes)

        thread_map(fill, blocks(self.shape[1], GENES_PER_BLOCK))
        return result

    def dense_columns(self, genes: slice) -> Floats:
        """Return the corrected values of a block of genes."""
        return self._correct(self.matrix.dense_columns(genes))

    def dot(self, right: Floats) -> Floats:
        """Return `self @ right`."""
        return self._correct(self.matrix.dot(right))

    def tdot(self, right: Floats) -> Floats:
        """Return `self.T @ right`, which takes the corrections transposed and in reverse order."""
        right = right.copy()
        for query, sources, weights in reversed(self.corrections):
            right[sources] -= weights.tdot(right[query])
        return self.matrix.tdot(right)

    def _correct(self, values: Floats) -> Floats:
        """Apply the corrections, in place, to any array with a row per cell."""
        for query, sources, weights in self.corrections:
            values[query] -= weights.dot(values[sources])
        return values
