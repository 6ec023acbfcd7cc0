"""The one neighbour search: exact and Euclidean, by tiles of a matrix product."""

from typing import NamedTuple

import numpy as np

from scibflow.kernels.compiled import Floats, Ints, kernel
from scibflow.kernels.threads import blocks, thread_map

# A tile of products this size stays in the processor's second-level cache.
QUERIES_PER_TILE = 128
POINTS_PER_TILE = 512


class Neighbors(NamedTuple):
    """One row per query, nearest first."""

    indices: Ints
    distances: Floats

    def first(self, k: int) -> "Neighbors":
        return Neighbors(self.indices[:, :k].copy(), self.distances[:, :k].copy())


def nearest(points: Floats, k: int, queries: Floats | None = None) -> Neighbors:
    """Find each query's `k` nearest points, or all if there are fewer.

    Without queries, find each point's nearest *other* points. Ties go to the earlier point.
    """
    among_themselves = queries is None
    centre = points.mean(axis=0, dtype=np.float64)
    points = np.ascontiguousarray(points - centre)
    targets = points if queries is None else np.ascontiguousarray(queries - centre)
    half_norms = np.einsum("ij,ij->i", points, points) / 2
    shape = len(targets), min(k, len(points) - among_themselves)
    found = Neighbors(np.zeros(shape, np.int64), np.full(shape, np.inf))

    def search(rows: slice) -> None:
        own = rows.start if among_themselves else len(points)
        _search(points, half_norms, targets[rows], own, found.indices[rows], found.distances[rows])

    if shape[1]:
        thread_map(search, blocks(len(targets), QUERIES_PER_TILE))
    return found


@kernel
def _search(
    points: Floats, half_norms: Floats, queries: Floats, own: int, indices: Ints, distances: Floats
) -> None:
    """Fill `indices` and `distances`; query q never finds point `own + q`."""
    last = indices.shape[1] - 1
    for start in range(0, len(points), POINTS_PER_TILE):
        products = np.dot(queries, points[start : start + POINTS_PER_TILE].T)
        norms = half_norms[start : start + POINTS_PER_TILE]
        for query in range(len(queries)):
            # |p|^2 / 2 - p.q orders the points as their distances from q do.
            keys, found, product = distances[query], indices[query], products[query]
            worst = keys[last]
            for offset in range(len(norms)):
                key = norms[offset] - product[offset]
                if key < worst and start + offset != own + query:
                    place = last
                    while place > 0 and keys[place - 1] > key:
                        keys[place], found[place] = keys[place - 1], found[place - 1]
                        place -= 1
                    keys[place], found[place] = key, start + offset
                    worst = keys[last]

    # Differences, unlike products, put identical points at exactly 0.
    for query in range(len(queries)):
        for place in range(last + 1):
            point, total = points[indices[query, place]], 0.0
            for axis in range(len(point)):
                total += (point[axis] - queries[query, axis]) ** 2
            distances[query, place] = np.sqrt(total)
