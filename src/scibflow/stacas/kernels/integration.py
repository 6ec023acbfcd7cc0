"""STACAS from a matrix to its embedding."""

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
    agree_with_labels,
    find_anchors,
    reduce_batch,
    weigh,
)
from scibflow.stacas.kernels.correction import Corrected, Step, correction_weights, embed
from scibflow.stacas.kernels.tree import Merge, guide_tree

# A merge's PCs only say which anchors are near a cell, so they need not be as exact.
MERGE_TOLERANCE = 0.01


@dataclass(frozen=True)
class StacasParameters:
    n_comps: int
    k_anchor: int
    k_score: int
    k_weight: int
    alpha: float
    anchor_coverage: float
    correction_scale: float
    label_confidence: float
    linkage: str


class Integration(NamedTuple):
    """`merges` are the tree's, and then one for each batch outside the seed."""

    embedding: Floats
    corrected: Corrected
    anchors: Anchors
    weight: Floats
    kept: Bools
    merges: list[Merge]
    n_anchors: list[int]


def integrate(
    matrix: Matrix,
    batches: Ints,
    labels: Ints,
    seed: list[int],
    tree: list[Merge] | None,
    settings: StacasParameters,
    rng: np.random.Generator,
) -> Integration:
    cells = members(batches)
    others = [batch for batch in range(len(cells)) if batch not in seed]
    anchors = _anchors(matrix, cells, [*combinations(seed, 2), *product(seed, others)], settings)
    weight = weigh(anchors, settings.alpha, settings.anchor_coverage, settings.correction_scale)
    kept = agree_with_labels(anchors, labels, settings.label_confidence, rng)
    # Every anchor from both of its ends, so that either side can be the query.
    start = np.concatenate([anchors.cell_a[kept], anchors.cell_b[kept]])
    end = np.concatenate([anchors.cell_b[kept], anchors.cell_a[kept]])
    link_weight = np.tile(weight[kept], 2)
    start_batch, end_batch = batches[start], batches[end]

    if tree is None:
        between = np.zeros((len(cells), len(cells)))
        np.add.at(between, (start_batch, end_batch), link_weight)
        tree = guide_tree(between, np.bincount(batches), seed, settings.linkage)
    steps: list[Step] = []

    def correct(merge: Merge) -> tuple[int, list[Step]]:
        links = np.flatnonzero(np.isin(start_batch, merge[1]))
        links = links[np.isin(end_batch[links], merge[0])]
        if not len(links):
            return 0, []
        reference, query = (np.sort(np.concatenate([cells[b] for b in side])) for side in merge)
        both = Corrected(matrix, steps).rows(np.concatenate([query, reference]))
        embedding = embed(both, settings.n_comps, MERGE_TOLERANCE)[: len(query)]
        in_query = np.searchsorted(query, start[links])
        anchored, partners, weights = correction_weights(
            embedding, in_query, end[links], link_weight[links], settings.k_weight
        )
        return len(links), [Step(query, np.concatenate([query[anchored], partners]), weights)]

    # The tree's merges build on each other; those onto the seed are independent.
    onto_seed = [(seed, [batch]) for batch in others]
    n_anchors = []
    for stage in with_progress([*([merge] for merge in tree), onto_seed], "Merges"):
        for count, step in thread_map(correct, stage, "Batches" if len(stage) > 1 else None):
            n_anchors.append(count)
            steps += step
    corrected = Corrected(matrix, steps)
    embedding = embed(corrected, settings.n_comps)
    return Integration(embedding, corrected, anchors, weight, kept, tree + onto_seed, n_anchors)


def _anchors(
    matrix: Matrix, cells: list[Ints], pairs: list[tuple[int, int]], settings: StacasParameters
) -> Anchors:
    reduced = thread_map(
        lambda rows: reduce_batch(matrix, rows, settings.n_comps, settings.k_score),
        cells,
        "Batch spaces",
    )
    batch_pairs = [(reduced[a], reduced[b]) for a, b in pairs]
    return find_anchors(batch_pairs, settings.k_anchor, settings.k_score)
