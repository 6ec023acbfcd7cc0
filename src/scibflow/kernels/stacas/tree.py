"""The guide tree: the order in which batches merge, and which side of a merge stays put."""

import numpy as np
from scipy.cluster import hierarchy

from scibflow.kernels.compiled import Floats, Ints

# The batches of the reference, which stays as it is, and of the query, which is corrected.
Merge = tuple[list[int], list[int]]


def guide_tree(weights: Floats, sizes: Ints, linkage: str) -> list[Merge]:
    """Order the merges, from the summed anchor weight of each pair of batches."""
    if len(sizes) < 2:
        return []
    similarity = weights / np.minimum.outer(sizes, sizes)
    joins = hierarchy.linkage(1 - similarity[np.triu_indices(len(sizes), 1)], method=linkage)
    strength = weights.sum(axis=1)
    nodes = [[batch] for batch in range(len(sizes))]
    merges = []
    for first, second in joins[:, :2].astype(int):
        reference, query = nodes[first], nodes[second]
        if strength[query].max() > strength[reference].max():
            reference, query = query, reference
        merges.append((reference, query))
        nodes.append(reference + query)
    return merges
