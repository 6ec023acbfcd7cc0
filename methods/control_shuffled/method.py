"""Controls that shuffle the unintegrated PCs among all cells, or `within` a column's groups."""

import numpy as np
from anndata import AnnData

from scibflow.pipeline.plugin import MethodSettings
from scibflow.pp import pca


def integrate(adata: AnnData, settings: MethodSettings, within: str | None) -> AnnData:
    pca(adata, settings.dimensions, n_jobs=settings.threads)
    embedding = adata.obsm["X_pca"]
    generator = np.random.default_rng(settings.seed)
    groups = adata.obs[within].cat.codes if within else np.zeros(adata.n_obs)
    for group in np.unique(groups):
        cells = np.flatnonzero(groups == group)
        embedding[cells] = generator.permutation(embedding[cells])
    adata.obsm["embedding"] = embedding
    return adata
