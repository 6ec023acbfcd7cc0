from typing import Any

from anndata import AnnData

from scibflow.pipeline.records import Settings
from scibflow.tl import stacas


def integrate(adata: AnnData, settings: Settings, **parameters: Any) -> AnnData:
    stacas(adata, "batch", features="all", **settings.as_keywords(), **parameters)
    adata.obsm["embedding"] = adata.obsm["X_stacas"]
    return adata
