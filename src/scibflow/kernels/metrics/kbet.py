"""kBET within one label: do diffusion neighbourhoods hold its batches in their true shares?"""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import chdtri

from scibflow.kernels.compiled import Floats, Ints, kernel
from scibflow.kernels.groups import contingency, renumber
from scibflow.kernels.metrics.graph import components, edge_arrays, subgraph
from scibflow.kernels.threads import blocks, thread_map

SIGNIFICANCE = 0.05
FEWEST_POWERS, MOST_POWERS = 3, 25
TESTED_SHARE = 0.75
# Walks from this many cells advance together, one to a vector lane.
LANES = 32


def rejection_rate(graph: sparse.csr_array, batches: Ints) -> float:
    """Return the share of cells whose neighbourhood fails the chi-square test."""
    batches = renumber(batches)
    shares = np.bincount(batches) / len(batches)
    k = int(np.clip(len(batches) // (4 * len(shares)), 10, 70))

    component = components(graph)
    if component.any():
        cells = np.flatnonzero(np.bincount(component)[component] >= 3 * k)
        if len(cells) < TESTED_SHARE * len(batches):
            return 1.0
        graph, batches = subgraph(graph, cells), batches[cells]
    neighbors = diffusion_neighbors(graph, k)
    if neighbors is None:
        return 1.0

    tested = np.column_stack([batches[neighbors[:, :-1]], batches])
    rows = np.repeat(np.arange(len(tested)), k)
    observed = contingency(rows, tested.ravel(), (len(tested), len(shares)))
    statistic = ((observed - k * shares) ** 2 / (k * shares)).sum(axis=1)
    return float(np.mean(statistic > chdtri(len(shares) - 1, SIGNIFICANCE)))


def diffusion_neighbors(graph: sparse.csr_array, k: int) -> Ints | None:
    """Return each cell's `k` top others in T + T^2 + ..., or None if some cell has too few."""
    indptr, indices, weights = edge_arrays(graph)
    degrees = np.repeat(graph.sum(axis=1, dtype=float), np.diff(graph.indptr))
    steps = (weights / degrees).astype(np.float32)
    found = np.empty((graph.shape[0], k), np.int64)

    def walk(powers: int, rows: slice) -> bool:
        return _diffuse(indptr, indices, steps, powers, rows.start, found[rows])

    for powers in range(FEWEST_POWERS, MOST_POWERS + 1):
        if all(thread_map(partial(walk, powers), blocks(len(found), LANES))):
            return found
    return None


@kernel
def _diffuse(
    indptr: Ints, indices: Ints, steps: Floats, powers: int, first: int, found: Ints
) -> bool:
    n_cells, (width, k) = len(indptr) - 1, found.shape
    here, summed = np.zeros((n_cells, width), np.float32), np.zeros((n_cells, width), np.float32)
    for lane in range(width):
        here[first + lane, lane] = 1
    for _ in range(powers):
        after = np.zeros((n_cells, width), np.float32)
        for cell in range(n_cells):
            mass, total = here[cell], np.float32(0)
            for lane in range(width):
                total += mass[lane]
            if total > 0:
                for edge in range(indptr[cell], indptr[cell + 1]):
                    step, target = steps[edge], after[indices[edge]]
                    for lane in range(width):
                        target[lane] += step * mass[lane]
        here = after
        for cell in range(n_cells):
            for lane in range(width):
                summed[cell, lane] += here[cell, lane]

    for lane in range(width):
        largest, summed[first + lane, lane] = np.zeros(k, np.float32), 0
        for cell in range(n_cells):
            value = summed[cell, lane]
            if value > largest[k - 1]:
                place = k - 1
                while place > 0 and largest[place - 1] < value:
                    largest[place], found[lane, place] = largest[place - 1], found[lane, place - 1]
                    place -= 1
                largest[place], found[lane, place] = value, cell
        if largest[k - 1] == 0:
            return False
    return True
