"""The nearest-neighbour search that methods and metrics share: exact, except on very large data.

There, k-means cuts the points into small regions. The queries of one region are searched together,
among the points of the regions that lie nearest to them.
"""

import numpy as np

from scibflow.core.kernels.compiled import Floats, Ints
from scibflow.core.kernels.exact_neighbors import Neighbors, exact_nearest
from scibflow.core.kernels.groups import members, renumber
from scibflow.core.kernels.kmeans import kmeans_centres
from scibflow.core.kernels.threads import thread_map

__all__ = ["EXACT_UP_TO", "Neighbors", "nearest"]

EXACT_UP_TO = 150_000
CANDIDATES = 125_000
POINTS_PER_REGION = 256
# The regions' centres are fitted to a sample with this many points for each.
SAMPLE_PER_REGION = 20


def nearest(points: Floats, k: int, queries: Floats | None = None) -> Neighbors:
    """Find each query's `k` nearest points, or all if there are fewer.

    Without queries, find each point's nearest *other* points. With more than `EXACT_UP_TO` points
    and a tenth as many queries, a query is compared with about `CANDIDATES` of the points.
    """
    if queries is None:
        k = min(k, len(points) - 1)
        if len(points) <= EXACT_UP_TO:
            return exact_nearest(points, k, points, skip=np.arange(len(points)))
    else:
        k = min(k, len(points))
        if len(points) <= EXACT_UP_TO or len(queries) <= EXACT_UP_TO // 10:
            return exact_nearest(points, k, queries)
    return _nearest_by_region(points, k, queries)


def _nearest_by_region(points: Floats, k: int, queries: Floats | None) -> Neighbors:
    """Find the neighbours approximately, among the points of the most promising regions."""
    centres, regions = _regions(points)
    sizes = np.array([len(region) for region in regions])
    targets = points if queries is None else queries
    shape = len(targets), k
    found = Neighbors(np.empty(shape, np.int64), np.empty(shape, np.float32))

    def search(group: Ints) -> None:
        # |centre - query|^2, but for the term |query|^2, which the next line would cancel.
        squares = (centres**2).sum(axis=1) - 2 * targets[group] @ centres.T
        # A region is as promising as its centre is near to being some query's nearest.
        excess = (squares - squares.min(axis=1, keepdims=True)).min(axis=0)
        order = excess.argsort(kind="stable")
        n_regions = np.searchsorted(np.cumsum(sizes[order]), max(CANDIDATES, 2 * k)) + 1
        candidates = np.concatenate([regions[region] for region in order[:n_regions]])
        skip = None
        if queries is None:
            position = np.full(len(points), -1, np.int32)
            position[candidates] = np.arange(len(candidates))
            skip = position[group].astype(np.int64)
        near = exact_nearest(points[candidates], k, targets[group], skip=skip)
        found.indices[group] = candidates[near.indices]
        found.distances[group] = near.distances

    query_groups = regions if queries is None else _regions(queries)[1]
    thread_map(search, query_groups, progress="Neighbours")
    return found


def _regions(points: Floats) -> tuple[Floats, list[Ints]]:
    """Cut points into compact regions; return the regions' centres and their members."""
    rng = np.random.default_rng(0)
    count = len(points) // POINTS_PER_REGION + 1
    sample = rng.choice(len(points), min(len(points), SAMPLE_PER_REGION * count), replace=False)
    centres, _ = kmeans_centres(points[sample], count, rng)
    region = exact_nearest(centres, k=1, queries=points).indices[:, 0]
    return centres[np.unique(region)], members(renumber(region))
