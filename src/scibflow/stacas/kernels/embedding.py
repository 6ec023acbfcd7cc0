"""The STACAS embedding: a PCA of the corrected expression, z-scored by gene and clipped."""

import numpy as np
from scipy import sparse

from scibflow.core.kernels.compiled import Floats, kernel
from scibflow.core.kernels.matrix import Matrix, inverse_deviation
from scibflow.core.kernels.pca import TOLERANCE, pca
from scibflow.core.kernels.threads import blocks, thread_map
from scibflow.stacas.kernels.expression import GENES_PER_BLOCK, CorrectedExpression

CLIP_ABOVE = 10


def embed(corrected: CorrectedExpression, n_comps: int, tolerance: float = TOLERANCE) -> Floats:
    """Return the cells' scores on the leading PCs of the clipped z-scores."""
    return pca(ClippedZScores(corrected), n_comps, center=False, tolerance=tolerance).scores


class ClippedZScores:
    """Each gene's z-scores, clipped at 10, as a matrix that can be multiplied but is never held.

    It equals `(corrected - mean) * inverse_sd - excess`.

    Attributes
    ----------
    corrected
        The expression.
    shape
        Cells and genes.
    mean
        Each gene's mean.
    inverse_sd
        One over each gene's standard deviation, as a column; 0 for a constant gene.
    excess
        What clipping takes off each z-score. Few are that high, so it is sparse.
    """

    def __init__(self, corrected: CorrectedExpression) -> None:
        self.corrected = corrected
        self.shape = corrected.shape
        by_block = thread_map(self._summarise, blocks(self.shape[1], GENES_PER_BLOCK))
        means, inverse_sds, excesses = zip(*by_block, strict=True)
        self.mean = np.concatenate(means)
        self.inverse_sd = np.concatenate(inverse_sds)[:, None]
        self.excess = Matrix.of(sparse.hstack(excesses))

    def dot(self, right: Floats) -> Floats:
        """Return `self @ right`."""
        scaled = right * self.inverse_sd
        result = self.corrected.dot(scaled)
        result -= self.excess.dot(right)
        result -= (self.mean @ scaled).astype(np.float32)
        return result

    def tdot(self, right: Floats) -> Floats:
        """Return `self.T @ right`."""
        shift = np.outer(self.mean, right.sum(axis=0, dtype=np.float64))
        return (self.corrected.tdot(right) - shift) * self.inverse_sd - self.excess.tdot(right)

    def _summarise(self, block: slice) -> tuple[Floats, Floats, sparse.coo_array]:
        """Return the `mean`, `inverse_sd` and `excess` of a block of genes."""
        values = self.corrected.dense_columns(block)
        mean, variance = _column_moments(values)
        inverse_sd = inverse_deviation(mean, variance)
        ceiling = mean + np.where(inverse_sd > 0, CLIP_ABOVE * np.sqrt(variance), np.inf)
        cells, genes = np.divmod(np.flatnonzero(values > ceiling.astype(np.float32)), len(mean))
        excess = (values[cells, genes] - ceiling[genes]) * inverse_sd[genes]
        return mean, inverse_sd, sparse.coo_array((excess, (cells, genes)), shape=values.shape)


@kernel
def _column_moments(values: Floats) -> tuple[Floats, Floats]:
    """Return each column's mean and sample variance, from one pass in double precision."""
    n_rows, n_columns = values.shape
    mean = np.zeros(n_columns)
    variance = np.zeros(n_columns)
    for row in range(n_rows):
        for column in range(n_columns):
            mean[column] += values[row, column]
            variance[column] += np.float64(values[row, column]) * values[row, column]
    for column in range(n_columns):
        # variance = (sum of squares - n * mean^2) / (n - 1)
        mean[column] /= n_rows
        variance[column] = max(variance[column] - n_rows * mean[column] ** 2, 0) / (n_rows - 1)
    return mean, variance
