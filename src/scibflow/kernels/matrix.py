"""A sparse matrix that can be z-scored within groups of rows and stay sparse."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from scibflow.kernels.compiled import Floats, Ints, kernel
from scibflow.kernels.threads import blocks, thread_imap, thread_map

# A column whose deviation is below this share of its mean varies by float32 rounding alone.
CONSTANT_BELOW = 1e-6
VALUES_PER_THREAD = 300_000
MOST_BLOCKS = 32


def as_csr(values: Any) -> sparse.csr_array:
    """Return float32 CSR without repeated entries, sharing memory with `values` if it can."""
    matrix = sparse.csr_array(values, dtype=np.float32)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def inverse_deviation(mean: Floats, variance: Floats) -> Floats:
    """Return the factor that z-scores each column; 0 for a constant one."""
    deviation = np.sqrt(variance.clip(0))
    varies = deviation > CONSTANT_BELOW * np.abs(mean)
    return np.divide(1, deviation, out=np.zeros_like(deviation), where=varies)


@dataclass(frozen=True)
class Matrix:
    """Entry (i, j) is `values[i, j] + offsets[groups[i], j]`; without offsets, just the first."""

    values: sparse.csr_array
    groups: Ints | None = None
    offsets: Floats | None = None

    @classmethod
    def of(cls, values: Any) -> Matrix:
        return cls(as_csr(values))

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    def rows(self, index: Ints | slice) -> Matrix:
        if self.groups is None or self.offsets is None:
            return Matrix(self.values[index])
        used, groups = np.unique(self.groups[index], return_inverse=True)
        return Matrix(self.values[index], groups, self.offsets[used])

    def columns(self, index: Ints) -> Matrix:
        offsets = None if self.offsets is None else self.offsets[:, index]
        return Matrix(self.values[:, index], self.groups, offsets)

    def dense(self) -> Floats:
        return self._add_offsets(self.values.toarray(), slice(None))

    def dense_columns(self, block: slice) -> Floats:
        return self._add_offsets(self._by_column[:, block].toarray(order="C"), block)

    def moments(self, groups: Ints | None = None) -> tuple[Floats, Floats]:
        """Return each column's mean and sample variance in each group (groups x columns)."""
        assert self.offsets is None, "moments are taken before scaling"
        groups = self._or_one_group(groups)
        sizes = np.bincount(groups)[:, None]
        sums, squares = np.zeros((2, len(sizes), self.shape[1]))
        _add_moments(*self._arrays, groups, sums, squares)
        mean = sums / sizes.clip(1)
        return mean, (squares - sums * mean).clip(0) / (sizes - 1).clip(1)

    def scaled(self, groups: Ints | None = None) -> Matrix:
        """Z-score each column within each group of rows; a constant column becomes 0."""
        groups = self._or_one_group(groups)
        mean, variance = self.moments(groups)
        factors = inverse_deviation(mean, variance)
        data = np.empty_like(self.values.data)
        _scale(*self._arrays, groups, factors, data)
        values = sparse.csr_array((data, self.values.indices, self.values.indptr), self.shape)
        return Matrix(values, groups, (-mean * factors).astype(np.float32))

    def dot(self, right: Floats) -> Floats:
        """Return `self @ right`."""
        right = np.ascontiguousarray(right, dtype=np.float32)
        result: Floats
        if self.offsets is None:
            result = np.zeros((self.shape[0], right.shape[1]), np.float32)
        else:
            result = (self.offsets @ right)[self.groups]
        thread_map(
            lambda rows: _add_product(*self._arrays, rows.start, rows.stop, right, result),
            self._row_blocks,
        )
        return result

    def tdot(self, right: Floats) -> Floats:
        """Return `self.T @ right`."""
        right = np.ascontiguousarray(right, dtype=np.float32)

        def partial_sum(rows: slice) -> Floats:
            part = np.zeros((self.shape[1], right.shape[1]), np.float32)
            _add_transposed_product(*self._arrays, rows.start, rows.stop, right, part)
            return part

        result = np.zeros((self.shape[1], right.shape[1]), np.float32)
        for part in thread_imap(partial_sum, self._row_blocks):
            result += part
        if self.offsets is not None:
            result += self.offsets.T @ (self._membership @ right)
        return result

    def _or_one_group(self, groups: Ints | None) -> Ints:
        return np.zeros(self.shape[0], np.int64) if groups is None else groups.astype(np.int64)

    def _add_offsets(self, dense: Floats, columns: slice) -> Floats:
        if self.offsets is not None:
            dense += self.offsets[:, columns][self.groups]
        return dense

    @cached_property
    def _arrays(self) -> tuple[Ints, Ints, Floats]:
        # Unsigned indices spare Numba its test for negative ones.
        indices = self.values.indices.astype(np.int32, copy=False).view(np.uint32)
        return self.values.indptr.astype(np.uint64), indices, self.values.data

    @cached_property
    def _by_column(self) -> sparse.csc_array:
        return self.values.tocsc()

    @cached_property
    def _membership(self) -> sparse.csr_array:
        rows = np.arange(self.shape[0])
        return sparse.csr_array((np.ones(len(rows), np.float32), (self.groups, rows)))

    @cached_property
    def _row_blocks(self) -> list[slice]:
        count = min(2 ** (self.values.nnz // VALUES_PER_THREAD).bit_length(), MOST_BLOCKS)
        return blocks(self.shape[0], self.shape[0] // count + 1)


@kernel
def _add_moments(
    indptr: Ints, indices: Ints, data: Floats, groups: Ints, sums: Floats, squares: Floats
) -> None:
    for row, group in enumerate(groups):
        for entry in range(indptr[row], indptr[row + 1]):
            value = np.float64(data[entry])
            sums[group, indices[entry]] += value
            squares[group, indices[entry]] += value * value


@kernel
def _scale(
    indptr: Ints, indices: Ints, data: Floats, groups: Ints, factors: Floats, scaled: Floats
) -> None:
    for row, group in enumerate(groups):
        for entry in range(indptr[row], indptr[row + 1]):
            scaled[entry] = data[entry] * factors[group, indices[entry]]


@kernel
def _add_product(
    indptr: Ints, indices: Ints, data: Floats, start: int, stop: int, right: Floats, result: Floats
) -> None:
    for row in range(start, stop):
        total = result[row]
        at, values = indices[indptr[row] : indptr[row + 1]], data[indptr[row] : indptr[row + 1]]
        # Four entries at a time, so that each sum need not wait for the last one's store.
        for entry in range(0, len(at) - 3, 4):
            a, b, c, d = at[entry], at[entry + 1], at[entry + 2], at[entry + 3]
            p, q, r, s = values[entry], values[entry + 1], values[entry + 2], values[entry + 3]
            for j in range(len(total)):
                total[j] += p * right[a, j] + q * right[b, j] + r * right[c, j] + s * right[d, j]
        for entry in range(len(at) - len(at) % 4, len(at)):
            for j in range(len(total)):
                total[j] += values[entry] * right[at[entry], j]


@kernel
def _add_transposed_product(
    indptr: Ints, indices: Ints, data: Floats, start: int, stop: int, right: Floats, result: Floats
) -> None:
    for row in range(start, stop):
        source = right[row]
        for entry in range(indptr[row], indptr[row + 1]):
            value, total = data[entry], result[indices[entry]]
            for column in range(len(source)):
                total[column] += value * source[column]
