"""The Coralysis embedding: a PCA of the cells' cluster probabilities."""

from typing import NamedTuple

import numpy as np

from scibflow.coralysis.kernels.prediction import ClassifierStack
from scibflow.core.kernels.compiled import Floats
from scibflow.core.kernels.matrix import Matrix, inverse_deviation
from scibflow.core.kernels.pca import leading_eigenvectors

# A table of probabilities up to this size is kept between the two passes of the PCA.
MOST_KEPT_ENTRIES = 50_000_000


class PcaRotation(NamedTuple):
    """The fitted PCA that takes cluster probabilities to the embedding.

    Attributes
    ----------
    mean
        Each cluster's mean probability over the cells that the PCA was fitted to.
    axes
        Clusters x components: the loadings, each row divided by its cluster's standard deviation.
    """

    mean: Floats
    axes: Floats

    def project(self, probabilities: Floats) -> Floats:
        """Return the place of those cells in the embedding."""
        return (probabilities - self.mean) @ self.axes


def embed(matrix: Matrix, classifiers: ClassifierStack, n_comps: int) -> tuple[Floats, PcaRotation]:
    """Return the PCs of the cells' z-scored cluster probabilities, and the fitted PCA.

    One pass over the cells finds the covariance, and a second projects them.
    """
    n_cells = matrix.shape[0]
    n_columns = len(classifiers.weights)
    keep = n_cells * n_columns <= MOST_KEPT_ENTRIES

    def summarise(probabilities: Floats) -> tuple[Floats, Floats, int, Floats | None]:
        """Return a block's mean, its scatter about that, its size and, if kept, the block."""
        mean = probabilities.mean(axis=0, dtype=np.float64)
        centred = probabilities - mean.astype(np.float32)
        return mean, centred.T @ centred, len(probabilities), probabilities if keep else None

    scatter_within = np.zeros((n_columns, n_columns))
    block_means, block_sizes, kept_blocks = [], [], []
    for block_mean, scatter, size, block in classifiers.map_probabilities(matrix, summarise):
        scatter_within += scatter
        block_means.append(block_mean)
        block_sizes.append(size)
        if block is not None:
            kept_blocks.append(block)

    # Total scatter = scatter within blocks + sum of size * d d', with d = block's mean - mean.
    mean = np.average(block_means, axis=0, weights=block_sizes)
    between = (np.array(block_means) - mean) * np.sqrt(block_sizes)[:, None]
    covariance = (scatter_within + between.T @ between) / (n_cells - 1)

    # The PCA of z-scores is that of the correlation matrix.
    inverse_sd = inverse_deviation(mean, covariance.diagonal())
    correlation = covariance * np.outer(inverse_sd, inverse_sd)
    n_comps = min(n_comps, n_columns, n_cells - 1)
    loadings = leading_eigenvectors(correlation.dot, n_columns, n_comps)
    rotation = PcaRotation(
        mean=mean.astype(np.float32),
        axes=(inverse_sd[:, None] * loadings).astype(np.float32),
    )

    if keep:
        scores = [rotation.project(block) for block in kept_blocks]
    else:
        scores = list(classifiers.map_probabilities(matrix, rotation.project))
    return np.vstack(scores), rotation
