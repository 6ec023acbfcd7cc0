"""A gene set's mean expression over that of control genes, with scanpy's draw of the controls."""

import numpy as np

from scibflow.core.kernels.compiled import Bools, Floats

BINS = 25


def score_weights(means: Floats, genes: Bools, per_bin: int) -> Floats:
    """Return the weight of each gene in the score; controls come from bins of like mean."""
    bins = (np.searchsorted(np.sort(means), means) + 1) // round(len(means) / (BINS - 1))
    rng, controls = np.random.RandomState(0), np.zeros(len(means), bool)
    for number in np.unique(bins[genes]):
        pool = np.flatnonzero(bins == number)
        controls[rng.choice(pool, per_bin, replace=False) if per_bin < len(pool) else pool] = True
    controls &= ~genes
    return genes / genes.sum() - controls / max(controls.sum(), 1)
