"""The local inverse Simpson index: how many groups a cell's neighbourhood holds."""

import numpy as np

from scibflow.kernels.compiled import Floats, Ints, kernel
from scibflow.kernels.threads import blocks, thread_map

CELLS_PER_BLOCK = 1024
ENTROPY_TOLERANCE = 1e-5
MOST_BISECTIONS = 50


def perplexity_weights(distances: Floats, perplexity: float) -> Floats:
    """Weigh each row by exp(-beta d), summing to 1; a row with an infinite distance is all 0."""
    return np.concatenate(
        thread_map(
            lambda rows: _weights(distances[rows].astype(float), np.log(perplexity)),
            blocks(len(distances), CELLS_PER_BLOCK),
        )
    )


@kernel
def inverse_simpson(groups: Ints, weights: Floats, n_groups: int) -> Floats:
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
        for _ in range(MOST_BISECTIONS + 1):
            total, weighted = 0.0, 0.0
            for place in range(len(row)):
                # Measuring from the nearest changes no share, and nothing underflows.
                row[place] = np.exp(-beta * (gaps[place] - gaps[0]))
                total += row[place]
                weighted += row[place] * (gaps[place] - gaps[0])
            excess = np.log(total) + beta * weighted / total - target_entropy
            if abs(excess) <= ENTROPY_TOLERANCE:
                break
            low, high = (beta, high) if excess > 0 else (low, beta)
            beta = 2 * beta if high == np.inf else (low + high) / 2
        for place in range(len(row)):
            row[place] /= total
    return weights
