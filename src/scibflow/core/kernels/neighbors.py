"""The one neighbour search: exact up to a size, and then among the likeliest regions."""

import numpy as np

from scibflow.core.kernels.compiled import Floats, Ints
from scibflow.core.kernels.exact_neighbors import Neighbors, exact_nearest
from scibflow.core.kernels.groups import members, renumber
from scibflow.core.kernels.kmeans import kmeans_centres
from scibflow.core.kernels.threads import thread_map

__all__ = ["EXACT_UP_TO", "Neighbors", "nearest"]

EXACT_UP_TO = 150_000
CANDIDATES = 125_000
POINTS_PER_REGION, SAMPLE_PER_REGION = 256, 20


def nearest(points: Floats, k: int, queries: Floats | None = None) -> Neighbors:
    """Find each query's `k` nearest points, or all if there are fewer.

    Without queries, find each point's nearest *other* points. With more than `EXACT_UP_TO` points
    and a tenth as many queries, a query is compared with about `CANDIDATES` of the points.
    """
    skip = np.arange(len(points)) if queries is None else None
    k = min(k, len(points) - (queries is None))
    targets = points if queries is None else queries
    if len(points) <= EXACT_UP_TO or len(targets) <= EXACT_UP_TO // 10:
        return exact_nearest(points, k, targets, skip)

    centres, regions = _regions(points)
    sizes = np.array([len(region) for region in regions])
    shape = len(targets), k
    found = Neighbors(np.empty(shape, np.int64), np.empty(shape, np.float32))

    def search(group: Ints) -> None:
        # A region is as promising as its centre is near to being some query's nearest.
        gaps = (centres**2).sum(axis=1) - 2 * targets[group] @ centres.T
        order = (gaps - gaps.min(axis=1, keepdims=True)).min(axis=0).argsort(kind="stable")
        chosen = order[: np.searchsorted(np.cumsum(sizes[order]), max(CANDIDATES, 2 * k)) + 1]
        candidates = np.concatenate([regions[region] for region in chosen])
        own = None
        if skip is not None:
            position = np.full(len(points), -1, np.int32)
            position[candidates] = np.arange(len(candidates))
            own = position[group].astype(np.int64)
        near = exact_nearest(points[candidates], k, targets[group], own)
        found.indices[group], found.distances[group] = candidates[near.indices], near.distances

    thread_map(search, regions if queries is None else _regions(queries)[1], "Neighbours")
    return found


def _regions(points: Floats) -> tuple[Floats, list[Ints]]:
    rng, count = np.random.default_rng(0), len(points) // POINTS_PER_REGION + 1
    sample = rng.choice(len(points), min(len(points), SAMPLE_PER_REGION * count), replace=False)
    centres = kmeans_centres(points[sample], count, rng)[0]
    region = exact_nearest(centres, 1, points).indices[:, 0]
    return centres[np.unique(region)], members(renumber(region))
