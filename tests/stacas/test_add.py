import numpy as np
import pytest
from numpy.testing import assert_array_equal

import scibflow as sf


def test_new_samples_join_an_integrated_reference_and_get_its_labels(tmp_path):
    adata = sf.datasets.simulate(1500, 400, n_batches=5, batch_effect=0.25, type_effect=0.7)
    sf.pp.normalize(adata)
    atlas, new = adata[:900].copy(), adata[900:, :10:-1].copy()
    sf.tl.stacas(atlas, "batch", features=300, keep_expression=True, n_comps=15)
    truth = new.obs.pop("cell_type")
    atlas.obs["donor"], new.obs["donor"], new.obs["fresh"] = 1, "b", True
    both = sf.tl.stacas_add(atlas, new, "batch", label_key="cell_type", keep_expression=True)
    sf.tl.transfer_labels(both, "cell_type")

    assert both.obs_names.equals(adata.obs_names)
    assert both.obsm["X_stacas"].shape == (1500, 15)
    kept = np.isin(atlas.uns["stacas"]["features"], both.var_names)
    assert_array_equal(
        both.obsm["stacas_expression"][:900], atlas.obsm["stacas_expression"][:, kept]
    )
    assert np.mean(both.obs["transferred_label"][900:].astype(str) == truth.astype(str)) > 0.95
    keys = {"batch_key": "is_reference", "label_key": "transferred_label", "metrics": "cilisi"}
    assert sf.metrics.score(both, "X_stacas", **keys).item() > 0.5
    both.write_h5ad(tmp_path / "both.h5ad")


@pytest.fixture
def atlas(lognorm):
    return sf.tl.stacas(lognorm, "batch", features=100, keep_expression=True, copy=True)


def test_scaled_samples_are_refused(atlas, lognorm):
    with pytest.raises(sf.InputError, match="before scaling"):
        sf.tl.stacas_add(atlas, sf.pp.scale(lognorm, "batch", copy=True), "batch")


def test_the_reference_must_have_each_of_its_features_once(atlas, lognorm):
    features = atlas.uns["stacas"]["features"]
    used, unused = features[0], atlas.var_names.difference(features)[0]
    with pytest.raises(sf.InputError, match="lost some"):
        sf.tl.stacas_add(atlas[:, atlas.var_names != used], lognorm, "batch")
    atlas.var_names = [used if name == unused else name for name in atlas.var_names]
    with pytest.raises(sf.InputError, match="names repeat"):
        sf.tl.stacas_add(atlas, lognorm, "batch")
