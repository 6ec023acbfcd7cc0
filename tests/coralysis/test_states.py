import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

import scibflow as sf
from scibflow.coralysis.kernels import embedding


def test_the_embedding_is_the_pca_of_the_scaled_probabilities(trained):
    for number in 2, 4:
        sf.tl.coralysis_embedding(trained, number, n_comps=5)
        table = stats.zscore(sf.get.coralysis_probabilities(trained, round=number), ddof=1)
        expected = PCA(5, svd_solver="full").fit_transform(table)
        assert_allclose(abs(trained.obsm[f"X_coralysis_round{number}"]), abs(expected), atol=0.01)
    assert_allclose(abs(trained.obsm["X_coralysis"][:, :5]), abs(expected), atol=0.01)


def test_the_embedding_is_the_same_without_holding_the_table(trained, monkeypatch):
    monkeypatch.setattr(embedding, "MOST_KEPT_ENTRIES", 0)
    sf.tl.coralysis_embedding(trained, 4)
    assert np.array_equal(trained.obsm["X_coralysis_round4"], trained.obsm["X_coralysis"])


def test_coefficients_by_name_reproduce_the_log_odds(trained):
    table = sf.get.coralysis_coefficients(trained, run=3, round=1, cluster=0)
    probability = sf.get.coralysis_probabilities(trained, run=3, round=1).to_numpy(dtype=float)
    margins = trained[:, table["feature"]].X @ table["coefficient"].to_numpy()
    assert np.ptp(np.log(probability[:, 0] / probability[:, 1]) - margins) < 1e-3
    assert table["coefficient"].is_monotonic_decreasing


@pytest.mark.parametrize("average", ["mean", "median"])
def test_cell_probability_averages_each_runs_highest(trained, average):
    table = sf.get.coralysis_probabilities(trained, round=[3, 4])
    expected = table.T.groupby(["run", "round"]).max().agg(average)
    sf.tl.coralysis_probability(trained, rounds=[3, 4], average=average)
    assert_allclose(trained.obs["coralysis_probability"], expected, atol=1e-5)
    sf.tl.coralysis_probability(trained, rescale=True)
    assert trained.obs["coralysis_probability"].agg(["min", "max"]).tolist() == [0, 1]


def test_majority_voting_takes_the_best_of_all_clusters(trained):
    table, wanted = sf.get.coralysis_probabilities(trained), trained.obs["cell_type"] == "type_2"
    scores = {}
    for run, number, cluster in table.columns:
        called = table[run][number].to_numpy().argmax(axis=1) == cluster
        both = np.sum(called & wanted)
        scores[run, number, cluster] = np.sqrt(both / wanted.sum() * both / max(called.sum(), 1))
    markers = sf.get.coralysis_markers(trained, "cell_type").query("label == 'type_2'")
    best = markers.iloc[0]
    assert best["score"] == pytest.approx(max(scores.values()))
    assert scores[best["run"], best["round"], best["cluster"]] == pytest.approx(best["score"])
    top = trained[:, best["feature"]].X.toarray()
    assert top[wanted].mean() > top[~wanted].mean()


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_bins_and_their_correlations_match_pandas(trained, method):
    sf.tl.coralysis_probability(trained)
    trained.obs["cell_type"] = ["pair", "pair", *trained.obs["cell_type"][2:]]
    bins = sf.tl.probability_bins(trained, "cell_type", groups="batch")
    own, cells = bins[bins.obs["label"] == "type_3"], trained[trained.obs["cell_type"] == "type_3"]
    assert own.obs["bin"].tolist() == list(range(1, 21))
    assert np.ptp(own.obs["n_cells"]) <= 1
    assert own.obsm["batch"].sum().to_dict() == cells.obs["batch"].value_counts().to_dict()
    lowest = cells.obs["coralysis_probability"].nsmallest(own.obs["n_cells"].iloc[0])
    assert_allclose(own.X[0], cells[lowest.index].to_df().mean(), atol=1e-4)

    correlations = sf.tl.bin_correlations(bins, method=method)
    table = own.to_df().iloc[:, :20].assign(p=own.obs["probability"])
    assert_allclose(correlations["type_3"][:20], table.corr(method)["p"][:20], atol=1e-4)
    assert correlations["pair"].isna().all()


def test_the_models_work_after_saving_and_reordering(trained, tmp_path):
    trained.write_h5ad(tmp_path / "saved.h5ad")
    saved = anndata.read_h5ad(tmp_path / "saved.h5ad")[::-1, ::-1]
    expected = sf.get.coralysis_probabilities(trained, run=0)[::-1]
    pd.testing.assert_frame_equal(sf.get.coralysis_probabilities(saved, run=0), expected, atol=1e-4)
    with pytest.raises(sf.InputError, match="lost 1 of"):
        sf.get.coralysis_probabilities(saved[:, 1:])
    with pytest.raises(sf.InputError, match="no round 5"):
        sf.get.coralysis_coefficients(saved, round=5)


@pytest.mark.parametrize(
    "options", [{"batch_key": None}, {"split": "random"}, {"n_neighbors": 5}, {"free_k": False}]
)
@pytest.mark.filterwarnings("ignore:.*did not settle")
def test_each_variant_changes_the_result_and_keeps_the_types(trained, options):
    settings = {"batch_key": "batch", "n_runs": 8, "n_groups": 200, "n_comps": 15} | options
    sf.tl.coralysis(trained, key_added="other", **settings)
    assert not np.allclose(trained.obsm["X_other"], trained.obsm["X_coralysis"])
    keys = {"batch_key": "batch", "label_key": "cell_type", "metrics": "nmi"}
    assert sf.metrics.score(trained, "X_other", **keys).item() > 0.85


@pytest.mark.filterwarnings("ignore:.*did not settle")
def test_a_rare_type_survives_in_cytof():
    rng = np.random.default_rng(0)
    types = rng.choice(8, 8000, p=[0.3, 0.2, 0.15, 0.15, 0.1, 0.05, 0.045, 0.005])
    batches = np.arange(8000) % 2
    levels = 0.3 + 3 * (rng.random((8, 39)) < 0.3)
    values = levels[types] + rng.normal(0, 0.4, (2, 39))[batches] + rng.normal(0, 0.5, (8000, 39))
    adata = anndata.AnnData(values.clip(0), {"batch": batches})
    sf.pp.normalize(adata, assay="cytof")
    sf.tl.coralysis(adata, "batch", n_pcs=7, n_runs=20)
    neighbors = NearestNeighbors(n_neighbors=10).fit(adata.obsm["X_coralysis"]).kneighbors()[1]
    assert np.mean(types[neighbors[types == 7]] == 7) > 0.9
