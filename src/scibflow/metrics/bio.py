"""Bio conservation metrics, as the scib package defines them."""

import numpy as np

from scibflow.kernels.compiled import Ints
from scibflow.kernels.groups import (
    adjusted_rand_index,
    best_f1,
    members,
    normalized_mutual_information,
)
from scibflow.kernels.metrics.regression import explained_by_scores, leading_components
from scibflow.metrics.case import Case, NotApplicable, applies
from scibflow.metrics.space import PATH_NEIGHBORS, Space


def nmi(case: Case) -> float:
    return normalized_mutual_information(case.with_several_labels.best_cluster_table)


def ari(case: Case) -> float:
    return adjusted_rand_index(case.with_several_labels.best_cluster_table)


def asw_label(case: Case) -> float:
    return (case.with_several_labels.silhouettes.by_label.mean() + 1) / 2


def isolated_f1(case: Case) -> float:
    space = case.with_several_labels
    isolated = _isolated_labels(space)
    return np.max([best_f1(table) for table in space.cluster_tables], axis=0)[isolated].mean()


def isolated_asw(case: Case) -> float:
    space = case.with_several_labels
    groups = [space.cells_by_label[label] for label in _isolated_labels(space)]
    return (np.mean([space.silhouettes.by_label[cells].mean() for cells in groups]) + 1) / 2


def graph_clisi(case: Case) -> float:
    space = case.with_several_labels
    applies(len(space.labels) > PATH_NEIGHBORS, f"it needs more than {PATH_NEIGHBORS} cells")
    n_labels = space.labels.max() + 1
    return (n_labels - np.median(space.graph_lisi(space.labels))) / (n_labels - 1)


def cell_cycle(case: Case) -> float:
    scores, variances = case.before.cell_cycle_scores, case.before.cell_cycle_variance
    if scores is None or variances is None:
        raise NotApplicable("the data has too few human or mouse cell-cycle genes")
    kept = []
    for cells, before in zip(members(case.batches), variances, strict=True):
        if before > 0:
            after = explained_by_scores(leading_components(case.embedding[cells]), scores[cells])
            kept.append(max(0.0, 1 - abs(after - before) / before))
    applies(kept, "the cell cycle explains no variance in any batch")
    return float(np.mean(kept))


def hvg_overlap(case: Case) -> float:
    before, after = case.before.variable_genes, case.variable_genes
    if before is None or after is None:
        raise NotApplicable("the output is not expression")
    sizes = before.sum(axis=1)
    applies(sizes.any(), "no batch has variable genes")
    return np.mean((before & after).sum(axis=1)[sizes > 0] / sizes[sizes > 0])


def trajectory(case: Case) -> float:
    if case.pseudotime is None:
        raise NotApplicable("there is no pseudotime column")
    from scibflow.metrics.trajectory import conservation  # scanpy is slow to import

    return conservation(case.all_cells, case.pseudotime[case.order])


def _isolated_labels(space: Space) -> Ints:
    fewest = space.batches_per_label.min()
    applies(fewest <= space.batches.max(), "every label is in every batch")
    return np.flatnonzero(space.batches_per_label == fewest)
