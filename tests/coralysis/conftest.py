import pytest

import scibflow as sf


@pytest.fixture(scope="session")
def _trained():
    adata = sf.datasets.simulate(1200, 400, n_types=5, batch_effect=0.1, type_effect=0.7, rng=2)
    sf.pp.normalize(adata)
    sf.tl.coralysis(adata, "batch", n_runs=8, n_groups=200, n_comps=15)
    return adata


@pytest.fixture
def trained(_trained):
    return _trained.copy()
