"""Corrected expression, held as the sparse input and the sparse steps that correct it.

A correction subtracts weighted sums of other cells, so it is linear in the cells. It can be
applied to a thin product or to a block of genes, and the dense matrix is never held.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from scibflow.core.kernels.compiled import Floats, Ints, kernel
from scibflow.core.kernels.matrix import Matrix, inverse_deviation
from scibflow.core.kernels.neighbors import nearest
from scibflow.core.kernels.pca import TOLERANCE, pca
from scibflow.core.kernels.threads import blocks, thread_map

CLIP_ABOVE = 10
GENES_PER_BLOCK = 64


class Step(NamedTuple):
    """`expression[query] -= weights @ expression[sources]`."""

    query: Ints
    sources: Ints
    weights: Matrix


@dataclass(frozen=True)
class Corrected:
    matrix: Matrix
    steps: Sequence[Step]

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    def rows(self, cells: Ints) -> Corrected:
        """Take cells that have merged with no cell outside them."""
        position = np.full(self.shape[0], -1)
        position[cells] = np.arange(len(cells))
        steps = [
            Step(position[step.query], position[step.sources], step.weights)
            for step in self.steps
            if position[step.query[0]] >= 0
        ]
        return Corrected(self.matrix.rows(cells), steps)

    def dense(self) -> Floats:
        result = np.empty(self.shape, np.float32)

        def fill(block: slice) -> None:
            result[:, block] = self.dense_columns(block)

        thread_map(fill, blocks(self.shape[1], GENES_PER_BLOCK))
        return result

    def dense_columns(self, block: slice) -> Floats:
        return self._correct(self.matrix.dense_columns(block))

    def dot(self, right: Floats) -> Floats:
        return self._correct(self.matrix.dot(right))

    def tdot(self, right: Floats) -> Floats:
        right = right.copy()
        for step in reversed(self.steps):
            right[step.sources] -= step.weights.tdot(right[step.query])
        return self.matrix.tdot(right)

    def _correct(self, values: Floats) -> Floats:
        for step in self.steps:
            values[step.query] -= step.weights.dot(values[step.sources])
        return values


class ClippedScores:
    """Corrected expression, z-scored by gene and clipped: the scaled matrix less its excess."""

    def __init__(self, corrected: Corrected) -> None:
        self.corrected, self.shape = corrected, corrected.shape
        parts = thread_map(self._describe, blocks(self.shape[1], GENES_PER_BLOCK))
        means, factors, excesses = zip(*parts, strict=True)
        self.mean = np.concatenate(means)
        self.factor = np.concatenate(factors)[:, None]
        self.excess = Matrix.of(sparse.hstack(excesses))

    def dot(self, right: Floats) -> Floats:
        scaled = right * self.factor
        result = self.corrected.dot(scaled)
        result -= self.excess.dot(right)
        result -= (self.mean @ scaled).astype(np.float32)
        return result

    def tdot(self, right: Floats) -> Floats:
        shift = np.outer(self.mean, right.sum(axis=0, dtype=np.float64))
        return (self.corrected.tdot(right) - shift) * self.factor - self.excess.tdot(right)

    def _describe(self, block: slice) -> tuple[Floats, Floats, sparse.coo_array]:
        values = self.corrected.dense_columns(block)
        mean, variance = _column_moments(values)
        factor = inverse_deviation(mean, variance)
        ceiling = mean + np.where(factor > 0, CLIP_ABOVE * np.sqrt(variance), np.inf)
        cells, genes = np.divmod(np.flatnonzero(values > ceiling.astype(np.float32)), len(mean))
        excess = (values[cells, genes] - ceiling[genes]) * factor[genes]
        return mean, factor, sparse.coo_array((excess, (cells, genes)), values.shape)


def embed(corrected: Corrected, n_comps: int, tolerance: float = TOLERANCE) -> Floats:
    return pca(ClippedScores(corrected), n_comps, center=False, tolerance=tolerance).scores


def correction_weights(
    embedding: Floats, in_query: Ints, in_reference: Ints, weight: Floats, k_weight: int
) -> tuple[Ints, Ints, Matrix]:
    """Spread the anchors over the query, whose cells are the rows of `embedding`.

    Return the query's and the reference's anchored cells, and each query cell's weights on them.
    """
    order = np.argsort(in_query, kind="stable")
    anchored, starts, query_column = np.unique(in_query[order], True, True)
    partners, partner_column = np.unique(in_reference[order], return_inverse=True)
    found = nearest(embedding[anchored], k_weight, embedding)
    chosen, shares = _nearest_anchors(*found, np.append(starts, len(order)), weight[order])

    def rows_of(values: Floats, columns: Ints, width: int) -> sparse.csr_array:
        indptr = np.arange(0, columns.size + 1, columns.shape[1])
        return sparse.csr_array((values.ravel(), columns.ravel(), indptr), (len(columns), width))

    ends = np.column_stack([query_column, len(anchored) + partner_column])
    signs = np.tile(np.array([1, -1], np.float32), (len(order), 1))
    differences = rows_of(signs, ends, len(anchored) + len(partners))
    return anchored, partners, Matrix(rows_of(shares, chosen, len(order)) @ differences)


@kernel
def _nearest_anchors(
    cells: Ints, distances: Floats, starts: Ints, weight: Floats
) -> tuple[Ints, Floats]:
    """Take anchors from each row's nearest cells, as many as there are cells, and weigh them."""
    k = cells.shape[1]
    chosen, shares = np.empty(cells.shape, np.int32), np.empty(cells.shape, np.float32)
    for row in range(len(cells)):
        taken, total, farthest = 0, 0.0, distances[row, k - 1]
        for place, cell in enumerate(cells[row]):
            nearness = 1 - distances[row, place] / farthest if farthest > 0 else 1.0
            for anchor in range(starts[cell], min(starts[cell + 1], starts[cell] + k - taken)):
                chosen[row, taken] = anchor
                shares[row, taken] = 1 - np.exp(-nearness * weight[anchor] / 4)
                total += shares[row, taken]
                taken += 1
        for place in range(k):
            shares[row, place] = shares[row, place] / total if total > 0 else 1 / k
    return chosen, shares


@kernel
def _column_moments(values: Floats) -> tuple[Floats, Floats]:
    n_rows, n_columns = values.shape
    mean, variance = np.zeros(n_columns), np.zeros(n_columns)
    for row in range(n_rows):
        for column in range(n_columns):
            mean[column] += values[row, column]
            variance[column] += np.float64(values[row, column]) * values[row, column]
    for column in range(n_columns):
        mean[column] /= n_rows
        variance[column] = max(variance[column] - n_rows * mean[column] ** 2, 0) / (n_rows - 1)
    return mean, variance
