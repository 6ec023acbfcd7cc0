"""Cells in an embedding, and the work that several metrics share, each piece done once."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from scibflow.kernels.compiled import Floats, Ints
from scibflow.kernels.groups import contingency, members, normalized_mutual_information
from scibflow.kernels.metrics.graph import connectivities, nearest_by_path
from scibflow.kernels.metrics.lisi import inverse_simpson, perplexity_weights
from scibflow.kernels.metrics.silhouette import Silhouettes, silhouettes
from scibflow.kernels.neighbors import Neighbors, nearest

# As in scanpy, a cell counts among its own neighbours.
GRAPH_NEIGHBORS, KBET_NEIGHBORS = 15, 50
PERPLEXITY = 30
PATH_NEIGHBORS = 3 * PERPLEXITY
FEWEST_CELLS_TO_MIX = 10


@dataclass
class Space:
    embedding: Floats
    batches: Ints
    labels: Ints
    seed: int

    @cached_property
    def neighbors(self) -> Neighbors:
        return nearest(self.embedding, KBET_NEIGHBORS - 1)

    @cached_property
    def graph(self) -> sparse.csr_array:
        return connectivities(self.neighbors.first(GRAPH_NEIGHBORS - 1))

    @cached_property
    def silhouettes(self) -> Silhouettes:
        return silhouettes(self.embedding, self.labels, self.batches)

    @cached_property
    def cluster_tables(self) -> list[Ints]:
        """Labels x clusters, at each resolution."""
        from scibflow.kernels.metrics.clustering import leiden_sweep  # igraph is slow to import

        return [contingency(self.labels, found) for found in leiden_sweep(self.graph, self.seed)]

    @cached_property
    def best_cluster_table(self) -> Ints:
        return max(self.cluster_tables, key=normalized_mutual_information)

    @cached_property
    def cells_by_label(self) -> list[Ints]:
        return members(self.labels)

    @cached_property
    def batches_per_label(self) -> Ints:
        return (contingency(self.labels, self.batches) > 0).sum(axis=1)

    @cached_property
    def mixable_labels(self) -> Ints:
        large = np.bincount(self.labels) >= FEWEST_CELLS_TO_MIX
        return np.flatnonzero(large & (self.batches_per_label > 1))

    @cached_property
    def batch_lisi_by_label(self) -> list[Floats]:
        """For each mixable label, its cells' LISI of batches among themselves, from 0 to 1."""
        result = []
        for label in self.mixable_labels:
            cells = self.cells_by_label[label]
            found = nearest(self.embedding[cells], PERPLEXITY)
            weights = perplexity_weights(found.distances, found.indices.shape[1])
            lisi = _lisi(self.batches[cells], found.indices, weights)
            result.append((lisi - 1) / (self.batches_per_label[label] - 1))
        return result

    def graph_lisi(self, groups: Ints) -> Floats:
        return _lisi(groups, *self._path_neighborhoods)

    @cached_property
    def _path_neighborhoods(self) -> tuple[Ints, Floats]:
        found = nearest_by_path(self.graph, PATH_NEIGHBORS)
        return found.indices, perplexity_weights(found.distances, PERPLEXITY)


def _lisi(groups: Ints, neighbors: Ints, weights: Floats) -> Floats:
    return inverse_simpson(groups[neighbors], weights, int(groups.max()) + 1)
