"""The PCA that methods and metrics share, by the block Lanczos method.

It needs only products of the matrix with a few vectors, so the matrix is never made dense.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from scipy import linalg

from scibflow.core.kernels.compiled import Floats

# The vectors that each Lanczos step adds to the basis.
BLOCK = 16
# An eigenproblem up to this size is solved directly.
EXACT_UP_TO = 256
# Each eigenpair's residual, as a share of its eigenvalue.
TOLERANCE = 1e-3
# Products are float32, so nothing below this share of the largest eigenvalue can be resolved.
NOISE_FLOOR = 1e-7
# A new direction this small, as a share of the product that it came from, is mostly rounding.
VANISHED = 1e-5


class Operator(Protocol):
    """A matrix that is known only by its products with dense matrices."""

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""

    def dot(self, right: Floats) -> Floats:
        """Return `self @ right`."""

    def tdot(self, right: Floats) -> Floats:
        """Return `self.T @ right`."""


class Components(NamedTuple):
    """Principal components, in order of falling variance.

    Attributes
    ----------
    scores
        Each row's coordinates (rows x components).
    loadings
        The components' directions, as orthonormal columns (columns x components).
    """

    scores: Floats
    loadings: Floats


def pca(
    matrix: Operator, n_components: int, *, center: bool = True, tolerance: float = TOLERANCE
) -> Components:
    """Return a matrix's leading principal components, or as many as its shape allows.

    Without `center`, this is a truncated SVD.
    """
    n_rows, n_columns = matrix.shape

    def centred(columns: Floats) -> Floats:
        if not center:
            return columns
        return columns - columns.mean(axis=0, dtype=np.float64).astype(columns.dtype)

    # With X the centred matrix, these are X @ vectors and X.T @ vectors.
    def forward(vectors: Floats) -> Floats:
        return centred(matrix.dot(vectors))

    def backward(vectors: Floats) -> Floats:
        return matrix.tdot(centred(vectors).astype(np.float32))

    most_by_rows = n_rows - 1 if center else n_rows
    count = max(1, min(n_components, most_by_rows, n_columns))
    # The loadings are the eigenvectors of X.T @ X. For a wide matrix X @ X.T is smaller, and X.T
    # turns its eigenvectors into the same directions.
    if n_columns <= max(n_rows, EXACT_UP_TO):
        loadings = leading_eigenvectors(
            lambda v: matrix.tdot(forward(v)), n_columns, count, tolerance
        )
    else:
        left = leading_eigenvectors(lambda u: forward(backward(u)), n_rows, count, tolerance)
        loadings = _signed(_qr(backward(left).astype(np.float64))[0])
    return Components(forward(loadings), loadings)


def leading_eigenvectors(
    multiply: Callable[[Floats], Floats], size: int, count: int, tolerance: float = TOLERANCE
) -> Floats:
    """Return the top eigenvectors of a positive semi-definite matrix, known by its products."""
    if size <= max(EXACT_UP_TO, 3 * count):
        vectors = _top_eigenpairs(multiply(np.eye(size)).astype(np.float64), count)[1]
    else:
        vectors = _block_lanczos(multiply, size, count, tolerance)
    return _signed(vectors)


def _signed(vectors: Floats) -> Floats:
    """Make each column's largest entry positive."""
    signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])])
    return (vectors * signs).astype(np.float32)


def _top_eigenpairs(upper: Floats, count: int) -> tuple[Floats, Floats]:
    """Return the largest eigenvalues and their vectors, from a symmetric matrix's upper half."""
    values, vectors = np.linalg.eigh(upper, UPLO="U")
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def _block_lanczos(
    multiply: Callable[[Floats], Floats], size: int, count: int, tolerance: float
) -> Floats:
    """Grow an orthonormal basis of V, A @ V, A @ A @ V, ... until it holds A's top eigenvectors."""
    rng = np.random.default_rng(0)
    storage = np.empty((0, size))  # its first `used` rows are the basis
    used = 0
    projected = np.empty((0, 0))  # the upper half of basis @ A @ basis.T
    block = _qr(rng.standard_normal((size, BLOCK)))[0]
    # A check costs several steps, so the first waits until it has a chance.
    next_check = 4 * count + 2 * BLOCK
    while True:
        width = block.shape[1]
        if used + width > len(storage):
            larger = np.empty((used + 2 * next_check, size))
            larger[:used] = storage[:used]
            storage = larger
        storage[used : used + width] = block.T
        used += width
        basis = storage[:used]
        image = multiply(block).astype(np.float64)

        # But for rounding, the image overlaps only the last two blocks. A second pass, over the
        # whole basis, removes what rounding left.
        recent = basis[-BLOCK - width :]
        overlap = recent @ image
        remainder = image - recent.T @ overlap
        leftover = basis @ remainder
        remainder -= basis.T @ leftover
        projected = np.pad(projected, (0, width))
        projected[:, -width:] = leftover
        projected[-len(recent) :, -width:] += overlap

        if used >= min(next_check, size):
            values, vectors = _top_eigenpairs(projected, count)
            # |A @ x - value * x| for x = basis.T @ vector: only the last block leaves the basis.
            residuals = np.linalg.norm(remainder @ vectors[-width:], axis=0)
            allowed = tolerance * values + NOISE_FLOOR * values[0]
            if used == size or (residuals <= allowed).all():
                return basis.T @ vectors
            next_check = used + 3 * BLOCK

        block, triangle = _qr(remainder[:, : size - used])
        # Scaling up a column that nearly vanished scales up its rounding too. A trace of noise
        # gives it a direction even if a low-rank matrix has none left.
        if np.abs(triangle.diagonal()).min() <= VANISHED * np.linalg.norm(image, axis=0).max():
            for noise in 1e-6, 0:
                block += noise * rng.standard_normal(block.shape)
                block = _qr(block - basis.T @ (basis @ block))[0]


def _qr(vectors: Floats) -> tuple[Floats, Floats]:
    return linalg.qr(vectors, mode="economic", check_finite=False)
