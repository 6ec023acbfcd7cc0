"""The one PCA: block Lanczos on anything that can be multiplied by a thin matrix."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from scipy import linalg

from scibflow.core.kernels.compiled import Floats

BLOCK = 16
EXACT_UP_TO = 256
# Each eigenpair's residual, as a share of its eigenvalue.
TOLERANCE = 1e-3
# Products are float32, so nothing below this share of the largest eigenvalue can be resolved.
NOISE_FLOOR = 1e-7
VANISHED = 1e-5


class Operator(Protocol):
    @property
    def shape(self) -> tuple[int, int]: ...
    def dot(self, right: Floats) -> Floats: ...
    def tdot(self, right: Floats) -> Floats: ...


class Components(NamedTuple):
    scores: Floats
    loadings: Floats


def pca(
    matrix: Operator, n_components: int, *, center: bool = True, tolerance: float = TOLERANCE
) -> Components:
    """Return the leading components, or as many as the shape allows; uncentred, a truncated SVD."""
    n_rows, n_columns = matrix.shape

    def centred(columns: Floats) -> Floats:
        return (
            columns - columns.mean(axis=0, dtype=np.float64).astype(columns.dtype)
            if center
            else columns
        )

    def forward(vectors: Floats) -> Floats:
        return centred(matrix.dot(vectors))

    def backward(vectors: Floats) -> Floats:
        return matrix.tdot(centred(vectors).astype(np.float32))

    count = max(1, min(n_components, n_rows - center, n_columns))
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
    values, vectors = np.linalg.eigh(upper, UPLO="U")
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def _block_lanczos(
    multiply: Callable[[Floats], Floats], size: int, count: int, tolerance: float
) -> Floats:
    rng = np.random.default_rng(0)
    room, used = np.empty((0, size)), 0
    projected = np.empty((0, 0))
    block = _qr(rng.standard_normal((size, BLOCK)))[0]
    # A check costs several steps, so the first waits until it has a chance.
    next_check = 4 * count + 2 * BLOCK
    while True:
        width = block.shape[1]
        if used + width > len(room):
            full, room = room, np.empty((used + 2 * next_check, size))
            room[:used] = full[:used]
        room[used : used + width], used = block.T, used + width
        basis, image = room[:used], multiply(block).astype(np.float64)
        # But for rounding, the image overlaps only the last two blocks.
        recent = basis[-BLOCK - width :]
        overlap = recent @ image
        projected = np.pad(projected, (0, width))
        remainder = image - recent.T @ overlap
        lost = basis @ remainder
        remainder -= basis.T @ lost
        projected[:, -width:] = lost
        projected[-len(recent) :, -width:] += overlap

        if used >= min(next_check, size):
            values, vectors = _top_eigenpairs(projected, count)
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
