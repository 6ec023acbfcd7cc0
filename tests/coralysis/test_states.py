import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.decomposition import PCA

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


@pytest.mark.parametrize("average", ["mean", "median"])
def test_cell_probability_averages_each_runs_highest(trained, average):
    table = sf.get.coralysis_probabilities(trained, round=[3, 4])
    expected = table.T.groupby(["run", "round"]).max().agg(average)
    sf.tl.coralysis_probability(trained, rounds=[3, 4], average=average)
    assert_allclose(trained.obs["coralysis_probability"], expected, atol=1e-5)
    sf.tl.coralysis_probability(trained, rescale=True)
    assert trained.obs["coralysis_probability"].agg(["min", "max"]).tolist() == [0, 1]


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
