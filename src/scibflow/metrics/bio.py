"""Bio conservation metrics. Each follows the scib package unless it says otherwise.

The best clustering is the one, of Leiden's at ten resolutions, with the highest NMI against the
labels. Label codes count from 0, so `labels.max()` is one less than the number of labels.
"""

import numpy as np

from scibflow.core.kernels.compiled import Bools
from scibflow.core.kernels.groups import (
    adjusted_rand_index,
    contingency,
    members,
    normalized_mutual_information,
)
from scibflow.metrics.catalog import NO_LABEL_IN_TWO_BATCHES
from scibflow.metrics.inputs import MetricInput, NotApplicable, Score, applies
from scibflow.metrics.kernels.centroids import label_distances, usable_labels, weighted_correlations
from scibflow.metrics.kernels.lisi import lisi_of_nearest
from scibflow.metrics.kernels.regression import (
    explained_by_scores,
    explained_within,
    leading_components,
)
from scibflow.metrics.kernels.transfer import called_from_other_batches
from scibflow.metrics.space import PERPLEXITY, CellSpace


def nmi(inputs: MetricInput) -> Score:
    """Measure the normalised mutual information of the labels and the best clustering."""
    table = inputs.with_several_labels.best_cluster_table
    return Score.of_table(normalized_mutual_information, table)


def ari(inputs: MetricInput) -> Score:
    """Measure the adjusted Rand index of the labels and the best clustering."""
    return Score.of_table(adjusted_rand_index, inputs.with_several_labels.best_cluster_table)


def balanced_ari(inputs: MetricInput) -> Score:
    """Measure the adjusted Rand index as if every label had the same number of cells.

    From Maan et al. 2024, without their truncation to whole cells.
    """
    space = inputs.with_several_labels
    factors = space.label_sizes.mean() / space.label_sizes
    return Score.of_table(adjusted_rand_index, space.best_cluster_table * factors[:, None])


def asw_label(inputs: MetricInput) -> Score:
    """Measure how compact and distant the labels are: (mean silhouette + 1) / 2."""
    space = inputs.with_several_labels
    return Score.mean_of(space.silhouette_by_label, weights=space.label_sizes)


def isolated_f1(inputs: MetricInput) -> Score:
    """Measure how well one cluster, at any resolution, matches each label in the fewest batches."""
    space = inputs.with_several_labels
    isolated = _isolated(space)
    by_label = space.best_f1_by_label
    return Score.mean_of(np.where(isolated, by_label, np.nan))._replace(by_label=by_label)


def isolated_asw(inputs: MetricInput) -> Score:
    """Measure the silhouette of the labels that are in the fewest batches, scaled to 0-1."""
    space = inputs.with_several_labels
    isolated = _isolated(space)
    return Score.mean_of(np.where(isolated, space.silhouette_by_label, np.nan))


def graph_clisi(inputs: MetricInput) -> Score:
    """Measure how few labels the median cell has among its nearest by path through the graph."""
    space = inputs.with_several_labels
    applies(len(space.labels) > 3 * PERPLEXITY, f"it needs more than {3 * PERPLEXITY} cells")
    _, of_labels = space.graph_lisi
    per_cell = 1 - (of_labels - 1) / space.labels.max()
    by_label = np.array([np.median(per_cell[cells]) for cells in space.cells_by_label])
    return Score.median_of(per_cell, space.labels)._replace(by_label=by_label)


def norm_clisi(inputs: MetricInput) -> Score:
    """Measure how few labels a cell has among about twice a label's size of neighbours.

    From Andreatta et al. 2024, as in scIntegrationMetrics.
    """
    space = inputs.with_several_labels
    perplexity = round(2 * np.mean(space.label_sizes / space.batches_per_label))
    queries = np.flatnonzero(space.sampled)
    per_cell = np.zeros(len(space.labels))
    per_cell[queries] = lisi_of_nearest(space.embedding, space.labels, perplexity, queries)
    by_label = 1 - (space.label_means(per_cell) - 1) / space.labels.max()
    return Score.mean_of(by_label, weights=space.label_sizes)


