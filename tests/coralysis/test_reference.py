from pathlib import Path

import h5py
import numpy as np
import pytest
from anndata import AnnData
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

import scibflow as sf
from scibflow.tl import CoralysisReference


@pytest.fixture
def mapper(trained):
    trained.obsm["X_umap"] = np.eye(5)[trained.obs["cell_type"].cat.codes, :2]
    return CoralysisReference.from_adata(trained, "cell_type", umap_key="X_umap")


def accuracy(query):
    return np.mean(query.obs["coralysis_label"].astype(str) == query.obs["cell_type"].astype(str))


def test_the_references_own_cells_map_to_where_they_are(trained, mapper):
    query = mapper.map(trained[:, ::-1], copy=True)
    assert_allclose(query.obsm["X_coralysis"], trained.obsm["X_coralysis"], atol=1e-3)
    assert accuracy(query) > 0.98
    assert query.obs["coralysis_novel"].mean() < 0.02
    expected = np.eye(5)[query.obs["coralysis_label"].cat.codes, :2]
    assert_allclose(query.obsm["X_coralysis_umap"], expected)


@pytest.mark.parametrize("options", [{}, {"penalty": "l2"}, {"scale": True}])
def test_a_new_batch_is_labelled_and_an_absent_type_is_flagged(trained, options):
    new, absent = trained.obs["batch"] == "batch_3", trained.obs["cell_type"] == "type_4"
    known = trained[~new & ~absent].copy()
    sf.tl.coralysis(known, "batch", n_runs=10, **options)
    query = CoralysisReference.from_adata(known, "cell_type").map(trained[new], copy=True)
    assert accuracy(query[~absent[new]]) > 0.95
    assert roc_auc_score(absent[new], query.obs["coralysis_novelty"]) > 0.95


def test_a_missing_gene_counts_as_zero(trained, mapper):
    with pytest.warns(UserWarning, match="320 of the reference's 400"):
        lacking = mapper.map(trained[:, 80:], copy=True)
    trained.X = trained.X.toarray() * (np.arange(400) >= 80)
    mapper.map(trained)
    assert_allclose(lacking.obsm["X_coralysis"], trained.obsm["X_coralysis"], atol=1e-3)


def test_other_ids_and_raw_counts_are_refused(trained, mapper):
    with pytest.raises(sf.InputError, match="not log-normalised"):
        mapper.map(trained, layer="counts")
    with pytest.raises(sf.InputError, match="before scaling"):
        mapper.map(sf.pp.scale(trained, "batch", copy=True))
    trained.var_names = [*trained.var_names[:7], *trained.var_names[7:].str.upper()]
    with pytest.raises(sf.InputError, match="has 7 of the reference's 400"):
        mapper.map(trained)


@pytest.mark.parametrize("n_cells", [1, 30])
def test_a_tiny_query_is_mapped(trained, mapper, n_cells):
    query = mapper.map(trained[:n_cells], copy=True)
    assert accuracy(query) > 0.9
    assert np.isfinite(query.obs["coralysis_novelty"]).all()


def test_a_saved_reference_maps_alike_on_any_threads(trained, mapper, tmp_path):
    mapper.save(tmp_path / "reference.h5")
    loaded = CoralysisReference.load(tmp_path / "reference.h5")
    first, second = (
        mapper.map(trained, n_jobs=1, copy=True),
        loaded.map(trained, n_jobs=2, copy=True),
    )
    assert_frame_equal(first.obs, second.obs, check_exact=True)


def test_other_files_and_later_formats_are_refused(trained, mapper, tmp_path):
    trained.write_h5ad(tmp_path / "data.h5ad")
    with pytest.raises(sf.InputError, match="not a Coralysis reference"):
        CoralysisReference.load(tmp_path / "data.h5ad")
    mapper.save(tmp_path / "reference.h5")
    with h5py.File(tmp_path / "reference.h5", "r+") as file:
        file.attrs["format_version"] += 1
    with pytest.raises(sf.InputError, match="later scibflow"):
        CoralysisReference.load(tmp_path / "reference.h5")


def test_format_1_still_opens():
    """The file was trained on cells like these: type t has 3 more in features 10t to 10t + 9."""
    types = np.arange(90) % 3
    values = np.random.default_rng(5).random((90, 30)) + 3 * (np.arange(30) // 10 == types[:, None])
    query = AnnData(values)
    CoralysisReference.load(Path(__file__).with_name("reference_format_1.h5")).map(query)
    assert query.obs["coralysis_label"].tolist() == ["abc"[t] for t in types]
    assert query.obsm["X_coralysis_umap"].shape == (90, 2)
