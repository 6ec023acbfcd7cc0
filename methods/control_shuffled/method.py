import numpy as np
from anndata import AnnData

from scibflow.kernels.groups import members
from scibflow.pipeline.records import Settings
from scibflow.pp import pca
from scibflow.slots import labels_of


def integrate(adata: AnnData, settings: Settings, within: str | None) -> AnnData:
    pca(adata, settings.dimensions, n_jobs=settings.threads)
    embedding, generator = adata.obsm["X_pca"], np.random.default_rng(settings.seed)
    for cells in members(labels_of(adata.obs, within).codes + 1):
        embedding[cells] = generator.permutation(embedding[cells])
    adata.obsm["embedding"] = embedding
    return adata
