"""The guide tree: the order in which batches merge, and which side of a merge stays put."""

import numpy as np
from scipy.cluster import hierarchy

from scibflow.core.kernels.compiled import Floats, Ints

SMALLEST_SEED_BATCH = 100

# The batches of the reference, which stays as it is, and of the query, which is corrected.
Merge = tuple[list[int], list[int]]


def seed_batches(sizes: Ints, most: int) -> list[int]:
    """Choose the batches that merge along the tree; the others are corrected onto them."""
    largest = np.argsort(-sizes, kind="stable")[:most]
    large = largest[sizes[largest] >= SMALLEST_SEED_BATCH]
    return sorted((large if len(large) else largest).tolist())


def guide_tree(weights: Floats, sizes: Ints, seed: list[int], linkage: str) -> list[Merge]:
    """Order the seed's merges, from the summed anchor weight of each pair of batches."""
    if len(seed) < 2:
        return []
    similarity = (weights / np.minimum.outer(sizes, sizes))[np.ix_(seed, seed)]
    # Ward squares its distances, so negative ones are shifted up. No other linkage can tell.
    distances = max(1, similarity.max()) - similarity[np.triu_indices(len(seed), 1)]
    joins = hierarchy.linkage(distances, method=linkage)
    strength = weights[:, seed].sum(axis=1)
    nodes = [[batch] for batch in seed]
    merges = []
    for first, second in joins[:, :2].astype(int):
        reference, query = nodes[first], nodes[second]
        if strength[query].max() > strength[reference].max():
            reference, query = query, reference
        merges.append((reference, query))
        nodes.append(reference + query)
    return merges