def cell_cycle(inputs: MetricInput) -> Score:
    """Measure whether S and G2/M scores explain as much of each batch's variance as before."""
    scores = inputs.before.cell_cycle_scores
    variances = inputs.before.cell_cycle_variance
    if scores is None or variances is None:
        raise NotApplicable("the data has too few human or mouse cell-cycle genes")
    kept = []
    for cells, before in zip(members(inputs.batches), variances, strict=True):
        if before > 0:
            after = explained_by_scores(leading_components(inputs.output[cells]), scores[cells])
            kept.append(max(0.0, 1 - abs(after - before) / before))
    applies(kept, "the cell cycle explains no variance in any batch")
    return Score(float(np.mean(kept)))


def hvg_overlap(inputs: MetricInput) -> Score:
    """Measure the share of each batch's most variable genes that are still so after integration."""
    before, after = inputs.before.variable_genes, inputs.variable_genes
    if before is None or after is None:
        raise NotApplicable("the output is not expression")
    sizes = before.sum(axis=1)
    applies(sizes.any(), "no batch has variable genes")
    return Score(np.mean((before & after).sum(axis=1)[sizes > 0] / sizes[sizes > 0]))


def trajectory(inputs: MetricInput, may_start: Bools | None = None) -> Score:
    """Measure how well diffusion pseudotime on the graph agrees with the user's pseudotime."""
    if inputs.pseudotime is None:
        raise NotApplicable("there is no pseudotime column")
    from scibflow.metrics.trajectory import conservation  # scanpy is slow to import

    if may_start is None:
        may_start = np.ones(len(inputs.order), bool)
    return Score(conservation(inputs.all_cells, inputs.pseudotime[inputs.order], may_start))


def scgraph(inputs: MetricInput) -> Score:
    """Measure whether the distances between labels are like those within each unintegrated batch.

    From Wang, Leskovec and Regev 2025: the weighted correlation of scgraph-eval.
    """
    label_ids = inputs.with_several_labels.label_ids
    consensus = inputs.before.label_distances
    assert consensus is not None
    found = label_distances(inputs.output, inputs.labels, usable_labels(inputs.labels))
    by_label = weighted_correlations(found, consensus)[label_ids]
    applies(np.isfinite(by_label).any(), "it needs three labels of 10 cells, in batches of 100")
    return Score.mean_of(by_label)


def label_purity(inputs: MetricInput) -> Score:
    """Measure the share of a cell's neighbours that have its label. This metric is our own.

    Each batch counts alike within a label, so that a few lost cells of one batch show.
    """
    space = inputs.with_several_labels
    sizes = contingency(space.labels, space.batches)
    groups = space.labels * sizes.shape[1] + space.batches  # each cell's place in `sizes`
    means = np.bincount(groups, space.purity, sizes.size).reshape(sizes.shape) / sizes.clip(1)
    by_label = np.where(space.label_sizes > 1, means.sum(axis=1) / space.batches_per_label, np.nan)
    applies(np.isfinite(by_label).any(), "no label has two cells")
    return Score.mean_of(by_label)


def label_transfer(inputs: MetricInput) -> Score:
    """Measure how often a cell's nearest cells in the other batches vote for its own label.

    This metric is our own. Each label counts alike, but for those that only one batch has.
    """
    space = inputs.with_several_labels
    shared = space.batches_per_label > 1
    applies(shared.any(), NO_LABEL_IN_TWO_BATCHES)
    queries = np.flatnonzero(space.sampled)
    called = called_from_other_batches(space.embedding, space.labels, space.batches, queries)
    right = np.zeros(len(space.labels))
    right[queries] = called == space.labels[queries]
    return Score.mean_of(np.where(shared, space.label_means(right), np.nan))


def condition_kept(inputs: MetricInput) -> Score:
    """Measure the variance that the condition explains within each label, as a share of before.

    This metric is our own. On data without labels, all cells count as one label.
    """
    before = inputs.before.condition_variance
    if before is None or inputs.conditions is None:
        raise NotApplicable("there is no condition column")
    applies(np.isfinite(before).any(), "the condition shows in no cell type before integration")
    after = explained_within(leading_components(inputs.output), inputs.conditions, inputs.labels)
    kept = (np.nan_to_num(after) / before).clip(0, 1)
    if not len(inputs.labelled_cells):
        return Score(kept.item())
    return Score.mean_of(kept[inputs.labelled.label_ids])


def _isolated(space: CellSpace) -> Bools:
    """Mark the isolated labels: those in the fewest batches, unless that is all of them."""
    fewest = space.batches_per_label.min()
    applies(fewest <= space.batches.max(), "every label is in every batch")
    return space.batches_per_label == fewest
