import numpy as np
from anndata import AnnData

from scibflow.core.kernels.groups import members
from scibflow.core.slots import labels_of
from scibflow.pipeline.records import Settings
from scibflow.pp import pca


def integrate(adata: AnnData, settings: Settings, within: str | None) -> AnnData:
    pca(adata, settings.dimensions, n_jobs=settings.threads)
    embedding, generator = adata.obsm["X_pca"], np.random.default_rng(settings.seed)
    for cells in members(labels_of(adata.obs, within).codes + 1):
        embedding[cells] = generator.permutation(embedding[cells])
    adata.obsm["embedding"] = embedding
    return adata
