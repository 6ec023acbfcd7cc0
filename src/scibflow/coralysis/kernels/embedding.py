"""Applying the models to cells, a block at a time, and the PCA of their probabilities."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from scibflow.coralysis.kernels.logistic.classifier import sigmoid
from scibflow.core.kernels.compiled import Floats, Ints
from scibflow.core.kernels.matrix import Matrix, inverse_deviation
from scibflow.core.kernels.pca import leading_eigenvectors
from scibflow.core.kernels.threads import blocks, thread_imap

CELLS_PER_BLOCK = 1024
# A table of probabilities up to this size is kept between the two passes of the PCA.
KEPT_ENTRIES = 50_000_000

Result = TypeVar("Result")


class Models(NamedTuple):
    """Several classifiers: `sizes` rows of `weights` for each, with the intercept last."""

    weights: Floats
    sizes: Ints

    @classmethod
    def of(cls, classifiers: Sequence[Floats]) -> "Models":
        return cls(np.vstack(classifiers), np.array([len(weights) for weights in classifiers]))

    @property
    def starts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    def apply(self, matrix: Matrix, use: Callable[[Floats], Result]) -> Iterator[Result]:
        """Pass each block of cells' probabilities, all classifiers side by side, to `use`."""
        coefficients = np.ascontiguousarray(self.weights[:, :-1].T)

        def of_block(cells: slice) -> Result:
            table = sigmoid(matrix.rows(cells).dot(coefficients) + self.weights[:, -1])
            table /= np.add.reduceat(table, self.starts, axis=1).repeat(self.sizes, axis=1)
            return use(table)

        cell_blocks = blocks(matrix.shape[0], CELLS_PER_BLOCK)
        return thread_imap(of_block, cell_blocks, progress="Cell probabilities")

    def highest(self, table: Floats) -> Floats:
        """Return each classifier's highest probability."""
        return np.maximum.reduceat(table, self.starts, axis=1)

    def calls(self, table: Floats) -> Ints:
        """Return each classifier's likeliest cluster."""
        parts = np.split(table, self.starts[1:], axis=1)
        return np.column_stack([part.argmax(axis=1) for part in parts])


class Rotation(NamedTuple):
    """From probabilities to the embedding; `axes` includes the columns' scales."""

    mean: Floats
    axes: Floats

    def project(self, table: Floats) -> Floats:
        return (table - self.mean) @ self.axes


def embed(matrix: Matrix, models: Models, n_comps: int) -> tuple[Floats, Rotation]:
    """Return the PCs of the z-scored probabilities, and the way to them."""
    n_cells, n_columns = matrix.shape[0], len(models.weights)
    keep = n_cells * n_columns <= KEPT_ENTRIES

    def summarise(table: Floats) -> tuple[Floats, Floats, int, Floats | None]:
        mean = table.mean(axis=0, dtype=np.float64)
        centred = table - mean.astype(np.float32)
        return mean, centred.T @ centred, len(table), table if keep else None

    scatter, means, sizes, tables = np.zeros((n_columns, n_columns)), [], [], []
    for block_mean, block_scatter, size, table in models.apply(matrix, summarise):
        scatter += block_scatter
        means.append(block_mean)
        sizes.append(size)
        tables += [] if table is None else [table]
    mean = np.average(means, axis=0, weights=sizes)
    between = (np.array(means) - mean) * np.sqrt(sizes)[:, None]
    covariance = (scatter + between.T @ between) / (n_cells - 1)

    factor = inverse_deviation(mean, covariance.diagonal())
    correlation = covariance * np.outer(factor, factor)
    axes = leading_eigenvectors(correlation.dot, n_columns, min(n_comps, n_columns, n_cells - 1))
    rotation = Rotation(mean.astype(np.float32), (factor[:, None] * axes).astype(np.float32))
    scores = map(rotation.project, tables) if keep else models.apply(matrix, rotation.project)
    return np.vstack(list(scores)), rotation
