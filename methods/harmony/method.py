from typing import Any

from anndata import AnnData
from harmonypy import run_harmony

from scibflow.pipeline.plugin import MethodSettings
from scibflow.pp import pca


def integrate(adata: AnnData, settings: MethodSettings, **parameters: Any) -> AnnData:
    within = "batch" if settings.scale else None
    pca(adata, settings.dimensions, scale_within=within, n_jobs=settings.threads)
    options = {"random_state": settings.seed, "ncores": settings.threads} | parameters
    adata.obsm["embedding"] = run_harmony(adata.obsm["X_pca"], adata.obs, "batch", **options).Z_corr
    return adata
