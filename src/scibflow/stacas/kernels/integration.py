"""STACAS from start to finish on arrays: anchors, guide tree, corrections and embedding."""

from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from scibflow.core.kernels.compiled import Bools, Floats, Ints
from scibflow.core.kernels.groups import members
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.threads import thread_map, with_progress
from scibflow.stacas.kernels.anchors import (
    Anchors,
    ReducedBatch,
    anchor_weights,
    filter_by_labels,
    find_anchors,
    reduce_batch,
)
from scibflow.stacas.kernels.correction import anchor_correction
from scibflow.stacas.kernels.embedding import embed
from scibflow.stacas.kernels.expression import CorrectedExpression, Correction
from scibflow.stacas.kernels.tree import Merge, guide_tree

# A merge's PCs only say which anchors are near a cell, so they need not be as exact.
MERGE_TOLERANCE = 0.01


@dataclass(frozen=True)
class StacasParameters:
    """The numerical settings of STACAS.

    Attributes
    ----------
    n_comps
        Dimensions of the anchor search and of the embedding.
    k_anchor
        Two cells are an anchor if each is among so many nearest of the other.
    k_score
        Neighbours among which an anchor's overlap is counted.
    k_weight
        Anchors that correct each cell.
    alpha
        Share of an anchor's weight that comes from its distance, against its overlap.
    anchor_coverage
        The quantile of the anchors' distances at which closeness is a half.
    correction_scale
        How steeply closeness falls with distance.
    label_confidence
        Probability of dropping an anchor between different known labels.
    linkage
        The linkage of the guide tree, by SciPy's name.
    """

    n_comps: int
    k_anchor: int
    k_score: int
    k_weight: int
    alpha: float
    anchor_coverage: float
    correction_scale: float
    label_confidence: float
    linkage: str


class IntegrationResult(NamedTuple):
    """The integrated data, and the anchors and merges that led to it.

    Attributes
    ----------
    embedding
        Cells x PCs of the corrected expression.
    corrected
        The corrected expression.
    anchors
        All anchors, including those that the labels dropped.
    weights
        Each anchor's weight.
    kept
        Whether the labels let each anchor stay.
    merges
        The guide tree's merges, and then one for each batch outside the seed.
    n_anchors
        How many anchors each merge used; with 0, it corrected nothing.
    """

    embedding: Floats
    corrected: CorrectedExpression
    anchors: Anchors
    weights: Floats
    kept: Bools
    merges: list[Merge]
    n_anchors: list[int]


class _DirectedAnchors(NamedTuple):
    """The kept anchors, each listed from both of its ends so that either side can be the query.

    Attributes
    ----------
    from_cell, to_cell
        The two ends, as rows of the whole matrix.
    from_batch, to_batch
        Their batches.
    weight
        The anchor's weight.
    """

    from_cell: Ints
    to_cell: Ints
    from_batch: Ints
    to_batch: Ints
    weight: Floats


