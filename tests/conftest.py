import os
from pathlib import Path

import anndata
import pytest

import scibflow as sf

SETTING = "SCIBFLOW_TEST_DATA"


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).parents[1]


@pytest.fixture(scope="session")
def shared():
    """The folder with the real datasets (`data/`) and the originals' outputs (`reference/`)."""
    if not os.environ.get(SETTING):
        pytest.skip(f"needs real data: set {SETTING}")
    return Path(os.environ[SETTING])


@pytest.fixture
def reference(shared):
    return lambda name: anndata.read_h5ad(shared / "reference" / f"{name}.h5ad")


@pytest.fixture
def real(shared):
    """Read a real dataset, normalised, with all its expressed genes."""

    def read(name):
        adata = anndata.read_h5ad(shared / "data" / f"{name}.h5ad")
        adata = adata[:, adata.X.getnnz(axis=0) > 0].copy()
        sf.pp.normalize(adata)
        return adata

    return read


@pytest.fixture
def counts():
    return sf.datasets.simulate(450, 300, n_types=4, batch_effect=0.2, type_effect=0.7, rng=1)


@pytest.fixture
def lognorm(counts):
    return sf.pp.normalize(counts, copy=True)
