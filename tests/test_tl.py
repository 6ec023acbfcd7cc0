from functools import partial

import anndata
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import scibflow as sf

pytestmark = pytest.mark.filterwarnings("ignore:.*did not settle")

METHODS = {
    "coralysis": partial(sf.tl.coralysis, n_runs=6, n_groups=100, n_comps=20),
    "coralysis_l2": partial(sf.tl.coralysis, n_runs=6, n_groups=100, n_comps=20, penalty="l2"),
    "stacas": partial(sf.tl.stacas, features="all", n_comps=20),
}
each_method = pytest.mark.parametrize("name", METHODS)


def embed(name, adata, **options):
    return METHODS[name](adata, "batch", copy=True, key_added="it", **options).obsm["X_it"]


def scores(adata, embedding):
    adata.obsm["scored"] = embedding
    keys = {"batch_key": "batch", "label_key": "cell_type"}
    return sf.metrics.score(adata, "scored", metrics=["cilisi", "nmi"], **keys)


@each_method
@pytest.mark.parametrize("scale", [False, True])
def test_batches_mix_and_types_stay(name, lognorm, scale):
    before = scores(lognorm, sf.pp.pca(lognorm, 20, copy=True).obsm["X_pca"])
    after = scores(lognorm, embed(name, lognorm, scale=scale))
    assert after["cilisi"] > before["cilisi"] + 0.25
    assert after["nmi"] > 0.75


@each_method
def test_threads_and_storage_change_nothing(name, lognorm):
    expected = embed(name, lognorm, n_jobs=1)
    assert_array_equal(embed(name, lognorm, n_jobs=2), expected)
    wide = lognorm.X.copy()
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    for values in wide, sparse.csc_matrix(wide), wide.toarray().astype(float):
        lognorm.layers["other"] = values
        assert_array_equal(embed(name, lognorm, layer="other"), expected)


@each_method
def test_what_is_stored_survives_h5ad(name, lognorm, tmp_path):
    assert METHODS[name](lognorm, "batch", key_added="mine") is None
    lognorm.write_h5ad(tmp_path / "saved.h5ad")
    saved = anndata.read_h5ad(tmp_path / "saved.h5ad")
    assert_array_equal(saved.obsm["X_mine"], lognorm.obsm["X_mine"])
    assert saved.uns["mine"]["params"] == lognorm.uns["mine"]["params"]


@each_method
@pytest.mark.parametrize(
    "case", ["3 cells", "20 cells", "9 features", "100 features", "identical", "12 batches"]
)
def test_every_cell_comes_back_finite(name, case, lognorm):
    if case.endswith("cells"):
        lognorm = lognorm[: 300 + int(case.split()[0])].copy()
    elif case.endswith("features"):
        lognorm = lognorm[:, : int(case.split()[0])].copy()
    elif case == "identical":
        lognorm.X = lognorm.X[np.zeros(450, int)]
    else:
        lognorm.obs["batch"] = np.arange(450) % 12
    embedding = embed(name, lognorm)
    assert len(embedding) == lognorm.n_obs
    assert np.isfinite(embedding).all()


@each_method
def test_bad_input_is_named(name, counts, lognorm):
    with pytest.raises(sf.InputError, match="not log-normalised"):
        embed(name, counts)
    with pytest.raises(sf.InputError, match="Did you mean 'batch'"):
        METHODS[name](lognorm, "Batch")
    with pytest.raises(sf.InputError, match="n_comps"):
        embed(name, lognorm, n_comps=0)
    lognorm.X.data[5] = np.nan
    with pytest.raises(sf.InputError, match="NaN"):
        embed(name, lognorm)


def test_coralysis_follows_its_seed(lognorm):
    assert not np.allclose(embed("coralysis", lognorm, rng=1), embed("coralysis", lognorm, rng=2))
