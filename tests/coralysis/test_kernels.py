import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn.linear_model import LogisticRegression

from scibflow.coralysis.kernels.logistic.classifier import Classifier
from scibflow.coralysis.kernels.logistic.elastic_net import ElasticNetProblem
from scibflow.coralysis.kernels.logistic.ridge import RidgeProblem
from scibflow.coralysis.kernels.sampling import balanced_sample, neighbor_sample, split_at_medians
from scibflow.core.kernels.groups import contingency
from scibflow.core.kernels.voting import majority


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
    assert set(neighbor_sample(clusters, confidence, batches, 0.3)) == expected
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


@pytest.mark.parametrize("penalty", ["l1", "elastic net", "l2"])
@pytest.mark.parametrize("n_samples", [450, 240])
def test_the_solver_reaches_scikit_learns_objective(lognorm, penalty, n_samples):
    """To 0.2%, from a cold start and from a warm one."""
    cells = np.random.default_rng(0).permutation(450)[:n_samples]
    samples = lognorm.X.toarray()[cells]
    labels = lognorm.obs["cell_type"].cat.codes.to_numpy(int)[cells]
    l1, l2 = float(penalty != "l2"), float(penalty != "l1")
    problem = ElasticNetProblem(samples, 0.3, l2) if l1 else RidgeProblem(samples, 0.3)
    classifier = Classifier(problem, 4)
    solver = "saga" if l1 and l2 else "liblinear"
    options = {"solver": solver, "fit_intercept": False, "tol": 1e-5, "max_iter": 20_000}
    oracle = LogisticRegression(
        C=0.3 / (l1 + l2), l1_ratio=l1 / (l1 + l2), random_state=0, **options
    )

    for rows in np.arange(0, n_samples, 2), np.arange(0, n_samples, 3):
        weights = classifier.fit(rows, labels[rows])
        coefficients = problem.coefficients(weights)
        design = np.column_stack([samples[rows], np.ones(len(rows))])
        signs = np.where(labels[rows] == 1, 1, -1)
        both = np.vstack([coefficients[1], oracle.fit(design, signs).coef_])
        loss = np.logaddexp(0, -signs * (both @ design.T)).sum(axis=1)
        ours, theirs = (l1 * np.abs(both) + l2 * both**2 / 2).sum(axis=1) + 0.3 * loss
        assert ours == pytest.approx(theirs, rel=2e-3)

    sigmoids = special.expit(samples @ coefficients[:, :-1].T + coefficients[:, -1])
    expected = sigmoids / sigmoids.sum(axis=1, keepdims=True)
    assert_allclose(classifier.probabilities(weights), expected, atol=1e-4)


def test_a_tied_vote_goes_to_the_nearer_neighbour():
    winners, shares = majority(np.array([[2, 0, 0, 2], [1, 0, 0, 2]]), 3)
    assert (winners.tolist(), shares.tolist()) == ([2, 0], [0.5, 0.5])
