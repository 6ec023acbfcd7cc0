"""One run of divisive clustering: rounds of 2, 4, 8... clusters of the training profiles.

A round refines its clustering in epochs. Each epoch trains a classifier on a sample of the
profiles and predicts the cluster of all of them; the paper calls that prediction a projection. It
replaces the clustering if the two agree better than at the last replacement. The round's clusters
are then halved, and the next round starts from those halves.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scibflow.coralysis.kernels.logistic.classifier import Classifier, LogisticProblem
from scibflow.coralysis.kernels.sampling import balanced_sample, neighbor_sample, split_at_medians
from scibflow.core.kernels.compiled import Floats, Ints
from scibflow.core.kernels.groups import adjusted_rand_index, contingency

MOST_ATTEMPTS = 10
# Even with `free_k`, an attempt fails if drop-outs leave it fewer clusters than this.
FEWEST_FREE_CLUSTERS = 4


@dataclass(frozen=True)
class ClusteringParameters:
    """The settings of one run of divisive clustering.

    Attributes
    ----------
    n_clusters
        Clusters in the last round, a power of two.
    sample_fraction
        Share of the profiles in a round's first training sample.
    neighbor_fraction
        Share of a cluster's profiles, per batch, that each pair of batches adds to later samples.
    n_neighbors
        A fixed number of profiles per pair of batches, in place of `neighbor_fraction`.
    max_retries
        Rejected epochs in a row that end a round.
    max_epochs
        Accepted epochs that end a round.
    ari_cutoff
        A round that ends at or below this adjusted Rand index starts again.
    free_k
        Whether empty clusters may drop out.
    split
        How to halve clusters between rounds: at the "median" probability, or at "random".
    """

    n_clusters: int
    sample_fraction: float
    neighbor_fraction: float
    n_neighbors: int | None
    max_retries: int
    max_epochs: int
    ari_cutoff: float
    free_k: bool
    split: str


class RoundResult(NamedTuple):
    """The classifier that one round ended with, and how the round went.

    Attributes
    ----------
    weights
        A row per cluster; a column per feature, then the intercept.
    score
        The adjusted Rand index between the classifier's projection and the clustering it learnt.
    attempts
        How many times the round was started.
    settled
        False if every attempt failed, and this is the best of them.
    """

    weights: Floats
    score: float
    attempts: int
    settled: bool


class _Projection(NamedTuple):
    """One epoch's classifier, and what it predicts for every profile.

    Attributes
    ----------
    weights
        The classifier, in its solver's own coordinates.
    clusters
        Each profile's likeliest cluster.
    confidence
        Each profile's probability of that cluster.
    n_clusters
        How many clusters received a profile.
    """

    weights: Floats
    clusters: Ints
    confidence: Floats
    n_clusters: int


class _Attempt(NamedTuple):
    """The outcome of one try at a round.

    Attributes
    ----------
    settled
        Whether it ended above the cut-off, without losing clusters that it had to keep.
    score
        The adjusted Rand index of the last accepted projection; 0 if there was none.
    projection
        The last accepted projection or, if there was none, the latest.
    """

    settled: bool
    score: float
    projection: _Projection


def divisive_run(
    problem: LogisticProblem,
    first_split: Ints,
    batches: Ints,
    settings: ClusteringParameters,
    rng: np.random.Generator,
) -> list[RoundResult]:
    """Cluster the profiles top-down from a split in two, and return each round's classifier."""
    n_rounds = settings.n_clusters.bit_length() - 1  # log2(n_clusters)
    rounds = []
    clusters = first_split
    for _ in range(n_rounds):
        classifier = Classifier(problem, n_classes=int(clusters.max()) + 1)
        attempts = []
        for _ in range(MOST_ATTEMPTS):
            attempts.append(_attempt_round(classifier, clusters, batches, settings, rng))
            if attempts[-1].settled:
                break
        best = max(attempts, key=lambda attempt: (attempt.settled, attempt.score))
        rounds.append(
            RoundResult(
                weights=problem.coefficients(best.projection.weights),
                score=best.score,
                attempts=len(attempts),
                settled=best.settled,
            )
        )
        if settings.split == "random":
            split_by: Floats = rng.random(len(clusters))
        else:
            split_by = best.projection.confidence
        clusters = split_at_medians(best.projection.clusters, split_by, batches)
    return rounds


def _attempt_round(
    classifier: Classifier,
    clusters: Ints,
    batches: Ints,
    settings: ClusteringParameters,
    rng: np.random.Generator,
) -> _Attempt:
    """Refine a clustering, epoch by epoch, until its agreement with the projection stops rising."""
    n_accepted_clusters = int(clusters.max()) + 1
    n_surviving_clusters = n_accepted_clusters
    accepted: _Projection | None = None
    latest: _Projection | None = None
    score = 0.0
    retries = 0
    epochs = 0
    while retries < settings.max_retries and epochs < settings.max_epochs:
        if accepted is not None and latest is not None and batches.any():
            # Sampling by the latest projection, accepted or not, is what makes a retry differ.
            rows = neighbor_sample(
                latest.clusters,
                latest.confidence,
                batches,
                fraction=settings.neighbor_fraction,
                count=settings.n_neighbors,
            )
        else:
            rows = balanced_sample(clusters, batches, settings.sample_fraction, rng)
        if not len(rows):  # no cluster spans two batches
            break
        latest = _project(classifier, rows, clusters[rows])

        if latest.n_clusters < n_surviving_clusters:
            if not settings.free_k or latest.n_clusters < FEWEST_FREE_CLUSTERS:
                projection = latest if accepted is None else accepted
                return _Attempt(settled=False, score=score, projection=projection)
            n_surviving_clusters = latest.n_clusters

        agreement = adjusted_rand_index(contingency(clusters, latest.clusters))
        if agreement <= score:
            retries += 1
            continue
        accepted = latest
        clusters = latest.clusters
        score = agreement
        retries = 0
        epochs += 1
        # Going on after a cluster has dropped out would let more of them dissolve.
        if latest.n_clusters < n_accepted_clusters and score > settings.ari_cutoff:
            break
        n_accepted_clusters = latest.n_clusters

    assert latest is not None
    projection = latest if accepted is None else accepted
    return _Attempt(settled=score > settings.ari_cutoff, score=score, projection=projection)


def _project(classifier: Classifier, rows: Ints, labels: Ints) -> _Projection:
    """Train the classifier on some of the profiles, and predict the cluster of all of them."""
    weights = classifier.fit(rows, labels)
    probabilities = classifier.probabilities(weights)
    best_column = probabilities.argmax(axis=1)
    # Clusters keep their numbers when one drops out, and with them their warm starts.
    cluster_of_column = np.flatnonzero(np.bincount(labels))
    return _Projection(
        weights=weights,
        clusters=cluster_of_column[best_column],
        confidence=probabilities[np.arange(len(best_column)), best_column],
        n_clusters=int(np.count_nonzero(np.bincount(best_column))),
    )
