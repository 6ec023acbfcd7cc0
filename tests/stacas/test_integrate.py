import anndata
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.neighbors import NearestNeighbors

import scibflow as sf


def embed(adata, **options):
    sf.tl.stacas(adata, "batch", features="all", **options)
    return adata.obsm["X_stacas"]


def unchanged_batches(adata):
    same = np.isclose(adata.obsm["stacas_expression"], adata.X.toarray()).all(axis=1)
    return set(adata.obs["batch"][same])


def test_unknown_labels_give_the_unsupervised_result(lognorm):
    lognorm.obs["label"] = np.resize(["unknown", "multi", None], 450)
    assert_array_equal(embed(lognorm, label_key="label"), embed(lognorm))


def test_anchors_across_labels_are_dropped(lognorm):
    lognorm.obs["label"] = labels = np.arange(450) % 2
    sf.tl.stacas(lognorm, "batch", label_key="label", features="all")
    anchors = lognorm.uns["stacas"]["anchors"]
    assert_array_equal(anchors["kept"], labels[anchors["cell_a"]] == labels[anchors["cell_b"]])


def test_disjoint_labels_leave_the_batches_uncorrected_and_say_so(lognorm):
    with pytest.warns(UserWarning, match="uncorrected"):
        sf.tl.stacas(lognorm, "batch", label_key="batch", features="all")
    assert not lognorm.uns["stacas"]["merges"]["anchors"].any()
    assert np.isfinite(lognorm.obsm["X_stacas"]).all()


def test_stacas_chooses_genes_off_the_block_list(lognorm):
    def chosen(**options):
        sf.tl.stacas(lognorm, "batch", features=40, **options)
        return list(lognorm.uns["stacas"]["features"])

    first = chosen()
    assert len(first) == 40
    renamed = dict(zip(first, ["MT-CO1", "Rpl13a", "MKI67", "RPS6KA1"], strict=False))
    lognorm.var_names = [renamed.get(name, name) for name in lognorm.var_names]
    assert set(chosen()) & set(renamed.values()) == {"RPS6KA1"}
    assert set(chosen(block_list=["RPS6KA1"])) >= {"MT-CO1", "Rpl13a", "MKI67"}


def test_label_confidence_is_the_share_of_conflicts_dropped(lognorm):
    embed(lognorm, label_key="batch", label_confidence=0.7)
    assert lognorm.uns["stacas"]["anchors"]["kept"].mean() == pytest.approx(0.3, abs=0.07)


def test_labels_keep_apart_similar_types_that_the_unsupervised_run_merges():
    # Type 4 is type 3 with a few genes changed; each is in one batch only.
    twins = sf.datasets.simulate(
        1800, 600, composition=[[1, 1, 1, 0], [1, 1, 1, 0]], type_effect=0.6
    )
    labels = twins.obs["cell_type"].to_numpy(dtype=str)
    labels[(labels == "type_3") & (twins.obs["batch"] == "batch_2")] = "type_4"
    twins.obs["cell_type"] = labels
    counts = twins.X.toarray()
    counts[np.ix_(labels == "type_4", np.argsort(-counts.sum(axis=0))[20:60])] *= 1.8
    twins.X = counts
    sf.pp.normalize(twins)

    batches = twins.obs["batch"].to_numpy()

    def from_own_batch(embedding, types):
        neighbors = NearestNeighbors(n_neighbors=30).fit(embedding).kneighbors()[1]
        return (batches[neighbors] == batches[:, None])[np.isin(labels, types)].mean()

    pair, shared = ["type_3", "type_4"], ["type_1", "type_2"]
    plain, guided = embed(twins), embed(twins, label_key="cell_type")
    assert from_own_batch(plain, pair) < from_own_batch(plain, shared) + 0.12
    assert from_own_batch(guided, pair) > 0.98
    assert from_own_batch(guided, shared) < from_own_batch(plain, shared) + 0.05


def test_anchors_name_their_cells_and_batches(lognorm):
    embed(lognorm)
    anchors = lognorm.uns["stacas"]["anchors"]
    assert_array_equal(lognorm.obs["batch"][anchors["name_b"]], anchors["batch_b"])
    assert (anchors["batch_a"] != anchors["batch_b"]).all()


def test_the_embedding_is_the_pca_of_the_corrected_expression(lognorm):
    embedding = embed(lognorm, keep_expression=True, n_comps=5)
    scaled = np.nan_to_num(stats.zscore(lognorm.obsm["stacas_expression"], ddof=1)).clip(max=10)
    u, s, _ = np.linalg.svd(scaled, full_matrices=False)
    assert_allclose(abs(embedding), abs(u * s)[:, :5], atol=0.02)
    embed(lognorm)
    assert "stacas_expression" not in lognorm.obsm


def test_the_guide_tree_can_be_read_saved_and_replaced(lognorm, tmp_path):
    first = embed(lognorm, keep_expression=True)
    lognorm.write_h5ad(tmp_path / "saved.h5ad")
    tree = sf.get.stacas_tree(anndata.read_h5ad(tmp_path / "saved.h5ad"))
    assert_array_equal(embed(lognorm, tree=tree), first)

    mine = "batch_2", ("batch_3", "batch_1")
    embed(lognorm, tree=mine, keep_expression=True)
    assert sf.get.stacas_tree(lognorm) == mine
    assert unchanged_batches(lognorm) == {"batch_2"}
    axes = sf.pl.stacas_tree(lognorm).axes[0]
    assert [text.get_text() for text in axes.get_yticklabels()] == ["batch_2", "batch_3", "batch_1"]
    with pytest.raises(sf.InputError, match="twice"):
        embed(lognorm, tree=("batch_1", "batch_1"))


@pytest.mark.parametrize("linkage", ["single", "complete", "average", "ward"])
def test_the_largest_batches_are_the_seed(linkage):
    adata = sf.datasets.simulate(1000, 200, composition=np.outer([4, 3, 6, 5, 2], [1, 1]))
    sf.pp.normalize(adata)
    embed(adata, max_seed_batches=3, linkage=linkage)
    merges = adata.uns["stacas"]["merges"]
    assert set(merges.query("in_tree")["batch"]) == {"batch_1", "batch_3", "batch_4"}
    assert list(merges.query("not in_tree and side == 'query'")["batch"]) == ["batch_2", "batch_5"]


def test_a_named_reference_stays_as_it_is(lognorm):
    lognorm.obs["batch"] = lognorm.obs["batch"].cat.codes
    embed(lognorm, reference=2, keep_expression=True)
    assert unchanged_batches(lognorm) == {2}
    assert sf.get.stacas_tree(lognorm) == "2"
