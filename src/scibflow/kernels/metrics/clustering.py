"""Leiden clusterings of a graph, at scIB's ten resolutions."""

import random

import igraph
import numpy as np
from scipy import sparse

from scibflow.kernels.compiled import Ints

RESOLUTIONS = np.arange(1, 11) / 5


def leiden_sweep(graph: sparse.csr_array, seed: int) -> list[Ints]:
    edges = sparse.triu(graph, format="coo")
    network = igraph.Graph(graph.shape[0], zip(edges.row.tolist(), edges.col.tolist(), strict=True))
    weights = edges.data.tolist()
    igraph.set_random_number_generator(random.Random(seed))
    try:
        return [
            np.array(network.community_leiden("modularity", weights, resolution).membership)
            for resolution in RESOLUTIONS
        ]
    finally:
        igraph.set_random_number_generator(random)
