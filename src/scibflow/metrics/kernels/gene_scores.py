"""Gene set scores as scanpy's: the set's mean expression minus that of control genes."""

import numpy as np

from scibflow.core.kernels.compiled import Bools, Floats

BINS = 25


def score_weights(means: Floats, genes: Bools, per_bin: int) -> Floats:
    """Return each gene's weight in the score of the set that `genes` marks.

    Genes are binned by their `means`, and `per_bin` controls are drawn, as scanpy draws them, from
    each bin that holds a gene of the set.
    """
    bins = (np.searchsorted(np.sort(means), means) + 1) // round(len(means) / (BINS - 1))
    rng = np.random.RandomState(0)
    controls = np.zeros(len(means), bool)
    for number in np.unique(bins[genes]):
        pool = np.flatnonzero(bins == number)
        controls[rng.choice(pool, per_bin, replace=False) if per_bin < len(pool) else pool] = True
    controls &= ~genes
    return genes / genes.sum() - controls / max(controls.sum(), 1)
