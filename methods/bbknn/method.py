"""BBKNN: a graph in which each cell takes neighbours from every batch."""

from typing import Any

from anndata import AnnData
from bbknn import bbknn

from scibflow.pipeline.plugin import MethodSettings
from scibflow.pp import pca


def integrate(adata: AnnData, settings: MethodSettings, **parameters: Any) -> AnnData:
    scale_within = "batch" if settings.scale else None
    pca(adata, settings.dimensions, scale_within=scale_within, n_jobs=settings.threads)
    bbknn(adata, "batch", n_pcs=settings.dimensions, **parameters)
    return adata
