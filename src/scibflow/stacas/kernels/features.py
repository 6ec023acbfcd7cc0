"""STACAS's own choice of variable genes, from Seurat's `vst` ranking in each batch."""

from threading import Lock

import numpy as np
from skmisc.loess import loess

from scibflow.core.kernels.compiled import Bools, Floats, Ints
from scibflow.core.kernels.groups import members
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.threads import thread_map
from scibflow.stacas.kernels.tree import SMALLEST_SEED_BATCH

RANKED_PER_BATCH = 10_000
LOWEST_LOG_MEAN = 0.01
HIGHEST_LOG_MEAN = 3.0
LOESS_SPAN = 0.3
FEWEST_MEANS_FOR_A_TREND = 30
# The C code behind loess keeps its workspace in globals.
_LOESS_LOCK = Lock()


def shared_variable_genes(
    counts: Matrix, log_expression: Matrix, batches: Ints, *, allowed: Bools, n_genes: int
) -> Ints:
    """Return the `allowed` genes that most batches find variable, as ascending columns.

    Each batch that is large enough votes for its own top `n_genes`, and the median rank breaks
    ties. If none is large enough, all cells vote as one batch.
    """
    voters = [cells for cells in members(batches) if len(cells) >= SMALLEST_SEED_BATCH]
    if not voters:
        voters = [np.arange(len(batches))]

    def rank_genes(cells: Ints) -> Floats:
        """Return each gene's rank among those that the batch votes for; NaN for the others."""
        variance = standardized_variance(counts.rows(cells))
        (mean,), _ = log_expression.rows(cells).moments()
        usable = allowed & (variance > 0) & (mean >= LOWEST_LOG_MEAN) & (mean <= HIGHEST_LOG_MEAN)
        best = np.argsort(-variance, kind="stable")[:RANKED_PER_BATCH]
        best = best[usable[best]][:n_genes]
        ranks = np.full(len(mean), np.nan)
        ranks[best] = np.arange(len(best))
        return ranks

    ranks = np.array(thread_map(rank_genes, voters))
    votes = np.isfinite(ranks).sum(axis=0)
    candidates = np.flatnonzero(votes)
    order = np.lexsort((np.nanmedian(ranks[:, candidates], axis=0), -votes[candidates]))
    return np.sort(candidates[order[:n_genes]])


def standardized_variance(counts: Matrix) -> Floats:
    """Return each gene's variance, outliers clipped, over the variance expected at its mean."""
    n_cells = counts.shape[0]
    (mean,), (variance,) = counts.moments()
    varies = (variance > 0) & (mean > 0)
    expected = np.ones(len(mean))
    expected[varies] = 10 ** _variance_trend(np.log10(mean[varies]), np.log10(variance[varies]))

    # No count may lie more than sqrt(n) expected standard deviations above the mean.
    clipped = counts.values.copy()
    ceiling = (mean + np.sqrt(expected * n_cells)).astype(np.float32)
    np.minimum(clipped.data, ceiling[clipped.indices], out=clipped.data)
    (clipped_mean,), (clipped_variance,) = Matrix(clipped).moments()
    # sum((clipped - mean)^2) / (n - 1), about the mean from before clipping.
    clipped_spread = clipped_variance + (clipped_mean - mean) ** 2 * n_cells / (n_cells - 1)
    return np.where(varies, clipped_spread / expected, 0)


def _variance_trend(log_mean: Floats, log_variance: Floats) -> Floats:
    """Return the log variance that loess expects at each gene's log mean."""
    _, tie_sizes = np.unique(log_mean, return_counts=True)
    if len(tie_sizes) < FEWEST_MEANS_FOR_A_TREND:
        return log_mean  # Poisson: the variance equals the mean
    # A local quadratic needs three distinct means in every window, and rare genes tie.
    in_largest_ties = np.sort(tie_sizes)[-3:].sum()
    span = np.clip(1.1 * in_largest_ties / len(log_mean), LOESS_SPAN, 1)
    with _LOESS_LOCK:
        model = loess(log_mean, log_variance, span=span, degree=2)
        model.fit()
        return np.array(model.outputs.fitted_values)
