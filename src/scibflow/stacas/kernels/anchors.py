"""Anchors: pairs of cells in two batches that are among each other's nearest, and their weights.

Each batch searches in its own low-dimensional space, into which the other batch is projected.
"""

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
# Within a pair of batches, these quantiles of shared neighbours become overlaps of 0 and 1.
OVERLAP_QUANTILES = 0.01, 0.9


class Anchors(NamedTuple):
    """Pairs of mutual nearest neighbours, with one entry per anchor in each array.

    Attributes
    ----------
    cell_a, cell_b
        The two cells, as rows of the whole matrix.
    distance
        The mean of their distances in the two batches' spaces.
    overlap
        How many neighbours they share, rescaled to 0-1 within their pair of batches.
    """

    # The names of these fields are columns of `uns["stacas"]["anchors"]`.
    cell_a: Ints
    cell_b: Ints
    distance: Floats
    overlap: Floats


class ReducedBatch(NamedTuple):
    """One batch in the space of its own truncated SVD, which is neither centred nor scaled.

    Attributes
    ----------
    cells
        The batch's rows in the whole matrix.
    matrix
        Their expression.
    scores
        Cells x components.
    loadings
        Genes x components, which project any cell into this space.
    neighbors
        Each cell's nearest cells in the batch, starting with itself, as positions in `cells`.
    """

    cells: Ints
    matrix: Matrix
    scores: Floats
    loadings: Floats
    neighbors: Ints


def reduce_batch(matrix: Matrix, cells: Ints, *, n_comps: int, k_score: int) -> ReducedBatch:
    """Take the truncated SVD of one batch's cells, and find each one's `k_score` nearest."""
    batch = matrix.rows(cells)
    scores, loadings = pca(batch, n_comps, center=False)
    neighbors = np.column_stack([np.arange(len(cells)), nearest(scores, k_score - 1).indices])
    return ReducedBatch(cells, batch, scores=scores, loadings=loadings, neighbors=neighbors)


def find_anchors(
    pairs: Sequence[tuple[ReducedBatch, ReducedBatch]], *, k_anchor: int, k_score: int
) -> Anchors:
    """Return the anchors of all those pairs of batches, pair after pair."""
    by_pair = thread_map(
        lambda pair: _anchors_between(*pair, k_anchor=k_anchor, k_score=k_score),
        pairs,
        progress="Anchors",
    )
    return Anchors(*(np.concatenate(field) for field in zip(*by_pair, strict=True)))


def anchor_weights(
    anchors: Anchors, *, alpha: float, coverage: float, correction_scale: float
) -> Floats:
    """Weigh each anchor from 0 to 1, by how close its cells are and by their shared neighbours.

    With d the anchors' distances:

        closeness = 1 / (1 + exp((d - quantile(d, coverage)) / (sd(d) / correction_scale)))
        weight = closeness ** alpha * overlap ** (1 - alpha)

    `EPSILON` keeps an overlap of 0 from cancelling the closeness.
    """
    excess = anchors.distance - np.quantile(anchors.distance, coverage)
    width = excess.std(ddof=1) / correction_scale if len(excess) > 1 else 0
    if width == 0:  # all distances are equal, so any width gives the same
        width = 1
    closeness = expit(-excess / width)
    weights = (closeness + EPSILON) ** alpha * (anchors.overlap + EPSILON) ** (1 - alpha)
    return (weights - EPSILON).clip(0)


def filter_by_labels(
    anchors: Anchors, labels: Ints, confidence: float, rng: np.random.Generator
) -> Bools:
    """Mark the anchors to keep: one between different labels goes with probability `confidence`.

    A label of -1 is unknown, and conflicts with none.
    """
    label_a = labels[anchors.cell_a]
    label_b = labels[anchors.cell_b]
    conflict = (label_a != label_b) & (label_a >= 0) & (label_b >= 0)
    return ~conflict | (rng.random(len(conflict)) >= confidence)


def _anchors_between(a: ReducedBatch, b: ReducedBatch, *, k_anchor: int, k_score: int) -> Anchors:
    """Find the pairs of cells in which each is among the other's `k_anchor` nearest."""
    k = max(k_anchor, k_score)
    a_to_b = _nearest_in_other(a, b, k)
    b_to_a = _nearest_in_other(b, a, k)

    # mutual[i, r, s]: the r-th nearest of a's cell i has i as its own s-th nearest.
    candidates = a_to_b.indices[:, :k_anchor]
    mutual = b_to_a.indices[:, :k_anchor][candidates] == np.arange(len(candidates))[:, None, None]
    in_a, rank_from_a, rank_from_b = np.nonzero(mutual)
    in_b = candidates[in_a, rank_from_a]
    distance = (a_to_b.distances[in_a, rank_from_a] + b_to_a.distances[in_b, rank_from_b]) / 2

    # The neighbours that both cells have in a, and those that both have in b.
    n_shared = _count_shared(a.neighbors[in_a], b_to_a.indices[in_b, :k_score])
    n_shared += _count_shared(b.neighbors[in_b], a_to_b.indices[in_a, :k_score])
    return Anchors(
        cell_a=a.cells[in_a],
        cell_b=b.cells[in_b],
        distance=distance,
        overlap=_rescale_overlap(n_shared),
    )


def _rescale_overlap(n_shared: Ints) -> Floats:
    """Map counts of shared neighbours to 0-1; if they hardly differ, all get 1."""
    if len(n_shared) > 0:
        low, high = np.quantile(n_shared, OVERLAP_QUANTILES)
        if high > low:
            return ((n_shared - low) / (high - low)).clip(0, 1)
    return np.ones(len(n_shared))


def _nearest_in_other(own: ReducedBatch, other: ReducedBatch, k: int) -> Neighbors:
    """Find each cell's `k` nearest cells of the other batch, in its own batch's space."""
    both = np.vstack([own.scores, other.matrix.dot(own.loadings)]).astype(np.float64)
    # Components get unit variance, and then cells unit length.
    both *= inverse_deviation(both.mean(axis=0), both.var(axis=0))
    both /= np.linalg.norm(both, axis=1, keepdims=True).clip(EPSILON)
    n_own = len(own.cells)
    return nearest(both[n_own:], k, both[:n_own])


@kernel
def _count_shared(first: Ints, second: Ints) -> Ints:
    """Count the cells that each row of `first` shares with the same row of `second`."""
    counts = np.zeros(len(first), np.int64)
    for row in range(len(first)):
        for cell in first[row]:
            for place in range(second.shape[1]):
                counts[row] += cell == second[row, place]
    return counts
