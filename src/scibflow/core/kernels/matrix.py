"""A sparse matrix that can be z-scored within groups of rows and stay sparse."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy import sparse

from scibflow.core.kernels.compiled import Bools, Floats, Ints, kernel
from scibflow.core.kernels.lanes import LANES, add, add_product, load, spread, store
from scibflow.core.kernels.threads import blocks, thread_imap, thread_map

# A column whose deviation is below this share of its mean varies by float32 rounding alone.
CONSTANT_BELOW = 1e-6
# Products are cut into blocks of rows for the threads, by the number of stored values.
VALUES_PER_THREAD = 300_000
MOST_BLOCKS = 32
# This many rows meet every panel of the dense factor while they are in the processor's cache.
ROWS_PER_PASS = 512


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
    """A cells x features matrix that stays sparse when it is centred within groups of cells.

    Entry (i, j) is `values[i, j] + offsets[groups[i], j]`, or `values[i, j]` without offsets.
    Matrices share memory with their input and with each other, so never write to their arrays.

    Attributes
    ----------
    values
        The sparse part, as float32 CSR with sorted indices.
    groups
        Each row's group, as a row of `offsets`; None if there are no offsets.
    offsets
        What each group adds to each column (groups x columns), or None.
    """

    values: sparse.csr_array
    groups: Ints | None = None
    offsets: Floats | None = None

    @classmethod
    def of(cls, values: Any) -> Matrix:
        """Wrap a dense or sparse matrix, without a copy if it is float32 CSR already."""
        return cls(as_csr(values))

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return self.values.shape

    def rows(self, index: Ints | slice) -> Matrix:
        """Select rows, which keep the offsets of their groups."""
        if self.groups is None or self.offsets is None:
            return Matrix(self.values[index])
        used, groups = np.unique(self.groups[index], return_inverse=True)
        return Matrix(self.values[index], groups, self.offsets[used])

    def columns(self, index: Ints | Bools) -> Matrix:
        """Select columns by position or by mask. All of them, in order, cost no copy."""
        every_column = np.arange(self.shape[1])
        if np.array_equal(every_column[index], every_column):
            return self
        offsets = None if self.offsets is None else self.offsets[:, index]
        values = self.values[:, index]
        values.sort_indices()  # `dense_columns` finds its entries by bisection
        return Matrix(values, self.groups, offsets)

    def dense(self) -> Floats:
        """Return the whole matrix as a new dense array."""
        return self._add_offsets(self.values.toarray(), slice(None))

    def dense_columns(self, block: slice) -> Floats:
        """Return a range of adjacent columns as a new dense array."""
        first, stop, _ = block.indices(self.shape[1])
        dense = np.zeros((self.shape[0], stop - first), np.float32)
        _fill_columns(*self._arrays, first, dense)
        return self._add_offsets(dense, block)

    def moments(self, groups: Ints | None = None) -> tuple[Floats, Floats]:
        """Return each column's mean and sample variance in each group (groups x columns)."""
        assert self.offsets is None, "moments are taken before scaling"
        groups = self._or_one_group(groups)
        sizes = np.bincount(groups)[:, None]
        sums, squares = np.zeros((2, len(sizes), self.shape[1]))
        _add_moments(*self._arrays, groups, sums, squares)
        mean = sums / sizes.clip(1)
        # variance = (sum(x^2) - sum(x) * mean) / (n - 1)
        variance = (squares - sums * mean).clip(0) / (sizes - 1).clip(1)
        return mean, variance

    def scaled(self, groups: Ints | None = None) -> Matrix:
        """Z-score each column within each group of rows; a constant column becomes 0."""
        groups = self._or_one_group(groups)
        mean, variance = self.moments(groups)
        factors = inverse_deviation(mean, variance)
        # (x - mean) * factor = x * factor - mean * factor: a sparse part, and an offset.
        data = np.empty_like(self.values.data)
        _scale(*self._arrays, groups, factors, data)
        values = sparse.csr_array((data, self.values.indices, self.values.indptr), self.shape)
        return Matrix(values, groups, (-mean * factors).astype(np.float32))

    def dot(self, right: Floats) -> Floats:
        """Return `self @ right`."""
        panels = _as_panels(right)
        result = np.empty((self.shape[0], len(panels) * LANES), np.float32)
        thread_map(
            lambda rows: _product(*self._arrays, rows.start, rows.stop, panels, result),
            self._row_blocks,
        )
        result = result[:, : right.shape[1]]
        if self.offsets is not None:
            result += (self.offsets @ right).astype(np.float32)[self.groups]
        return result

    def tdot(self, right: Floats) -> Floats:
        """Return `self.T @ right`."""
        panels = _as_panels(right)

        def partial_sum(rows: slice) -> Floats:
            part = _aligned_zeros(len(panels), self.shape[1])
            _add_transposed_product(*self._arrays, rows.start, rows.stop, panels, part)
            return part

        summed = reduce(operator.iadd, thread_imap(partial_sum, self._row_blocks))
        result = np.hstack(list(summed))[:, : right.shape[1]]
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
        """The CSR arrays `indptr`, `indices` and `data`, in the types that the kernels take."""
        # Unsigned indices spare Numba its test for negative ones.
        indices = self.values.indices.astype(np.int32, copy=False).view(np.uint32)
        return self.values.indptr.astype(np.uint64), indices, self.values.data

    @cached_property
    def _membership(self) -> sparse.csr_array:
        """A groups x rows matrix with a 1 where the row is in the group."""
        rows = np.arange(self.shape[0])
        return sparse.csr_array((np.ones(len(rows), np.float32), (self.groups, rows)))

    @cached_property
    def _row_blocks(self) -> list[slice]:
        """The rows in blocks, whose number is a power of two so that threads share them evenly."""
        count = min(2 ** (self.values.nnz // VALUES_PER_THREAD).bit_length(), MOST_BLOCKS)
        return blocks(self.shape[0], self.shape[0] // count + 1)


def _aligned_zeros(n_panels: int, n_rows: int) -> Floats:
    """Return panels of zeros in which each row is one cache line, not the halves of two."""
    size = n_panels * n_rows * LANES
    memory = np.zeros(size + LANES, np.float32)
    start = -(memory.ctypes.data // memory.itemsize) % LANES
    return memory[start : start + size].reshape(n_panels, n_rows, LANES)


def _as_panels(dense: Floats) -> Floats:
    """Cut a dense matrix into panels of `LANES` columns, as panels x rows x lanes."""
    columns = blocks(dense.shape[1], LANES)
    panels = _aligned_zeros(len(columns), len(dense))
    for panel, block in zip(panels, columns, strict=True):
        panel[:, : block.stop - block.start] = dense[:, block]
    return panels


@kernel
def _add_moments(
    indptr: Ints, indices: Ints, data: Floats, groups: Ints, sums: Floats, squares: Floats
) -> None:
    """Add each stored value, and its square, to the totals of its group and column."""
    for row, group in enumerate(groups):
        for entry in range(indptr[row], indptr[row + 1]):
            value = np.float64(data[entry])
            sums[group, indices[entry]] += value
            squares[group, indices[entry]] += value * value


@kernel
def _scale(
    indptr: Ints, indices: Ints, data: Floats, groups: Ints, factors: Floats, scaled: Floats
) -> None:
    """Write each stored value, times the factor of its group and column, to `scaled`."""
    for row, group in enumerate(groups):
        for entry in range(indptr[row], indptr[row + 1]):
            scaled[entry] = data[entry] * factors[group, indices[entry]]


@kernel
def _fill_columns(indptr: Ints, indices: Ints, data: Floats, first: int, dense: Floats) -> None:
    """Copy the stored values of the columns from `first` on into `dense`, as many as it has."""
    for row in range(len(dense)):
        entry = np.int64(indptr[row])
        stop = np.int64(indptr[row + 1])
        # Bisect for the row's first entry in those columns.
        high = stop
        while entry < high:
            middle = (entry + high) // 2
            if indices[middle] < first:
                entry = middle + 1
            else:
                high = middle
        while entry < stop and indices[entry] < first + dense.shape[1]:
            dense[row, indices[entry] - first] = data[entry]
            entry += 1


@kernel
def _product(
    indptr: Ints, indices: Ints, data: Floats, start: int, stop: int, panels: Floats, result: Floats
) -> None:
    """Write the rows from `start` to `stop` of `sparse @ dense`, with `dense` in panels."""
    for first in range(start, stop, ROWS_PER_PASS):
        for panel in range(len(panels)):
            right = panels[panel]
            for row in range(first, min(first + ROWS_PER_PASS, stop)):
                at = indices[indptr[row] : indptr[row + 1]]
                values = data[indptr[row] : indptr[row + 1]]
                a = b = c = d = spread(0)  # four sums, so that none waits for another
                for i in range(0, len(at) - 3, 4):
                    a = add_product(a, spread(values[i]), load(right, at[i] * LANES))
                    b = add_product(b, spread(values[i + 1]), load(right, at[i + 1] * LANES))
                    c = add_product(c, spread(values[i + 2]), load(right, at[i + 2] * LANES))
                    d = add_product(d, spread(values[i + 3]), load(right, at[i + 3] * LANES))
                for i in range(len(at) - len(at) % 4, len(at)):
                    a = add_product(a, spread(values[i]), load(right, at[i] * LANES))
                store(result, row * result.shape[1] + panel * LANES, add(add(a, b), add(c, d)))


@kernel
def _add_transposed_product(
    indptr: Ints, indices: Ints, data: Floats, start: int, stop: int, panels: Floats, result: Floats
) -> None:
    """Add `sparse[start:stop].T @ dense[start:stop]` to `result`; it and `dense` are panels."""
    for panel in range(len(panels)):
        right = panels[panel]
        total = result[panel]
        for row in range(start, stop):
            source = load(right, row * LANES)
            for entry in range(indptr[row], indptr[row + 1]):
                at = indices[entry] * LANES
                store(total, at, add_product(load(total, at), spread(data[entry]), source))
