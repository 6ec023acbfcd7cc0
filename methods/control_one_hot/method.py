import numpy as np
from anndata import AnnData

from scibflow.pipeline.plugin import MethodSettings


def integrate(adata: AnnData, settings: MethodSettings, jitter: float) -> AnnData:
    codes = adata.obs["label"].cat.codes.to_numpy()
    shape = adata.n_obs, max(settings.dimensions, codes.max() + 1)
    embedding = np.random.default_rng(settings.seed).normal(0, jitter, shape)
    embedding[codes >= 0, codes[codes >= 0]] += 1
    adata.obsm["embedding"] = embedding
    return adata
