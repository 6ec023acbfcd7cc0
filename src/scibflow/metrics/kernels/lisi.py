"""The local inverse Simpson index: how many groups a cell's neighbourhood holds."""

import numpy as np
from scipy import sparse

from scibflow.core.kernels.compiled import Floats, Ints, kernel
from scibflow.core.kernels.exact_neighbors import Neighbors, exact_nearest
from scibflow.core.kernels.threads import blocks, thread_map
from scibflow.metrics.kernels.graph import nearest_by_path, shortest_first

CELLS_PER_BLOCK, NEIGHBORS_AT_ONCE = 512, 20_000_000
ENTROPY_TOLERANCE = 1e-5
MOST_STEPS = 50


def lisi(found: Neighbors, perplexity: float, *groupings: Ints) -> Floats:
    """Return groupings x cells; a cell with an infinitely far neighbour gets 1."""
    weights = _weights(found.distances.astype(float), np.log(perplexity))
    return np.array(
        [
            _inverse_simpson(groups[found.indices], weights, int(groups.max()) + 1)
            for groups in groupings
        ]
    )


def lisi_of_nearest(points: Floats, groups: Ints, perplexity: int, queries: Ints) -> Floats:
    """Use as many exact neighbours as the perplexity, as R's scIntegrationMetrics does."""
    k = min(perplexity, len(points) - 1)
    parts = []
    for rows in blocks(len(queries), NEIGHBORS_AT_ONCE // k + 1):
        found = exact_nearest(points, k, points[queries[rows]], skip=queries[rows])
        pieces = [
            Neighbors(found.indices[cut], found.distances[cut])
            for cut in blocks(len(found.indices), CELLS_PER_BLOCK)
        ]
        parts += thread_map(lambda piece: lisi(piece, k, groups)[0], pieces)
    return np.concatenate(parts)


def lisi_by_path(graph: sparse.csr_array, perplexity: int, *groupings: Ints) -> Floats:
    """Use three times the perplexity's neighbours, by shortest path, as scib does."""
    edges = shortest_first(graph)
    parts = thread_map(
        lambda cells: lisi(nearest_by_path(edges, 3 * perplexity, cells), perplexity, *groupings),
        blocks(graph.shape[0], CELLS_PER_BLOCK),
        "Graph LISI",
    )
    return np.hstack(parts)


@kernel
def _inverse_simpson(groups: Ints, weights: Floats, n_groups: int) -> Floats:
    """Take the group and the weight of each cell's neighbours; no weight gives 1."""
    result, shares = np.ones(len(groups)), np.zeros(n_groups)
    for cell in range(len(groups)):
        for place, group in enumerate(groups[cell]):
            shares[group] += weights[cell, place]
        simpson = 0.0
        for group in groups[cell]:
            simpson += shares[group] * shares[group]
            shares[group] = 0
        if simpson > 0:
            result[cell] = 1 / simpson
    return result


@kernel
def _weights(distances: Floats, target_entropy: float) -> Floats:
    weights = np.zeros(distances.shape)
    for cell in range(len(distances)):
        gaps, row = distances[cell], weights[cell]
        if gaps[-1] == np.inf:
            continue
        beta, low, high = 1.0, 0.0, np.inf
        for _ in range(MOST_STEPS + 1):
            total = weighted = squared = 0.0
            for place in range(len(row)):
                # Measuring from the nearest changes no share, and nothing underflows.
                gap = gaps[place] - gaps[0]
                row[place] = np.exp(-beta * gap)
                total += row[place]
                weighted += row[place] * gap
                squared += row[place] * gap * gap
            excess = np.log(total) + beta * weighted / total - target_entropy
            if abs(excess) <= ENTROPY_TOLERANCE:
                break
            low, high = (beta, high) if excess > 0 else (low, beta)
            # Newton's step, or bisection if that leaves the bracket.
            step = beta + excess / (beta * (squared / total - (weighted / total) ** 2))
            if low < step < min(high, 4 * beta):
                beta = step
            else:
                beta = 2 * beta if high == np.inf else (low + high) / 2
        for place in range(len(row)):
            row[place] /= total
    return weights
