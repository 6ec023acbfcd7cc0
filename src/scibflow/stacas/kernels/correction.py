"""Working out one merge's correction: how much each anchor counts for each query cell.

A query cell loses a weighted mean of the differences (query end - reference end) of the anchors
that are near it.
"""

import numpy as np
from scipy import sparse

from scibflow.core.kernels.compiled import Floats, Ints, kernel
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.neighbors import nearest
from scibflow.stacas.kernels.expression import Correction


def anchor_correction(
    query: Ints,
    embedding: Floats,
    *,
    query_ends: Ints,
    reference_ends: Ints,
    anchor_weights: Floats,
    k_weight: int,
) -> Correction:
    """Return the correction that moves the query's cells onto the reference.

    Parameters
    ----------
    query
        The query's cells, as ascending rows of the whole matrix.
    embedding
        Those cells' PCs, in which their nearest anchors are found.
    query_ends, reference_ends
        Each anchor's two cells, as rows of the whole matrix.
    anchor_weights
        Each anchor's weight.
    k_weight
        How many anchors correct a cell.
    """
    # Sorted by query cell, each anchored cell's anchors form one run.
    in_query = np.searchsorted(query, query_ends)
    order = np.argsort(in_query, kind="stable")
    n_anchors = len(order)
    anchored, run_starts, query_column = np.unique(
        in_query[order], return_index=True, return_inverse=True
    )
    partners, partner_column = np.unique(reference_ends[order], return_inverse=True)
    sources = np.concatenate([query[anchored], partners])

    neighbors = nearest(embedding[anchored], k_weight, embedding)
    chosen, shares = _nearest_anchors(
        cells=neighbors.indices,
        distances=neighbors.distances,
        starts=np.append(run_starts, n_anchors),
        weights=anchor_weights[order],
    )

    # Anchors x sources, with 1 at each anchor's query end and -1 at its reference end.
    ends = np.column_stack([query_column, len(anchored) + partner_column])
    signs = np.tile(np.array([1, -1], np.float32), (n_anchors, 1))
    differences = _sparse_rows(signs, ends, n_columns=len(sources))
    weights = _sparse_rows(shares, chosen, n_columns=n_anchors) @ differences
    return Correction(query=query, sources=sources, weights=Matrix(weights))


def _sparse_rows(values: Floats, columns: Ints, n_columns: int) -> sparse.csr_array:
    """Build the sparse matrix whose row i has `values[i]` in `columns[i]`."""
    indptr = np.arange(0, columns.size + 1, columns.shape[1])
    shape = len(columns), n_columns
    return sparse.csr_array((values.ravel(), columns.ravel(), indptr), shape=shape)


@kernel
def _nearest_anchors(
    cells: Ints, distances: Floats, starts: Ints, weights: Floats
) -> tuple[Ints, Floats]:
    """Return each query cell's k nearest anchors, and their shares of its correction.

    `cells` and `distances` have a row of the k nearest anchored cells for each query cell. The
    anchors of cell c run from `starts[c]` to `starts[c + 1]`, and are taken until there are k.
    Before a row is scaled to sum to 1:

        share = 1 - exp(-nearness * weight / 4), where nearness = 1 - distance / k-th distance
    """
    k = cells.shape[1]
    chosen = np.empty(cells.shape, np.int32)
    shares = np.empty(cells.shape, np.float32)
    for row in range(len(cells)):
        n_taken = 0
        total = 0.0
        farthest = distances[row, k - 1]
        for place, cell in enumerate(cells[row]):
            nearness = 1 - distances[row, place] / farthest if farthest > 0 else 1.0
            for anchor in range(starts[cell], min(starts[cell + 1], starts[cell] + k - n_taken)):
                chosen[row, n_taken] = anchor
                shares[row, n_taken] = 1 - np.exp(-nearness * weights[anchor] / 4)
                total += shares[row, n_taken]
                n_taken += 1
        for place in range(k):
            shares[row, place] = shares[row, place] / total if total > 0 else 1 / k
    return chosen, shares
