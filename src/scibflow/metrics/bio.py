"""Bio conservation metrics. Each follows the scib package unless it says otherwise."""

import numpy as np

from scibflow.core.kernels.compiled import Bools
from scibflow.core.kernels.groups import (
    adjusted_rand_index,
    best_f1,
    contingency,
    members,
    normalized_mutual_information,
)
from scibflow.metrics.inputs import MetricInput, NotApplicable, Score, applies
from scibflow.metrics.kernels.centroids import label_distances, usable_labels, weighted_correlations
from scibflow.metrics.kernels.lisi import lisi_of_nearest
from scibflow.metrics.kernels.regression import (
    explained_by_scores,
    explained_within,
    leading_components,
)
from scibflow.metrics.space import PERPLEXITY, CellSpace


def nmi(case: MetricInput) -> Score:
    return Score.of_table(
        normalized_mutual_information, case.with_several_labels.best_cluster_table
    )


def ari(case: MetricInput) -> Score:
    return Score.of_table(adjusted_rand_index, case.with_several_labels.best_cluster_table)


def balanced_ari(case: MetricInput) -> Score:
    """Maan et al. 2024, without their truncation to whole cells."""
    space = case.with_several_labels
    factors = space.label_sizes.mean() / space.label_sizes
    return Score.of_table(adjusted_rand_index, space.best_cluster_table * factors[:, None])


def asw_label(case: MetricInput) -> Score:
    space = case.with_several_labels
    return Score.mean_of((space.label_means(space.silhouettes.by_label) + 1) / 2, space.label_sizes)


def isolated_f1(case: MetricInput) -> Score:
    space = case.with_several_labels
    isolated = _isolated(space)
    by_label = np.max([best_f1(table) for table in space.cluster_tables], axis=0)
    return Score.mean_of(np.where(isolated, by_label, np.nan))._replace(by_label=by_label)


def isolated_asw(case: MetricInput) -> Score:
    space = case.with_several_labels
    isolated = _isolated(space)
    by_label = (space.label_means(space.silhouettes.by_label) + 1) / 2
    return Score.mean_of(np.where(isolated, by_label, np.nan))


def graph_clisi(case: MetricInput) -> Score:
    space = case.with_several_labels
    applies(len(space.labels) > 3 * PERPLEXITY, f"it needs more than {3 * PERPLEXITY} cells")
    per_cell = 1 - (space.graph_lisi[1] - 1) / space.labels.max()
    by_label = np.array([np.median(per_cell[cells]) for cells in space.cells_by_label])
    return Score.median_of(per_cell, space.labels)._replace(by_label=by_label)


def norm_clisi(case: MetricInput) -> Score:
    """Andreatta et al. 2024, as in scIntegrationMetrics."""
    space = case.with_several_labels
    perplexity = round(2 * np.mean(space.label_sizes / space.batches_per_label))
    found, queries = np.zeros(len(space.labels)), np.flatnonzero(space.sampled)
    found[queries] = lisi_of_nearest(space.embedding, space.labels, perplexity, queries)
    return Score.mean_of(1 - (space.label_means(found) - 1) / space.labels.max(), space.label_sizes)


def cell_cycle(case: MetricInput) -> Score:
    scores, variances = case.before.cell_cycle_scores, case.before.cell_cycle_variance
    if scores is None or variances is None:
        raise NotApplicable("the data has too few human or mouse cell-cycle genes")
    kept = []
    for cells, before in zip(members(case.batches), variances, strict=True):
        if before > 0:
            after = explained_by_scores(leading_components(case.output[cells]), scores[cells])
            kept.append(max(0.0, 1 - abs(after - before) / before))
    applies(kept, "the cell cycle explains no variance in any batch")
    return Score(float(np.mean(kept)))


def hvg_overlap(case: MetricInput) -> Score:
    before, after = case.before.variable_genes, case.variable_genes
    if before is None or after is None:
        raise NotApplicable("the output is not expression")
    sizes = before.sum(axis=1)
    applies(sizes.any(), "no batch has variable genes")
    return Score(np.mean((before & after).sum(axis=1)[sizes > 0] / sizes[sizes > 0]))


def trajectory(case: MetricInput) -> Score:
    if case.pseudotime is None:
        raise NotApplicable("there is no pseudotime column")
    from scibflow.metrics.trajectory import conservation  # scanpy is slow to import

    return Score(conservation(case.all_cells, case.pseudotime[case.order]))


def scgraph(case: MetricInput) -> Score:
    """Wang, Leskovec and Regev 2025: the weighted correlation of scgraph-eval."""
    ids, consensus = case.with_several_labels.label_ids, case.before.label_distances
    assert consensus is not None
    found = label_distances(case.output, case.labels, usable_labels(case.labels))
    by_label = weighted_correlations(found, consensus)[ids]
    applies(np.isfinite(by_label).any(), "it needs three labels of 10 cells, in batches of 100")
    return Score.mean_of(by_label)


def label_purity(case: MetricInput) -> Score:
    """Ours. Each batch counts alike within a label, so that a few lost cells of one batch show."""
    space = case.with_several_labels
    sizes = contingency(space.labels, space.batches)
    groups = space.labels * sizes.shape[1] + space.batches
    means = np.bincount(groups, space.purity, sizes.size).reshape(sizes.shape) / sizes.clip(1)
    by_label = np.where(space.label_sizes > 1, means.sum(axis=1) / space.batches_per_label, np.nan)
    applies(np.isfinite(by_label).any(), "no label has two cells")
    return Score.mean_of(by_label)


def condition_kept(case: MetricInput) -> Score:
    """Ours. The variance that the condition explains within each label, as a share of before."""
    before = case.before.condition_variance
    if before is None or case.conditions is None:
        raise NotApplicable("there is no condition column")
    applies(np.isfinite(before).any(), "the condition shows in no cell type before integration")
    after = explained_within(leading_components(case.output), case.conditions, case.labels)
    kept = (np.nan_to_num(after) / before).clip(0, 1)
    if not len(case.labelled_cells):
        return Score(kept.item())
    return Score.mean_of(kept[case.labelled.label_ids])


def _isolated(space: CellSpace) -> Bools:
    fewest = space.batches_per_label.min()
    applies(fewest <= space.batches.max(), "every label is in every batch")
    return space.batches_per_label == fewest
