"""Silhouettes by label, and by batch within each label, from one pass over the distances."""

from typing import NamedTuple

import numpy as np

from scibflow.kernels.compiled import Floats, Ints, kernel
from scibflow.kernels.threads import blocks, thread_map

POINTS_PER_TILE, QUERIES_PER_TILE = 512, 128


class Silhouettes(NamedTuple):
    """Per cell; 0 for a cell that is alone in its group or has no other group."""

    by_label: Floats
    by_batch: Floats


def silhouettes(points: Floats, labels: Ints, batches: Ints) -> Silhouettes:
    # Sorted by label and then batch, each pair of the two is one run of rows.
    n_batches = int(batches.max()) + 1
    order = np.lexsort((batches, labels))
    keys, run_of, sizes = np.unique((labels * n_batches + batches)[order], False, True, True)
    label_of_run = keys // n_batches
    label_starts = np.flatnonzero(np.diff(label_of_run, prepend=-1))
    label_sizes = np.add.reduceat(sizes, label_starts)
    ends = np.cumsum(sizes)
    points = np.ascontiguousarray(points[order] - points.mean(axis=0, dtype=np.float64))
    norms = np.einsum("ij,ij->i", points, points)
    result = Silhouettes(np.empty(len(points)), np.empty(len(points)))

    def score(rows: slice) -> None:
        sums, own = _distance_sums(points, norms, ends, rows.start, rows.stop), run_of[rows]
        own_label = np.searchsorted(label_starts, own, side="right") - 1
        by_label = np.add.reduceat(sums, label_starts, axis=1)
        result.by_label[order[rows]] = _silhouette(by_label, label_sizes, own_label)
        sums[label_of_run != label_of_run[own, None]] = np.inf
        result.by_batch[order[rows]] = _silhouette(sums, sizes, own)

    thread_map(score, blocks(len(points), QUERIES_PER_TILE))
    return result


def _silhouette(sums: Floats, sizes: Ints, own: Ints) -> Floats:
    rows = np.arange(len(own))
    within = sums[rows, own] / (sizes[own] - 1).clip(1)
    means = sums / sizes
    means[rows, own] = np.inf
    between = means.min(axis=1)
    larger = np.maximum(within, between)
    defined = (sizes[own] > 1) & (larger > 0) & np.isfinite(larger)
    return np.divide(between - within, larger, out=np.zeros(len(own)), where=defined)


@kernel
def _distance_sums(points: Floats, norms: Floats, ends: Ints, first: int, stop: int) -> Floats:
    """Sum the distances from each of the rows `first` to `stop` to each run of points."""
    sums, first_run = np.zeros((stop - first, len(ends))), 0
    for start in range(0, len(points), POINTS_PER_TILE):
        products = np.dot(points[first:stop], points[start : start + POINTS_PER_TILE].T)
        while ends[first_run] <= start:
            first_run += 1
        for row in range(stop - first):
            own_norm, run, begin = norms[first + row], first_run, 0
            while begin < products.shape[1]:
                end = min(ends[run] - start, products.shape[1])
                product, other_norms = products[row, begin:end], norms[start + begin : start + end]
                total = 0.0
                for column in range(len(product)):
                    both = own_norm + other_norms[column]
                    squared = both - 2 * product[column]
                    # What rounding leaves of a distance between identical points is not one.
                    total += np.sqrt(np.float32(squared if squared > 1e-13 * both else 0.0))
                sums[row, run] += total
                run, begin = run + 1, end
    return sums
