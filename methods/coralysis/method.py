from typing import Any

from anndata import AnnData

from scibflow.pipeline.runner import Settings
from scibflow.tl import coralysis


def integrate(adata: AnnData, settings: Settings, **parameters: Any) -> AnnData:
    coralysis(adata, "batch", **settings.as_keywords(), **parameters)
    adata.obsm["embedding"] = adata.obsm["X_coralysis"]
    return adata
