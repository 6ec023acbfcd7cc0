import numpy as np
import pandas as pd
import scanpy as sc
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import cdist

from scibflow.core.kernels.matrix import Matrix
from scibflow.stacas.kernels.correction import anchor_correction
from scibflow.stacas.kernels.embedding import ClippedZScores
from scibflow.stacas.kernels.expression import CorrectedExpression
from scibflow.stacas.kernels.features import standardized_variance
from scibflow.stacas.kernels.tree import guide_tree


def test_the_implicit_correction_matches_a_dense_one():
    rng = np.random.default_rng(0)
    dense = rng.random((400, 70)) * (rng.random((400, 70)) < 0.3)
    dense[7, 3] = 50  # far enough out to be clipped
    embedding, k = rng.normal(size=(150, 5)), 12
    in_query, in_reference = np.sort(rng.integers(150, size=60)), rng.integers(150, 400, size=60)
    weight = rng.random(60)

    expected, cells = dense.copy(), np.unique(in_query)
    for cell, distances in enumerate(cdist(embedding, embedding[cells])):
        near = np.argsort(distances)[:k]
        taken = [(a, n) for n in near for a in np.flatnonzero(in_query == cells[n])][:k]
        anchors, owners = np.array(taken).T
        shares = 1 - np.exp(-(1 - distances[owners] / distances[near[-1]]) * weight[anchors] / 4)
        differences = dense[in_query[anchors]] - dense[in_reference[anchors]]
        expected[cell] -= shares / shares.sum() @ differences

    correction = anchor_correction(
        np.arange(150),
        embedding,
        query_ends=in_query,
        reference_ends=in_reference,
        anchor_weights=weight,
        k_weight=k,
    )
    corrected = CorrectedExpression(Matrix.of(dense), [correction])
    assert_allclose(corrected.dense_columns(slice(None)), expected, atol=1e-4)

    scores = stats.zscore(expected, ddof=1)
    assert scores.max() > 10
    implicit = ClippedZScores(corrected)
    assert_allclose(implicit.dot(np.eye(70)), scores.clip(max=10), atol=1e-3)
    assert_allclose(implicit.tdot(np.eye(400)), scores.clip(max=10).T, atol=1e-3)


def test_the_most_similar_batches_merge_first_onto_the_stronger():
    weights = np.array([[0, 10, 30], [10, 0, 500], [30, 500, 0]], float)
    assert guide_tree(weights, np.array([100, 100, 200]), [0, 1, 2], "single") == [
        ([2], [1]),
        ([2, 1], [0]),
    ]


def test_standardized_variance_is_scanpys_seurat_v3(counts):
    expected = sc.pp.highly_variable_genes(counts, flavor="seurat_v3", inplace=False)
    ours = pd.Series(standardized_variance(Matrix.of(counts.X)), counts.var_names)
    assert_allclose(ours, expected["variances_norm"], rtol=1e-4)
