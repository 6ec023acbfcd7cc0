"""Batch correction metrics. All follow the scib package, but CiLISI (scIntegrationMetrics)."""

import numpy as np

from scibflow.kernels.compiled import Ints
from scibflow.kernels.metrics.graph import components, connectivities, subgraph
from scibflow.kernels.metrics.kbet import rejection_rate
from scibflow.kernels.metrics.regression import explained_by_groups, leading_components
from scibflow.metrics.case import Case, NotApplicable, applies
from scibflow.metrics.space import FEWEST_CELLS_TO_MIX, PATH_NEIGHBORS, Space


def pcr_batch(case: Case) -> float:
    before = case.before.batch_variance
    if not before:
        raise NotApplicable("batch explains no variance before integration")
    after = explained_by_groups(leading_components(case.embedding), case.batches)
    return max(0.0, (before - after) / before)


def asw_batch(case: Case) -> float:
    space = case.labelled
    mixed = [
        cells
        for cells, n_batches in zip(space.cells_by_label, space.batches_per_label, strict=True)
        if 1 < n_batches < len(cells)
    ]
    applies(mixed, "no label spans two batches")
    return np.mean([1 - np.abs(space.silhouettes.by_batch[cells]).mean() for cells in mixed])


def graph_ilisi(case: Case) -> float:
    space = case.all_cells
    applies(len(space.batches) > PATH_NEIGHBORS, f"it needs more than {PATH_NEIGHBORS} cells")
    return (np.median(space.graph_lisi(space.batches)) - 1) / space.batches.max()


def graph_connectivity(case: Case) -> float:
    space = case.labelled
    parts = [components(subgraph(space.graph, cells)) for cells in space.cells_by_label]
    return np.mean([np.bincount(part).max() / len(part) for part in parts])


def kbet(case: Case) -> float:
    space = case.labelled
    tested = [space.cells_by_label[label] for label in _mixable_labels(space)]
    graph = connectivities(space.neighbors)
    return 1 - np.mean([rejection_rate(subgraph(graph, c), space.batches[c]) for c in tested])


def cilisi(case: Case) -> float:
    _mixable_labels(case.labelled)
    return np.concatenate(case.labelled.batch_lisi_by_label).mean()


def cilisi_means(case: Case) -> float:
    _mixable_labels(case.labelled)
    return np.mean([lisi.mean() for lisi in case.labelled.batch_lisi_by_label])


def _mixable_labels(space: Space) -> Ints:
    reason = f"no label of at least {FEWEST_CELLS_TO_MIX} cells spans two batches"
    applies(len(space.mixable_labels), reason)
    return space.mixable_labels
