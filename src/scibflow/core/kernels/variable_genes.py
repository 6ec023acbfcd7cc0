"""Highly variable genes by normalised dispersion."""

import numpy as np

from scibflow.core.kernels.compiled import Bools, Floats, Ints
from scibflow.core.kernels.groups import members, renumber
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.pca import pca

GENES_FOR_PCA, GENES_FOR_OVERLAP = 2000, 500
MAD_TO_DEVIATION = 1.482602218505602


def normalized_dispersion(mean: Floats, variance: Floats) -> Floats:
    """Z-score variance / mean, robustly, among genes of like mean (`cell_ranger`); else NaN."""
    result = np.full(len(mean), np.nan)
    expressed = np.flatnonzero((mean != 0) | (variance > 0))
    if not len(expressed):
        return result
    mean = np.where(mean[expressed] == 0, 1e-12, mean[expressed])
    dispersion = variance[expressed] / mean
    edges = np.percentile(mean, np.arange(10, 105, 5))
    for genes in members(renumber(np.searchsorted(edges, mean))):
        excess = dispersion[genes] - np.median(dispersion[genes])
        spread = MAD_TO_DEVIATION * np.median(np.abs(excess))
        result[expressed[genes]] = excess / spread if spread > 0 else 0
    return result


def log_dispersion(mean: Floats, variance: Floats) -> Floats:
    """Z-score log(variance / mean) of unlogged values in 20 bins of equal width (`seurat`)."""
    varies = (variance > 0) & (mean > 0)
    result, level = np.full(len(mean), np.nan), np.log1p(mean.clip(0))
    result[varies] = np.log(variance[varies] / mean[varies])
    bins = np.searchsorted(np.linspace(level.min(), level.max(), 21)[1:-1], level)
    for number in np.unique(bins[varies]):
        values = result[genes := varies & (bins == number)]
        result[genes] = (values - values.mean()) / values.std(ddof=1) if np.ptp(values) else 1
    return result


def top_genes(dispersion: Floats, count: int) -> Bools:
    """Mark the expressed genes with the highest dispersion."""
    chosen = np.zeros(len(dispersion), bool)
    chosen[np.argsort(-dispersion, kind="stable")[:count]] = True
    return chosen & ~np.isnan(dispersion)


def variable_across_batches(means: Floats, variances: Floats, count: int) -> Ints:
    """Choose genes variable in the most batches, then by mean dispersion; ascending."""
    dispersions = list(map(normalized_dispersion, means, variances))
    votes = np.sum([top_genes(dispersion, count) for dispersion in dispersions], axis=0)
    order = np.lexsort((-np.nan_to_num(dispersions).mean(axis=0), -votes))
    return np.sort(order[:count])


def embed_expression(matrix: Matrix, n_comps: int, genes: Bools | None = None) -> Floats:
    """Return the PCs; of a wide matrix, those of `genes`, or else of its own variable genes."""
    if matrix.shape[1] > GENES_FOR_PCA:
        if genes is None:
            (mean,), (variance,) = matrix.moments()
            genes = top_genes(normalized_dispersion(mean, variance), GENES_FOR_PCA)
        matrix = matrix.columns(np.flatnonzero(genes))
    return pca(matrix, n_comps).scores


def variable_genes_per_batch(
    matrix: Matrix, batches: Ints, like: Bools | None = None, among: Bools | slice = slice(None)
) -> Bools:
    """Mark each batch's top genes (batches x genes): as many as in `like`, if that is given."""
    means, variances = matrix.moments(batches)
    dispersions = list(map(normalized_dispersion, means[:, among], variances[:, among]))
    half = np.isfinite(dispersions).sum(axis=1) // 2
    counts = np.minimum(half, GENES_FOR_OVERLAP) if like is None else like.sum(axis=1)
    return np.array(list(map(top_genes, dispersions, counts)))
