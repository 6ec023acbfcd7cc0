"""Silhouettes by label, and by batch within each label, from one pass over the distances."""

from typing import NamedTuple

import numpy as np

from scibflow.core.kernels.compiled import Floats, Ints, kernel
from scibflow.core.kernels.exact_neighbors import PANELS_PER_PASS, as_panels, squared_distances
from scibflow.core.kernels.groups import members, renumber
from scibflow.core.kernels.lanes import LANES, add_product, load, spread, square_root, store
from scibflow.core.kernels.threads import blocks, thread_map

QUERIES_PER_BLOCK = 128


class Silhouettes(NamedTuple):
    """Each cell's silhouette width, (b - a) / max(a, b).

    a is its mean distance to the rest of its group, and b that to the nearest other group. The
    width is 0 if the cell is alone or there is no other group, and NaN if it was not asked for.

    Attributes
    ----------
    by_label
        With the labels as groups.
    by_batch
        With the batches as groups, among the cells of its own label.
    steady_by_label, steady_by_batch
        The same, but a group of a few cells is not taken for the nearest other group.
    """

    by_label: Floats
    by_batch: Floats
    steady_by_label: Floats
    steady_by_batch: Floats


def silhouettes(
    points: Floats, labels: Ints, batches: Ints, queries: Ints, reliability: Floats
) -> Silhouettes:
    """Return the Euclidean silhouettes of the cells in `queries`, each against all points.

    `reliability` has two rows, from 0 to 1: of each cell's label, and of that label in its batch.
    """
    # Each pair of a label and a batch is one run of whole panels, and a label's runs are adjacent.
    run_of = renumber(labels * (batches.max() + 1) + batches)
    runs = members(run_of)
    sizes = np.bincount(run_of)
    first_cells = np.array([run[0] for run in runs])
    label_of_run = labels[first_cells]
    label_starts = np.flatnonzero(np.diff(label_of_run, prepend=-1))
    label_sizes = np.add.reduceat(sizes, label_starts)
    of_labels = reliability[0, first_cells[label_starts]]
    of_runs = reliability[1, first_cells]
    points = (points - points.mean(axis=0, dtype=np.float64)).astype(np.float32)
    panels = np.concatenate([as_panels(points[run], 0) for run in runs])
    # A run's last panel is padded; this is 0 on the padding.
    present = np.concatenate([as_panels(np.ones((size, 1)), 0) for size in sizes])
    ends = np.cumsum(-(-sizes // LANES))
    result = Silhouettes(*np.full((4, len(points)), np.nan))

    def score(rows: slice) -> None:
        """Fill in the silhouettes for one block of queries."""
        cells = queries[rows]
        own = run_of[cells]
        sums = _distance_sums(panels, present, ends, points[cells])
        own_label = np.searchsorted(label_starts, own, side="right") - 1
        by_label = np.add.reduceat(sums, label_starts, axis=1)
        result.by_label[cells], result.steady_by_label[cells] = _silhouettes(
            by_label, label_sizes, own_label, of_labels
        )
        # Other labels' runs are never nearest.
        sums[label_of_run != label_of_run[own, None]] = np.inf
        result.by_batch[cells], result.steady_by_batch[cells] = _silhouettes(
            sums, sizes, own, of_runs
        )

    thread_map(score, blocks(len(queries), QUERIES_PER_BLOCK), "Silhouettes")
    return result


def cosine_silhouettes(points: Floats, batches: Ints) -> Floats:
    """Return each cell's silhouette of its batch against all others together, by cosine distance.

    A sum of cosines is a product with the summed directions, so no pair is visited.
    """
    units = points / np.linalg.norm(points.astype(float), axis=1, keepdims=True).clip(1e-30)
    batches = renumber(batches)
    totals = np.array([units[cells].sum(axis=0) for cells in members(batches)])
    sizes = np.bincount(batches)
    own = np.vecdot(units, totals[batches])
    others = sizes[batches] - 1
    within = 1 - (own - np.vecdot(units, units)) / others.clip(1)
    between = 1 - (units @ totals.sum(axis=0) - own) / (len(units) - sizes[batches])
    return _ratio(within.round(10), between.round(10), others > 0)


def _silhouettes(
    sums: Floats, sizes: Ints, own: Ints, reliability: Floats
) -> tuple[Floats, Floats]:
    """Turn summed distances (cells x groups) into plain and steady silhouettes.

    `own` is each cell's group.
    """
    rows = np.arange(len(own))
    within = sums[rows, own] / (sizes[own] - 1).clip(1)
    means = sums / sizes
    means[rows, own] = np.inf
    plain = _ratio(within, means.min(axis=1), sizes[own] > 1)
    is_reliable = reliability == 1
    if is_reliable.all():
        return plain, plain
    # A doubtful group that is nearer than every reliable one counts only in part.
    nearest = means.min(axis=1, where=is_reliable, initial=np.inf)
    nearest = np.where(np.isfinite(nearest), nearest, means.min(axis=1))
    doubtful = means[:, ~is_reliable]
    closer_by = np.subtract(
        nearest[:, None], doubtful, out=np.zeros_like(doubtful), where=doubtful < nearest[:, None]
    )
    between = nearest - (closer_by * reliability[~is_reliable]).max(axis=1)
    return plain, _ratio(within, between, sizes[own] > 1)


def _ratio(within: Floats, between: Floats, has_company: np.ndarray) -> Floats:
    """Return (between - within) / the larger of the two, or 0 where that is not defined."""
    larger = np.maximum(within, between)
    defined = has_company & (larger > 0) & np.isfinite(larger)
    return np.divide(between - within, larger, out=np.zeros(len(within)), where=defined)


@kernel
def _distance_sums(panels: Floats, present: Floats, ends: Ints, queries: Floats) -> Floats:
    """Sum the distances from each query to the points of each run, four queries at a time."""
    sums = np.zeros((len(queries), len(ends)))
    lanes = np.empty((4, LANES), np.float32)
    start = 0
    for run, end in enumerate(ends):
        while start < end:
            stop = min(start + PANELS_PER_PASS, end)
            for first in range(0, len(queries), 4):
                a = b = c = d = spread(0)
                for panel in range(start, stop):
                    p, q, r, s = squared_distances(panels, panel, queries, first)
                    mask = load(present, panel * LANES)
                    a = add_product(a, square_root(p), mask)
                    b = add_product(b, square_root(q), mask)
                    c = add_product(c, square_root(r), mask)
                    d = add_product(d, square_root(s), mask)
                for offset, total in enumerate((a, b, c, d)):
                    store(lanes, offset * LANES, total)
                for offset in range(min(4, len(queries) - first)):
                    for lane in range(LANES):
                        sums[first + offset, run] += lanes[offset, lane]
            start = stop
    return sums
