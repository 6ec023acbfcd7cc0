"""Gene signatures scored by rank within each cell (UCell; Andreatta and Carmona)."""

from collections.abc import Sequence

import numpy as np

from scibflow.core.kernels.compiled import Floats, Ints, kernel
from scibflow.core.kernels.matrix import Matrix

# In smoothing, each neighbour weighs this share less than the one before.
DECAY = 0.1


def signature_scores(matrix: Matrix, signatures: Sequence[Ints], max_rank: int) -> Floats:
    """Score how highly each cell expresses each set of genes, from 0 to 1 (cells x signatures).

    A signature is an array of columns. Genes rank from 1, the cell's highest; an unexpressed gene,
    or one ranked beyond `max_rank`, takes that rank.
    """
    genes = np.unique(np.concatenate(signatures))
    max_rank = max(2, min(max_rank, matrix.shape[1]))
    indptr = matrix.values.indptr.astype(np.int64)
    ranks = _ranks(indptr, matrix.values.data, matrix.columns(genes).dense(), max_rank)
    scores = np.zeros((matrix.shape[0], len(signatures)))
    for column, signature in enumerate(signatures):
        size = len(signature)
        # The score is linear in the sum of ranks: 1 at 1 + 2 + ... + size, 0 if all are last.
        best = size * (size + 1) / 2
        worst = size * max_rank
        if worst > best:
            summed = ranks[:, np.searchsorted(genes, signature)].sum(axis=1)
            scores[:, column] = (worst - summed) / (worst - best)
    return scores


def smooth(scores: Floats, neighbors: Ints) -> Floats:
    """Average each cell's scores with its neighbours', the nearer of which weigh more."""
    weights = (1 - DECAY) ** np.arange(neighbors.shape[1] + 1)
    others = sum(w * scores[cells] for w, cells in zip(weights[1:], neighbors.T, strict=True))
    return (scores + others) / weights.sum()


@kernel
def _ranks(indptr: Ints, data: Floats, values: Floats, max_rank: int) -> Floats:
    """Rank a few genes' `values` among all of their cell's values, in the CSR `indptr` and `data`.

    Counting the larger values spares sorting the whole row. Ties share their mean rank.
    """
    ranks = np.full(values.shape, float(max_rank))
    for cell in range(len(values)):
        row = data[indptr[cell] : indptr[cell + 1]]
        for gene, value in enumerate(values[cell]):
            if value != 0:
                above = equal = 0
                for entry in range(len(row)):
                    above += row[entry] > value
                    equal += row[entry] == value
                ranks[cell, gene] = min(above + (equal + 1) / 2, max_rank)
    return ranks
