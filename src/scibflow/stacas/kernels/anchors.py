"""Anchors: mutual nearest neighbours in two batches' reciprocal spaces, and their weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from scibflow.core.kernels.compiled import Bools, Floats, Ints, kernel
from scibflow.core.kernels.matrix import Matrix, inverse_deviation
from scibflow.core.kernels.neighbors import Neighbors, nearest
from scibflow.core.kernels.pca import pca
from scibflow.core.kernels.threads import thread_map

EPSILON = 1e-6


class Anchors(NamedTuple):
    """One entry per anchor; cells are rows of the whole matrix."""

    cell_a: Ints
    cell_b: Ints
    distance: Floats
    overlap: Floats


class Batch(NamedTuple):
    """A batch in its own uncentred SVD space."""

    cells: Ints
    matrix: Matrix
    scores: Floats
    loadings: Floats
    neighbors: Ints


def reduce_batch(matrix: Matrix, cells: Ints, n_comps: int, k_score: int) -> Batch:
    part = matrix.rows(cells)
    scores, loadings = pca(part, n_comps, center=False)
    neighbors = np.column_stack([np.arange(len(cells)), nearest(scores, k_score - 1).indices])
    return Batch(cells, part, scores, loadings, neighbors)


def find_anchors(pairs: Sequence[tuple[Batch, Batch]], k_anchor: int, k_score: int) -> Anchors:
    found = thread_map(lambda pair: _pair_anchors(*pair, k_anchor, k_score), pairs, "Anchors")
    return Anchors(*map(np.concatenate, zip(*found, strict=True)))


def weigh(anchors: Anchors, alpha: float, coverage: float, correction_scale: float) -> Floats:
    """Combine each anchor's closeness and overlap, as a weighted geometric mean."""
    excess = anchors.distance - np.quantile(anchors.distance, coverage)
    width = excess.std(ddof=1) / correction_scale if len(excess) > 1 else 0
    closeness = expit(-excess / (width or 1))
    weight = (closeness + EPSILON) ** alpha * (anchors.overlap + EPSILON) ** (1 - alpha)
    return (weight - EPSILON).clip(0)


def agree_with_labels(
    anchors: Anchors, labels: Ints, confidence: float, rng: np.random.Generator
) -> Bools:
    """Mark the anchors to keep; -1 is an unknown label."""
    a, b = labels[anchors.cell_a], labels[anchors.cell_b]
    conflict = (a != b) & (a >= 0) & (b >= 0)
    return ~conflict | (rng.random(len(a)) >= confidence)


def _pair_anchors(a: Batch, b: Batch, k_anchor: int, k_score: int) -> Anchors:
    k = max(k_anchor, k_score)
    a_to_b, b_to_a = _search_from(a, b, k), _search_from(b, a, k)
    choices = a_to_b.indices[:, :k_anchor]
    mutual = b_to_a.indices[:, :k_anchor][choices] == np.arange(len(choices))[:, None, None]
    in_a, a_rank, b_rank = np.nonzero(mutual)
    in_b = choices[in_a, a_rank]
    distance = (a_to_b.distances[in_a, a_rank] + b_to_a.distances[in_b, b_rank]) / 2

    shared = _count_shared(a.neighbors[in_a], b_to_a.indices[in_b, :k_score])
    shared += _count_shared(b.neighbors[in_b], a_to_b.indices[in_a, :k_score])
    low, high = np.quantile(shared, [0.01, 0.9]) if len(shared) else (0, 0)
    overlap = ((shared - low) / (high - low)).clip(0, 1) if high > low else np.ones(len(shared))
    return Anchors(a.cells[in_a], b.cells[in_b], distance, overlap)


def _search_from(own: Batch, other: Batch, k: int) -> Neighbors:
    """Find the nearest cells of the other batch, in a batch's own space."""
    stack = np.vstack([own.scores, other.matrix.dot(own.loadings)]).astype(np.float64)
    stack *= inverse_deviation(stack.mean(axis=0), stack.var(axis=0))
    stack /= np.linalg.norm(stack, axis=1, keepdims=True).clip(EPSILON)
    return nearest(stack[len(own.cells) :], k, stack[: len(own.cells)])


@kernel
def _count_shared(first: Ints, second: Ints) -> Ints:
    counts = np.zeros(len(first), np.int64)
    for row in range(len(first)):
        for cell in first[row]:
            for place in range(second.shape[1]):
                counts[row] += cell == second[row, place]
    return counts
