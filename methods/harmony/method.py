"""Harmony, from harmonypy: corrects the cells' principal components."""

from typing import Any

from anndata import AnnData
from harmonypy import run_harmony

from scibflow.pipeline.plugin import MethodSettings
from scibflow.pp import pca


def integrate(adata: AnnData, settings: MethodSettings, **parameters: Any) -> AnnData:
    scale_within = "batch" if settings.scale else None
    pca(adata, settings.dimensions, scale_within=scale_within, n_jobs=settings.threads)
    options = {"random_state": settings.seed, "ncores": settings.threads} | parameters
    harmony = run_harmony(adata.obsm["X_pca"], adata.obs, "batch", **options)
    adata.obsm["embedding"] = harmony.Z_corr
    return adata
