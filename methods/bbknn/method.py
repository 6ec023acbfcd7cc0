from typing import Any

from anndata import AnnData
from bbknn import bbknn

from scibflow.pipeline.records import Settings
from scibflow.pp import pca


def integrate(adata: AnnData, settings: Settings, **parameters: Any) -> AnnData:
    within = "batch" if settings.scale else None
    pca(adata, settings.dimensions, scale_within=within, n_jobs=settings.threads)
    bbknn(adata, "batch", n_pcs=settings.dimensions, **parameters)
    return adata
