import anndata
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

import scibflow as sf

KEYS = {"batch_key": "batch", "label_key": "cell_type"}


@pytest.mark.parametrize("task", ["pancreas", "ifnb", "ifnb_unshared"])
def test_coralysis_scores_as_well_as_r(task, reference):
    adata = reference(task)
    margins = pd.Series({"cilisi": 0.03, "asw_label": 0.015, "nmi": 0.02})

    def mean_scores(keys):
        scores = [sf.metrics.score(adata, key, metrics=list(margins.index), **KEYS) for key in keys]
        return pd.DataFrame(scores).mean()

    for seed in range(3):
        sf.tl.coralysis(adata, "batch", rng=seed, key_added=str(seed))
    theirs = mean_scores(key for key in adata.obsm if key.startswith("r_coralysis"))
    assert (mean_scores(["X_0", "X_1", "X_2"]) > theirs - margins).all()


def test_unshared_types_stay_apart_as_in_r(reference):
    adata = reference("ifnb_unshared")
    labels = adata.obs["cell_type"].to_numpy()

    def purity(embedding):
        neighbors = NearestNeighbors(n_neighbors=30).fit(embedding).kneighbors()[1]
        shares = (
            pd.Series((labels[neighbors] == labels[:, None]).mean(axis=1)).groupby(labels).mean()
        )
        return shares[["CD14 Mono", "CD16 Mono", "CD4 Naive T", "CD4 Memory T"]]

    runs = [sf.tl.coralysis(adata, "batch", rng=seed, copy=True) for seed in range(3)]
    ours = pd.DataFrame([purity(run.obsm["X_coralysis"]) for run in runs])
    theirs = pd.DataFrame([purity(adata.obsm[f"r_coralysis_{seed}"]) for seed in (1, 2)])
    assert (ours.mean() > theirs.mean() - 0.015).all()  # R's two seeds differ by 0.003 to 0.08


def stim_on_ctrl(adata, without=None):
    resting = adata[(adata.obs["batch"] == "CTRL") & (adata.obs["cell_type"] != without)].copy()
    sf.tl.coralysis(resting)
    mapper = sf.tl.CoralysisReference.from_adata(resting, "cell_type")
    return mapper.map(adata[adata.obs["batch"] == "STIM"], copy=True).obs


def test_mapping_is_as_accurate_as_r(reference):
    obs = stim_on_ctrl(reference("ifnb"))
    assert np.mean(obs["coralysis_label"].astype(str) == obs["cell_type"].astype(str)) > 0.84


def test_novelty_finds_each_type_left_out_of_the_reference(reference):
    adata, areas = reference("ifnb"), []
    for name in adata.obs["cell_type"].unique():
        obs = stim_on_ctrl(adata, without=name)
        areas.append(roc_auc_score(obs["cell_type"] == name, obs["coralysis_novelty"]))
    assert np.mean(areas) > 0.84


def test_majority_voting_finds_known_markers(reference):
    adata = reference("ifnb")
    sf.tl.coralysis(adata, "batch")
    markers = sf.get.coralysis_markers(adata, "cell_type")
    top = markers.groupby("label").head(5).groupby("label")["feature"].agg(set)
    assert top["B"] & {"CD79A", "MS4A1"}
    assert "FCGR3A" in top["CD16 Mono"]
    assert top["NK"] & {"GNLY", "NKG7"}


@pytest.mark.filterwarnings("ignore:.*did not settle")
def test_nine_proteins_mix_and_keep_their_types(shared):
    adata = anndata.read_h5ad(shared / "data" / "adt.h5ad")
    sf.pp.normalize(adata, assay="adt")
    sf.pp.pca(adata)
    sf.tl.coralysis(adata, "batch")
    before, after = (
        sf.metrics.score(adata, key, metrics=["cilisi", "nmi", "graph_clisi"], **KEYS)
        for key in ("X_pca", "X_coralysis")
    )
    assert after["cilisi"] > before["cilisi"] + 0.02
    assert after["nmi"] > before["nmi"] - 0.05
    assert after["graph_clisi"] > 0.99
