"""STACAS from a matrix to its embedding."""

from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from scibflow.kernels.compiled import Bools, Floats, Ints
from scibflow.kernels.groups import members
from scibflow.kernels.matrix import Matrix
from scibflow.kernels.stacas.anchors import (
    Anchors,
    agree_with_labels,
    find_anchors,
    reduce_batch,
    weigh,
)
from scibflow.kernels.stacas.correction import Corrected, Step, correction_weights, embed
from scibflow.kernels.stacas.tree import Merge, guide_tree
from scibflow.kernels.threads import thread_map

SMALLEST_SEED_BATCH = 100


@dataclass(frozen=True)
class Settings:
    n_comps: int
    k_anchor: int
    k_score: int
    k_weight: int
    alpha: float
    anchor_coverage: float
    correction_scale: float
    label_confidence: float
    linkage: str
    max_seed_batches: int


class Integration(NamedTuple):
    embedding: Floats
    anchors: Anchors
    weight: Floats
    kept: Bools
    uncorrected: list[int]


def integrate(
    matrix: Matrix, batches: Ints, labels: Ints, settings: Settings, rng: np.random.Generator
) -> Integration:
    cells = members(batches)
    sizes = np.bincount(batches)
    seed = _seed_batches(sizes, settings.max_seed_batches)
    others = [batch for batch in range(len(sizes)) if batch not in seed]

    anchors = _anchors(matrix, cells, [*combinations(seed, 2), *product(seed, others)], settings)
    weight = weigh(anchors, settings.alpha, settings.anchor_coverage, settings.correction_scale)
    kept = agree_with_labels(anchors, labels, settings.label_confidence, rng)
    # Every anchor from both of its ends, so that either side can be the query.
    start = np.concatenate([anchors.cell_a[kept], anchors.cell_b[kept]])
    end = np.concatenate([anchors.cell_b[kept], anchors.cell_a[kept]])
    link_weight = np.tile(weight[kept], 2)
    start_batch, end_batch = batches[start], batches[end]

    between = np.zeros((len(sizes), len(sizes)))
    np.add.at(between, (start_batch, end_batch), link_weight)
    tree = guide_tree(between[np.ix_(seed, seed)], sizes[seed], settings.linkage)
    steps: list[Step] = []
    uncorrected: list[int] = []

    def correct(merge: Merge) -> Step | None:
        links = np.flatnonzero(np.isin(start_batch, merge[1]) & np.isin(end_batch, merge[0]))
        if not len(links):
            uncorrected.extend(merge[1])
            return None
        reference, query = (np.sort(np.concatenate([cells[b] for b in side])) for side in merge)
        both = Corrected(matrix, steps).rows(np.concatenate([query, reference]))
        embedding = embed(both, settings.n_comps)[: len(query)]
        in_query = np.searchsorted(query, start[links])
        anchored, partners, weights = correction_weights(
            embedding, in_query, end[links], link_weight[links], settings.k_weight
        )
        return Step(query, np.concatenate([query[anchored], partners]), weights)

    for reference, query in tree:
        if step := correct(([seed[i] for i in reference], [seed[i] for i in query])):
            steps.append(step)
    steps += filter(None, thread_map(correct, [(seed, [batch]) for batch in others]))
    embedding = embed(Corrected(matrix, steps), settings.n_comps)
    return Integration(embedding, anchors, weight, kept, sorted(set(uncorrected)))


def _seed_batches(sizes: Ints, most: int) -> list[int]:
    """Choose the batches that merge along the tree; the others are corrected onto them."""
    largest = np.argsort(-sizes, kind="stable")[:most]
    large = largest[sizes[largest] >= SMALLEST_SEED_BATCH]
    return sorted((large if len(large) else largest).tolist())


def _anchors(
    matrix: Matrix, cells: list[Ints], pairs: list[tuple[int, int]], settings: Settings
) -> Anchors:
    reduced = thread_map(
        lambda rows: reduce_batch(matrix, rows, settings.n_comps, settings.k_score), cells
    )
    batch_pairs = [(reduced[a], reduced[b]) for a, b in pairs]
    return find_anchors(batch_pairs, settings.k_anchor, settings.k_score)
