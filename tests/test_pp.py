import numpy as np
import pytest
import scanpy as sc
from anndata import AnnData
from numpy.testing import assert_allclose, assert_array_equal

import scibflow as sf


def test_normalize_matches_scanpy_and_keeps_the_counts(counts, lognorm):
    expected = AnnData(counts.X.toarray())
    sc.pp.normalize_total(expected, target_sum=1e4)
    assert_allclose(lognorm.X.toarray(), np.log1p(expected.X), atol=1e-5)
    assert (lognorm.layers["counts"] != counts.X).nnz == 0


@pytest.mark.filterwarnings("ignore::anndata.ImplicitModificationWarning")
def test_normalizing_a_view_leaves_its_parent_alone(counts):
    before = counts.X.toarray()
    view = counts[:50]
    sf.pp.normalize(view)
    assert view.X.max() < 10
    assert_array_equal(counts.X.toarray(), before)


def test_proteins_take_a_centred_log_ratio():
    adata = AnnData(np.array([[0.0, 3, 15]]))
    sf.pp.normalize(adata, assay="adt")
    assert_allclose(adata.X.toarray(), np.log1p([[0, 3 / 4, 15 / 4]]), rtol=1e-6)


def test_variable_genes_follow_scanpys_votes_and_dispersions(lognorm):
    lognorm = AnnData(lognorm.X.toarray(), lognorm.obs)
    options = {"n_top_genes": 60, "batch_key": "batch"}
    table = sc.pp.highly_variable_genes(lognorm, flavor="cell_ranger", inplace=False, **options)
    best = table.sort_values(["highly_variable_nbatches", "dispersions_norm"]).index[-60:]
    sf.pp.highly_variable_genes(lognorm, **options)
    assert set(lognorm.var_names[lognorm.var["highly_variable"]]) == set(best)


def test_variable_genes_are_found_among_many_equal_means(lognorm):
    lognorm.X = np.hstack([lognorm.X[:, :50].toarray(), np.eye(450)[:, :250]])
    sf.pp.highly_variable_genes(lognorm, "batch", n_top_genes=40)
    assert lognorm.var["highly_variable"].sum() == 40


def test_damage_takes_its_shares_from_all_cells():
    adata = sf.datasets.simulate(4000, 10, composition=[[1, 1, 1, 1]])
    damaged = sf.pp.damage_labels(adata, "cell_type", unknown=0.15, shuffled=0.2)
    assert damaged.isna().sum() == 600
    wrong = damaged.notna() & (damaged != adata.obs["cell_type"])
    assert wrong.mean() == pytest.approx(0.15, abs=0.01)
    assert adata.obs["cell_type"].notna().all()


def test_simulation_follows_its_composition_depth_and_seed():
    options = {"composition": [[1, 1], [0, 2]], "depth": 3000}
    adata = sf.datasets.simulate(400, 500, **options)
    assert adata.obs.value_counts(sort=False).to_dict()["batch_2", "type_2"] == 200
    assert np.median(adata.X.toarray().sum(axis=1)) == pytest.approx(3000, rel=0.05)
    assert (adata.X != sf.datasets.simulate(400, 500, **options).X).nnz == 0
    assert (adata.X != sf.datasets.simulate(400, 500, **options, rng=1).X).nnz > 0


def test_normalizing_twice_is_refused(lognorm):
    with pytest.raises(sf.InputError, match="normalised already"):
        sf.pp.normalize(lognorm)
    assert (sf.pp.normalize(lognorm, layer="counts", copy=True).X != lognorm.X).nnz == 0
