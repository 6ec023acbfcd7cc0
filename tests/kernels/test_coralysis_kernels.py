import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats

from scibflow.kernels.coralysis.sampling import balanced_sample, neighbour_sample, split_at_medians
from scibflow.kernels.groups import contingency
from scibflow.kernels.logistic import Classifier, Problem


@pytest.fixture(params=range(4))
def profiles(request):
    rng = np.random.default_rng(request.param)
    clusters, batches = rng.integers(4, size=300), rng.integers(3, size=300)
    batches[clusters == 3] = 0
    return clusters, rng.random(300), batches


def test_the_neighbour_sample_matches_a_plain_reading(profiles):
    clusters, confidence, batches = profiles
    expected = set()
    for cluster in range(4):
        count = math.ceil(0.3 * np.sum(clusters == cluster) / 3)
        for a, b in itertools.permutations(np.unique(batches[clusters == cluster]), 2):
            surest = confidence[(clusters == cluster) & (batches == b)].max()
            pool = np.flatnonzero((clusters == cluster) & (batches == a))
            expected.update(pool[np.argsort(np.abs(confidence[pool] - surest))[:count]])
    assert set(neighbour_sample(clusters, confidence, batches, 0.3)) == expected
    assert not (clusters[list(expected)] == 3).any()


def test_the_first_sample_is_equal_over_clusters_and_their_batches(profiles):
    clusters, _, batches = profiles
    rows = balanced_sample(clusters, batches, 0.3, np.random.default_rng(0))
    assert_array_equal(contingency(clusters[rows], batches[rows]), [[8, 8, 8]] * 3 + [[23, 0, 0]])
    assert len(set(rows)) == len(rows)


def test_clusters_split_at_each_batchs_median(profiles):
    clusters, confidence, batches = profiles
    confidence = confidence.round(1)
    medians = [
        np.median(confidence[(clusters == cluster) & (batches == batch)])
        for cluster, batch in zip(clusters, batches, strict=True)
    ]
    expected = 2 * clusters + (confidence > medians)
    assert_array_equal(split_at_medians(clusters, confidence, batches), expected)


@pytest.mark.parametrize("ridge", [0, 1])
def test_the_solver_reaches_the_optimum_from_a_cold_and_a_warm_start(lognorm, ridge):
    samples, labels = lognorm.X.toarray(), lognorm.obs["cell_type"].cat.codes.to_numpy(int)
    classifier = Classifier(Problem(samples, 0.3, ridge), 4)
    for rows in np.arange(0, 450, 2), np.arange(0, 450, 3):
        weights = classifier.fit(rows, labels[rows])
        design = np.column_stack([samples[rows], np.ones(len(rows))])
        design *= np.where(labels[rows] == 1, 1, -1)[:, None]

        def objective(parts, design=design):
            """Of the positive and negative parts of the weights, in which it is smooth."""
            w = parts[:301] - parts[301:]
            value = parts.sum() + ridge * w @ w / 2 + 0.3 * np.logaddexp(0, -design @ w).sum()
            slope = ridge * w - 0.3 * special.expit(-design @ w) @ design
            return value, np.concatenate([1 + slope, 1 - slope])

        best = optimize.minimize(
            objective, np.zeros(602), jac=True, bounds=[(0, None)] * 602, tol=1e-14
        )
        reached = objective(np.concatenate([weights[1].clip(0), (-weights[1]).clip(0)]))[0]
        assert reached == pytest.approx(best.fun, rel=1e-3)

    sigmoids = stats.logistic.cdf(samples @ weights[:, :-1].T + weights[:, -1])
    expected = sigmoids / sigmoids.sum(axis=1, keepdims=True)
    assert_allclose(classifier.probabilities(weights), expected, atol=1e-4)
