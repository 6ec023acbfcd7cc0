"""Highly variable genes, chosen by their dispersion (variance / mean) among genes of like mean."""

import numpy as np

from scibflow.core.kernels.compiled import Bools, Floats, Ints
from scibflow.core.kernels.groups import members, renumber
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.pca import pca

GENES_FOR_PCA = 2000
GENES_FOR_OVERLAP = 500
# A normal distribution's standard deviation over its median absolute deviation.
MAD_TO_DEVIATION = 1.482602218505602
SEURAT_BINS = 20


def normalized_dispersion(mean: Floats, variance: Floats) -> Floats:
    """Return each gene's dispersion in the `cell_ranger` flavour; NaN if it is not expressed.

    That is (dispersion - median) / (scaled median absolute deviation), within bins of genes whose
    edges are percentiles of the mean.
    """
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
    """Return each gene's dispersion in the `seurat` flavour; NaN if it does not vary.

    That is the z-score of log(dispersion), within bins of equal width in log(1 + mean). The
    moments are those of values that are not logarithms.
    """
    varies = (variance > 0) & (mean > 0)
    result = np.full(len(mean), np.nan)
    result[varies] = np.log(variance[varies] / mean[varies])
    log_mean = np.log1p(mean.clip(0))
    inner_edges = np.linspace(log_mean.min(), log_mean.max(), SEURAT_BINS + 1)[1:-1]
    bins = np.searchsorted(inner_edges, log_mean)
    for number in np.unique(bins[varies]):
        genes = varies & (bins == number)
        values = result[genes]
        result[genes] = (values - values.mean()) / values.std(ddof=1) if np.ptp(values) else 1
    return result


def top_genes(dispersion: Floats, count: int) -> Bools:
    """Return a mask of the `count` genes of highest dispersion, leaving out those with NaN."""
    chosen = np.zeros(len(dispersion), bool)
    chosen[np.argsort(-dispersion, kind="stable")[:count]] = True
    return chosen & ~np.isnan(dispersion)


def variable_across_batches(means: Floats, variances: Floats, count: int) -> Ints:
    """Return the sorted positions of the `count` genes that are variable in the most batches.

    The moments are batches x genes. A tie goes to the higher mean dispersion.
    """
    dispersions = list(map(normalized_dispersion, means, variances))
    votes = np.sum([top_genes(dispersion, count) for dispersion in dispersions], axis=0)
    mean_dispersion = np.nan_to_num(dispersions).mean(axis=0)
    order = np.lexsort((-mean_dispersion, -votes))
    return np.sort(order[:count])


def embed_expression(matrix: Matrix, n_comps: int, genes: Bools | None = None) -> Floats:
    """Return the principal components of an expression matrix, as cells x components.

    A matrix of more than `GENES_FOR_PCA` genes is first cut down to the mask `genes`, or without
    one to its own most variable genes.
    """
    if matrix.shape[1] > GENES_FOR_PCA:
        if genes is None:
            (mean,), (variance,) = matrix.moments()
            genes = top_genes(normalized_dispersion(mean, variance), GENES_FOR_PCA)
        matrix = matrix.columns(np.flatnonzero(genes))
    return pca(matrix, n_comps).scores


def variable_genes_per_batch(means: Floats, variances: Floats, like: Bools | None = None) -> Bools:
    """Return a mask of each batch's most variable genes. All the arrays are batches x genes.

    A batch gets `GENES_FOR_OVERLAP` genes, or half of those that it expresses if that is fewer. If
    `like` is an earlier result, it gets as many as it has there.
    """
    dispersions = list(map(normalized_dispersion, means, variances))
    if like is None:
        n_expressed = np.isfinite(dispersions).sum(axis=1)
        counts = np.minimum(n_expressed // 2, GENES_FOR_OVERLAP)
    else:
        counts = like.sum(axis=1)
    return np.array(list(map(top_genes, dispersions, counts)))
