"""Exact Euclidean nearest neighbours, by comparing every query with every point.

Distances come from differences, not dot products, so that identical points are at exactly 0.
Points are stored in panels of `LANES`, so that one vector operation serves a whole panel.
"""

from math import ceil
from typing import NamedTuple

import numpy as np

from scibflow.core.kernels.compiled import Floats, Ints, kernel, subroutine
from scibflow.core.kernels.lanes import (
    LANES,
    add_product,
    below,
    load,
    lowest_bit,
    spread,
    store,
    subtract,
)
from scibflow.core.kernels.threads import blocks, thread_map

QUERIES_PER_BLOCK = 256
# A block of queries passes over this many panels at a time, which then stay in the cache.
PANELS_PER_PASS = 64
# Keeping a sorted list costs the square of its length, so longer ones are found by selection.
MOST_BY_INSERTION = 200


class Neighbors(NamedTuple):
    """The nearest points of some queries: a row for each query, with the nearest first.

    Attributes
    ----------
    indices
        The neighbours' positions among the points.
    distances
        Their Euclidean distances from the query.
    """

    indices: Ints
    distances: Floats

    def first(self, k: int) -> "Neighbors":
        """Return a copy that keeps only each query's `k` nearest neighbours."""
        return Neighbors(self.indices[:, :k].copy(), self.distances[:, :k].copy())


def as_panels(points: Floats, padding: float) -> Floats:
    """Lay points out as panels x axes x lanes, a point to a lane; `padding` fills spare lanes."""
    n_panels = ceil(len(points) / LANES)
    padded = np.full((n_panels * LANES, points.shape[1]), padding, np.float32)
    padded[: len(points)] = points
    return np.ascontiguousarray(padded.reshape(-1, LANES, points.shape[1]).transpose(0, 2, 1))


def exact_nearest(points: Floats, k: int, queries: Floats, skip: Ints | None = None) -> Neighbors:
    """Find each query's `k` nearest points; a tie goes to the earlier point.

    `skip` gives each query one point to pass over, usually itself, or -1 for none.
    """
    # Centred values lose less when they are rounded to float32.
    centre = points.mean(axis=0, dtype=np.float64)
    panels = as_panels(points - centre, padding=np.inf)
    skip = np.full(len(queries), -1) if skip is None else skip
    shape = len(queries), k
    indices = np.zeros(shape, np.int64)
    squares = np.full(shape, np.inf, np.float32)

    def search(rows: slice) -> None:
        block = np.ascontiguousarray(queries[rows] - centre, dtype=np.float32)
        fill = _search_by_insertion if k <= MOST_BY_INSERTION else _search_by_selection
        fill(panels, block, skip[rows], indices[rows], squares[rows])

    if k:
        thread_map(search, blocks(len(queries), QUERIES_PER_BLOCK))
    return Neighbors(indices, np.sqrt(squares, out=squares))


def _search_by_selection(
    panels: Floats, queries: Floats, skip: Ints, indices: Ints, squares: Floats
) -> None:
    """Fill `indices` and `squares` by taking all of a query's distances, and sorting the least."""
    k = indices.shape[1]
    for first in range(0, len(queries), 4):
        four_rows = _all_distances(panels, queries[first : first + 4])
        for query, row in enumerate(four_rows, start=first):
            row[skip[query]] = np.inf  # -1 is the spare last entry
            close = np.flatnonzero(row <= np.partition(row, k - 1)[k - 1])
            close = close[np.argsort(row[close], kind="stable")[:k]]
            indices[query] = close
            squares[query] = row[close]


@subroutine
def squared_distances(panels: Floats, panel: int, queries: Floats, first: int) -> tuple:
    """Return four vectors: a panel's squared distances from the four queries from `first` on.

    Four queries share each load of the panel. If fewer are left, the last one repeats.
    """
    last = len(queries) - 1
    n_axes = panels.shape[1]
    q0, q1, q2, q3 = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
    s0 = s1 = s2 = s3 = spread(0)
    for axis in range(n_axes):
        values = load(panels, (panel * n_axes + axis) * LANES)
        d0 = subtract(values, spread(queries[q0, axis]))
        d1 = subtract(values, spread(queries[q1, axis]))
        d2 = subtract(values, spread(queries[q2, axis]))
        d3 = subtract(values, spread(queries[q3, axis]))
        s0 = add_product(s0, d0, d0)
        s1 = add_product(s1, d1, d1)
        s2 = add_product(s2, d2, d2)
        s3 = add_product(s3, d3, d3)
    return s0, s1, s2, s3


@kernel
def _all_distances(panels: Floats, queries: Floats) -> Floats:
    """Return the squared distances from up to four queries, and one spare entry in each row."""
    width = len(panels) * LANES + 1
    squares = np.empty((4, width), np.float32)
    squares[:, -1] = np.inf
    for panel in range(len(panels)):
        for row, sums in enumerate(squared_distances(panels, panel, queries, 0)):
            store(squares, row * width + panel * LANES, sums)
    return squares[: len(queries)]


@kernel
def _search_by_insertion(
    panels: Floats, queries: Floats, skip: Ints, indices: Ints, squares: Floats
) -> None:
    """Fill `indices` and `squares` by keeping a sorted list of each query's nearest so far."""
    last = indices.shape[1] - 1
    lanes = np.empty(LANES, np.float32)
    for start in range(0, len(panels), PANELS_PER_PASS):
        for first in range(0, len(queries), 4):
            for panel in range(start, min(start + PANELS_PER_PASS, len(panels))):
                sums = squared_distances(panels, panel, queries, first)
                for offset in range(4):
                    query = min(first + offset, len(queries) - 1)
                    # A bit for each of the panel's points that beats the last one in the list.
                    nearer = below(sums[offset], spread(squares[query, last]))
                    if nearer == 0 or query != first + offset:
                        continue
                    store(lanes, 0, sums[offset])
                    while nearer:
                        lane = lowest_bit(nearer)
                        nearer &= nearer - 1  # clears that bit
                        value = lanes[lane]
                        point = panel * LANES + lane
                        place = last
                        if value >= squares[query, last] or point == skip[query]:
                            continue
                        while place > 0 and squares[query, place - 1] > value:
                            squares[query, place] = squares[query, place - 1]
                            indices[query, place] = indices[query, place - 1]
                            place -= 1
                        squares[query, place] = value
                        indices[query, place] = point
