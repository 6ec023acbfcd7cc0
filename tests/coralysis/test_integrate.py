import anndata
import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

import scibflow as sf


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
