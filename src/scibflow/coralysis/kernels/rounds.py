"""One divisive run: rounds of 2, 4, 8... clusters, each refined until it predicts itself."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scibflow.coralysis.kernels.logistic.classifier import Classifier, Problem
from scibflow.coralysis.kernels.sampling import balanced_sample, neighbour_sample, split_at_medians
from scibflow.core.kernels.compiled import Floats, Ints
from scibflow.core.kernels.groups import adjusted_rand_index, contingency

MOST_ATTEMPTS = 10
FEWEST_FREE_CLUSTERS = 4


@dataclass(frozen=True)
class Schedule:
    n_clusters: int
    sample_fraction: float
    neighbor_fraction: float
    n_neighbors: int | None
    max_retries: int
    max_epochs: int
    ari_cutoff: float
    free_k: bool
    split: str


class Round(NamedTuple):
    """`weights` has a row per cluster, its intercept last; `settled` is false for a best effort."""

    weights: Floats
    score: float
    attempts: int
    settled: bool


class _Projection(NamedTuple):
    weights: Floats
    clusters: Ints
    confidence: Floats
    n_clusters: int


def divisive_run(
    problem: Problem, first_split: Ints, batches: Ints, schedule: Schedule, rng: np.random.Generator
) -> list[Round]:
    rounds, clusters = [], first_split
    for _ in range(schedule.n_clusters.bit_length() - 1):
        classifier = Classifier(problem, int(clusters.max()) + 1)
        attempts: list[tuple[bool, float, _Projection]] = []
        while len(attempts) < MOST_ATTEMPTS and not (attempts and attempts[-1][0]):
            attempts.append(_attempt(classifier, clusters, batches, schedule, rng))
        settled, score, projection = max(attempts, key=lambda attempt: attempt[:2])
        weights = problem.coefficients(projection.weights)
        rounds.append(Round(weights, score, len(attempts), settled))
        order = rng.random(len(clusters)) if schedule.split == "random" else projection.confidence
        clusters = split_at_medians(projection.clusters, order, batches)
    return rounds


def _attempt(
    classifier: Classifier,
    clusters: Ints,
    batches: Ints,
    schedule: Schedule,
    rng: np.random.Generator,
) -> tuple[bool, float, _Projection]:
    """Refine a clustering; return whether it settled, its score and the accepted projection."""
    k = n_accepted = int(clusters.max()) + 1
    accepted = latest = None
    score, retries, epochs = 0.0, 0, 0
    while retries < schedule.max_retries and epochs < schedule.max_epochs:
        if accepted and latest and batches.any():
            size = schedule.neighbor_fraction, schedule.n_neighbors
            rows = neighbour_sample(latest.clusters, latest.confidence, batches, *size)
        else:
            rows = balanced_sample(clusters, batches, schedule.sample_fraction, rng)
        if not len(rows):  # no cluster spans two batches
            break
        latest = _project(classifier, rows, clusters[rows])

        if latest.n_clusters < k:
            if not schedule.free_k or latest.n_clusters < FEWEST_FREE_CLUSTERS:
                return False, score, accepted or latest
            k = latest.n_clusters
        agreement = adjusted_rand_index(contingency(clusters, latest.clusters))
        if agreement <= score:
            retries += 1
            continue
        accepted, clusters, score, retries, epochs = (
            latest,
            latest.clusters,
            agreement,
            0,
            epochs + 1,
        )
        if latest.n_clusters < n_accepted and score > schedule.ari_cutoff:
            break
        n_accepted = latest.n_clusters
    assert latest is not None
    return score > schedule.ari_cutoff, score, accepted or latest


def _project(classifier: Classifier, rows: Ints, labels: Ints) -> _Projection:
    weights = classifier.fit(rows, labels)
    probabilities = classifier.probabilities(weights)
    best = probabilities.argmax(axis=1)
    # Clusters keep their numbers when one drops out, and with them their warm starts.
    clusters = np.flatnonzero(np.bincount(labels))[best]
    confidence = probabilities[np.arange(len(best)), best]
    return _Projection(weights, clusters, confidence, int(np.count_nonzero(np.bincount(best))))
