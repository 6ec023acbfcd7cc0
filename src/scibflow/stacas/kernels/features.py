"""STACAS's own choice of genes, from Seurat's `vst` ranking in each batch."""

from threading import Lock

import numpy as np
from skmisc.loess import loess

from scibflow.core.kernels.compiled import Bools, Floats, Ints
from scibflow.core.kernels.groups import members
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.threads import thread_map
from scibflow.stacas.kernels.tree import SMALLEST_SEED_BATCH

RANKED_PER_BATCH = 10_000
LOG_MEAN_RANGE = 0.01, 3.0
SPAN = 0.3
FEWEST_FOR_A_TREND = 30
# The C code behind loess keeps its workspace in globals.
_LOESS_LOCK = Lock()


def shared_variable_genes(
    counts: Matrix, logged: Matrix, batches: Ints, allowed: Bools, n_genes: int
) -> Ints:
    """Choose the genes that most batches choose, then by median rank; ascending."""
    voters = [cells for cells in members(batches) if len(cells) >= SMALLEST_SEED_BATCH]

    def ranks_in(cells: Ints) -> Floats:
        variance = standardized_variance(counts.rows(cells))
        mean = logged.rows(cells).moments()[0][0]
        usable = (
            allowed & (variance > 0) & (mean >= LOG_MEAN_RANGE[0]) & (mean <= LOG_MEAN_RANGE[1])
        )
        best = np.argsort(-variance, kind="stable")[:RANKED_PER_BATCH]
        best = best[usable[best]][:n_genes]
        ranks = np.full(len(mean), np.nan)
        ranks[best] = np.arange(len(best))
        return ranks

    ranks = np.array(thread_map(ranks_in, voters or [np.arange(len(batches))]))
    votes = np.isfinite(ranks).sum(axis=0)
    chosen = np.flatnonzero(votes)
    order = np.lexsort((np.nanmedian(ranks[:, chosen], axis=0), -votes[chosen]))
    return np.sort(chosen[order[:n_genes]])


def standardized_variance(counts: Matrix) -> Floats:
    """Return each gene's variance, outliers clipped, over the variance expected at its mean."""
    n_cells = counts.shape[0]
    (mean,), (variance,) = counts.moments()
    varies = (variance > 0) & (mean > 0)
    expected = np.ones(len(mean))
    expected[varies] = 10 ** _trend(np.log10(mean[varies]), np.log10(variance[varies]))

    clipped = counts.values.copy()
    ceiling = (mean + np.sqrt(expected * n_cells)).astype(np.float32)
    np.minimum(clipped.data, ceiling[clipped.indices], out=clipped.data)
    (new_mean,), (new_variance,) = Matrix(clipped).moments()
    about_old_mean = new_variance + (new_mean - mean) ** 2 * n_cells / (n_cells - 1)
    return np.where(varies, about_old_mean / expected, 0)


def _trend(x: Floats, y: Floats) -> Floats:
    ties = np.unique(x, return_counts=True)[1]
    if len(ties) < FEWEST_FOR_A_TREND:
        return x  # Poisson
    # A local quadratic needs three distinct means in every window, and rare genes tie.
    span = np.clip(1.1 * np.sort(ties)[-3:].sum() / len(x), SPAN, 1)
    with _LOESS_LOCK:
        model = loess(x, y, span=span, degree=2)
        model.fit()
        return np.array(model.outputs.fitted_values)
