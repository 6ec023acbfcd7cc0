"""scGraph (Wang, Leskovec and Regev 2025): do the labels keep their distances from each other?"""

import numpy as np

from scibflow.core.kernels.compiled import Bools, Floats, Ints
from scibflow.core.kernels.groups import members
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.pca import pca
from scibflow.core.kernels.variable_genes import log_dispersion, top_genes

TRIM = 0.05
FEWEST_PER_BATCH = 100
FEWEST_PER_LABEL = 10
N_GENES = 1000
N_PCS = 10


def label_distances(points: Floats, labels: Ints, usable: Bools) -> Floats:
    """Return the distances between the labels' centroids, which are trimmed means.

    Each column is divided by its largest entry. A label that is absent or not `usable` has NaN.
    """
    centroids = np.full((len(usable), points.shape[1]), np.nan)
    for label, cells in enumerate(members(labels + 1)[1:]):
        if usable[label] and len(cells):
            cut = int(TRIM * len(cells))
            centroids[label] = np.sort(points[cells], axis=0)[cut : len(cells) - cut].mean(axis=0)
    return _relative(np.array([np.linalg.norm(centroids - one, axis=1) for one in centroids]))


def usable_labels(labels: Ints) -> Bools:
    """Mark the labels that have enough cells for a centroid."""
    return np.bincount(labels[labels >= 0]) >= FEWEST_PER_LABEL


def consensus_distances(matrix: Matrix, batches: Ints, labels: Ints) -> Floats:
    """Average the labels' distances over the batches, each in its own PCs."""
    usable = usable_labels(labels)
    total, count = np.zeros((2, len(usable), len(usable)))
    for cells in members(batches):
        if len(cells) >= FEWEST_PER_BATCH:
            part = matrix.rows(cells)
            if part.shape[1] > N_GENES:
                (mean,), (variance,) = Matrix(part.values.expm1()).moments()
                variable = top_genes(log_dispersion(mean, variance), N_GENES)
                part = part.columns(np.flatnonzero(variable))
            distances = label_distances(pca(part, N_PCS).scores, labels[cells], usable)
            total += np.nan_to_num(distances)
            count += np.isfinite(distances)
    return _relative(total / np.where(count > 0, count, np.nan))


def weighted_correlations(found: Floats, consensus: Floats) -> Floats:
    """Correlate each label's distances with the consensus, weighing each by 1 / the consensus.

    A label has NaN unless the consensus gives it two different distances.
    """
    result = np.full(len(consensus), np.nan)
    for label in range(len(consensus)):
        known = consensus[:, label] > 0
        x, y = found[known, label], consensus[known, label]
        if len(y) > 1 and np.ptp(y) > 0:
            (var_x, covariance), (_, var_y) = np.cov(np.nan_to_num(x), y, aweights=1 / y, ddof=0)
            result[label] = covariance / np.sqrt(var_x * var_y) if var_x > 1e-20 else 0
    return result


def _relative(distances: Floats) -> Floats:
    """Divide each column by its largest entry."""
    largest = np.nan_to_num(distances).max(axis=0, initial=0)
    return distances / np.where(largest > 0, largest, np.nan)
