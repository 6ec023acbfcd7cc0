import numpy as np
import pytest
import pyucell
from anndata import AnnData
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import KNeighborsClassifier

import scibflow as sf
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.signatures import signature_scores


@pytest.fixture
def marked():
    """Four types of 100 cells, which express A, B, both A and C, and both A and B."""
    rng = np.random.default_rng(0)
    on = np.array([[1, 0, 0], [0, 1, 0], [1, 0, 1], [1, 1, 0]]).repeat(100, axis=0)
    # A fifth of the markers drop out, which smoothing must make up for.
    markers = 20 * on * (rng.random(on.shape) > 0.2)
    programmes = rng.poisson(3 * on.repeat(20, axis=1))
    adata = AnnData(np.hstack([markers, programmes, rng.poisson(0.5, (400, 200))]).astype(float))
    adata.var_names = ["A", "B", "C", *adata.var_names[3:]]
    sf.pp.normalize(adata)
    return adata


def test_signature_scores_are_ucells(lognorm):
    signatures = [np.arange(5), np.array([7, 250]), np.array([100])]
    named = {str(i): list(lognorm.var_names[genes]) for i, genes in enumerate(signatures)}
    pyucell.compute_ucell_scores(lognorm, named, max_rank=150, n_jobs=1)
    ours = signature_scores(Matrix.of(lognorm.X), signatures, 150)
    assert_allclose(ours, lognorm.obs.filter(like="_UCell"), atol=1e-5)


def test_only_cells_that_pass_one_model_are_labelled(marked):
    sf.tl.label_by_markers(marked, {"a": {"positive": ["A"], "negative": ["C"]}, "b": "B"})
    assert marked.obs["marker_label"].cat.codes.tolist() == [0] * 100 + [1] * 100 + [-1] * 200


def test_absent_markers_are_named(marked):
    with pytest.warns(UserWarning, match="XYZ"):
        sf.tl.label_by_markers(marked, {"b": {"positive": ["B", "XYZ"], "negative": "W"}})
    assert marked.obs["marker_label"].count() == 200
    with pytest.raises(sf.InputError, match="none of 'naive-like'"):
        sf.tl.label_by_markers(marked, sf.datasets.CD8_T_MARKERS)


def test_transferred_labels_are_the_neighbours_vote():
    points = np.random.default_rng(0).normal(size=(500, 3))
    labels = np.where(points[:, 0] + np.sin(9 * points[:, 1]) > 0, "up", "down")
    adata = AnnData(obs={"label": [*labels[:300], *["unknown"] * 200]}, obsm={"X_stacas": points})
    sf.tl.transfer_labels(adata, "label", n_neighbors=21)
    oracle = KNeighborsClassifier(21).fit(points[:300], labels[:300])
    assert_array_equal(
        adata.obs["transferred_label"], [*labels[:300], *oracle.predict(points[300:])]
    )
    confidence = adata.obs["transferred_label_confidence"][300:]
    assert_allclose(confidence, oracle.predict_proba(points[300:]).max(axis=1))
