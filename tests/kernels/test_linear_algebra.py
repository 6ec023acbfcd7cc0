import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from scibflow.core.kernels import neighbors
from scibflow.core.kernels.kmeans import kmeans
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.neighbors import nearest
from scibflow.core.kernels.pca import pca


@pytest.mark.parametrize("seed", range(5))
def test_a_scaled_matrix_acts_as_its_dense_z_scores(seed):
    rng = np.random.default_rng(seed)
    n_rows, n_columns = rng.integers(30, 90, 2)
    dense = rng.random((n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < 0.6)
    groups = np.arange(n_rows) % 3
    expected = np.empty_like(dense)
    for group in range(3):
        expected[groups == group] = stats.zscore(dense[groups == group], ddof=1)
    expected = np.nan_to_num(expected)
    scaled = Matrix.of(dense).scaled(groups)
    right, left = rng.normal(size=(n_columns, 7)), rng.normal(size=(n_rows, 7))

    assert scaled.values.nnz == np.count_nonzero(dense)
    assert_allclose(scaled.dense(), expected, atol=1e-4)
    assert_allclose(scaled.dot(right), expected @ right, atol=1e-3)
    assert_allclose(scaled.tdot(left), expected.T @ left, atol=1e-3)
    assert_allclose(scaled.rows(np.array([5, 2])).dense(), expected[[5, 2]], atol=1e-4)
    assert_allclose(scaled.dense_columns(slice(3, 9)), expected[:, 3:9], atol=1e-4)


@pytest.mark.parametrize("index", [[0, 1], [True, True]])
def test_all_columns_in_order_are_the_matrix_itself(index):
    matrix = Matrix.of(np.eye(2))
    assert matrix.columns(np.array(index)) is matrix


@pytest.mark.parametrize("index", [[1, 0], [0], [0, 0], [False, True], [True, False]])
def test_other_choices_of_columns_select_as_numpy_does(index):
    scaled = Matrix.of(np.array([[1, 0], [2, 5], [0, 3]])).scaled()
    assert_array_equal(scaled.columns(np.array(index)).dense(), scaled.dense()[:, index])


def test_constant_columns_and_lone_rows_scale_to_zero():
    dense = np.column_stack([np.full(7, 0.1), np.arange(7.0)])
    scaled = Matrix.of(dense).scaled(np.array([0] * 6 + [1])).dense()
    assert not scaled[:, 0].any()
    assert not scaled[6].any()


def test_repeated_entries_are_summed_without_changing_the_input():
    given = sparse.csr_matrix((np.float32([1, 2, 5]), [0, 0, 0], [0, 2, 3]), (2, 1))
    assert_allclose(Matrix.of(given).moments()[1], [[2]])
    assert given.nnz == 3


@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize("shape", [(500, 40), (400, 600), (25, 700), (900, 270)])
def test_pca_matches_a_full_svd(shape, center):
    rng = np.random.default_rng(0)
    dense = rng.random((shape[0], 8)) @ rng.random((8, shape[1])) + rng.normal(0, 0.3, shape)
    u, s, _ = np.linalg.svd(dense - center * dense.mean(axis=0), full_matrices=False)
    scores = pca(Matrix.of(dense), 20, center=center).scores
    assert_allclose(np.linalg.norm(scores, axis=0), s[:20], rtol=1e-4)
    assert np.abs((u[:, :20] * scores).sum(axis=0) / s[:20]).min() > 0.999


@pytest.mark.parametrize("rank", [0, 3])
def test_pca_invents_no_variance_beyond_the_rank(rank):
    dense = np.zeros((200, 400))
    dense[:, :rank] = np.random.default_rng(0).random((200, rank))
    variance = pca(Matrix.of(dense), 10).scores.var(axis=0)
    assert variance.sum() == pytest.approx(dense.var(axis=0).sum(), abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_neighbours_are_exact_far_from_the_origin(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(1e4, 1, (rng.integers(50, 1200), rng.integers(2, 40)))
    queries, k = rng.normal(1e4, 1, (150, points.shape[1])), rng.integers(1, 40)
    found = nearest(points, k, queries)
    assert_array_equal(found.indices, cdist(queries, points).argsort(axis=1)[:, :k])
    assert_allclose(found.distances, np.sort(cdist(queries, points))[:, :k], atol=1e-5)
    assert_array_equal(nearest(points, k).indices, cdist(points, points).argsort()[:, 1 : k + 1])


def test_many_neighbours_are_found_as_few_are():
    points = np.random.default_rng(0).normal(size=(701, 4))
    assert_array_equal(nearest(points, 700).indices[:, :50], nearest(points, 50).indices)


@pytest.mark.parametrize("among_themselves", [True, False])
def test_the_search_by_regions_finds_nearly_all_neighbours(among_themselves, monkeypatch):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(12_000, 10)) + rng.normal(0, 3, (10, 10))[np.arange(12_000) % 10]
    queries = None if among_themselves else points[::3] + rng.normal(0, 0.5, (4000, 10))
    exact = nearest(points, 10, queries)
    monkeypatch.setattr(neighbors, "EXACT_UP_TO", 5000)
    monkeypatch.setattr(neighbors, "CANDIDATES", 3000)
    found = nearest(points, 10, queries)
    assert np.mean((found.indices[:, :, None] == exact.indices[:, None]).any(axis=2)) > 0.99
    assert found.distances.min() > 0


def test_identical_points_find_each_other_and_never_themselves():
    found = nearest(np.ones((5, 3)), 10)
    assert found.indices.shape == (5, 4)
    assert not (found.indices == np.arange(5)[:, None]).any()
    assert not found.distances.any()


def test_kmeans_is_as_tight_as_scikit_learns():
    points = np.random.default_rng(0).normal(size=(2000, 5))
    groups = kmeans(points, 100, np.random.default_rng(0))
    inertia = sum(points[groups == g].var(axis=0).sum() * np.sum(groups == g) for g in range(100))
    assert inertia < 1.05 * KMeans(100, random_state=0).fit(points).inertia_


@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize("decay", [0.5, 0.8, 0.97])
@pytest.mark.parametrize("rank", [12, 40, 300])
def test_pca_is_orthogonal_and_right_on_steep_spectra(rank, decay, center):
    rng = np.random.default_rng(0)
    dense = (rng.normal(size=(400, rank)) * decay ** np.arange(rank)) @ rng.normal(
        size=(rank, 500)
    ) + 20
    scores, loadings = pca(Matrix.of(dense), 30, center=center)
    expected = np.linalg.svd(dense - center * dense.mean(axis=0), compute_uv=False)[:30]
    assert_allclose(loadings.T @ loadings, np.eye(30), atol=1e-3)
    assert_allclose(np.linalg.norm(scores, axis=0), expected, rtol=1e-3, atol=1e-3 * expected[0])
