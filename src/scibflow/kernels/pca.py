"""The one PCA: block Lanczos on anything that can be multiplied by a thin matrix."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from scipy import linalg

from scibflow.kernels.compiled import Floats

BLOCK = 16
EXACT_UP_TO = 256
# Each eigenpair's residual, as a share of its eigenvalue.
TOLERANCE = 1e-3
# Products are float32, so nothing below this share of the largest eigenvalue can be resolved.
NOISE_FLOOR = 1e-7


class Operator(Protocol):
    @property
    def shape(self) -> tuple[int, int]: ...
    def dot(self, right: Floats) -> Floats: ...
    def tdot(self, right: Floats) -> Floats: ...


class Components(NamedTuple):
    scores: Floats
    loadings: Floats


def pca(matrix: Operator, n_components: int, *, center: bool = True) -> Components:
    """Return the leading components, or as many as the shape allows; uncentred, a truncated SVD."""
    n_rows, n_columns = matrix.shape

    def project(vectors: Floats) -> Floats:
        scores = matrix.dot(vectors)
        if center:
            scores -= scores.mean(axis=0, dtype=np.float64).astype(np.float32)
        return scores

    count = max(1, min(n_components, n_rows - center, n_columns))
    loadings = leading_eigenvectors(lambda block: matrix.tdot(project(block)), n_columns, count)
    return Components(project(loadings), loadings)


def leading_eigenvectors(multiply: Callable[[Floats], Floats], size: int, count: int) -> Floats:
    """Return the top eigenvectors of a positive semi-definite matrix, known by its products."""
    if size <= max(EXACT_UP_TO, 3 * count):
        vectors = _top_eigenpairs(multiply(np.eye(size)).astype(np.float64), count)[1]
    else:
        vectors = _block_lanczos(multiply, size, count)
    signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(count)])
    return (vectors * signs).astype(np.float32)


def _top_eigenpairs(upper: Floats, count: int) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(upper, UPLO="U")
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def _block_lanczos(multiply: Callable[[Floats], Floats], size: int, count: int) -> Floats:
    rng = np.random.default_rng(0)
    basis, projected = np.empty((0, size)), np.empty((0, 0))
    block = _orthonormal(rng.standard_normal((size, BLOCK)))
    next_check = 4 * count + 2 * BLOCK
    while True:
        basis = np.vstack([basis, block.T])
        image = multiply(block).astype(np.float64)
        overlap = basis @ image
        projected = np.pad(projected, (0, block.shape[1]))
        projected[:, -block.shape[1] :] = overlap
        remainder = image - basis.T @ overlap

        if len(basis) >= min(next_check, size):
            values, vectors = _top_eigenpairs(projected, count)
            residuals = np.linalg.norm(remainder @ vectors[-block.shape[1] :], axis=0)
            allowed = TOLERANCE * values + NOISE_FLOOR * values[0]
            if len(basis) == size or (residuals <= allowed).all():
                return basis.T @ vectors
            next_check = len(basis) + 3 * BLOCK

        # A trace of noise supplies new directions once a low-rank matrix has none left.
        remainder = remainder[:, : size - len(basis)]
        remainder += rng.random(remainder.shape) * (1e-9 * np.abs(image).max() or 1.0)
        block = _orthonormal(remainder - basis.T @ (basis @ remainder))


def _orthonormal(vectors: Floats) -> Floats:
    return linalg.qr(vectors, mode="economic", check_finite=False)[0]
