"""Batch correction metrics. Each follows the scib package unless it says otherwise."""

import numpy as np

from scibflow.core.kernels.compiled import Bools
from scibflow.metrics.inputs import MetricInput, NotApplicable, Score, applies
from scibflow.metrics.kernels.graph import components, subgraph
from scibflow.metrics.kernels.kbet import rejection_rate
from scibflow.metrics.kernels.lisi import lisi
from scibflow.metrics.kernels.regression import explained_by_groups, leading_components
from scibflow.metrics.kernels.silhouette import cosine_silhouettes
from scibflow.metrics.space import FEWEST_CELLS_TO_MIX, PERPLEXITY, CellSpace


def pcr_batch(case: MetricInput) -> Score:
    before = case.before.batch_variance
    if not before:
        raise NotApplicable("batch explains no variance before integration")
    after = explained_by_groups(leading_components(case.output), case.batches)
    return Score(max(0.0, (before - after) / before))


def asw_batch(case: MetricInput) -> Score:
    space = case.labelled
    mixed = _with_a_silhouette(space)
    return Score.mean_of(
        np.where(mixed, 1 - space.label_means(abs(space.silhouettes.by_batch)), np.nan)
    )


def bras(case: MetricInput) -> Score:
    """Rautenstrauch and Ohler 2025, as in scib-metrics."""
    space = case.labelled
    by_label = np.full(len(space.label_sizes), np.nan)
    for label in np.flatnonzero(_with_a_silhouette(space)):
        cells = space.cells_by_label[label]
        by_label[label] = (
            1 - abs(cosine_silhouettes(space.embedding[cells], space.batches[cells])).mean()
        )
    return Score.mean_of(by_label)


def graph_ilisi(case: MetricInput) -> Score:
    space = case.all_cells
    applies(len(space.batches) > 3 * PERPLEXITY, f"it needs more than {3 * PERPLEXITY} cells")
    return Score.median_of((space.graph_lisi[0] - 1) / space.batches.max(), case.labels[case.order])


def graph_connectivity(case: MetricInput) -> Score:
    space = case.labelled
    parts = [components(subgraph(space.graph, cells)) for cells in space.cells_by_label]
    return Score.mean_of(np.array([np.bincount(part).max() / len(part) for part in parts]))


def kbet(case: MetricInput) -> Score:
    space = _mixable(case)
    by_label = np.full(len(space.mixable), np.nan)
    for label in np.flatnonzero(space.mixable):
        cells = space.cells_by_label[label]
        rate = rejection_rate(space.kbet_graph(cells), space.batches[cells], space.sampled[cells])
        by_label[label] = 1 - rate
    return Score.mean_of(by_label)


def cilisi(case: MetricInput) -> Score:
    """Andreatta et al. 2024, as in scIntegrationMetrics; so are the next two."""
    space = _mixable(case)
    return Score.mean_of(space.cilisi_by_label, space.label_sizes)


def cilisi_means(case: MetricInput) -> Score:
    return Score.mean_of(_mixable(case).cilisi_by_label)


def norm_ilisi(case: MetricInput) -> Score:
    space = case.all_cells
    found = space.neighbors.first(PERPLEXITY)
    return Score(
        (lisi(found, found.indices.shape[1], space.batches).mean() - 1) / space.batches.max()
    )


def _with_a_silhouette(space: CellSpace) -> Bools:
    mixed = (space.batches_per_label > 1) & (space.batches_per_label < space.label_sizes)
    applies(mixed.any(), "no label spans two batches")
    return mixed


def _mixable(case: MetricInput) -> CellSpace:
    reason = f"no label of at least {FEWEST_CELLS_TO_MIX} cells spans two batches"
    applies(case.labelled.mixable.any(), reason)
    return case.labelled
