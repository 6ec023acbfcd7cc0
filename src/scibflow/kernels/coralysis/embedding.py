"""The embedding: a PCA of every run's cluster probabilities, a block of cells at a time."""

from collections.abc import Sequence

import numpy as np

from scibflow.kernels.compiled import Floats
from scibflow.kernels.logistic import class_probabilities
from scibflow.kernels.matrix import Matrix, inverse_deviation
from scibflow.kernels.pca import leading_eigenvectors
from scibflow.kernels.threads import blocks, thread_imap

CELLS_PER_BLOCK = 1024


def embed(matrix: Matrix, models: Sequence[Floats], n_comps: int) -> Floats:
    """Embed the cells by one model from each run."""
    weights = np.vstack(models)
    coefficients, intercepts = np.ascontiguousarray(weights[:, :-1].T), weights[:, -1]
    bounds = np.cumsum([len(model) for model in models])[:-1]
    n_cells, cell_blocks = matrix.shape[0], blocks(matrix.shape[0], CELLS_PER_BLOCK)

    def probabilities(cells: slice) -> Floats:
        margins = matrix.rows(cells).dot(coefficients) + intercepts
        return np.hstack([class_probabilities(run) for run in np.split(margins, bounds, axis=1)])

    def products(cells: slice) -> tuple[Floats, Floats]:
        table = probabilities(cells)
        return table.sum(axis=0), table.T @ table

    mean, covariance = np.zeros(len(weights)), np.zeros((len(weights), len(weights)))
    for sums, squares in thread_imap(products, cell_blocks):
        mean += sums / n_cells
        covariance += squares / n_cells
    covariance = (covariance - np.outer(mean, mean)) * n_cells / (n_cells - 1)
    factor = inverse_deviation(mean, covariance.diagonal())
    correlation = covariance * np.outer(factor, factor)
    count = min(n_comps, len(weights), n_cells - 1)
    rotation = factor[:, None] * leading_eigenvectors(correlation.dot, len(weights), count)
    scores = thread_imap(lambda cells: (probabilities(cells) - mean) @ rotation, cell_blocks)
    return np.vstack([block.astype(np.float32) for block in scores])
