import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_series_equal

import scibflow as sf
from scibflow.genes import cell_cycle_genes

WITH_LABELS = ["nmi", "ari", "asw_label", "asw_batch", "kbet", "cilisi", "graph_clisi"]


@pytest.fixture
def adata(lognorm):
    return sf.pp.pca(lognorm, 20, copy=True)


def score(adata, key="X_pca", **options):
    return sf.metrics.score(adata, key, batch_key="batch", label_key="cell_type", **options)


def test_a_perfect_embedding_beats_one_of_batches(adata):
    noise = np.random.default_rng(0).normal(0, 0.05, (450, 4))
    adata.obsm["types"] = np.eye(4)[adata.obs["cell_type"].cat.codes] + noise
    adata.obsm["batches"] = np.eye(4)[adata.obs["batch"].cat.codes] + noise
    good, bad = score(adata, "types").dropna(), score(adata, "batches").dropna()
    assert (good > bad).all()
    assert good["nmi"] == pytest.approx(1)
    assert bad["graph_ilisi"] == bad["pcr_batch"] == 0


def test_every_missing_score_has_a_reason(adata):
    adata.obs["cell_type"] = adata.obs["batch"]
    result = score(adata)
    assert set(result.index[result.isna()]) == set(result.attrs["not_applicable"])
    assert "spans two batches" in result.attrs["not_applicable"]["kbet"]
    with pytest.warns(UserWarning, match="`cilisi` does not apply"):
        score(adata, metrics="cilisi")


def test_cell_order_threads_and_column_types_change_nothing(adata):
    expected = score(adata, n_jobs=1)
    other = adata[np.random.default_rng(0).permutation(450)].copy()
    other.obs["batch"] = other.obs["batch"].cat.codes.astype(float)
    other.obs["cell_type"] = other.obs["cell_type"].cat.add_categories("unused")
    assert_series_equal(score(other, n_jobs=2), expected, atol=1e-5)


def test_unlabelled_cells_are_left_out_of_label_metrics_only(adata):
    whole = score(adata, metrics="graph_ilisi")
    labels = adata.obs["cell_type"].astype(object).to_numpy(copy=True)
    labels[:90] = np.resize([None, "", "Unknown"], 90)
    adata.obs["cell_type"] = labels
    assert_series_equal(score(adata, metrics=WITH_LABELS), score(adata[90:], metrics=WITH_LABELS))
    assert_series_equal(score(adata, metrics="graph_ilisi"), whole)


@pytest.mark.parametrize("distinct", [1, 5])
def test_identical_rows_and_tiny_groups_give_finite_scores(adata, distinct):
    adata = adata[:303].copy()
    adata.obs["cell_type"] = ["alone", "pair", "pair", *adata.obs["cell_type"][3:]]
    adata.obsm["X_pca"] = adata.obsm["X_pca"][np.arange(303) % distinct]
    result = score(adata)
    assert set(result.index[result.isna()]) == {"cell_cycle", "hvg_overlap", "trajectory"}
    assert result.dropna().between(-0.1, 1).all()


def test_unchanged_expression_keeps_its_variable_genes_and_its_batch_effect(adata):
    adata.layers["same"] = adata.X
    result = score(adata, "same", n_comps=50)
    assert result["hvg_overlap"] == 1
    assert result["pcr_batch"] == pytest.approx(0, abs=1e-4)


def test_cell_cycle_genes_are_found_by_any_common_name():
    names = pd.Index(["PCNA", "Pcna", "ENSG00000132646.11", "ENSMUSG00000027342", "JPT1", "CD4"])
    found = cell_cycle_genes(names)
    assert found["S"].tolist() == [True] * 4 + [False] * 2
    assert found["G2/M"].tolist() == [False] * 4 + [True, False]


def test_misspelt_names_are_offered_the_nearest(adata):
    with pytest.raises(sf.InputError, match="Did you mean 'kbet'"):
        score(adata, metrics=["kBET"])
    with pytest.raises(sf.InputError, match="Did you mean 'X_pca'"):
        score(adata, "pca")
