import importlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scanpy as sc
import sklearn.metrics
from numpy.testing import assert_allclose
from pandas.testing import assert_series_equal
from sklearn.decomposition import PCA

import scibflow as sf
from scibflow.core.genes import cell_cycle_genes
from scibflow.metrics import bio, space
from scibflow.metrics.inputs import MetricInput
from scibflow.metrics.kernels.regression import explained_within
from scibflow.metrics.scoring import compute
from scibflow.metrics.unintegrated import UnintegratedSummary
from scibflow.metrics.withheld import on_cells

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
    assert (good > bad).drop("scgraph").all()  # it tears the types apart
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
    assert set(result.index[result.isna()]) == {
        "cell_cycle",
        "hvg_overlap",
        "trajectory",
        "condition_kept",
    }
    assert result.dropna().between(-1, 1).all()


def test_unchanged_expression_keeps_its_variable_genes_and_its_batch_effect(adata):
    adata.layers["same"] = adata.X
    result = score(adata, "same", n_comps=50)
    assert result["hvg_overlap"] == 1
    assert result["pcr_batch"] == pytest.approx(0, abs=1e-4)


def test_the_variance_before_is_exact_even_where_most_pcs_are_noise():
    adata = sf.datasets.simulate(3000, 2000, depth=500)
    sf.pp.normalize(adata)
    adata.obsm["exact"] = PCA(50, svd_solver="arpack").fit_transform(adata.X)
    assert score(adata, "exact", metrics="pcr_batch").item() < 0.002


def test_a_graph_scores_as_the_embedding_that_it_came_from(adata):
    sc.pp.neighbors(adata, use_rep="X_pca")
    names = ["graph_ilisi", "graph_clisi", "graph_connectivity", "nmi"]
    assert_allclose(score(adata, "connectivities")[names], score(adata)[names], atol=0.01)
    assert score(adata, "connectivities").attrs["not_applicable"]["bras"] == "the output is a graph"


def test_values_by_label_show_a_lost_type(adata):
    lost = (adata.obs["cell_type"] == "type_4").to_numpy()
    elsewhere = np.random.default_rng(0).permutation(adata.obsm["X_pca"][~lost])
    adata.obsm["X_pca"][lost] = elsewhere[: lost.sum()]
    by_label = pd.DataFrame(score(adata).attrs["by_label"])
    assert set(by_label[["asw_label", "graph_connectivity"]].idxmin()) == {"type_4"}


def test_estimates_are_near_flagged_and_whole_for_rare_labels(monkeypatch):
    adata = sf.datasets.simulate(
        6000, 100, composition=[[60, 30, 1], [30, 60, 1]], batch_effect=0.05
    )
    sf.pp.normalize(adata)
    sf.pp.pca(adata, 10)
    names = ["asw_label", "asw_batch", "cilisi", "kbet", "bras"]
    exact = score(adata, metrics=names)
    monkeypatch.setattr(space, "WHOLE_UP_TO", 5000)
    monkeypatch.setattr(space, "SAMPLED_CELLS", 2000)
    monkeypatch.setattr(space, "FEWEST_SAMPLED_PER_LABEL", 500)
    estimate = score(adata, metrics=names)
    assert (exact.attrs["estimates"], estimate.attrs["estimates"]) == ([], names[:-1])
    assert 0 < abs(estimate - exact).max() < 0.02
    for name in names:
        assert estimate.attrs["by_label"][name]["type_3"] == pytest.approx(
            exact.attrs["by_label"][name]["type_3"]
        )


def test_overcorrection_raises_ilisi_and_not_cilisi(repository, monkeypatch):
    monkeypatch.syspath_prepend(repository / "benchmarks")
    table = importlib.import_module("metric_study").study()
    clean, overcorrected = table.loc["no batch effect"], table.loc["overcorrected"]
    assert 1 + 2 * clean["norm_ilisi"] == pytest.approx(1.75, abs=0.1)
    assert 1 + 2 * overcorrected["norm_ilisi"] == pytest.approx(2.75, abs=0.1)
    assert overcorrected["cilisi"] == pytest.approx(clean["cilisi"], abs=0.03)
    assert overcorrected["asw_label"] < 0.51 < 0.55 < clean["asw_label"]
    assert table["cilisi"][:3].is_monotonic_increasing