def integrate(
    matrix: Matrix,
    *,
    batches: Ints,
    labels: Ints,
    seed: list[int],
    tree: list[Merge] | None,
    settings: StacasParameters,
    rng: np.random.Generator,
) -> IntegrationResult:
    """Merge the seed batches along a guide tree, and correct each other batch onto the result.

    Parameters
    ----------
    matrix
        Log-normalised cells x genes.
    batches, labels
        Each cell's batch and label, from 0; -1 is an unknown label.
    seed
        The batches of the guide tree.
    tree
        Their merges, or None to order them by their anchors.
    settings
        The numerical settings.
    rng
        Draws which anchors between different labels are dropped.
    """
    cells_by_batch = members(batches)
    n_batches = len(cells_by_batch)
    others = [batch for batch in range(n_batches) if batch not in seed]
    pairs = [*combinations(seed, 2), *product(seed, others)]
    anchors = _anchors_of_pairs(matrix, cells_by_batch, pairs, settings)
    weights = anchor_weights(
        anchors,
        alpha=settings.alpha,
        coverage=settings.anchor_coverage,
        correction_scale=settings.correction_scale,
    )
    kept = filter_by_labels(anchors, labels, settings.label_confidence, rng)
    directed = _in_both_directions(anchors, weights, kept, batches)

    if tree is None:
        pair_weights = np.zeros((n_batches, n_batches))
        np.add.at(pair_weights, (directed.from_batch, directed.to_batch), directed.weight)
        tree = guide_tree(pair_weights, np.bincount(batches), seed, settings.linkage)
    onto_seed = [Merge(reference=seed, query=[batch]) for batch in others]

    corrections: list[Correction] = []

    def correct(merge: Merge) -> tuple[int, Correction | None]:
        so_far = CorrectedExpression(matrix, corrections)
        return _correct_merge(merge, so_far, cells_by_batch, directed, settings)

    # The tree's merges build on each other. Those onto the seed do not, so they share a stage.
    stages = [[merge] for merge in tree] + [onto_seed]
    n_anchors = []
    for stage in with_progress(stages, "Merges"):
        progress = "Batches" if len(stage) > 1 else None
        for count, correction in thread_map(correct, stage, progress):
            n_anchors.append(count)
            if correction is not None:
                corrections.append(correction)

    corrected = CorrectedExpression(matrix, corrections)
    return IntegrationResult(
        embedding=embed(corrected, settings.n_comps),
        corrected=corrected,
        anchors=anchors,
        weights=weights,
        kept=kept,
        merges=tree + onto_seed,
        n_anchors=n_anchors,
    )


def _anchors_of_pairs(
    matrix: Matrix,
    cells_by_batch: list[Ints],
    pairs: list[tuple[int, int]],
    settings: StacasParameters,
) -> Anchors:
    """Reduce each batch once, and find the anchors of those pairs of batches."""

    def reduce(cells: Ints) -> ReducedBatch:
        return reduce_batch(matrix, cells, n_comps=settings.n_comps, k_score=settings.k_score)

    reduced = thread_map(reduce, cells_by_batch, progress="Batch spaces")
    reduced_pairs = [(reduced[a], reduced[b]) for a, b in pairs]
    return find_anchors(reduced_pairs, k_anchor=settings.k_anchor, k_score=settings.k_score)


def _in_both_directions(
    anchors: Anchors, weights: Floats, kept: Bools, batches: Ints
) -> _DirectedAnchors:
    """List the kept anchors from a to b, and then from b to a."""
    from_cell = np.concatenate([anchors.cell_a[kept], anchors.cell_b[kept]])
    to_cell = np.concatenate([anchors.cell_b[kept], anchors.cell_a[kept]])
    return _DirectedAnchors(
        from_cell=from_cell,
        to_cell=to_cell,
        from_batch=batches[from_cell],
        to_batch=batches[to_cell],
        weight=np.tile(weights[kept], 2),
    )


def _correct_merge(
    merge: Merge,
    expression: CorrectedExpression,
    cells_by_batch: list[Ints],
    anchors: _DirectedAnchors,
    settings: StacasParameters,
) -> tuple[int, Correction | None]:
    """Return the number of anchors between a merge's sides and, if any, the query's correction."""
    from_query = np.flatnonzero(np.isin(anchors.from_batch, merge.query))
    used = from_query[np.isin(anchors.to_batch[from_query], merge.reference)]
    if len(used) == 0:
        return 0, None

    def cells_of(batches: list[int]) -> Ints:
        return np.sort(np.concatenate([cells_by_batch[batch] for batch in batches]))

    query = cells_of(merge.query)
    both_sides = expression.rows(np.concatenate([query, cells_of(merge.reference)]))
    query_embedding = embed(both_sides, settings.n_comps, MERGE_TOLERANCE)[: len(query)]
    correction = anchor_correction(
        query,
        query_embedding,
        query_ends=anchors.from_cell[used],
        reference_ends=anchors.to_cell[used],
        anchor_weights=anchors.weight[used],
        k_weight=settings.k_weight,
    )
    return len(used), correction
