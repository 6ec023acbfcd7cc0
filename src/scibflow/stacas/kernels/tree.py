"""The guide tree: the order in which batches merge, and which side of a merge stays put."""

from typing import NamedTuple

import numpy as np
from scipy.cluster import hierarchy

from scibflow.core.kernels.compiled import Floats, Ints

SMALLEST_SEED_BATCH = 100


class Merge(NamedTuple):
    """One step of the integration, which joins two sets of batches.

    Attributes
    ----------
    reference
        The batches that stay as they are.
    query
        The batches that are corrected onto them.
    """

    reference: list[int]
    query: list[int]


def seed_batches(sizes: Ints, max_batches: int) -> list[int]:
    """Choose the largest batches to merge along the tree; the others are corrected onto them."""
    largest = np.argsort(-sizes, kind="stable")[:max_batches]
    large_enough = largest[sizes[largest] >= SMALLEST_SEED_BATCH]
    seed = large_enough if len(large_enough) > 0 else largest
    return sorted(seed.tolist())


def guide_tree(weights: Floats, sizes: Ints, seed: list[int], linkage: str) -> list[Merge]:
    """Order the merges of the `seed` batches, the most similar first.

    `weights` holds the summed anchor weight of each pair of batches, and `sizes` their cells. The
    reference of a merge is the side whose strongest batch has more weight to the seed.
    """
    if len(seed) < 2:
        return []
    # Similarity = summed anchor weight / cells in the smaller batch.
    similarity = (weights / np.minimum.outer(sizes, sizes))[np.ix_(seed, seed)]
    # Ward squares its distances, so negative ones are shifted up. No other linkage can tell.
    distances = max(1, similarity.max()) - similarity[np.triu_indices(len(seed), 1)]
    joins = hierarchy.linkage(distances, method=linkage)
    strength = weights[:, seed].sum(axis=1)

    # SciPy numbers the leaves first, and then each join in turn.
    nodes = [[batch] for batch in seed]
    merges = []
    for first, second in joins[:, :2].astype(int):
        reference, query = nodes[first], nodes[second]
        if strength[query].max() > strength[reference].max():
            reference, query = query, reference
        merges.append(Merge(reference, query))
        nodes.append(reference + query)
    return merges