@pytest.mark.filterwarnings("ignore")
def test_scib_itself_agrees(adata):
    pytest.importorskip("scib")
    genes = pd.read_table(Path(sf.__file__).parent / "core" / "cell_cycle_genes.tsv", comment="#")
    adata.var_names = [*genes["names"].str.split().str[0], *adata.var_names[len(genes) :]]
    adata = adata[(adata.obs["cell_type"] != "type_2") | (adata.obs["batch"] == "batch_1")].copy()
    adata.obs["time"] = adata.obsm["X_pca"][:, 0]
    adata = adata[np.argsort(adata.obs["time"].to_numpy())].copy()
    names = [
        name for name in sf.metrics.PANELS["scib"].metrics if name not in ("kbet", "hvg_overlap")
    ]
    options = {"metrics": names, "pseudotime_key": "time"}
    ours, theirs = score(adata, **options), score(adata, engine="scib", **options)
    assert ours.notna().all(), ours.attrs
    assert_series_equal(ours, theirs, atol=0.02)


def test_balanced_ari_matches_its_authors_code():
    """Expected: balanced-clustering 0.1.0, which truncates to whole cells. Plain ARI is 0.669."""
    table = np.array([[900, 80, 20, 0], [10, 150, 40, 0], [0, 5, 5, 40]])
    space = SimpleNamespace(best_cluster_table=table, label_sizes=table.sum(axis=1))
    found = bio.balanced_ari(SimpleNamespace(with_several_labels=space))
    assert found.value == pytest.approx(0.6536, abs=0.006)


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


def inputs_of(adata, key="X_pca"):
    batches, labels = (adata.obs[name].cat.codes.to_numpy(int) for name in ("batch", "cell_type"))
    return MetricInput(
        output=adata.obsm[key],
        batches=batches,
        labels=labels,
        order=np.arange(adata.n_obs),
        before=UnintegratedSummary(),
    )


@pytest.mark.parametrize("metric", ["bras", "cilisi"])
def test_leaving_a_type_out_equals_scoring_without_it(lognorm, metric):
    sf.pp.pca(lognorm, 10)
    names = lognorm.obs["cell_type"].cat.categories
    for label, value in compute(metric, inputs_of(lognorm), names, None).without().items():
        rest = lognorm[lognorm.obs["cell_type"] != label]
        expected = sf.metrics.score(
            rest, "X_pca", batch_key="batch", label_key="cell_type", metrics=metric
        )
        assert value == pytest.approx(expected.item())


def test_scores_on_some_cells_and_without_a_type_agree_with_scikit_learn(lognorm):
    sf.pp.pca(lognorm, 3)
    inputs = inputs_of(lognorm)
    marked = np.arange(450) % 3 == 0
    clusters = inputs.labelled.clusterings[inputs.labelled.best_resolution]
    silhouettes = sklearn.metrics.silhouette_samples(inputs.output, inputs.labels)
    assert on_cells(inputs, marked) == pytest.approx(
        {
            "nmi": sklearn.metrics.normalized_mutual_info_score(
                inputs.labels[marked], clusters[marked]
            ),
            "ari": sklearn.metrics.adjusted_rand_score(inputs.labels[marked], clusters[marked]),
            "asw_label": (silhouettes[marked].mean() + 1) / 2,
        },
        abs=1e-5,
    )
    rest = inputs.labels != 2
    expected = sklearn.metrics.adjusted_rand_score(inputs.labels[rest], clusters[rest])
    assert compute("ari", inputs, "abcd", None).without()["c"] == pytest.approx(expected)


def test_label_purity_shows_a_few_lost_cells_of_one_batch():
    adata = sf.datasets.simulate(606, 5, composition=[[200, 200], [200, 6]])
    rare = (adata.obs["cell_type"] == "type_2").to_numpy()
    places = np.random.default_rng(0).normal(size=(606, 5))
    adata.obsm["kept"] = places + 50 * rare[:, None]
    adata.obsm["lost"] = places + 50 * (rare & (np.arange(606) < 600))[:, None]
    keys = {"batch_key": "batch", "label_key": "cell_type", "metrics": "label_purity"}
    kept, lost = (
        sf.metrics.score(adata, key, **keys).attrs["by_label"]["label_purity"]
        for key in ("kept", "lost")
    )
    assert (kept["type_2"], lost["type_2"]) == pytest.approx((1, 0.5), abs=0.03)


def test_the_condition_signal_is_a_regressions_adjusted_r_squared():
    generator = np.random.default_rng(0)
    groups, strata = generator.integers(3, size=300), generator.integers(-1, 2, size=300)
    values = generator.normal(size=(300, 4)) + groups[:, None] * strata[:, None]
    for stratum, found in enumerate(explained_within(values, groups, strata)):
        own, design = values[strata == stratum], np.eye(3)[groups[strata == stratum]]
        fitted = design @ np.linalg.lstsq(design, own)[0]
        plain = sklearn.metrics.r2_score(own, fitted, multioutput="variance_weighted")
        assert found == pytest.approx(1 - (1 - plain) * (len(own) - 1) / (len(own) - 3))
